"""Polar groups and polar surface, which the default model adds for molecules with several levels."""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from rdkit.Chem import rdMolDescriptors

from polyscout.chem.atoms import analyse_atoms
from polyscout.chem.graph import DEGREE, ELEMENT, HYDROGENS, NEIGHBOUR
from polyscout.chem.identity import Structure
from polyscout.descriptors.column import Column, Occurrence
from polyscout.descriptors.oligomers import capped

_GROUPS = 2048
_SURFACES = {
    "charge": (rdMolDescriptors.PEOE_VSA_, 14, "Gasteiger charge"),
    "refractivity": (rdMolDescriptors.SMR_VSA_, 10, "molar refractivity"),
    "logp": (rdMolDescriptors.SlogP_VSA_, 12, "logP contribution"),
}
_TOTALS = [
    Column("logp", "", "Wildman and Crippen's octanol-water partition coefficient"),
    Column("refractivity", "cm³/mol", "Wildman and Crippen's molar refractivity"),
    Column("polar_surface", "Å²", "topological polar surface area"),
    Column("donors", "", "hydrogen-bond donors"),
    Column("acceptors", "", "hydrogen-bond acceptors"),
    *(
        Column(f"{name}_surface_{index}", "Å²", f"surface of the atoms in bin {index} of {meaning}")
        for name, (_, bins, meaning) in _SURFACES.items()
        for index in range(1, bins + 1)
    ),
]
COLUMNS = [
    *_TOTALS,
    *(
        Column(f"env_polar_{index}", "", "count of a kind of heteroatom")
        for index in range(_GROUPS)
    ),
]
_FAMILIES = dict.fromkeys((9, 17, 35, 53), "halogen") | dict.fromkeys((7, 8), "polar")


def occurrences(structure: Structure) -> Iterator[Occurrence]:
    """Each heteroatom counts at several levels of detail, so a rare group borrows from its kin."""
    rows, atoms = structure.graph.tolist(), analyse_atoms(structure.graph)
    pi, aromatic = atoms.pi.tolist(), atoms.aromatic.tolist()
    around = [row[NEIGHBOUR : NEIGHBOUR + row[DEGREE]] for row in rows]
    for atom, row in enumerate(rows):
        element, first = row[ELEMENT], sorted(rows[other][ELEMENT] for other in around[atom])
        keys: list[tuple[int, object]] = []
        if element != 6:
            family = _FAMILIES.get(element, "")
            kind = (element, row[HYDROGENS], pi[atom], aromatic[atom])
            second = sorted(rows[k][ELEMENT] for j in around[atom] for k in around[j] if k != atom)
            keys += [
                (0, key) for key in (family, (family, row[HYDROGENS] > 0), element, kind[:2], kind)
            ]
            keys += [(1, (kind, any(pi[other] for other in around[atom]))), (1, (kind, first))]
            keys += [(2, (kind, [z for z in second if z != 6]))]
        elif len(hetero := [z for z in first if z != 6]) > 1:
            keys += [(1, (pi[atom], hetero))]
        for radius, key in keys:
            column = len(_TOTALS) + zlib.crc32(repr((radius, key)).encode()) % _GROUPS
            yield Occurrence(column, atom, radius)


def describe(structure: Structure) -> NDArray[np.float32]:
    mol, columns = capped(structure), [each.column for each in occurrences(structure)]
    values = np.bincount(np.array(columns, np.int64), minlength=len(COLUMNS)).astype(np.float32)
    values[: len(_TOTALS)] = [
        *rdMolDescriptors.CalcCrippenDescriptors(mol),
        rdMolDescriptors.CalcTPSA(mol),
        rdMolDescriptors.CalcNumHBD(mol),
        rdMolDescriptors.CalcNumHBA(mol),
        *(area for function, *_ in _SURFACES.values() for area in function(mol)),
    ]
    return values
