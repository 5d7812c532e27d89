"""The π electrons of the infinite chain, by Hückel's method.

Each conjugated system is solved on its own. One that runs through the whole backbone has bands, whose
edges are taken at the centre and the boundary of the zone. Energies are in units of the carbon-carbon
resonance integral until they are reported. They rank polymers, and are no estimate of a measured gap.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import Atoms
from polyscout.chem.graph import (
    BOND,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    NEIGHBOUR,
    ORDER,
    RING,
    WRAP,
    Graph,
)
from polyscout.descriptors.column import Column

COLUMNS = [
    Column("pi_ionisation", "eV", "depth of the highest filled π level, by Hückel's method"),
    Column("pi_affinity", "eV", "depth of the lowest empty π level, by Hückel's method"),
    Column("pi_gap", "eV", "gap between the filled and the empty π levels, by Hückel's method"),
    Column("valence_band_width", "eV", "width of the highest filled π band along the chain"),
    Column("conduction_band_width", "eV", "width of the lowest empty π band along the chain"),
    Column("pi_softness", "1/Å³", "how easily the π electrons are excited, per volume"),
    Column("pi_bond_energy", "eV per atom", "energy of the π bonds, with their resonance"),
    Column("conjugation", "", "0 with no π system, and 1 if one runs through the whole chain"),
    Column("conjugated_atoms", "per heavy atom", "atoms in a π system, lone-pair donors included"),
    Column("conjugated_backbone", "per backbone atom", "backbone atoms in a π system"),
    Column("saturated_backbone", "per backbone atom", "backbone atoms with no π bond"),
]

# Van-Catledge's parameters for an atom that gives one electron, or its lone pair: how far its level
# lies below carbon's, and the strength of its bond to carbon. Those of Se, Br and I follow the trend.
_ONE = {6: (0, 1), 7: (0.51, 1.02), 8: (0.97, 1.06), 14: (0, 0.75), 15: (0.19, 0.77)}
_ONE |= {16: (0.46, 0.81), 34: (0.4, 0.7)}
_PAIR = {7: (1.37, 0.89), 8: (2.09, 0.66), 9: (2.71, 0.52), 15: (0.75, 0.76), 16: (1.11, 0.69)}
_PAIR |= {17: (1.48, 0.62), 34: (1.0, 0.6), 35: (1.4, 0.4), 53: (1.3, 0.3)}
_DEPTH, _STRENGTH = (
    np.array(  # By electrons given and by element.
        [[table.get(z, (0.0, 0.0)) for z in range(119)] for table in ({}, _ONE, _PAIR)]
    )
    .transpose(2, 0, 1)
    .copy()
)
_DOUBLE, _SINGLE = 1.1, 0.85  # Bond lengths alternate, which opens polyacetylene's gap.
_CARBON_EV, _RESONANCE_EV = 6.6, 2.7  # They give benzene its ionisation energy and its gap.
_SIGMA_LEVEL = 2.0  # The σ levels lie so far below and above carbon's, and bound the gap.
_BROADENING = 0.3  # Keeps the softness finite where a gap closes.
_HALF_CONJUGATED = 6  # Atoms.
_DECIMALS = 6  # Beyond them the eigenvalues depend on the processor.


@njit(cache=True)
def _can_bond(graph: Graph, atoms: Atoms, atom: int) -> bool:
    """Whether it has a π bond and a p orbital to make it with, as a sulfone's sulfur has not."""
    element, bonds = graph[atom, ELEMENT], graph[atom, DEGREE] + graph[atom, HYDROGENS]
    room = 2 if element in (16, 34) else 3
    return bool(atoms.pi[atom] > 0 and _STRENGTH[1, element] > 0 and bonds <= room)


@njit(cache=True)
def _electrons(graph: Graph, atoms: Atoms) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How many electrons each atom gives, and how many of its neighbours have a π bond."""
    given, partners = np.zeros(len(graph), np.int64), np.zeros(len(graph), np.int64)
    for atom in range(len(graph)):
        if _can_bond(graph, atoms, atom):
            for slot in range(graph[atom, DEGREE]):
                partners[graph[atom, NEIGHBOUR + slot]] += 1
    for atom in range(len(graph)):
        has_pair = atoms.pi[atom] == 0 and _STRENGTH[2, graph[atom, ELEMENT]] > 0
        if partners[atom]:
            given[atom] = 2 if has_pair else _can_bond(graph, atoms, atom)
    return given, partners


@njit(cache=True)
def _system(
    graph: Graph, given: NDArray[np.int64], first: int, place: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The atoms that are conjugated with `first`. Their positions are written into `place`."""
    members = np.empty(len(graph), np.int64)
    members[0], place[first], done, found = first, 0, 0, 1
    while done < found:
        atom = members[done]
        done += 1
        for slot in range(graph[atom, DEGREE]):
            other = graph[atom, NEIGHBOUR + slot]
            if given[other] and place[other] < 0:
                members[found], place[other] = other, found
                found += 1
    return members[:found]


@njit(cache=True)
def _alternation(atoms: Atoms, partners: NDArray[np.int64], a: int, b: int, label: int) -> float:
    """For a bond between two atoms with π bonds. The graph gives a ring's bonds no order."""
    if label & RING and atoms.aromatic[a] and atoms.aromatic[b]:
        return 1.0
    is_double = label & ORDER > 1 or (label & RING > 0 and min(partners[a], partners[b]) == 1)
    return _DOUBLE if is_double else _SINGLE


@njit(cache=True)
def _hamiltonian(
    graph: Graph,
    atoms: Atoms,
    given: NDArray[np.int64],
    partners: NDArray[np.int64],
    members: NDArray[np.int64],
    place: NDArray[np.int64],
    phase: float,
) -> NDArray[np.float64]:
    """`phase` is 1 or -1, as an orbital keeps or changes its sign from one unit to the next."""
    matrix = np.zeros((len(members), len(members)))
    for a in members:
        matrix[place[a], place[a]] -= _DEPTH[given[a], graph[a, ELEMENT]]
        for slot in range(graph[a, DEGREE]):
            b, label = np.int64(graph[a, NEIGHBOUR + slot]), np.int64(graph[a, BOND + slot])
            bond = _STRENGTH[given[a], graph[a, ELEMENT]] * _STRENGTH[given[b], graph[b, ELEMENT]]
            if given[a] == given[b] == 1:
                bond *= _alternation(atoms, partners, a, b, label)
            if given[b]:
                matrix[place[a], place[b]] -= bond * phase if label & WRAP else bond
    return matrix


@njit(cache=True)
def describe_pi(graph: Graph, atoms: Atoms, nuclei: int, out: NDArray[np.float32]) -> None:
    """Fill `out` with `COLUMNS`."""
    given, partners = _electrons(graph, atoms)
    place, path = np.full(len(graph), -1, np.int64), given[atoms.path]
    endless = len(path) > 0 and path.min() > 0
    highest, lowest = -_SIGMA_LEVEL, _SIGMA_LEVEL
    valence = conduction = softness = energy = conjugation = 0.0
    # The backbone's atoms come first, so that an endless system is the first to be found.
    for first in np.concatenate((atoms.path, np.arange(len(graph)))):
        if not given[first] or place[first] >= 0:
            continue
        members = _system(graph, given, first, place)
        size, electrons = len(members), 0
        for atom in members:
            electrons += given[atom]
        filled = (electrons + 1) // 2
        if filled == size:  # No level is empty: a lone pair on an ylide, or a chain of one atom.
            endless = False
            continue
        for atom in members:
            energy -= given[atom] * _DEPTH[given[atom], graph[atom, ELEMENT]]
        centre = edge = np.linalg.eigvalsh(
            _hamiltonian(graph, atoms, given, partners, members, place, 1.0)
        )
        if endless:
            edge = np.linalg.eigvalsh(
                _hamiltonian(graph, atoms, given, partners, members, place, -1.0)
            )
            valence = abs(centre[filled - 1] - edge[filled - 1])
            conduction = abs(centre[filled] - edge[filled])
        for levels in (centre, edge):
            highest, lowest = max(highest, levels[filled - 1]), min(lowest, levels[filled])
            for level in range(size):
                energy -= levels[level] * min(max(electrons - 2 * level, 0), 2) / 2
            for step in range(min(filled, size - filled)):
                softness += (levels[filled + step] - levels[filled - 1 - step] + _BROADENING) ** -2
        conjugation = max(conjugation, 1.0 if endless else size / (size + _HALF_CONJUGATED))
        endless = False
    values = (
        _CARBON_EV - _RESONANCE_EV * highest,
        _CARBON_EV - _RESONANCE_EV * lowest,
        _RESONANCE_EV * max(lowest - highest, 0.0),
        _RESONANCE_EV * valence,
        _RESONANCE_EV * conduction,
        softness / max(atoms.volume.sum(), 1.0),
        _RESONANCE_EV * energy / nuclei,
        conjugation,
        np.count_nonzero(given) / len(graph),
        np.count_nonzero(path) / max(len(path), 1),
        np.count_nonzero(path != 1) / max(len(path), 1),
    )
    for index in range(len(values)):
        out[index] = round(values[index], _DECIMALS)
