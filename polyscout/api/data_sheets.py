"""Gathering from a workspace what the data sheets of `profile` show."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from polyscout.data.conditions import in_words
from polyscout.data.output import replacing
from polyscout.data.shown import Shown
from polyscout.data.table import Table
from polyscout.errors import PolyscoutError
from polyscout.interpret.data_sheet import Background, sheets_page
from polyscout.interpret.profiles import by_material
from polyscout.models.known import best_values
from polyscout.models.predictor import Predictor
from polyscout.models.skill import has_skill
from polyscout.models.trained import ModelInfo, load_model
from polyscout.store.known import standing_values
from polyscout.store.sql import select
from polyscout.store.stale import lost_rows
from polyscout.store.workspace import Workspace

_MOST_SHEETS = 100


def check_sheet(path: Path, table: Table, structures: str | None) -> None:
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise PolyscoutError(
            f"Cannot write {path}: give a folder that exists, and a name that ends in .html. "
            "For a PDF, print that page from a browser."
        )
    if not structures:
        raise PolyscoutError("A data sheet is of a structure, and no model here takes one.")
    if len(next(table.chunks(_MOST_SHEETS + 1))) > _MOST_SHEETS:
        raise PolyscoutError(f"--data-sheet takes at most {_MOST_SHEETS} rows. Screen first.")


def write_sheets(
    path: Path,
    workspace: Workspace,
    jobs: Sequence[tuple[Predictor, Shown]],
    rows: pl.DataFrame,
    structures: str,
) -> None:
    """`rows` are those of `profile`. If none has a prediction, nothing is written."""
    profiles = [each for each in by_material(rows, structures) if each.lines]
    if profiles := [each for each in profiles if each.material]:
        page = sheets_page(profiles, _background(workspace, jobs))
        with replacing(path) as draft:
            draft.write_text(page, "utf-8")


def _background(workspace: Workspace, jobs: Sequence[tuple[Predictor, Shown]]) -> Background:
    shown = {each.prop.name: each for _, each in jobs}
    stored = standing_values(workspace, list(shown))
    infos = [load_model(predictor.folder).info for predictor, _ in jobs]
    known = pl.concat(_known(stored, info, shown[info.prop.name]) for info in infos)
    sql = "SELECT material_id, kind, canonical_smiles FROM materials"
    sources = select(workspace, "SELECT DISTINCT source, credit FROM sources ORDER BY ALL")
    warnings = {}
    for predictor, each in jobs:
        if not has_skill(predictor.folder):
            warnings[each.prop.name] = "no skill"
        elif len(lost_rows(workspace, predictor.folder)):
            warnings[each.prop.name] = "stale"
    return Background(
        shown,
        known.join(select(workspace, sql), "material_id", maintain_order="left"),
        sources.join(stored, "source", "semi", maintain_order="left"),
        warnings,
    )


def _known(stored: pl.DataFrame, info: ModelInfo, shown: Shown) -> pl.DataFrame:
    rows = shown.converted(best_values(stored, info), ["known"])
    conditions = in_words(rows["conditions"], info.prop.conditions)
    return rows.with_columns(conditions, property=pl.lit(info.prop.name))
