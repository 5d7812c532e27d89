"""Canonical labelling of a graph with stereo, by colour refinement and individualisation.

The method is that of McKay and Piperno, J. Symb. Comput. 60, 94 (2014), with hashes as colours.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.graph import (
    BOND,
    DEGREE,
    NEIGHBOUR,
    PARITY,
    SIDE,
    Graph,
    double_slot,
    mix,
)

Colours = NDArray[np.uint64]


@njit(cache=True)
def atom_colours(graph: Graph) -> Colours:
    colours = np.zeros(len(graph), np.uint64)
    for atom in range(len(graph)):
        for column in range(PARITY):
            colours[atom] = mix(colours[atom], graph[atom, column] + 1000)
        colours[atom] = mix(colours[atom], (graph[atom, PARITY] > 0) + 2 * (graph[atom, SIDE] > 0))
    return colours


@njit(cache=True, inline="always")
def slot_key(graph: Graph, colours: Colours, atom: int, slot: int) -> np.uint64:
    return mix(colours[graph[atom, NEIGHBOUR + slot]], graph[atom, BOND + slot])


@njit(cache=True)
def _census(colours: Colours) -> tuple[int, np.uint64]:
    """How many colours there are, and the smallest that several atoms share."""
    table = np.zeros(4 * len(colours), np.uint64)
    count, shared = 0, ~np.uint64(0)
    for colour in colours:
        at = np.int64((colour >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))
        while table[at] and table[at] != colour:
            at = at + 1 if at + 1 < len(table) else np.int64(0)
        if table[at]:
            shared = min(shared, colour)
        else:
            table[at] = colour
            count += 1
    return count, shared


@njit(cache=True)
def refine(graph: Graph, start: Colours, marked: int) -> Colours:
    """Recolour atoms by their neighbours until no class splits, with one atom (or -1) set apart."""
    colours, fresh = start.copy(), np.empty_like(start)
    if marked >= 0:
        colours[marked] = mix(colours[marked], 0)
    classes = _census(colours)[0]
    while True:
        for atom in range(len(graph)):
            around = np.uint64(0)
            for slot in range(graph[atom, DEGREE]):
                around += slot_key(graph, colours, atom, slot)
            fresh[atom] = mix(colours[atom], around)
        colours, fresh = fresh, colours
        before, classes = classes, _census(colours)[0]
        if classes <= before:
            return colours


@njit(cache=True)
def canonical_parity(graph: Graph, colours: Colours, atom: int) -> int:
    """`PARITY` as it would be with the slots sorted by key."""
    parity = np.int64(graph[atom, PARITY])
    if parity:
        for late in range(graph[atom, DEGREE]):
            for early in range(late):
                if slot_key(graph, colours, atom, early) > slot_key(graph, colours, atom, late):
                    parity = 3 - parity
    return int(parity)


@njit(cache=True)
def canonical_side(graph: Graph, colours: Colours, atom: int) -> int:
    """`SIDE` as it would be with the slots sorted by key."""
    side = np.int64(graph[atom, SIDE])
    if side and graph[atom, DEGREE] == 3:
        double = double_slot(graph, atom)
        first, second = int(double == 0), 2 - int(double == 2)
        if slot_key(graph, colours, atom, first) > slot_key(graph, colours, atom, second):
            side = 3 - side
    return int(side)


@njit(cache=True)
def is_trans(graph: Graph, colours: Colours, atom: int) -> bool:
    partner = np.int64(graph[atom, NEIGHBOUR + double_slot(graph, atom)])
    return canonical_side(graph, colours, atom) != canonical_side(graph, colours, partner)


@njit(cache=True)
def _certificate(graph: Graph, colours: Colours) -> np.uint64:
    """A hash of the whole labelled graph, once every atom has its own colour."""
    total = np.uint64(0)
    for atom in range(len(graph)):
        stereo = canonical_parity(graph, colours, atom)
        if graph[atom, SIDE] and is_trans(graph, colours, atom):
            stereo += 4
        total += mix(colours[atom], stereo)
    return total | np.uint64(1)


@njit(cache=True)
def _ties(graph: Graph, colours: Colours) -> list[np.int64]:
    """The atoms to try setting apart next; none if all colours differ."""
    shared = _census(colours)[1]
    tied = [np.int64(atom) for atom in range(len(graph)) if colours[atom] == shared]
    for atom in tied:
        centre = graph[atom, NEIGHBOUR]
        twin = graph[atom, DEGREE] == 1 and centre == graph[tied[0], NEIGHBOUR]
        if not twin or graph[centre, PARITY] or graph[centre, SIDE]:
            return tied
    return tied[:1]  # As in CF3: any one will do.


@njit(cache=True)
def _any_certificate(graph: Graph, colours: Colours, budget: NDArray[np.int64]) -> np.uint64:
    while True:
        budget[0] -= len(graph)
        tied = _ties(graph, colours)
        if len(tied) == 0:
            return _certificate(graph, colours)
        colours = refine(graph, colours, tied[0])


@njit(cache=True)
def label(graph: Graph, start: Colours, budget: NDArray[np.int64]) -> tuple[np.uint64, Colours]:
    """The least certificate over all ways to break ties, and its colours.

    Work is taken from `budget[0]`; the result is void once that is negative.
    """
    best, best_colours = ~np.uint64(0), start
    pending = [start]
    while len(pending) and budget[0] >= 0:
        colours = pending.pop()
        tied = _ties(graph, colours)
        if len(tied) == 0:
            certificate = _certificate(graph, colours)
            if certificate <= best:
                best, best_colours = certificate, colours
        seen = [np.uint64(0)]
        for atom in tied:
            child = refine(graph, colours, atom)
            # Two choices that can lead to one certificate are related by a symmetry.
            probe = _any_certificate(graph, child, budget) if len(tied) > 1 else np.uint64(1)
            if budget[0] >= 0 and probe not in seen:
                seen.append(probe)
                pending.append(child)
            if budget[0] < 0:
                break
    return best, best_colours
