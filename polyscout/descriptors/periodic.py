"""Descriptors that are computed on the periodic graph of a chain or the graph of a molecule."""

from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import Atoms, analyse_atoms
from polyscout.chem.graph import DEGREE, ELEMENT, HYDROGENS, Graph, walk
from polyscout.chem.identity import Structure
from polyscout.chem.labelling import atom_colours, refine
from polyscout.descriptors import backbone, composition, stretches
from polyscout.descriptors.column import Column, Occurrence

_WHOLE = [
    Column("unit_mass", "u", "mass of the smallest unit or of the molecule"),
    Column("unit_volume", "Å³", "van der Waals volume of the smallest unit or of the molecule"),
    Column("vdw_density", "u/Å³", "mass over van der Waals volume"),
    Column("atom_mass", "u", "mean mass of an atom, hydrogens included"),
    Column("atom_volume", "Å³", "mean volume of an atom, hydrogens included"),
    Column("polar_fraction", "", "share of the volume in nitrogen and oxygen atoms"),
    Column("hydrogen_bonds", "", "root of hydrogen-bond donors times acceptors, per heavy atom"),
    Column("branching", "", "mean inverse square root of an atom's number of neighbours"),
    Column("distinct_atoms", "", "share of the atoms that symmetry does not repeat"),
    Column("diameter", "bonds", "distance between the two most distant atoms of the unit"),
    Column("elongation", "", "the unit's diameter over the number of heavy atoms"),
]
_BACKBONE_AT = len(_WHOLE)
_WAVES_AT = _BACKBONE_AT + len(backbone.COLUMNS)
_COMPOSITION_AT = _WAVES_AT + len(stretches.COLUMNS)
_ENVIRONMENTS_AT = _COMPOSITION_AT + len(composition.COLUMNS)
_STRETCHES_AT = _ENVIRONMENTS_AT + composition.ENVIRONMENTS
_WIDTH = _STRETCHES_AT + stretches.STRETCHES
COLUMNS = [
    *_WHOLE,
    *backbone.COLUMNS,
    *stretches.COLUMNS,
    *composition.COLUMNS,
    *(
        Column(f"env_{index}", "per backbone atom", "count of an atom environment")
        for index in range(composition.ENVIRONMENTS)
    ),
    *(
        Column(
            f"env_backbone_{index}",
            "per backbone atom",
            "count of a stretch of backbone, with any side groups",
        )
        for index in range(stretches.STRETCHES)
    ),
]


@njit(cache=True)
def _describe_whole(graph: Graph, atoms: Atoms, out: NDArray[np.float32]) -> None:
    size, mass, volume = len(graph), atoms.mass.sum(), max(atoms.volume.sum(), 1.0)
    nuclei, donors, acceptors, polar, branching = size, 0, 0, 0.0, 0.0
    for atom in range(size):
        nuclei += graph[atom, HYDROGENS]
        branching += max(graph[atom, DEGREE], 1) ** -0.5
        if 7 <= graph[atom, ELEMENT] <= 8:
            donors += graph[atom, HYDROGENS]
            acceptors += 1
            polar += atoms.volume[atom]
    far = walk(graph, np.int64(0), np.int64(-1))[0][-1]
    order, parent = walk(graph, far, np.int64(-1))
    diameter, atom = 0, order[-1]
    while atom != far:
        diameter, atom = diameter + 1, parent[atom]
    values = (
        mass,
        volume,
        mass / volume,
        mass / nuclei,
        volume / nuclei,
        polar / volume,
        np.sqrt(donors * acceptors) / size,
        branching / size,
        len(set(refine(graph, atom_colours(graph), np.int64(-1)))) / size,
        1.0 * diameter,
        diameter / size,
    )
    for index in range(len(values)):
        out[index] = values[index]


@njit(cache=True)
def fill(graph: Graph, atoms: Atoms, out: NDArray[np.float32]) -> None:
    """Write `COLUMNS` over the zeros at the start of `out`."""
    _describe_whole(graph, atoms, out)
    backbone.describe_backbone(graph, atoms, out[_BACKBONE_AT:])
    stretches.describe_waves(graph, atoms, out[_WAVES_AT:])
    composition.count_kinds(graph, atoms, out[_COMPOSITION_AT:], 0, len(graph))
    for environment in composition.environments(graph, atoms).ravel():
        column = np.int64(environment % np.uint64(composition.ENVIRONMENTS))
        out[_ENVIRONMENTS_AT + column] += 1 / max(len(atoms.path), 1)
    for stretch in stretches.stretches(graph, atoms).ravel():
        out[_STRETCHES_AT + np.int64(stretch % np.uint64(stretches.STRETCHES))] += 1 / len(
            atoms.path
        )


@njit(cache=True)
def _describe(graph: Graph) -> NDArray[np.float32]:
    out = np.zeros(_WIDTH, np.float32)
    fill(graph, analyse_atoms(graph), out)
    return out


def describe(structure: Structure) -> NDArray[np.float32]:
    """The values of `COLUMNS`."""
    return _describe(structure.graph)


def occurrences(structure: Structure) -> Iterator[Occurrence]:
    graph, atoms = structure.graph, analyse_atoms(structure.graph)
    for (radius, at), value in np.ndenumerate(stretches.stretches(graph, atoms)):
        yield Occurrence(
            _STRETCHES_AT + int(value) % stretches.STRETCHES, int(atoms.path[at]), radius, bare=True
        )
    for (radius, atom), value in np.ndenumerate(composition.environments(graph, atoms)):
        yield Occurrence(_ENVIRONMENTS_AT + int(value) % composition.ENVIRONMENTS, atom, radius)


def atom_shares(structure: Structure) -> NDArray[np.float32]:
    """Atoms by columns: how far each atom is behind each descriptor that is no substructure count."""
    graph, atoms = structure.graph, analyse_atoms(structure.graph)
    shares = np.zeros((len(graph), _WIDTH), np.float32)
    for atom, row in enumerate(shares):
        composition.count_kinds(graph, atoms, row[_COMPOSITION_AT:], atom, atom + 1)
    for at, column in enumerate(backbone.COLUMNS, start=_BACKBONE_AT):
        shares[:, at] = atoms.backbone != (column.name in backbone.OF_SIDE_GROUPS)
    shares[:, _WAVES_AT:_COMPOSITION_AT] = atoms.backbone[:, None]
    return shares
