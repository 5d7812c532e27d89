"""Verbs that give one row for each input row, in order, with `error` filled where one failed.

`source` is a path, a Polars or pandas frame, a list of SMILES or one SMILES. Each verb has a
`*_chunks` twin that yields the result piece by piece, for tables larger than memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polyscout import progress
from polyscout.api.frames import as_table, like
from polyscout.api.sharing import ModelName, models_named
from polyscout.chem.notation import read_materials, stored_material
from polyscout.data.columns import structure_column
from polyscout.data.condition_columns import At, check_known
from polyscout.data.materials import identify_all, names_of, noting_ends
from polyscout.data.output import with_results
from polyscout.data.shown import Shown, fits
from polyscout.data.table import CHUNK_ROWS, ERROR, ROW, Source, Table, open_table
from polyscout.descriptors.describer import Describer
from polyscout.descriptors.sets import (
    DEFAULT,
    DescriptorSet,
    column_names,
    descriptor_set,
    set_names,
    side_by_side,
)
from polyscout.errors import PolyscoutError
from polyscout.models.known import with_known
from polyscout.models.predictor import Predictor
from polyscout.models.trained import ModelInfo, load_model, read_info
from polyscout.models.training_set import has_rows
from polyscout.parallel import parallel_map
from polyscout.store.embeddings import ready_sets
from polyscout.store.features import cached_features
from polyscout.store.known import standing_values
from polyscout.store.workspace import Location, Workspace

_MOST_NEIGHBOURS = 20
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


def map_rows(
    table: Table,
    function: RowFunction,
    size: int = CHUNK_ROWS,
    share: bool = True,
    *,
    structures: str | None,
) -> Iterator[pl.DataFrame]:
    """`structures` is the column of SMILES, if the function reads one."""
    return _map_chunks(
        partial(joined, function), noting_ends(table.chunks(size), structures), share
    )


def _map_chunks(
    function: Callable[[pl.DataFrame], pl.DataFrame],
    chunks: Iterable[pl.DataFrame],
    share: bool = True,
) -> Iterator[pl.DataFrame]:
    done = 0
    for chunk in (parallel_map if share else map)(function, chunks):
        done += len(chunk)
        progress.report("Rows", done)
        yield chunk


def open_structures(
    source: Source, smiles_column: str | None, sheet: str | None
) -> tuple[Table, str]:
    table = open_table(as_table(source), [structure_column(smiles_column)], sheet)
    return table, table.column(structure_column(smiles_column))


def _identify(column: str, rows: pl.DataFrame) -> pl.DataFrame:
    found = identify_all(rows[column]).rename({"material_error": ERROR})
    names = names_of(found["material_id"], found["canonical_smiles"])
    return found.select("material_id", "canonical_smiles", "kind", names, ERROR)


def identify_chunks(
    source: Source, *, smiles_column: str | None = None, sheet: str | None = None
) -> Iterator[pl.DataFrame]:
    table, column = open_structures(source, smiles_column, sheet)
    return map_rows(table, partial(_identify, column), structures=column)


def identify(
    source: Source,
    *,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Add `material_id` and `canonical_smiles`, which are the same for every spelling, `kind`, and
    the name that it is `known_as`."""
    chunks = identify_chunks(source, smiles_column=smiles_column, sheet=sheet)
    return like(source, pl.concat(chunks), same_rows=True)


def _featurize(
    column: str, sets: list[DescriptorSet], cache: Workspace | None, rows: pl.DataFrame
) -> pl.DataFrame:
    if cache:
        found = identify_all(rows[column])
        materials, reasons = found.drop_nulls("material_id"), found["material_error"].to_list()
        present = [stored_material(text) for text in materials["canonical_smiles"]]
        parts = [
            cached_features(cache, s, materials) if s.slow else s.of_materials(present)
            for s in sets
        ]
    else:
        read, reasons = read_materials(rows[column].cast(pl.String))
        present = [each for each in read if each]
        parts = [s.of_materials(present) for s in sets]
    values, errors = side_by_side(parts, reasons)
    named = zip(column_names(sets), values.T.copy(), strict=True)
    columns = [pl.Series(name, numbers, nan_to_null=True) for name, numbers in named]
    return pl.DataFrame([*columns, pl.Series(ERROR, errors, pl.String)])


def featurize_chunks(
    source: Source,
    descriptors: str | Sequence[str] = DEFAULT,
    *,
    library: str | PathLike[str] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Iterator[pl.DataFrame]:
    names = set_names(descriptors) if isinstance(descriptors, str) else descriptors
    sets = list(dict.fromkeys(map(descriptor_set, names)))
    table, column = open_structures(source, smiles_column, sheet)
    if any(each.name == "mol2vec" for each in sets):
        sets = ready_sets(Workspace.open(workspace), (s.name for s in sets), str(library or ""))
    # The quick sets are computed faster than they are read.
    cache = Workspace.open(workspace) if any(each.slow for each in sets) else None
    return map_rows(
        table,
        partial(_featurize, column, sets, cache),
        4096,
        share=cache is None,
        structures=column,
    )


def featurize(
    source: Source,
    descriptors: str | Sequence[str] = DEFAULT,
    *,
    library: str | PathLike[str] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Add one numeric column for each descriptor of the sets. `library` is what mol2vec learns from."""
    chunks = featurize_chunks(
        source,
        descriptors,
        library=library,
        smiles_column=smiles_column,
        sheet=sheet,
        workspace=workspace,
    )
    return like(source, pl.concat(chunks), same_rows=True)


def _results(
    jobs: Sequence[tuple[Predictor, Shown]], workspace: Workspace | None, rows: pl.DataFrame
) -> list[pl.DataFrame]:
    """The columns of `predict`, for each job. Without a workspace, nothing is `known`."""
    describer = Describer()
    found, stored = [predictor(rows, describer) for predictor, _ in jobs], None
    if workspace:
        ids = pl.concat(each["material_id"] for each in found)
        stored = standing_values(workspace, [shown.prop.name for _, shown in jobs], ids)
    results = []
    for (predictor, shown), each in zip(jobs, found, strict=True):
        result = with_known(each, load_model(predictor.folder).info, stored)
        if predictor.structures:
            names = names_of(result["material_id"], rows[predictor.structures])
            result = result.select(pl.exclude(ERROR), names, ERROR)
        results.append(shown.predictions(result.drop("material_id")))
    return results


def _predict(
    job: tuple[Predictor, Shown], workspace: Workspace | None, rows: pl.DataFrame
) -> pl.DataFrame:
    return _results([job], workspace, rows)[0]


def _predict_several(
    jobs: list[tuple[Predictor, Shown]], workspace: Workspace | None, rows: pl.DataFrame
) -> pl.DataFrame:
    """A row for each row and property, with those of one input row together."""
    row, job = np.divmod(np.arange(len(rows) * len(jobs)), len(jobs))
    names = pl.Series("property", [shown.prop.name for _, shown in jobs])[job]
    results = pl.concat(_results(jobs, workspace, rows), how="diagonal")
    results = results.select(pl.exclude(ERROR), ERROR)[job * len(rows) + row].insert_column(
        0, names
    )
    return joined(lambda _: results, rows[row]).with_columns(names)


def several_chunks(
    jobs: list[tuple[Predictor, Shown]],
    workspace: Workspace | None,
    table: Table,
    size: int = CHUNK_ROWS,
) -> Iterator[pl.DataFrame]:
    structures = next(filter(None, (predictor.structures for predictor, _ in jobs)), None)
    chunks = noting_ends(table.chunks(size), structures)
    return _map_chunks(partial(_predict_several, jobs, workspace), chunks)


def each_shown(infos: list[ModelInfo], unit: str | None) -> list[Shown]:
    """`unit` is for the properties that it fits, and must fit one."""
    fitting = [info.prop for info in infos if unit and fits(unit, info.prop)]
    return [info.shown(unit if info.prop in fitting or not fitting else None) for info in infos]


def predict_chunks(
    name: ModelName | Sequence[ModelName],
    source: Source,
    *,
    unit: str | None = None,
    at: At | None = None,
    neighbours: int = 0,
    plot: str | PathLike[str] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Iterator[pl.DataFrame]:
    if not 0 <= neighbours <= _MOST_NEIGHBOURS:
        raise PolyscoutError(f"--neighbours is {neighbours}; give 0 to {_MOST_NEIGHBOURS}.")
    is_one = isinstance(name, str | PathLike)
    names = [name] if isinstance(name, str | PathLike) else list(name)
    if not names:
        raise PolyscoutError("The list of properties is empty. Name at least one.")
    folders, opened = models_named(names, workspace)
    if neighbours and not all(map(has_rows, folders)):
        raise PolyscoutError(
            "A packed model holds no training rows, so it has no neighbours to name. "
            "Leave out --neighbours, or predict in the workspace that trained it."
        )
    shown = each_shown([read_info(folder) for folder in folders], unit)
    check_known(at or {}, [each.prop for each in shown])
    table = load_model(folders[0]).open_candidates(as_table(source), smiles_column, sheet)
    predictors = [
        replace(
            Predictor.for_table(folder, table, smiles_column, at), neighbours=neighbours, notes=True
        )
        for folder in folders
    ]
    jobs, structures = list(zip(predictors, shown, strict=True)), predictors[0].structures
    if plot:
        from polyscout.api.curves import draw_curves

        draw_curves(jobs, table, Path(plot).expanduser())
    if is_one:
        return map_rows(table, partial(_predict, jobs[0], opened), structures=structures)
    return several_chunks(jobs, opened, table)


def predict(
    name: ModelName | Sequence[ModelName],
    source: Source,
    *,
    unit: str | None = None,
    at: At | None = None,
    neighbours: int = 0,
    plot: str | PathLike[str] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Add `prediction`, its 90% interval `lower` to `upper`, their `unit`, `basis` and `level`,
    `in_domain`, the stored value that is `known`, and some of the nearest training materials.

    A list of properties gives a row for each input row and `property`. A file that `pack`
    wrote may stand for a property, and then no workspace is needed.

    Conditions come from the table's columns, else from `at`, as in `{"temperature": "25 °C"}`.
    `plot` is a file for a figure against the condition or the composition that varies.
    """
    chunks = predict_chunks(
        name,
        source,
        unit=unit,
        at=at,
        neighbours=neighbours,
        plot=plot,
        smiles_column=smiles_column,
        sheet=sheet,
        workspace=workspace,
    )
    return like(source, pl.concat(chunks), same_rows=True)
