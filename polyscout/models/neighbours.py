"""How similar a material is to each training material.

The similarity is a Matérn 3/2 kernel on weighted descriptors, damped where the two share few atom
environments. It serves as the Gaussian process's kernel and as the measure of novelty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Matrix, Vector

_LENGTH_SCALE = 1.5
SCALED_LINEAR, RAW_LINEAR = 1.2, 0.55  # The weights of the two halves of `additive`.


def is_environment(names: Sequence[str]) -> NDArray[np.bool_]:
    """Sparse substructure counts, which are compared by overlap rather than by distance."""
    sparse = np.array([name.rpartition(":")[2].startswith("env_") for name in names])
    return sparse & (not sparse.all())


@dataclass(frozen=True)
class Neighbours:
    dense: Index  # Columns.
    sparse: Index
    fill: Matrix  # For each dense column: what stands in for a missing value,
    low: Matrix  # the range beyond which a material is outside the domain,
    high: Matrix
    centre: Matrix  # and the scaling of its signed square root.
    spread: Matrix
    weight: Matrix
    points: Matrix  # Dense columns by training materials.
    counts: Matrix  # Sparse columns by training materials.
    # The rest are saved too. A model that was saved without them gets these defaults, so to try
    # another value, pass it in `fit`.
    limit: float = 8.0  # Standard deviations; beyond it a single descriptor would swamp the rest.
    environment_share: float = 0.2  # Of the similarity, lost where no environment is shared.
    nearest: int = 3  # Training materials that the novelty is judged by.
    scaled_linear: float = 1.2  # The weight of the first half of `additive`.

    @classmethod
    def fit(cls, x: Matrix, names: Sequence[str], importance: Vector | None = None) -> "Neighbours":
        environment = is_environment(names)
        dense, sparse = np.flatnonzero(~environment), np.flatnonzero(environment)
        fill = column_medians(x[:, dense])
        values = np.where(np.isnan(x[:, dense]), fill, x[:, dense])
        low, high = values.min(axis=0), values.max(axis=0)
        margin = (high - low) / 2 + 1e-4 * np.abs(high)
        roots = _signed_root(values).astype(np.float64)
        varies = high > low
        share = np.sqrt(np.ones(len(dense)) if importance is None else importance) * varies
        weight = np.sqrt(share / max(share.sum(), 1e-12)) / _LENGTH_SCALE
        scaling = [roots.mean(axis=0), np.where(varies, roots.std(axis=0) + 1e-30, 1), weight]
        centre, spread, weight = (part.astype(np.float32) for part in scaling)
        ranges = fill, low - margin, high + margin
        unplaced = cls(
            dense, sparse, *ranges, centre, spread, weight, x, x, scaled_linear=SCALED_LINEAR
        )
        return unplaced.against(x)

    def _check(self, x: Matrix) -> None:
        """Compiled code checks no index, and a model may come from anyone's file."""
        size, dense, sparse = self.points.shape[1], len(self.dense), len(self.sparse)
        fits = self.points.shape == (dense, size) and self.counts.shape == (sparse, size)
        if not fits or ((self.sparse < 0) | (self.sparse >= x.shape[1])).any():
            raise ValueError("the arrays of the model do not fit together")

    def against(self, x: Matrix) -> "Neighbours":
        """The same measure, with these materials as those to compare with."""
        points = self.scaled(x)
        counts = np.sqrt(np.nan_to_num(x[:, self.sparse]))
        return replace(
            self, points=np.ascontiguousarray(points.T), counts=np.ascontiguousarray(counts.T)
        )

    def save(self, folder: Path, **others: Any) -> None:
        """Together with the other arrays of a model."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        # Nearly all counts are zero, and to unpack those would take most of the time of loading.
        places = np.flatnonzero(own.pop("counts"))
        own |= {"count_places": places, "count_values": self.counts.take(places)}
        np.savez_compressed(folder / "model.npz", **own, **others)

    @classmethod
    def load(cls, folder: Path) -> tuple["Neighbours", dict[str, NDArray[Any]]]:
        with np.load(folder / "model.npz", allow_pickle=False) as file:
            arrays = dict(file)
        if "counts" not in arrays:  # An older model has them in full.
            values = arrays.pop("count_values")
            shape = len(arrays["sparse"]), arrays["points"].shape[1]
            arrays["counts"] = np.zeros(shape, values.dtype)
            arrays["counts"].put(arrays.pop("count_places"), values)
        own = {each.name: arrays.pop(each.name) for each in fields(cls) if each.name in arrays}
        return cls(**{key: it if it.ndim else it.item() for key, it in own.items()}), arrays

    def bounded(self, x: Matrix) -> Matrix:
        """All columns, with the dense ones filled and held within the domain's range."""
        values = x.copy()
        values[:, self.dense] = np.clip(self.filled(x), self.low, self.high)
        return values

    def filled(self, x: Matrix) -> Matrix:
        """The dense columns, with no missing values."""
        values = x.take(self.dense, axis=1)
        return np.where(np.isnan(values), self.fill, values)

    def scaled(self, x: Matrix) -> Matrix:
        """The dense columns as the distance takes them."""
        with np.errstate(over="ignore"):
            standard = np.clip(
                (_signed_root(self.filled(x)) - self.centre) / self.spread, -self.limit, self.limit
            )
        return np.ascontiguousarray(standard * self.weight)

    def in_range(self, x: Matrix) -> NDArray[np.bool_]:
        values = self.filled(x)
        return np.asarray(((values >= self.low) & (values <= self.high)).all(axis=1))

    def similarity(self, x: Matrix) -> Matrix:
        """From 0 to 1, for each row against each training material."""
        self._check(x)
        scaled = self.scaled(x).compress(self.weight > 0, axis=1)
        others = self._weighted_points, self.counts, self._totals
        return _similarity(scaled, x, self.sparse, *others, np.float32(self.environment_share))

    def novelty(self, similarity: Matrix) -> Vector:
        """The root of one less the mean similarity of the nearest training materials."""
        return novelty(similarity, self.nearest)

    @cached_property
    def _weighted_points(self) -> Matrix:
        """Without the columns that add nothing to a distance, which would only slow a screen."""
        return self.points.compress(self.weight > 0, axis=0)

    @cached_property
    def _totals(self) -> Matrix:
        return np.asarray(self.counts.sum(axis=0))


def additive(neighbours: Neighbours, x: Matrix, centre: Vector, scale: Vector) -> Vector:
    """What a linear kernel takes: the dense columns as the distance has them, and as they are."""
    plain = ((neighbours.bounded(x) - centre) * scale)[:, neighbours.dense]
    return np.hstack([neighbours.scaled_linear * neighbours.scaled(x), plain])


def column_medians(x: Matrix) -> Matrix:
    return np.asarray(np.ma.median(np.ma.masked_invalid(x), axis=0).filled(0), np.float32)


def _signed_root(values: Matrix) -> Matrix:
    return np.asarray(np.copysign(np.sqrt(np.abs(values)), values))


@njit(cache=True, fastmath={"contract", "nsz", "arcp", "afn"}, nogil=True, error_model="numpy")
def _similarity(
    scaled: Matrix,
    x: Matrix,
    sparse: Index,
    points: Matrix,
    counts: Matrix,
    totals: Matrix,
    environment_share: np.float32,
) -> Matrix:
    # Row by row, so that a result does not depend on the batch that it is in.
    size, one = points.shape[1], np.float32(1)
    result = np.zeros((len(x), size), np.float32)
    shared = np.empty(size, np.float32)
    for row in range(len(x)):
        out = result[row]
        for column in range(len(points)):
            value, others = scaled[row, column], points[column]
            for other in range(size):
                out[other] += (value - others[other]) * (value - others[other])
        shared[:] = 0
        total = np.float32(0)
        for column in range(len(sparse)):
            if x[row, sparse[column]] > 0:
                value, others = np.sqrt(x[row, sparse[column]]), counts[column]
                total += value
                for other in range(size):
                    shared[other] += value if value < others[other] else others[other]
        for other in range(size):
            union = total + totals[other] - shared[other]
            overlap = shared[other] / union if union > 0 else one
            out[other] = np.sqrt(out[other])
            shared[other] = (one + out[other]) * (one - environment_share * (one - overlap))
        for other in range(size):
            out[other] = shared[other] * np.exp(-out[other])
    return result


@njit(cache=True, nogil=True)
def novelty(similarity: Matrix, count: int) -> Vector:
    result = np.empty(len(similarity))
    for row in range(len(similarity)):
        nearest, weakest = np.zeros(count), np.int64(0)
        for value in similarity[row]:
            if value > nearest[weakest]:
                nearest[weakest] = value
                weakest = nearest.argmin()
        result[row] = np.sqrt(max(1 - nearest.mean(), 0.0))
    return result
