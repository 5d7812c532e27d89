"""The periodic graph: one integer row per atom, with the stars replaced by a wrap-around bond.

A row holds the atom's invariants and up to `SLOTS` neighbours with a label for each bond.
Plain hydrogens are counted, not listed. Ring bonds carry no order, because the atoms' valences
fix it up to the Kekulé form; so a graph does not depend on any model of aromaticity.

Material ids are hashes of these rows: a change of this layout is a change of workspace format.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Graph = NDArray[np.int16]

SLOTS = 6
ELEMENT, CHARGE, ISOTOPE, HYDROGENS, VALENCE, DEGREE = range(6)
# 1 or 2 as the slots run clockwise or not, with a hydrogen or lone pair last; 0 if unspecified.
PARITY = 6
# 1 or 2 for the side of a double bond that the first other slot is on; equal sides are cis.
SIDE = 7
NEIGHBOUR = 8
BOND = NEIGHBOUR + SLOTS
WIDTH = BOND + SLOTS

# A bond label is an order, plus flags. A ring bond has order 0 unless it is a cis/trans bond.
ORDER, RING, NEXT, PREVIOUS = 3, 4, 8, 16
WRAP = NEXT | PREVIOUS


@njit(cache=True, inline="always")
def mix(a: np.uint64, b: np.uint64 | int) -> np.uint64:
    """Hash two words into one, with the SplitMix64 finaliser."""
    x = np.uint64(a) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(b) + np.uint64(1)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@njit(cache=True)
def find_end(graph: Graph, flag: int) -> tuple[int, int]:
    """The atom and slot that lead to the `NEXT` or `PREVIOUS` unit; (-1, -1) in a molecule."""
    for atom in range(len(graph)):
        for slot in range(graph[atom, DEGREE]):
            if graph[atom, BOND + slot] & flag:
                return atom, slot
    return -1, -1


@njit(cache=True)
def slot_to(graph: Graph, atom: int, other: int) -> int:
    """The slot of the bond between two atoms inside the unit, or -1."""
    for slot in range(graph[atom, DEGREE]):
        if graph[atom, NEIGHBOUR + slot] == other and not graph[atom, BOND + slot] & WRAP:
            return slot
    return -1


@njit(cache=True)
def double_slot(graph: Graph, atom: int) -> int:
    """The slot of the atom's only double bond, or -1."""
    found = -1
    for slot in range(graph[atom, DEGREE]):
        if graph[atom, BOND + slot] & ORDER == 2:
            if found >= 0:
                return -1
            found = slot
    return found


@njit(cache=True)
def walk(graph: Graph, start: int, skip: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Breadth-first order and parents inside the unit, not using the start's slot `skip`."""
    order = np.empty(len(graph), np.int64)
    parent = np.full(len(graph), -1, np.int64)
    order[0] = parent[start] = start
    done, found = 0, 1
    while done < found:
        atom = order[done]
        done += 1
        for slot in range(graph[atom, DEGREE]):
            other = graph[atom, NEIGHBOUR + slot]
            closed = graph[atom, BOND + slot] & WRAP or (atom == start and slot == skip)
            if parent[other] < 0 and not closed:
                parent[other] = atom
                order[found] = other
                found += 1
    return order[:found], parent


@njit(cache=True)
def shortest_path(graph: Graph, start: int, end: int, skip: int) -> NDArray[np.int64]:
    """The atoms from `start` to `end`, both included. A path must exist."""
    parent = walk(graph, start, skip)[1]
    path = np.empty(len(graph), np.int64)
    first = len(graph) - 1
    path[first] = end
    while path[first] != start:
        path[first - 1] = parent[path[first]]
        first -= 1
    return path[first:]


@njit(cache=True)
def backbone_path(graph: Graph) -> NDArray[np.int64]:
    """The shortest way through the unit from head to tail; empty for a molecule."""
    head = find_end(graph, PREVIOUS)[0]
    if head < 0:
        return np.empty(0, np.int64)
    return shortest_path(graph, head, find_end(graph, NEXT)[0], -1)


@njit(cache=True)
def smallest_ring(graph: Graph, atom: int, slot: int) -> NDArray[np.int64]:
    """The atoms of the smallest ring through a ring bond."""
    return shortest_path(graph, atom, np.int64(graph[atom, NEIGHBOUR + slot]), slot)


@njit(cache=True)
def path_slots(graph: Graph, path: NDArray[np.int64], position: int) -> tuple[int, int]:
    """The slots by which a path atom is joined to the one before and the one after it."""
    atom, before, after = path[position], -1, -1
    for slot in range(graph[atom, DEGREE]):
        if graph[atom, BOND + slot] & PREVIOUS:
            before = slot
        if graph[atom, BOND + slot] & NEXT:
            after = slot
    if before < 0:
        before = slot_to(graph, atom, path[position - 1])
    if after < 0:
        after = slot_to(graph, atom, path[position + 1])
    return before, after
