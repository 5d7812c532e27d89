"""RDKit's 2D descriptors."""

import math

from rdkit import rdBase
from rdkit.Chem import Descriptors

from polyscout.chem.identity import Structure
from polyscout.descriptors.column import Column
from polyscout.descriptors.oligomers import capped

# Ipc grows exponentially with size; AvgIpc holds the same information.
_NAMES = sorted(name for name, _ in Descriptors.descList if name != "Ipc")
COLUMNS = [Column(name, "", f"RDKit's {name}") for name in _NAMES]


def describe(structure: Structure) -> list[float]:
    with rdBase.BlockLogs():
        values = Descriptors.CalcMolDescriptors(capped(structure), missingVal=math.nan)
    return [values[name] for name in _NAMES]
