"""The rows that a model was fitted to, kept beside it for explanations, neighbours and lineage."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.models.borrowing.lender import Loan
from polyscout.models.dataset import Dataset
from polyscout.models.fitted import Fitted

OUT_OF_FOLD, LENT_ROWS = "out_of_fold.parquet", "borrowed.parquet"
_MOST_MATERIALS = 10_000
_ROWS, _MATRIX = "training.parquet", "training.npz"
# A measurement is named for where it was first read, and keeps that name if it moves.
FIRST_ID = pl.concat_str("source_id", "row", separator="-", ignore_nulls=True)
_KEPT = (
    "measurement_id",
    "material_id",
    "smiles",
    "canonical_smiles",
    "value",
    "fidelity",
    "source",
    "source_id",
    "row",
)
_OF_LENDERS = ("measurement_id", "material_id", "value", "fidelity", "source", "source_id", "row")
# `expected` is null but for a suspect, which the model leaves out.
_REMARKS = {
    "bound": pl.String,
    "expected": pl.Float64,
    "conditions": pl.String,
    "as_written": pl.Float64,
}


def has_rows(folder: Path) -> bool:
    """A model that was handed over has none."""
    return (folder / _ROWS).exists()


def training_rows(folder: Path) -> pl.DataFrame:
    """A model of workspace format 1 holds no ids, but at that time no measurement had moved."""
    rows = _with_remarks(pl.read_parquet(folder / _ROWS, glob=False))
    return rows if "measurement_id" in rows else rows.with_columns(measurement_id=FIRST_ID)


def _with_remarks(rows: pl.DataFrame) -> pl.DataFrame:
    lacking = (name for name in _REMARKS if name not in rows)
    return rows.with_columns(pl.lit(None, _REMARKS[name]).alias(name) for name in lacking)


def lent_rows(folder: Path) -> pl.DataFrame | None:
    """The measurements of other properties that the model's lenders learned from, if it has any."""
    path = folder / LENT_ROWS
    return pl.read_parquet(path, glob=False) if path.exists() else None


def _lent(data: Dataset, loans: Sequence[Loan]) -> pl.DataFrame | None:
    taken = {(loan.model_id, loan.level) for loan in loans}
    parts = [
        offer.rows.select(_OF_LENDERS).with_columns(property=pl.lit(offer.loan.name))
        for offer in (data.offers.each if data.offers else ())
        if (offer.loan.model_id, offer.loan.level) in taken
    ]
    return pl.concat(parts, how="vertical_relaxed") if parts else None


def scored_rows(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / OUT_OF_FOLD, glob=False)


@dataclass(frozen=True)
class TrainingSet:
    rows: pl.DataFrame  # Every measurement, at every level that was used.
    # One row for each material, or for a sample of them; target level first.
    index: NDArray[np.int64]
    x: NDArray[Any]  # Their descriptors.
    lent: pl.DataFrame | None = None  # See `lent_rows`.

    @classmethod
    def of(cls, data: Dataset, loans: Sequence[Loan] = ()) -> "TrainingSet":
        pooled, level = data.with_lower()
        learned = np.flatnonzero(~pooled.suspect)
        if (
            data.encoding
        ):  # A material stands at any of its conditions, not at those of its least value.
            learned = np.random.default_rng(0).permutation(learned)
            learned = learned[np.argsort(level[learned], kind="stable")]
        first = learned[np.flatnonzero(pooled.rows["material_id"][learned].is_first_distinct())]
        order = np.argsort((level[first] > 0) + np.random.default_rng(0).random(len(first)))
        index = first[order[:_MOST_MATERIALS]]
        rows = _with_remarks(pooled.rows).select(*_KEPT, *_REMARKS)
        return cls(rows, index, pooled.x[index], _lent(data, loans))

    @property
    def suspects(self) -> pl.DataFrame:
        return self.rows.drop_nulls("expected").drop("canonical_smiles", "source_id")

    @property
    def materials(self) -> pl.DataFrame:
        """A row for each row of `x`, with the mean of the material's exact repeats at its best
        level and those conditions. If it has none, a bound stays."""
        exact = pl.col("bound").is_null() & pl.col("expected").is_null()
        mean = pl.when(exact).then("value").mean().over("material_id", "fidelity", "conditions")
        return self.rows.with_columns(
            value=mean.fill_null(pl.col("value")), bound=pl.when(mean.is_null()).then("bound")
        )[self.index]

    def save(self, folder: Path) -> None:
        self.rows.write_parquet(folder / _ROWS)
        np.savez_compressed(folder / _MATRIX, index=self.index, x=self.x)
        if self.lent is not None:
            self.lent.write_parquet(folder / LENT_ROWS)

    @classmethod
    def load(cls, folder: Path) -> "TrainingSet":
        with np.load(folder / _MATRIX, allow_pickle=False) as arrays:
            return cls(training_rows(folder), arrays["index"], arrays["x"], lent_rows(folder))


class Nearest:
    """The most similar training materials, by the model's own measure of similarity."""

    def __init__(self, fitted: Fitted, training: TrainingSet) -> None:
        self.fitted, self.materials = fitted, training.materials
        self.neighbours = fitted.neighbours.against(fitted.space(training.x))

    def columns(self, x: NDArray[Any], count: int) -> pl.DataFrame:
        similarity = np.nan_to_num(self.neighbours.similarity(self.fitted.space(x)))
        ranked = np.argsort(-similarity, axis=1, kind="stable")[:, :count]
        columns, bounded = [], self.materials["bound"].count() > 0
        conditioned = self.materials["conditions"].count() > 0
        for rank, index in enumerate(ranked.T, start=1):
            found, name = self.materials[index], f"neighbour_{rank}"
            columns += [
                found["smiles"].fill_null(found["material_id"]).alias(name),
                *([found["bound"].alias(f"{name}_bound")] if bounded else []),
                found["value"].alias(f"{name}_value"),
                *([found["conditions"].alias(f"{name}_conditions")] if conditioned else []),
                found["fidelity"].alias(f"{name}_fidelity"),
                pl.Series(f"{name}_similarity", similarity[np.arange(len(x)), index], pl.Float64),
            ]
        return pl.DataFrame(columns)
