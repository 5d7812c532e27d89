"""Verbs that give one row for each input row, in order, with `error` filled where one failed.

`source` is a path, a Polars or pandas frame, or a list of SMILES. Each verb has a `*_chunks`
twin that yields the result piece by piece, for tables larger than memory.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from polyscout import progress
from polyscout.api.frames import like
from polyscout.chem.identity import read_structures
from polyscout.data.columns import structure_column
from polyscout.data.measurements import identify_all
from polyscout.data.output import with_results
from polyscout.data.table import CHUNK_ROWS, ERROR, ROW, Source, Table, open_table
from polyscout.descriptors.sets import DEFAULT, DescriptorSet, describe_rows, descriptor_set
from polyscout.models.trained import Predictor, load_model
from polyscout.parallel import parallel_map
from polyscout.store.models import champion
from polyscout.store.workspace import Location, Workspace

# Takes a chunk, and gives the new columns and `ERROR`.
RowFunction = Callable[[pl.DataFrame], pl.DataFrame]


def joined(function: RowFunction, rows: pl.DataFrame) -> pl.DataFrame:
    results = function(rows)
    reason = rows[ERROR].fill_null(results[ERROR].cast(pl.String))
    results = results.drop(ERROR)
    if rows[ERROR].count():
        results = results.select(pl.when(rows[ERROR].is_null()).then(pl.all()))
    error = pl.format("row {}: {}", rows[ROW], reason)
    return with_results(rows, results.with_columns(error=error))


def map_rows(table: Table, function: RowFunction, size: int = CHUNK_ROWS) -> Iterator[pl.DataFrame]:
    done = 0
    for chunk in parallel_map(partial(joined, function), table.chunks(size)):
        done += len(chunk)
        progress.report("Rows", done)
        yield chunk


def open_structures(
    source: Source, smiles_column: str | None, sheet: str | None
) -> tuple[Table, str]:
    table = open_table(source, [structure_column(smiles_column)], sheet)
    return table, table.column(structure_column(smiles_column))


def _identify(column: str, rows: pl.DataFrame) -> pl.DataFrame:
    return identify_all(rows[column]).drop("kind").rename({"material_error": ERROR})


def identify_chunks(
    source: Source, *, smiles_column: str | None = None, sheet: str | None = None
) -> Iterator[pl.DataFrame]:
    table, column = open_structures(source, smiles_column, sheet)
    return map_rows(table, partial(_identify, column))


def identify(source: Source, *, smiles_column: str | None = None, sheet: str | None = None) -> Any:
    """Add `material_id` and `canonical_smiles`, which are the same for every spelling."""
    chunks = identify_chunks(source, smiles_column=smiles_column, sheet=sheet)
    return like(source, pl.concat(chunks), same_rows=True)


def _featurize(column: str, descriptors: DescriptorSet, rows: pl.DataFrame) -> pl.DataFrame:
    structures, errors = read_structures(rows[column].cast(pl.String))
    names = [descriptor.name for descriptor in descriptors.columns]
    values = describe_rows([descriptors], structures).T.copy()
    columns = [
        pl.Series(name, row, nan_to_null=True) for name, row in zip(names, values, strict=True)
    ]
    return pl.DataFrame([*columns, pl.Series(ERROR, errors, pl.String)])


def featurize_chunks(
    source: Source,
    descriptors: str = DEFAULT,
    *,
    smiles_column: str | None = None,
    sheet: str | None = None,
) -> Iterator[pl.DataFrame]:
    table, column = open_structures(source, smiles_column, sheet)
    return map_rows(table, partial(_featurize, column, descriptor_set(descriptors)), 4096)


def featurize(
    source: Source,
    descriptors: str = DEFAULT,
    *,
    smiles_column: str | None = None,
    sheet: str | None = None,
) -> Any:
    """Add one numeric column for each descriptor of a set."""
    chunks = featurize_chunks(source, descriptors, smiles_column=smiles_column, sheet=sheet)
    return like(source, pl.concat(chunks), same_rows=True)


def _predict(predictor: Predictor, rows: pl.DataFrame) -> pl.DataFrame:
    return predictor(rows).drop("material_id")


def predict_chunks(
    name: str,
    source: Source,
    *,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Iterator[pl.DataFrame]:
    folder = champion(Workspace.open(workspace), name)
    table = load_model(folder).open_candidates(source, smiles_column, sheet)
    return map_rows(table, partial(_predict, Predictor.for_table(folder, table, smiles_column)))


def predict(
    name: str,
    source: Source,
    *,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Add `prediction`, its 90% interval `lower` to `upper`, and `in_domain`."""
    chunks = predict_chunks(
        name, source, smiles_column=smiles_column, sheet=sheet, workspace=workspace
    )
    return like(source, pl.concat(chunks), same_rows=True)
