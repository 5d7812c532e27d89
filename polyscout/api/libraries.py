"""Verbs that make gene libraries and read the genes' effects off them."""

import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polyscout import progress
from polyscout.api.frames import as_table
from polyscout.api.upkeep import model_in_use
from polyscout.data.columns import split_unit
from polyscout.data.materials import note_ends
from polyscout.data.numbers import read_features
from polyscout.data.output import write_table
from polyscout.data.shown import showing
from polyscout.data.table import CHUNK_ROWS, ERROR, ROW, Source, Table, open_table
from polyscout.data.units import is_temperature, is_unit
from polyscout.errors import PolyscoutError
from polyscout.models.predictor import Predictor
from polyscout.models.trained import load_model
from polyscout.parallel import parallel_map
from polyscout.screening.enumeration import load_library, structures
from polyscout.settings import digest
from polyscout.store.properties import resolve
from polyscout.store.workspace import Location, Workspace

LibrarySource = str | PathLike[str] | dict[str, Any]
_NO_GENES = (
    "smiles",
    "psmiles",
    "material_id",
    "id",
    "name",
    "error",
    "in_domain",
    "has_data",
    "unit",
)


@dataclass(frozen=True)
class GeneReport:
    table: pl.DataFrame  # One row for each gene, the most favourable of each kind first.
    structures: int
    outside: int | None  # How many are outside the model's domain; None for given values.
    folder: Path


def enumerate_chunks(
    library: LibrarySource, *, sample: int | None = None, seed: int = 0
) -> Iterator[pl.DataFrame]:
    return structures(load_library(library), sample, seed)


def enumerate(
    library: LibrarySource, *, sample: int | None = None, seed: int = 0, workspace: Location = None
) -> pl.DataFrame:
    """The distinct structures of a built-in library, a YAML file or its content, with their genes."""
    return pl.concat(enumerate_chunks(library, sample=sample, seed=seed))


def genes(
    name: str,
    source: Source,
    *,
    unit: str | None = None,
    minimize: bool = False,
    columns: Sequence[str] = (),
    column: str | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> GeneReport:
    """Each gene's effect on the predicted property, or on the values in `column`.

    The genes are in `columns`; by default, in every column of text with few distinct values.
    """
    from polyscout import plotting
    from polyscout.screening.genes import gene_effects, gene_plot, kinds_of

    opened = Workspace.open(workspace)
    prop = resolve(opened, name)[0]
    if column:
        table = open_table(source, [(column,)], sheet)
        rows, used = table.collect(), table.column((column,))
        carried = _gene_columns(table, rows, columns, [used])
        results = _given(rows, used, table.separator)
        stated = _stated_unit(table, rows, used) or unit
        # A temperature without a unit may be on any scale, so it gets no label that could be wrong.
        assumed = "" if is_temperature(prop.unit) else prop.unit
        shown = showing(prop.model_copy(update={"unit": stated or assumed}), unit)
    else:
        home = model_in_use(opened, name)
        shown = load_model(home).info.shown(unit)
        table = load_model(home).open_candidates(as_table(source), smiles_column, sheet)
        rows, predictor = table.collect(), Predictor.for_table(home, table, smiles_column)
        carried = _gene_columns(table, rows, columns, predictor.columns)
        if predictor.structures:
            note_ends(rows[predictor.structures])
        results = _predicted(rows, predictor)
    _report_failures(results.with_columns(rows[ROW]))
    kept = results[ERROR].is_null() & results["material_id"].is_first_distinct()
    carried = carried.filter(kept)
    y, inside = (
        results.filter(kept)[key].cast(pl.Float64).to_numpy() for key in ("prediction", "in_domain")
    )
    effects = shown.table(gene_effects(carried, y, inside, minimize), ["mean"], ["area"])
    folder = opened.folder("reports", f"genes-{digest(effects.rows())}")
    write_table([effects], folder / "genes.csv")
    for number, (kind, sites) in builtins.enumerate(kinds_of(carried.columns).items(), start=1):
        if len(own := effects.filter(kind=kind)):
            stem = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '_', kind)[:40]}"
            plotting.save(gene_plot(own, carried[sites], shown.value(y), shown), folder / stem)
    return GeneReport(effects, len(y), None if column else int((inside == 0).sum()), folder)


def _stated_unit(table: Table, rows: pl.DataFrame, column: str) -> str | None:
    """From the header, or from a `unit` column such as `predict` writes."""
    if (written := split_unit(column)[1]) and is_unit(written):
        return written
    if not (beside := table.optional_column(("unit",))):
        return None
    units = rows[beside].cast(pl.String).replace("", None).drop_nulls().unique()
    if len(units) > 1:
        raise PolyscoutError(f"{table.name} has values in several units. Give them in one.")
    return next(iter(units), None)


def _given(rows: pl.DataFrame, column: str, separator: str | None) -> pl.DataFrame:
    values, errors = read_features(rows, [column], separator, allow_empty=False, plain=True)
    results = pl.DataFrame({"prediction": values.to_series(), ERROR: rows[ERROR].fill_null(errors)})
    return results.with_columns(in_domain=np.nan, material_id=rows[ROW])


def _predicted(rows: pl.DataFrame, predictor: Predictor) -> pl.DataFrame:
    parts = []
    for part in parallel_map(predictor, rows.iter_slices(CHUNK_ROWS)):
        parts.append(part)
        progress.report("Predicting", sum(map(len, parts)), len(rows))
    return pl.concat(parts)


def _report_failures(results: pl.DataFrame) -> None:
    if len(failed := results.drop_nulls(ERROR)):
        message = (
            f"{len(failed):,} row(s) cannot be used. Row {failed[ROW][0]}: {failed[ERROR][0]}."
        )
        if len(failed) == len(results):
            raise PolyscoutError(message)
        progress.log.warning(message)


def _gene_columns(
    table: Table, rows: pl.DataFrame, columns: Sequence[str], used: list[str]
) -> pl.DataFrame:
    from polyscout.screening.genes import MOST_GENES

    text = rows.drop(ROW, ERROR).select(
        pl.all().cast(pl.String).str.strip_chars().replace("", None)
    )
    named = [table.column((column,)) for column in columns] or [
        each.name
        for each in text
        if each.name not in used
        and each.name.lower() not in _NO_GENES
        and 1 < each.n_unique() <= min(MOST_GENES, len(rows) / 2)
        and each.str.replace(",", ".").cast(pl.Float64, strict=False).count() < each.count()
    ]
    if not named or any(not 0 < text[name].drop_nulls().n_unique() <= MOST_GENES for name in named):
        raise PolyscoutError(
            f"{table.name} needs columns that name up to {MOST_GENES} genes each. "
            "Make it with enumerate, or name them with --genes."
        )
    return text.select(pl.col(name) for name in dict.fromkeys(named))
