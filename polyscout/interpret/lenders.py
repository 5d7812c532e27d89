"""Explaining a model that borrows: each lender's output takes part as one more descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyscout.data.properties import EXPERIMENT
from polyscout.interpret.glossary import Entry
from polyscout.interpret.shapley import shapley_values
from polyscout.models.anchored import Anchored
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.model import Borrowing
from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.fitted import Estimate, Fitted, Materials


@dataclass(frozen=True)
class _Fed(Borrowing):
    """It takes its lenders' outputs from further columns of `x`."""

    def space(self, x: NDArray[Any]) -> Matrix:
        return self.own.space(x[:, : -len(self.lenders)])

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        return self.estimate(x).members

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        described, outputs = np.hsplit(x, [-len(self.lenders)])
        own = self.own.estimate(np.ascontiguousarray(described))
        value = self.value(described, own.value, outputs)
        return own._replace(value=value, members=value[:, None])


def borrower_in(inner: Fitted) -> Borrowing | None:
    base = inner.base if isinstance(inner, Anchored) else inner
    return base if isinstance(base, Borrowing) else None


def shapley_with_lenders(
    inner: Fitted, x: NDArray[Any], reference: NDArray[Any], used: Index, pairs: int
) -> Vector:
    """The columns of `x`, and then one for each lender."""
    model = borrower_in(inner)
    assert model
    fed = _Fed(model.own, model.terms, model.lenders, model.loans)
    whole = replace(inner, base=fed) if isinstance(inner, Anchored) else fed
    rows, start = (np.hstack([each, model.outputs(each)]) for each in (x, reference[None]))
    players = np.r_[used, x.shape[1] : rows.shape[1]]
    return shapley_values(lambda it, _: whole.members(it)[:, 0], rows, start[0], players, pairs)


def lender_values(model: Borrowing, x: NDArray[Any]) -> Vector:
    """Each in the unit of its property."""
    outputs, logarithmic = model.outputs(x), [loan.scale == "log2" for loan in model.loans]
    outputs[:, logarithmic] = np.exp2(outputs[:, logarithmic])
    return outputs


def lender_entries(loans: Sequence[Loan]) -> list[Entry]:
    """Any level but the user's own measurements is named, since its values may be far from those."""
    entries = []
    for loan in loans:
        level = f" ({loan.level})" * (loan.level != EXPERIMENT)
        entries.append(
            Entry(
                f"predicted:{loan.name}:{loan.level}",
                f"predicted {loan.name.replace('_', ' ')}{level}",
                loan.unit,
                f"what a model of {loan.summary} predicts",
            )
        )
    return entries
