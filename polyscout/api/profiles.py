"""The verb that predicts every trained property."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from polyscout import progress
from polyscout.api.frames import as_table, like
from polyscout.api.rows import each_shown, several_chunks
from polyscout.api.upkeep import models_in_use
from polyscout.data.condition_columns import At, check_known
from polyscout.data.shown import Shown
from polyscout.data.table import Source, Table
from polyscout.errors import PolyscoutError
from polyscout.interpret.profiles import reading_order
from polyscout.models.predictor import Predictor
from polyscout.models.skill import has_skill
from polyscout.models.trained import Model, load_model
from polyscout.store.workspace import Location, Workspace

_CHUNK_ROWS = 1024  # Each becomes a row for every property.


@dataclass(frozen=True)
class Profiling:
    """A table, bound to every model that can read it."""

    workspace: Workspace
    table: Table
    jobs: list[tuple[Predictor, Shown]]

    @classmethod
    def of(
        cls,
        source: Source,
        unit: str | None = None,
        at: At | None = None,
        smiles_column: str | None = None,
        sheet: str | None = None,
        workspace: Location = None,
    ) -> "Profiling":
        opened = Workspace.open(workspace)
        models = {folder: load_model(folder) for folder in models_in_use(opened)}
        table = _open(list(models.values()), as_table(source), smiles_column, sheet)
        folders = [f for f, it in models.items() if all(map(table.has, it.wanted(smiles_column)))]
        if others := [it.info.prop.name for f, it in models.items() if f not in folders]:
            progress.log.warning(
                f"Left out, for lack of the columns that their models take: {', '.join(others)}."
            )
        folders.sort(key=lambda folder: reading_order(models[folder].info.prop.name))
        shown = each_shown([models[folder].info for folder in folders], unit)
        check_known(at or {}, [each.prop for each in shown])
        predictors = (
            replace(Predictor.for_table(folder, table, smiles_column, at), notes=True)
            for folder in folders
        )
        return cls(opened, table, list(zip(predictors, shown, strict=True)))

    @property
    def structures(self) -> str | None:
        """The table's column of them."""
        return next(filter(None, (predictor.structures for predictor, _ in self.jobs)), None)

    @property
    def unskilled(self) -> set[str]:
        """The properties whose models have no skill."""
        return {shown.prop.name for it, shown in self.jobs if not has_skill(it.folder)}

    def chunks(self, data_sheet: str | PathLike[str] | None = None) -> Iterator[pl.DataFrame]:
        chunks = several_chunks(self.jobs, self.workspace, self.table, _CHUNK_ROWS)
        if data_sheet is None:
            return chunks
        from polyscout.api.data_sheets import check_sheet, write_sheets

        check_sheet(path := Path(data_sheet).expanduser(), self.table, self.structures)
        rows = pl.concat(chunks)
        write_sheets(path, self.workspace, self.jobs, rows, str(self.structures))
        return iter([rows])


def _open(
    models: list[Model], source: Source, smiles_column: str | None, sheet: str | None
) -> Table:
    """By its structures if a model takes them, or else by some model's descriptor columns."""
    first, *others = sorted(models, key=lambda model: bool(model.info.prop.features))
    try:
        return first.open_candidates(source, smiles_column, sheet)
    except PolyscoutError:
        for model in (each for each in others if each.info.prop.features):
            with suppress(PolyscoutError):
                return model.open_candidates(source, smiles_column, sheet)
        raise


def profile(
    source: Source,
    *,
    unit: str | None = None,
    at: At | None = None,
    data_sheet: str | PathLike[str] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """A row for each input row and trained `property`, with the columns of `predict`.

    `unit` is for the properties that it fits. `data_sheet` is an HTML file to write, with one page
    for each material.
    """
    profiling = Profiling.of(source, unit, at, smiles_column, sheet, workspace)
    return like(source, pl.concat(profiling.chunks(data_sheet)), same_rows=True)
