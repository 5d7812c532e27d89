"""The default model as plain arrays: a Gaussian process averaged with boosted trees.

Predicting needs neither scikit-learn nor XGBoost, and a saved model holds no code.
"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.neighbours import Neighbours, novelty

BLOCK_ROWS = 256  # So that a block's similarities stay in the processor's cache.
TREE_DEPTH = 5


class Estimate(NamedTuple):
    """What a fitted model says about some rows, before calibration."""

    value: Vector
    novelty: Vector
    in_range: NDArray[np.bool_]
    members: Vector  # A column for each model of an ensemble.


@dataclass(frozen=True)
class Blend:
    neighbours: Neighbours
    offset: Vector
    alpha: Vector  # The process's weight for each training material.
    split_column: Index  # Complete binary trees, one per row, with nodes in breadth-first order.
    split_value: Matrix
    leaf: Vector

    def estimate(self, x: Matrix) -> Estimate:
        x = x.astype(np.float32, copy=False)
        value, novel = np.empty(len(x)), np.empty(len(x))
        for start in range(0, len(x), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            similarity = self.neighbours.similarity(x[block])
            dense = self.neighbours.filled(x[block])
            trees = _sum_trees(dense, self.split_column, self.split_value, self.leaf)
            value[block] = self.offset + _weighted(similarity, self.alpha) + trees
            novel[block] = novelty(similarity)
        return Estimate(value, novel, self.neighbours.in_range(x), value[:, None])

    def save(self, path: Path) -> None:
        parts = (self, self.neighbours)
        arrays = {f.name: getattr(part, f.name) for part in parts for f in fields(part)}
        del arrays["neighbours"]
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Blend":
        with np.load(path, allow_pickle=False) as arrays:
            neighbours = Neighbours(*(arrays[field.name] for field in fields(Neighbours)))
            return cls(neighbours, *(arrays[field.name] for field in fields(cls)[1:]))


@njit(cache=True, fastmath=True, nogil=True)
def _weighted(similarity: Matrix, alpha: Vector) -> Vector:
    result = np.empty(len(similarity))
    for row in range(len(similarity)):
        total = 0.0
        for other in range(len(alpha)):
            total += similarity[row, other] * alpha[other]
        result[row] = total
    return result


@njit(cache=True, nogil=True, boundscheck=True)
def _sum_trees(x: Matrix, column: Index, value: Matrix, leaf: Vector) -> Vector:
    result = np.zeros(len(x))
    for tree in range(len(leaf)):
        for row in range(len(x)):
            node = 0
            for _ in range(TREE_DEPTH):
                node = 2 * node + 1 + (x[row, column[tree, node]] >= value[tree, node])
            result[row] += leaf[tree, node - column.shape[1]]
    return result
