"""Counts of atoms, groups and atom environments, in the backbone and outside it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import Atoms
from polyscout.chem.graph import (
    BOND,
    CHARGE,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    NEIGHBOUR,
    ORDER,
    PARITY,
    RING,
    WRAP,
    Graph,
    mix,
)
from polyscout.descriptors.column import Column

_ELEMENTS = {6: "C", 7: "N", 8: "O", 9: "F", 14: "Si", 15: "P", 16: "S", 17: "Cl"}
_ELEMENTS |= {35: "Br", 53: "I"}
_ELEMENT_COLUMN = np.array([[*_ELEMENTS, z].index(z) for z in range(119)])
_OTHER_ELEMENT = len(_ELEMENTS)
_KINDS = {
    **{symbol: f"{symbol} atoms" for symbol in _ELEMENTS.values()},
    "other": "atoms of other elements",
    "atoms": "heavy atoms",
    "H": "hydrogens",
    "aromatic": "aromatic atoms",
    "ring": "atoms in other rings",
    "fused": "atoms shared by two rings",
    "small_ring": "atoms in rings of three or four",
    "five_ring": "atoms in rings of five",
    "sp2": "doubly bonded atoms that are not aromatic",
    "sp": "linear atoms",
    "CH3": "methyl groups",
    "CH2": "methylene groups",
    "branch3": "saturated atoms with three heavy neighbours",
    "branch4": "atoms with four heavy neighbours",
    "carbonyl": "carbonyl groups",
    "ester": "ester and acid oxygens",
    "amide": "amide nitrogens",
    "ether": "ether oxygens",
    "OH": "hydroxyl groups",
    "NH": "hydrogens on nitrogen",
    "nitrile": "nitrile groups",
    "aromatic_hetero": "aromatic atoms other than carbon",
    "oxo": "terminal oxygens on N, P or S",
    "charged": "charged atoms",
    "chiral": "specified stereocentres",
    "rotatable": "rotatable bonds",
}
_COUNT = len(_KINDS)
ENVIRONMENTS = 2048
_RADIUS = 2

COLUMNS = [
    Column(f"{part}_{name}", "per backbone atom", f"{meaning} {where}")
    for part, where in (("backbone", "in the backbone"), ("side", "outside the backbone"))
    for name, meaning in _KINDS.items()
] + [Column(f"fraction_{name}", "per heavy atom", meaning) for name, meaning in _KINDS.items()]


@njit(cache=True)
def is_carbonyl(graph: Graph, atom: int) -> bool:
    for slot in range(graph[atom, DEGREE] * (graph[atom, ELEMENT] == 6)):
        double = graph[atom, BOND + slot] & ORDER == 2
        if double and graph[graph[atom, NEIGHBOUR + slot], ELEMENT] == 8:
            return True
    return False


@njit(cache=True)
def is_linear(graph: Graph, atoms: Atoms, atom: int) -> bool:
    return bool(atoms.pi[atom] >= 2 and graph[atom, ELEMENT] < 8 and graph[atom, DEGREE] <= 2)


@njit(cache=True)
def count_kinds(graph: Graph, atoms: Atoms, out: NDArray[np.float32], first: int, end: int) -> None:
    """Fill `out` with `COLUMNS` for a range of atoms. A molecule is one backbone atom's side group."""
    for atom in range(first, end):
        element, degree, pi = graph[atom, ELEMENT], graph[atom, DEGREE], atoms.pi[atom]
        hydrogens, aromatic = graph[atom, HYDROGENS], atoms.aromatic[atom]
        ring_bonds, rotatable, acyl, on_hetero = 0, 0, False, False
        for slot in range(degree):
            other, label = np.int64(graph[atom, NEIGHBOUR + slot]), graph[atom, BOND + slot]
            ring_bonds += label & RING > 0
            rotatable += label & ~WRAP == 1 and degree > 1 and graph[other, DEGREE] > 1
            acyl |= is_carbonyl(graph, other)
            on_hetero |= graph[other, ELEMENT] != 6
        linear = is_linear(graph, atoms, atom)
        # In the order of `_KINDS`, from "atoms" on.
        kinds = (
            1.0,
            1.0 * hydrogens,
            1.0 * aromatic,
            1.0 * (ring_bonds > 0 and not aromatic),
            1.0 * (ring_bonds > 2),
            1.0 * (0 < atoms.ring[atom] < 5),
            1.0 * (atoms.ring[atom] == 5),
            1.0 * (pi == 1 and not aromatic),
            1.0 * linear,
            1.0 * (element == 6 and hydrogens == 3),
            1.0 * (element == 6 and hydrogens == 2 and pi == 0),
            1.0 * (degree == 3 and pi == 0),
            1.0 * (degree >= 4),
            1.0 * is_carbonyl(graph, atom),
            1.0 * (element == 8 and pi == 0 and acyl),
            1.0 * (element == 7 and pi == 0 and acyl),
            1.0 * (element == 8 and degree == 2 and not acyl and not aromatic),
            1.0 * (element == 8 and hydrogens > 0),
            1.0 * (element == 7) * hydrogens,
            1.0 * (element == 7 and linear),
            1.0 * (aromatic and element != 6),
            1.0 * (element == 8 and degree == 1 and hydrogens == 0 and on_hetero),
            1.0 * (graph[atom, CHARGE] != 0),
            1.0 * (graph[atom, PARITY] > 0),
            0.5 * rotatable,
        )
        start = 0 if atoms.backbone[atom] else _COUNT
        out[start + _ELEMENT_COLUMN[element]] += 1
        for kind in range(len(kinds)):
            out[start + _OTHER_ELEMENT + 1 + kind] += kinds[kind]
    for kind in range(_COUNT):
        out[2 * _COUNT + kind] = (out[kind] + out[_COUNT + kind]) / len(graph)
        out[kind] /= max(len(atoms.path), 1)
        out[_COUNT + kind] /= max(len(atoms.path), 1)


@njit(cache=True)
def environments(graph: Graph, atoms: Atoms) -> NDArray[np.uint64]:
    """For each radius and atom, a hash of its circular environment."""
    colours = np.zeros((_RADIUS + 1, len(graph)), np.uint64)
    for radius in range(_RADIUS + 1):
        for atom in range(len(graph)):
            row = graph[atom]
            if radius == 0:
                colour = mix(np.uint64(row[ELEMENT]), row[CHARGE] + 100)
                colour = mix(colour, row[DEGREE] + 8 * row[HYDROGENS] + 64 * atoms.pi[atom])
                role = atoms.backbone[atom] + 2 * atoms.aromatic[atom] + 4 * (atoms.ring[atom] > 0)
                colours[0, atom] = mix(colour, role)
            else:
                around = np.uint64(0)
                for slot in range(row[DEGREE]):
                    label = row[BOND + slot] & ~WRAP
                    around += mix(colours[radius - 1, row[NEIGHBOUR + slot]], label)
                colours[radius, atom] = mix(colours[radius - 1, atom], around)
    return colours
