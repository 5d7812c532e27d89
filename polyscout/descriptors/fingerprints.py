"""MACCS keys, and Morgan fingerprints of the unit inside its infinite chain."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator

from polyscout.chem.identity import Structure
from polyscout.descriptors.column import Column, Occurrence
from polyscout.descriptors.oligomers import capped, with_surroundings

_RADIUS, _BITS = 2, 1024
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(
    _RADIUS, fpSize=_BITS, includeRedundantEnvironments=True
)

MACCS = [
    Column(f"maccs_{key}", "", f"has {MACCSkeys.smartsPatts[key][0]}") for key in range(1, 167)
]
MORGAN = [Column(f"morgan_{bit}", "", "has an atom environment") for bit in range(_BITS)]
MORGAN_COUNTS = [
    Column(f"morgan_count_{bit}", "per unit", "count of an atom environment")
    for bit in range(_BITS)
]


def maccs(structure: Structure) -> list[int]:
    """On two units or more, so that the bond between them is there."""
    return list(MACCSkeys.GenMACCSKeys(capped(structure, least_units=2)))[1:]


def morgan_counts(structure: Structure) -> NDArray[np.uint32]:
    mol, atoms = with_surroundings(structure, _RADIUS + 1)
    return np.asarray(_MORGAN.GetCountFingerprintAsNumPy(mol, fromAtoms=atoms))


def morgan(structure: Structure) -> NDArray[np.bool_]:
    return morgan_counts(structure) > 0


def occurrences(structure: Structure) -> Iterator[Occurrence]:
    mol, atoms = with_surroundings(structure, _RADIUS + 1)
    output = rdFingerprintGenerator.AdditionalOutput()
    output.AllocateBitInfoMap()
    _MORGAN.GetCountFingerprint(mol, fromAtoms=atoms, additionalOutput=output)
    for bit, places in output.GetBitInfoMap().items():
        yield from (Occurrence(bit, atom - atoms[0], radius) for atom, radius in places)
