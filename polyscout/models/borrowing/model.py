"""A model that borrows: the mean of a property's own model and a process on its lenders' outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polyscout.models.borrowing.lender import Lender, Loan
from polyscout.models.borrowing.process import Columns, Process, Reading, matern
from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.fitted import BLOCK_ROWS, Estimate, Fitted, Materials
from polyscout.models.mixing.arrays import load_record, save_record
from polyscout.models.neighbours import Neighbours

_FILE, _LENDER = "borrowing.npz", "lender-{}.npz"


@dataclass(frozen=True)
class Borrowed:
    """A Gaussian process on the descriptors and on the lenders' outputs."""

    process: Process  # The part on the descriptors.
    centre: Vector  # Of the outputs.
    slopes: Vector
    # The smooth part: what each output is multiplied by, and the training materials so placed.
    weights: Vector
    points: Vector
    alpha: Vector

    def __call__(self, reading: Reading, outputs: Vector) -> Vector:
        centred = outputs - self.centre
        smooth = matern(centred * self.weights, self.points) @ self.alpha
        return np.asarray(self.process(reading) + centred @ self.slopes + smooth)


@dataclass(frozen=True)
class Terms:
    """All of a `Borrowing` that is neither the own model nor a lender."""

    borrowed: Borrowed
    share: float  # Of `borrowed` in the mean.
    columns: Columns
    typical: Vector  # The last columns at the conditions for which `borrowed` holds; or empty.


@dataclass(frozen=True)
class Borrowing(Fitted):
    """The own model alone judges novelty, and gives the effects of any conditions."""

    own: Fitted
    terms: Terms
    lenders: tuple[Lender, ...]
    loans: tuple[Loan, ...]
    # While it is being scored: by `Reading.keys`, the outputs of lenders that have not seen a material.
    unseen: dict[int, Vector] = field(default_factory=dict)

    @property
    def neighbours(self) -> Neighbours:  # type: ignore[override]
        return self.own.neighbours

    def space(self, x: NDArray[Any]) -> Matrix:
        return self.own.space(x)

    def used(self, names: Sequence[str]) -> Index:
        return self.own.used(names)

    def outputs(self, x: NDArray[Any]) -> Vector:
        """A column for each lender, on its own scale."""
        blocks = (x[at : at + BLOCK_ROWS] for at in range(0, len(x), BLOCK_ROWS))
        return np.vstack([self._outputs(self.terms.columns.read(block)) for block in blocks])

    def _outputs(self, reading: Reading) -> Vector:
        known = _outputs_for(reading.keys.tobytes())
        for lender in self.lenders:
            if lender.key not in known:
                known[lender.key] = lender(reading)
        outputs = np.column_stack([known[lender.key] for lender in self.lenders])
        for row, key in enumerate(reading.keys.tolist()) if self.unseen else ():
            outputs[row] = self.unseen.get(key, outputs[row])
        return outputs

    def value(self, x: NDArray[Any], own: Vector, outputs: Vector | None = None) -> Vector:
        """From the `own` model's values, and from any `outputs` in place of the lenders' own."""
        terms, borrowed = self.terms, np.empty(len(x))
        for start in range(0, len(x), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            reading = terms.columns.read(x[block])
            lent = self._outputs(reading) if outputs is None else outputs[block]
            borrowed[block] = terms.borrowed(reading, lent)
        usual = at_conditions(self.own, x, terms.typical) if len(terms.typical) else own
        return own + terms.share * (borrowed - usual)

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        return self.value(x, self.own.members(x).mean(axis=1))[:, None]

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        own = self.own.estimate(x, materials)
        value = self.value(x, own.value)
        return own._replace(value=value, members=value[:, None])

    def save(self, folder: Path) -> None:
        self.own.save(folder)
        save_record(self.terms, folder / _FILE)
        for number, lender in enumerate(self.lenders):
            save_record(lender, folder / _LENDER.format(number))

    @classmethod
    def load(cls, folder: Path) -> Self:
        raise TypeError("Load the own model, and give it to `around`.")

    @classmethod
    def around(cls, own: Fitted, loans: tuple[Loan, ...], folder: Path) -> Self:
        lenders = (Lender.load(folder / _LENDER.format(number)) for number in range(len(loans)))
        return cls(own, load_record(Terms, folder / _FILE), tuple(lenders), loans)


def at_conditions(fitted: Fitted, x: NDArray[Any], conditions: Vector) -> Vector:
    moved = x.copy()
    moved[:, -len(conditions) :] = conditions
    return np.asarray(fitted.members(moved).mean(axis=1))


@lru_cache(maxsize=128)
def _outputs_for(block: bytes) -> dict[str, Vector]:
    """By lender. The models of several properties see the same blocks, and so share the work."""
    return {}
