"""Finite stand-ins for a chain, for descriptors that were made for molecules.

They are cut from the canonical unit, so they are the same for every spelling.
"""

import math

from rdkit import Chem

from polyscout.chem.graph import backbone_path
from polyscout.chem.identity import Structure
from polyscout.chem.molecule import to_mol

_LEAST_BACKBONE_ATOMS = 6


def _units_spanning(structure: Structure, atoms: int) -> int:
    return math.ceil(atoms / max(len(backbone_path(structure.graph)), 1))


def capped(structure: Structure, least_units: int = 1) -> Chem.Mol:
    """A molecule itself, or the shortest methyl-capped oligomer with six backbone atoms."""
    units = max(_units_spanning(structure, _LEAST_BACKBONE_ATOMS), least_units)
    return Chem.MolFromSmiles(Chem.MolToSmiles(to_mol(structure.graph, units, cap=6)))


def with_surroundings(structure: Structure, reach: int) -> tuple[Chem.Mol, list[int]]:
    """An oligomer, and the atoms of a unit in it that is `reach` bonds from both ends."""
    size = len(structure.graph)
    flank = _units_spanning(structure, reach) if structure.is_polymer else 0
    return to_mol(structure.graph, 2 * flank + 1, cap=6), list(
        range(flank * size, (flank + 1) * size)
    )
