"""The default model of a property with conditions, as plain arrays.

As without conditions, it is a Gaussian process averaged with boosted trees. The process's kernel is
a sum of products, each of a kernel on materials and one on conditions. So what all materials share
is learned from all of them, and how a material departs from it is learned from those like it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.fitted import BLOCK_ROWS, Estimate, Fitted, Materials
from polyscout.models.neighbours import Neighbours, additive

MATERIAL_KERNELS = ("any", "similar", "additive", "same")
CONDITION_KERNELS = ("any", "linear", "smooth")


def material_kernels(similarity: Matrix, additive_kernel: Vector) -> Vector:
    """A high power of the similarity is near zero for all but the material itself."""
    similar = similarity.astype(np.float64)
    same = np.square(np.square(np.square(np.square(similar))))
    return np.stack([np.ones_like(similar), similar, additive_kernel, same])


def squared_distances(one: Vector, other: Vector) -> Vector:
    squares = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    return np.asarray(np.maximum(squares, 0))


def closeness(one: Vector, other: Vector) -> Vector:
    """A squared-exponential kernel of unit length."""
    return np.exp(-squared_distances(one, other) / 2)


def condition_kernels(one: Vector, other: Vector, weights: Vector) -> Vector:
    """Linear, smooth, and smooth within one material. `weights` has a row for each."""
    linear, smooth, own = ((one * each, other * each) for each in weights)
    return np.stack(
        [
            linear[0] @ linear[1].T,
            closeness(*smooth),
            closeness(*own),
        ]
    )


def paired(kernels: Vector, material: int) -> tuple[float, Vector, Vector]:
    """The `CONDITION_KERNELS` that go with one of the `MATERIAL_KERNELS`."""
    return 1.0, kernels[0], kernels[2 if MATERIAL_KERNELS[material] == "same" else 1]


@dataclass(frozen=True)
class Conditioned(Fitted):
    neighbours: Neighbours  # Of the distinct materials, by their descriptors alone.
    additive_map: Vector  # The centre and the scale of each descriptor,
    additive_points: Vector  # and each material as they place it.
    condition_map: Vector  # The centre, the spread and the two limits of each column of conditions.
    # Of the rows that the process has learned from, by material. Further columns tell their levels.
    conditions: Vector
    starts: Index  # Each material's first.
    weights: Vector
    variances: Vector  # Material kernels by condition kernels.
    alpha: Vector
    levels: Vector  # The same for each material, in the terms that hold at any conditions.
    offset: Vector
    # Trees as a `Blend` has them, but a split on a number among the conditions has a width.
    split_column: Index
    split_value: Matrix
    split_width: Matrix
    leaf: Vector

    def space(self, x: NDArray[Any]) -> Matrix:
        return np.ascontiguousarray(x[:, : -self.condition_map.shape[1]], np.float32)

    def used(self, names: Sequence[str]) -> Index:
        _, _, low, high = self.condition_map
        return np.flatnonzero(np.r_[np.ones(len(names) - len(low)), high > low])

    def _standard(self, x: NDArray[Any]) -> Vector:
        centre, spread, low, high = self.condition_map
        own = (np.clip(x[:, -len(centre) :], low, high) - centre) / spread
        return np.pad(own, ((0, 0), (0, self.conditions.shape[1] - len(centre))))

    def _block(self, x: NDArray[Any]) -> tuple[Vector, Vector]:
        descriptors, conditions = self.space(x), self._standard(x)
        similarity = self.neighbours.similarity(descriptors)
        linear = additive(self.neighbours, descriptors, *self.additive_map)
        # A screen has one set of conditions, so its cost grows with the materials, not the rows.
        distinct, which = np.unique(conditions, axis=0, return_inverse=True)
        kernels = condition_kernels(distinct, self.conditions, self.weights)
        sums = np.add.reduceat(kernels * self.alpha, self.starts, axis=2)
        value = self.offset + sum_soft_trees(
            np.hstack([self.neighbours.filled(descriptors), conditions.astype(np.float32)]),
            self.split_column,
            self.split_value,
            self.split_width,
            self.leaf,
        )
        for number, kernel in enumerate(
            material_kernels(similarity, linear @ self.additive_points.T)
        ):
            (_, line, curve), variance = paired(sums, number), self.variances[number]
            pull = variance[0] * self.levels + variance[1] * line + variance[2] * curve
            value += np.einsum("rm,rm->r", kernel, pull[which])
        known = 1 - self.neighbours.novelty(similarity) ** 2
        return value, np.sqrt(1 - known * self._familiar(distinct)[which])

    def _familiar(self, conditions: Vector) -> Vector:
        """The smooth kernel to the nearest training row. A value between two that were measured,
        as 50 °C between 25 and 80 °C, counts as the nearer of them."""
        asked, known = conditions * self.weights[1], self.conditions * self.weights[1]
        squares = squared_distances(asked, known)
        between = (asked > known.min(axis=0)) & (asked < known.max(axis=0))
        for column in np.flatnonzero(between.any(axis=0)):
            gaps = np.abs(asked[:, column, None] - known[:, column])
            slack = (gaps.min(axis=1) * between[:, column])[:, None]
            squares -= slack * (2 * gaps - slack)
        return np.asarray(np.exp(-np.maximum(squares.min(axis=1), 0) / 2))

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        blocks = [self._block(x[at : at + BLOCK_ROWS]) for at in range(0, len(x), BLOCK_ROWS)]
        value, novel = map(np.concatenate, zip(*blocks, strict=True))
        return Estimate(value, novel, self.neighbours.in_range(self.space(x)), value[:, None])

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        return self.estimate(x).members

    def save(self, folder: Path) -> None:
        self.neighbours.save(folder, **{f.name: getattr(self, f.name) for f in fields(self)[1:]})

    @classmethod
    def load(cls, folder: Path) -> Self:
        neighbours, arrays = Neighbours.load(folder)
        return cls(neighbours, **arrays)


@njit(cache=True, nogil=True, boundscheck=True)
def sum_soft_trees(x: Matrix, column: Index, value: Matrix, width: Matrix, leaf: Vector) -> Vector:
    """Within a split's width a row goes both ways, in shares that change smoothly."""
    result, splits = np.zeros(len(x)), column.shape[1]
    nodes, shares = np.empty(splits + 1, np.int64), np.empty(splits + 1)
    for tree in range(len(leaf)):
        for row in range(len(x)):
            nodes[0], shares[0], waiting = 0, 1.0, 1
            while waiting:
                waiting -= 1
                node, share = nodes[waiting], shares[waiting]
                while node < splits:
                    above, reach = x[row, column[tree, node]] - value[tree, node], width[tree, node]
                    if abs(above) < reach:
                        part = (1 + above / reach) / 2
                        right = part * part * (3 - 2 * part)
                        nodes[waiting], shares[waiting] = 2 * node + 2, share * right
                        node, share, waiting = 2 * node + 1, share * (1 - right), waiting + 1
                    else:
                        node = 2 * node + 1 + (above >= 0)
                result[row] += share * leaf[tree, node - splits]
    return result
