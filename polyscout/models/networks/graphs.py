"""Structures as arrays for a network. A repeat unit keeps its wrap-around bond, so it has no ends."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.chem import graph as g
from polyscout.chem.atoms import analyse_atoms

_ELEMENTS = (1, 5, 6, 7, 8, 9, 14, 15, 16, 17, 35, 53)
ATOM_WIDTH, BOND_WIDTH = len(_ELEMENTS) + 18, 7
_ATOMS, _EDGES, _GRAPHS = 256, 576, 32  # In one batch. Fixed shapes are compiled only once.
Array = NDArray[Any]


class Encoded(NamedTuple):
    atoms: Array
    bonds: Array  # One row for each direction of each bond.
    source: Array
    target: Array
    reverse: Array
    weight: float  # Of each atom in a sum: a chain is counted per backbone atom.


class Batch(NamedTuple):
    """Graphs side by side. The padding belongs to one more graph, which is ignored."""

    atoms: Any
    bonds: Any
    source: Any
    target: Any
    reverse: Any
    owner: Any  # Each atom's graph.
    weight: Any  # The rest are by graph.
    level: Any
    place: Any  # Among all graphs, or -1.


def _one_hot(values: Array, count: int) -> Array:
    return np.eye(count)[np.minimum(values, count - 1)]


def encode(graph: g.Graph) -> Encoded:
    found = analyse_atoms(graph)
    atoms = np.column_stack(
        [
            graph[:, [g.ELEMENT]] == _ELEMENTS,
            _one_hot(graph[:, g.DEGREE], 5),
            _one_hot(graph[:, g.HYDROGENS], 4),
            _one_hot(found.pi, 3),
            *(found.aromatic, found.ring > 0, found.backbone, found.mass / 100),
            *(graph[:, g.CHARGE], graph[:, g.PARITY] > 0),
        ]
    )
    source, slot = np.nonzero(np.arange(g.SLOTS) < graph[:, [g.DEGREE]])
    target, label = graph[source, g.NEIGHBOUR + slot], graph[source, g.BOND + slot]
    step = np.sign(label & g.NEXT) - np.sign(label & g.PREVIOUS)
    edges = list(zip(source.tolist(), target.tolist(), step.tolist(), strict=True))
    place = {edge: at for at, edge in enumerate(edges)}
    reverse = np.array([place[end, start, -shift] for start, end, shift in edges], np.int32)
    side = graph[:, g.SIDE]
    cis = (label & g.ORDER == 2) & (side[source] > 0) & (side[source] == side[target])
    aromatic = found.aromatic[source] & found.aromatic[target]
    bonds = np.column_stack([_one_hot(label & g.ORDER, 4), label & g.RING > 0, aromatic, cis])
    weight = 1 / len(found.path) if len(found.path) else 0.1
    return Encoded(atoms.astype("f4"), bonds.astype("f4"), source, target, reverse, weight)


def batches(
    graphs: Sequence[Encoded], levels: Array, order: Sequence[int] | Array
) -> Iterator[Batch]:
    members: list[int] = []
    atoms = edges = 0
    for index in order:
        more_atoms, more_edges = len(graphs[index].atoms), len(graphs[index].bonds)
        full = atoms + more_atoms >= _ATOMS or edges + more_edges > _EDGES
        if members and (full or len(members) + 1 == _GRAPHS):
            yield _joined(graphs, levels, members, max(atoms / _ATOMS, edges / _EDGES))
            members, atoms, edges = [], 0, 0
        members.append(index)
        atoms, edges = atoms + more_atoms, edges + more_edges
    if members:
        yield _joined(graphs, levels, members, max(atoms / _ATOMS, edges / _EDGES))


def _joined(graphs: Sequence[Encoded], levels: Array, members: list[int], load: float) -> Batch:
    factor = (
        1 if load <= 1 and len(graphs[members[0]].atoms) < _ATOMS else 2 ** int(load).bit_length()
    )
    atoms, edges = factor * _ATOMS, factor * _EDGES
    batch = Batch(
        np.zeros((atoms, ATOM_WIDTH), "f4"),
        np.zeros((edges, BOND_WIDTH), "f4"),
        np.full(edges, atoms - 1, "i4"),
        np.full(edges, atoms - 1, "i4"),
        np.arange(edges, dtype="i4"),
        np.full(atoms, _GRAPHS - 1, "i4"),
        np.zeros(_GRAPHS, "f4"),
        np.zeros(_GRAPHS, "i4"),
        np.full(_GRAPHS, -1, "i4"),
    )
    nodes = links = slice(0, 0)
    for number, index in enumerate(members):
        graph = graphs[index]
        nodes = slice(nodes.stop, nodes.stop + len(graph.atoms))
        links = slice(links.stop, links.stop + len(graph.bonds))
        batch.atoms[nodes] = graph.atoms
        batch.owner[nodes] = number
        batch.bonds[links] = graph.bonds
        batch.source[links] = graph.source + nodes.start
        batch.target[links] = graph.target + nodes.start
        batch.reverse[links] = graph.reverse + links.start
        batch.weight[number], batch.level[number] = graph.weight, levels[index]
        batch.place[number] = index
    return batch
