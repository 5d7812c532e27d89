"""The default model as plain arrays: a Gaussian process averaged with boosted trees.

Predicting needs neither scikit-learn nor XGBoost, and a saved model holds no code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.fitted import BLOCK_ROWS, Estimate, Fitted, Materials
from polyscout.models.neighbours import Neighbours

TREE_DEPTH = 5  # Of new trees. Saved ones tell theirs by their shape.


@dataclass(frozen=True)
class Blend(Fitted):
    neighbours: Neighbours
    offset: Vector
    alpha: Vector  # The process's weight for each training material.
    split_column: Index  # Complete binary trees, one per row, with nodes in breadth-first order.
    split_value: Matrix
    leaf: Vector
    # A linear part for each column, and one for each scaled dense column.
    slope: Vector = field(default_factory=lambda: np.empty(0))
    trend: Vector = field(default_factory=lambda: np.empty(0))
    # What a training material has of its own. It fades as this power of the similarity.
    own: Vector = field(default_factory=lambda: np.empty(0))
    own_power: Index = field(default_factory=lambda: np.asarray(256))

    def used(self, names: Sequence[str]) -> Index:
        """Any further columns are conditions that showed no effect. Nothing here reads them."""
        return np.arange(len(self.neighbours.dense) + len(self.neighbours.sparse))

    def _value(self, x: Matrix, similarity: Matrix) -> Vector:
        trees = _sum_trees(
            self.neighbours.filled(x), self.split_column, self.split_value, self.leaf
        )
        linear = _weighted(self.neighbours.bounded(x), self.slope) if len(self.slope) else 0
        linear += _weighted(self.neighbours.scaled(x), self.trend) if len(self.trend) else 0
        own = _sum_own(similarity, self.own, int(self.own_power))
        return np.asarray(self.offset + _weighted(similarity, self.alpha) + trees + linear + own)

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        blocks = (self.space(x[at : at + BLOCK_ROWS]) for at in range(0, len(x), BLOCK_ROWS))
        return np.concatenate([self._value(b, self.neighbours.similarity(b)) for b in blocks])[
            :, None
        ]

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        """One pass, since the value and the novelty need the same similarities."""
        x, value, novel = self.space(x), np.empty(len(x)), np.empty(len(x))
        for start in range(0, len(x), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            similarity = self.neighbours.similarity(x[block])
            value[block] = self._value(x[block], similarity)
            novel[block] = self.neighbours.novelty(similarity)
        return Estimate(value, novel, self.neighbours.in_range(x), value[:, None])

    def save(self, folder: Path) -> None:
        self.neighbours.save(folder, **{f.name: getattr(self, f.name) for f in fields(self)[1:]})

    @classmethod
    def load(cls, folder: Path) -> Self:
        neighbours, arrays = Neighbours.load(folder)
        return cls(neighbours, **arrays)


@njit(cache=True, fastmath=True, nogil=True)
def _weighted(similarity: Matrix, alpha: Vector) -> Vector:
    if len(alpha) > similarity.shape[1]:
        raise ValueError("the arrays of the model do not fit together")
    result = np.empty(len(similarity))
    for row in range(len(similarity)):
        total = 0.0
        for other in range(len(alpha)):
            total += similarity[row, other] * alpha[other]
        result[row] = total
    return result


@njit(cache=True, nogil=True, boundscheck=True)
def _sum_own(similarity: Matrix, own: Vector, power: int) -> Vector:
    result, negligible = np.zeros(len(similarity)), 1e-12 ** (1 / power)
    for row in range(len(similarity)):
        for other in range(len(own)):
            if own[other] and similarity[row, other] > negligible:
                result[row] += own[other] * np.float64(similarity[row, other]) ** power
    return result


@njit(cache=True, nogil=True, boundscheck=True)
def _sum_trees(x: Matrix, column: Index, value: Matrix, leaf: Vector) -> Vector:
    result, depth = np.zeros(len(x)), round(np.log2(leaf.shape[1]))
    for tree in range(len(leaf)):
        for row in range(len(x)):
            node = 0
            for _ in range(depth):
                node = 2 * node + 1 + (x[row, column[tree, node]] >= value[tree, node])
            result[row] += leaf[tree, node - column.shape[1]]
    return result
