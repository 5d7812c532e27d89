"""Mordred's 2D descriptors (Moriwaki et al., J. Cheminform. 10, 4, 2018)."""

import warnings

from mordred import Calculator, DetourMatrix, descriptors

from polyscout.chem.identity import Structure
from polyscout.descriptors.column import Column
from polyscout.descriptors.oligomers import capped

# The detour matrix costs exponential time in fused rings.
_CALCULATOR = Calculator(
    [family for family in descriptors.all if family is not DetourMatrix], ignore_3D=True
)
COLUMNS = [
    Column(str(each), "", each.description() or str(each)) for each in _CALCULATOR.descriptors
]


def describe(structure: Structure) -> list[float]:
    with warnings.catch_warnings(action="ignore"):
        return [float(value) for value in _CALCULATOR(capped(structure)).fill_missing()]
