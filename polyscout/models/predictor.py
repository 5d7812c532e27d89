"""A saved model bound to a table's columns."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import polars as pl

from polyscout.data.condition_columns import At, ConditionColumn
from polyscout.data.table import Table
from polyscout.descriptors.describer import Describer
from polyscout.models.trained import Inputs, load_model
from polyscout.models.training_set import Nearest, TrainingSet


@lru_cache(maxsize=2)
def _nearest(folder: Path) -> Nearest:
    return Nearest(load_model(folder).fitted, TrainingSet.load(folder))


@dataclass(frozen=True)
class Predictor:
    """A saved model bound to a table's columns. It is small enough to send to a worker."""

    folder: Path
    columns: list[str]
    separator: str | None
    neighbours: int = 0  # How many of the nearest training materials to name.
    notes: bool = False  # Whether to add the column `caveat`.
    conditions: tuple[ConditionColumn, ...] = ()

    @classmethod
    def for_table(
        cls, folder: Path, table: Table, smiles_column: str | None, at: At | None = None
    ) -> "Predictor":
        """Of `at`, it takes the conditions that its model has."""
        model = load_model(folder)
        columns = [table.column(wanted) for wanted in model.wanted(smiles_column)]
        conditions = model.info.encoding.sources(table, at, notify=model.info.prop.name)
        return cls(folder, columns, table.separator, conditions=conditions)

    def inputs(self, rows: pl.DataFrame) -> Inputs:
        return load_model(self.folder).inputs(rows, self.columns, self.separator, self.conditions)

    @property
    def structures(self) -> str | None:
        """The column of SMILES; None for a model of given descriptors."""
        return None if load_model(self.folder).info.prop.features else self.columns[0]

    def __call__(self, rows: pl.DataFrame, describer: Describer | None = None) -> pl.DataFrame:
        extra = (
            partial(_nearest(self.folder).columns, count=self.neighbours)
            if self.neighbours
            else None
        )
        model = load_model(self.folder)
        return model.predict_rows(
            rows, self.columns, self.separator, extra, self.notes, self.conditions, describer
        )
