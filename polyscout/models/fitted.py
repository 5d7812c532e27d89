"""What every kind of fitted model offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from polyscout.chem.material import Material
from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.neighbours import Neighbours
from polyscout.selection.rows import some_rows

BLOCK_ROWS = 256  # So that a block's similarities stay in the processor's cache.
MAX_REFERENCES = 4000  # Training materials that a candidate is compared with.
Materials = Sequence[Material | None]  # One for each row; None for a row that failed.
_NONE = np.empty(0)


class Estimate(NamedTuple):
    """What a fitted model says about some rows, before calibration."""

    value: Vector
    novelty: Vector
    in_range: NDArray[np.bool_]
    members: Vector  # A column for each model of an ensemble.
    # The rest are zero or empty where no copolymer or blend is involved.
    mixed: Vector = _NONE  # From 0 for a homopolymer that only the recipe's model knows, to 1.
    sigma: Vector = _NONE  # A standard deviation that copolymers among the training rows imply,
    doubt: Vector = _NONE  # and one for a mixing rule that they have not tested.
    measured: Vector = _NONE  # From 0 to 1 for a homopolymer or a pair that those rows have.

    def filled(self) -> "Estimate":
        """With zeros for the parts that are empty."""
        return Estimate._make(part if len(part) else np.zeros(len(self.value)) for part in self)

    def take(self, rows: NDArray[Any]) -> "Estimate":
        return Estimate._make(part[rows] for part in self.filled())

    @staticmethod
    def joined(estimates: Sequence["Estimate"]) -> "Estimate":
        parts = zip(*(each.filled() for each in estimates), strict=True)
        return Estimate._make(map(np.concatenate, parts))


def reference_neighbours(x: NDArray[Any], names: Sequence[str], seed: int) -> Neighbours:
    """For a model that has no measure of similarity of its own."""
    return Neighbours.fit(x[some_rows(len(x), MAX_REFERENCES, seed)].astype(np.float32), names)


class Fitted(ABC):
    neighbours: Neighbours

    @abstractmethod
    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        """A column of predictions for each model of the ensemble. Only networks read `materials`."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @property
    def inner(self) -> "Fitted":
        """The recipe's own model, without what extends it to copolymers."""
        return self

    def space(self, x: NDArray[Any]) -> Matrix:
        """The rows as `neighbours` compares them."""
        return x.astype(np.float32, copy=False)

    def used(self, names: Sequence[str]) -> Index:
        """The columns that can change a prediction."""
        return np.arange(len(names))

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        members, points = self.members(x, materials), self.space(x)
        blocks = (points[start : start + BLOCK_ROWS] for start in range(0, len(x), BLOCK_ROWS))
        similarities = map(self.neighbours.similarity, blocks)
        novel = np.concatenate([self.neighbours.novelty(each) for each in similarities])
        return Estimate(members.mean(axis=1), novel, self.neighbours.in_range(points), members)
