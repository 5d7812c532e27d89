"""Each atom's rings, role in the chain, mass and volume."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from rdkit import Chem

from polyscout.chem.graph import (
    BOND,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    ISOTOPE,
    NEIGHBOUR,
    ORDER,
    RING,
    VALENCE,
    WRAP,
    Graph,
    backbone_path,
    smallest_ring,
    walk,
)

_TABLE = Chem.GetPeriodicTable()
_BONDI_A = {1: 1.20, 5: 2.13, 6: 1.70, 7: 1.55, 8: 1.52, 9: 1.47, 14: 2.10, 15: 1.80, 16: 1.80}
_BONDI_A |= {17: 1.75, 33: 1.85, 34: 1.90, 35: 1.85, 52: 2.06, 53: 1.98}
MASS = np.array([_TABLE.GetAtomicWeight(z) for z in range(119)])
COVALENT_RADIUS = np.array([_TABLE.GetRcovalent(z) for z in range(119)])
SPHERE = np.array([4 / 3 * np.pi * _BONDI_A.get(z, _TABLE.GetRvdw(z)) ** 3 for z in range(119)])


class Atoms(NamedTuple):
    path: NDArray[np.int64]  # The shortest way from head to tail.
    backbone: NDArray[np.bool_]  # On the path, or in a ring system that the path runs through.
    site: NDArray[np.int64]  # The position on the path that the atom hangs from.
    depth: NDArray[np.int64]  # Bonds to the nearest backbone atom.
    pi: NDArray[np.int64]  # Bond orders beyond single.
    ring: NDArray[np.int64]  # Size of the atom's smallest ring, or 0.
    aromatic: NDArray[np.bool_]  # In a ring of five to seven that is conjugated all round.
    mass: NDArray[np.float64]  # With its hydrogens.
    volume: NDArray[np.float64]  # Its share of the van der Waals volume.


@njit(cache=True)
def _perceive_rings(graph: Graph, atoms: Atoms) -> None:
    for atom in range(len(graph)):
        for slot in range(graph[atom, DEGREE]):
            other = graph[atom, NEIGHBOUR + slot]
            if not graph[atom, BOND + slot] & RING or other < atom:
                continue
            if atoms.aromatic[atom] and atoms.aromatic[other]:
                continue
            ring = smallest_ring(graph, atom, slot)
            donors, conjugated = 0, 5 <= len(ring) <= 7
            for member in ring:
                if not _has_ring_pi(graph, atoms, member):
                    donors += 1
                    conjugated &= graph[member, ELEMENT] in (7, 8, 16, 34) and not atoms.pi[member]
            for member in ring:
                atoms.aromatic[member] |= conjugated and donors == len(ring) % 2
                if atoms.ring[member] == 0 or len(ring) < atoms.ring[member]:
                    atoms.ring[member] = len(ring)


@njit(cache=True)
def _has_ring_pi(graph: Graph, atoms: Atoms, atom: int) -> bool:
    pi = atoms.pi[atom]
    for slot in range(graph[atom, DEGREE]):
        if not graph[atom, BOND + slot] & RING:
            pi -= (graph[atom, BOND + slot] & ORDER) - 1
    return bool(pi > 0)


@njit(cache=True)
def _trace_backbone(graph: Graph, atoms: Atoms) -> None:
    """Spread from the path: first through its ring systems, then into the side groups."""
    queue = list(atoms.path)
    for position, atom in enumerate(atoms.path):
        atoms.site[atom], atoms.backbone[atom] = position, True
    for rings_only in (True, False):
        for atom in queue:
            if rings_only and not _carries_chain_through_ring(graph, atoms, atom):
                continue
            for slot in range(graph[atom, DEGREE]):
                other, label = graph[atom, NEIGHBOUR + slot], graph[atom, BOND + slot]
                if atoms.site[other] < 0 and not label & WRAP and (label & RING or not rings_only):
                    atoms.site[other], atoms.backbone[other] = atoms.site[atom], rings_only
                    atoms.depth[other] = 0 if rings_only else atoms.depth[atom] + 1
                    queue.append(np.int64(other))


@njit(cache=True)
def _carries_chain_through_ring(graph: Graph, atoms: Atoms, atom: int) -> bool:
    for slot in range(graph[atom, DEGREE]):
        if graph[atom, BOND + slot] & RING and atoms.backbone[graph[atom, NEIGHBOUR + slot]]:
            return True
    return False


@njit(cache=True)
def _share_volume(graph: Graph, atoms: Atoms) -> None:
    """Zhao, Abraham and Zissimos, J. Org. Chem. 68, 7368 (2003), with the wrap-around bond."""
    parent = walk(graph, np.int64(0), np.int64(-1))[1]
    aromatic_rings = _aromatic_ring_count(graph, atoms)
    for atom in range(len(graph)):
        hydrogens = graph[atom, HYDROGENS]
        atoms.volume[atom] = SPHERE[graph[atom, ELEMENT]] + hydrogens * SPHERE[1]
        atoms.volume[atom] -= 5.92 * (hydrogens + graph[atom, DEGREE] / 2)
        if atoms.aromatic[atom]:
            atoms.volume[atom] -= (14.7 - 3.8) * aromatic_rings / atoms.aromatic.sum()
        for slot in range(graph[atom, DEGREE]):
            other = graph[atom, NEIGHBOUR + slot]
            if graph[atom, BOND + slot] & RING and parent[atom] != other and parent[other] != atom:
                atoms.volume[atom] -= 3.8 / 2  # This bond closes a ring.


@njit(cache=True)
def _aromatic_ring_count(graph: Graph, atoms: Atoms) -> int:
    """Cycles among the aromatic atoms: bonds that join two atoms of one cluster."""
    cluster, count = np.arange(len(graph)), 0
    for atom in range(len(graph)):
        for slot in range(graph[atom, DEGREE] * atoms.aromatic[atom]):
            other = graph[atom, NEIGHBOUR + slot]
            if other < atom and atoms.aromatic[other] and graph[atom, BOND + slot] & RING:
                a, b = np.int64(atom), np.int64(other)
                while cluster[a] != a:
                    a = cluster[a]
                while cluster[b] != b:
                    b = cluster[b]
                count += a == b
                cluster[a] = b
    return count


@njit(cache=True)
def analyse_atoms(graph: Graph) -> Atoms:
    size = len(graph)
    atoms = Atoms(
        backbone_path(graph),
        np.zeros(size, np.bool_),
        np.full(size, -1, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.bool_),
        np.zeros(size),
        np.zeros(size),
    )
    for atom in range(size):
        row = graph[atom]
        atoms.pi[atom] = row[VALENCE] - row[HYDROGENS] - row[DEGREE]
        own = float(row[ISOTOPE]) if row[ISOTOPE] else MASS[row[ELEMENT]]
        atoms.mass[atom] = own + row[HYDROGENS] * MASS[1]
    _perceive_rings(graph, atoms)
    _trace_backbone(graph, atoms)
    _share_volume(graph, atoms)
    return atoms
