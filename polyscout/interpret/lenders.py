"""Explaining a model that borrows: each lender's output takes part as one more descriptor."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyscout.interpret.glossary import Entry
from polyscout.interpret.shapley import shapley_values
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.model import Borrowing
from polyscout.models.dataset import Index, Vector


def shapley_with_lenders(
    model: Borrowing, x: NDArray[Any], reference: NDArray[Any], used: Index, pairs: int
) -> Vector:
    """The columns of `x`, and then one for each lender."""
    width = x.shape[1]

    def predict(rows: Vector, _: Index) -> Vector:
        own = rows[:, :width].astype(x.dtype)
        return model.value(own, model.own.members(own).mean(axis=1), rows[:, width:])

    rows, start = (np.hstack([each, model.outputs(each)]) for each in (x, reference[None]))
    return shapley_values(predict, rows, start[0], np.r_[used, width : rows.shape[1]], pairs)


def lender_values(model: Borrowing, x: NDArray[Any]) -> Vector:
    """Each in the unit of its property."""
    outputs, logarithmic = model.outputs(x), [loan.scale == "log2" for loan in model.loans]
    outputs[:, logarithmic] = np.exp2(outputs[:, logarithmic])
    return outputs


def lender_entries(loans: Sequence[Loan]) -> list[Entry]:
    """The level is named where the property alone would not say which lender is meant."""
    levels, entries = Counter(loan.name for loan in loans), []
    for loan in loans:
        level = f" ({loan.level})" * (levels[loan.name] > 1 or not loan.model_id)
        entries.append(
            Entry(
                f"predicted:{loan.name}:{loan.level}",
                f"predicted {loan.name.replace('_', ' ')}{level}",
                loan.unit,
                f"what a model of {loan.summary} predicts",
            )
        )
    return entries
