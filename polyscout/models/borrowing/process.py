"""A light Gaussian process on descriptors, as plain arrays.

Its kernel does not depend on the values that it learns. So it is cheap to fit, and what it would
say of a material without that material has a closed form.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.descriptors.sets import DescriptorSet, column_names
from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.neighbours import Neighbours, is_environment


class Reading(NamedTuple):
    """Some materials' descriptors, as every process takes them."""

    dense: Matrix
    roots: Vector  # Of the counts of atom environments.
    keys: Index  # Only rows with the same descriptors share one.

    def take(self, rows: NDArray[Any]) -> "Reading":
        return Reading._make(part[rows] for part in self)


class Columns(NamedTuple):
    """Where a `Reading` lies among a model's columns."""

    dense: Index
    sparse: Index

    @classmethod
    def of(cls, descriptors: DescriptorSet) -> "Columns":
        """For a model that has these descriptors first."""
        sparse = is_environment(column_names([descriptors]))
        return cls(np.flatnonzero(~sparse), np.flatnonzero(sparse))

    def read(self, x: NDArray[Any]) -> Reading:
        dense, counts = (x.take(part, axis=1).astype(np.float32, copy=False) for part in self)
        digests = (sha256(b"".join(row)).digest()[:8] for row in zip(dense, counts, strict=True))
        keys = np.frombuffer(b"".join(digests), np.int64)
        return Reading(dense, np.sqrt(np.fmax(counts, 0)).astype(np.float64), keys)


def matern(one: Vector, other: Vector) -> Vector:
    """Of order 3/2 and unit length. It works in place, since a screen spends its time here."""
    squares = [np.einsum("rc,rc->r", each, each) for each in (one, other)]
    left = np.column_stack([-2 * one, squares[0], np.ones(len(one))])
    kernel = left @ np.column_stack([other, np.ones(len(other)), squares[1]]).T
    np.sqrt(np.abs(kernel, out=kernel), out=kernel)
    decay = np.negative(kernel)
    kernel += 1
    kernel *= np.exp(decay, out=decay)
    return np.asarray(kernel)


@dataclass(frozen=True)
class Process:
    scaling: Neighbours  # Of the dense columns. It holds no materials.
    axes: Vector  # Distances are taken along these few, which is much faster and as good.
    points: Matrix  # The training materials on them,
    alpha: Vector  # and the weight of each.
    offset: float
    # The linear parts: on the scaled dense columns, on the plain ones, and on the roots.
    trend: Vector
    slope: Vector
    root_slope: Vector

    def __call__(self, reading: Reading) -> Vector:
        scaled = self.scaling.scaled(reading.dense).astype(np.float64)
        return np.asarray(
            self.offset
            + matern(scaled @ self.axes, self.points.astype(np.float64)) @ self.alpha
            + scaled @ self.trend
            + self.scaling.bounded(reading.dense) @ self.slope
            + reading.roots @ self.root_slope
        )
