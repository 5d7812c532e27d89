"""Fitting lenders, and hiding materials from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl

from polyscout.models.borrowing.kernel import Kernel, inverted
from polyscout.models.borrowing.lender import Lender, Loan
from polyscout.models.borrowing.process import Reading
from polyscout.models.dataset import Index, Vector
from polyscout.selection.rows import some_rows

REVISION = 2  # Raised whenever `teach` comes to give other lenders, since workspaces keep them.
# Teaching a lender costs the cube of its materials, and screening costs their number.
LEAST_MATERIALS, MOST_MATERIALS = 30, 3500
_TUNING_MATERIALS = 500
_NOISE_RATIOS = np.geomspace(1e-3, 10, 13)
_WILD = 5.0  # Standard deviations. Values beyond are drawn in, so that a stray one teaches little.
_MARGIN = 0.25  # Of the range of its values: how far beyond them a lender may predict.
_LEAST_R2 = 0.15  # Out of sample. A lender below it has nothing to lend.


class Distinct(NamedTuple):
    """One row for each material that the descriptors can tell from the others."""

    keys: Index  # Sorted.
    first: Index  # The first row of each.
    y: Vector  # The mean of its rows.

    @classmethod
    def of(cls, reading: Reading, y: Vector) -> "Distinct":
        keys, first, member = np.unique(reading.keys, return_index=True, return_inverse=True)
        return cls(keys, first, np.bincount(member, y) / np.bincount(member))


@dataclass(frozen=True)
class Taught:
    """A lender, and what it takes to hide its own materials from it."""

    lender: Lender
    keys: Index  # Sorted.
    left_out: Vector  # What it would say of each without it.
    noise: float
    spread: float  # Of its values.
    r2: float

    @property
    def has_skill(self) -> bool:
        return self.r2 >= _LEAST_R2


def teach(reading: Reading, values: Vector) -> Taught:
    keys, first, y = Distinct.of(reading, values)
    mean, spread = y.mean(), y.std() or 1.0
    y = np.clip(y, mean - _WILD * spread, mean + _WILD * spread)
    kernel = Kernel.on(reading.take(first))
    covariance, some = kernel.covariance(), some_rows(len(y), _TUNING_MATERIALS, 0)
    noise = _best_noise(covariance[np.ix_(some, some)], y[some] - mean)
    inverse = inverted(covariance, noise)
    alpha = inverse @ (y - mean)
    misses, margin = alpha / inverse.diagonal(), _MARGIN * np.ptp(y)
    key = blake2b(keys.tobytes() + y.tobytes() + alpha.tobytes(), digest_size=8).hexdigest()
    lender = Lender(key, kernel.process(alpha, mean), y.min() - margin, y.max() + margin)
    r2 = 1 - np.mean(misses**2) / y.var() if margin else 0.0
    return Taught(lender, keys, y - misses, noise, float(y.std()), float(r2))


def _best_noise(covariance: Vector, y: Vector) -> float:
    """The ratio with the least leave-one-out error."""
    values, vectors = np.linalg.eigh(covariance)
    inverse = 1 / (np.maximum(values, 0)[:, None] + _NOISE_RATIOS)
    misses = vectors @ (inverse * (y @ vectors)[:, None]) / (vectors**2 @ inverse)
    return float(_NOISE_RATIOS[(misses**2).sum(axis=0).argmin()])


class Grouped(NamedTuple):
    """Materials, each of which is hidden together with the others of its group."""

    reading: Reading
    groups: Index

    @classmethod
    def of(cls, reading: Reading, groups: Index) -> "Grouped":
        pairs = np.column_stack([reading.keys, groups])
        pairs, first = np.unique(pairs, axis=0, return_index=True)
        return cls(reading.take(first), pairs[:, 1])

    def of_several(self) -> Iterator[Index]:
        labels, sizes = np.unique(self.groups, return_counts=True)
        return (np.flatnonzero(self.groups == label) for label in labels[sizes > 1])


@dataclass(frozen=True)
class Offer:
    loan: Loan
    taught: Taught
    materials: Callable[[], Reading]  # What it was taught with. It is seldom needed, and large.
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)  # The measurements, for lineage.
    _said: dict[int, float] = field(default_factory=dict, repr=False)

    def outputs(self, asked: Grouped) -> tuple[Vector, Vector]:
        """What it says of each material; and what it would say had it never seen that one's group
        (Rasmussen and Williams, Gaussian Processes for Machine Learning, 2006, section 5.4.2)."""
        taught, lender = self.taught, self.taught.lender
        place = np.searchsorted(taught.keys, asked.reading.keys) % len(taught.keys)
        known, knowing = taught.keys[place] == asked.reading.keys, self._unbounded(asked.reading)
        blind = np.where(known, taught.left_out[place], knowing)
        if groups := [rows for rows in asked.of_several() if known[rows].any()]:
            kernel, inverse = self._solved
            across = kernel.covariance(asked.reading)
            for rows in groups:
                hidden = place[rows[known[rows]]]
                pull = np.linalg.solve(
                    inverse[np.ix_(hidden, hidden)], lender.process.alpha[hidden]
                )
                blind[rows] = knowing[rows] - across[rows] @ (inverse[:, hidden] @ pull)
        return np.clip(knowing, lender.low, lender.high), np.clip(blind, lender.low, lender.high)

    def _unbounded(self, reading: Reading) -> Vector:
        """Every fold asks about much the same materials, so the answers are kept."""
        keys, said = reading.keys.tolist(), self._said
        if len(new := np.flatnonzero([key not in said for key in keys])):
            values = self.taught.lender.process(reading.take(new))
            said.update(zip(reading.keys[new].tolist(), values.tolist(), strict=True))
        return np.array([said[key] for key in keys])

    @cached_property
    def _solved(self) -> tuple[Kernel, Vector]:
        reading = self.materials()
        kernel = Kernel.on(reading.take(np.unique(reading.keys, return_index=True)[1]))
        return kernel, inverted(kernel.covariance(), self.taught.noise)


@dataclass(frozen=True)
class Offers:
    """What a training set may borrow."""

    each: tuple[Offer, ...]
    unseen: Grouped | None = None  # The materials that the model is about to be scored on.
