"""Verbs that put measurements in and take them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from polyscout import progress
from polyscout.api.frames import like
from polyscout.api.labels import with_model_facts
from polyscout.api.upkeep import review_models
from polyscout.data.columns import matches, structure_column
from polyscout.data.condition_columns import At
from polyscout.data.conditions import as_columns
from polyscout.data.interfaces import MATERIAL_COLUMNS, film_substrate_pairs
from polyscout.data.layout import Layout
from polyscout.data.levels import Basis
from polyscout.data.materials import names_of, note_ends, note_other_names
from polyscout.data.output import with_results
from polyscout.data.properties import Property
from polyscout.data.published import SETS, set_name
from polyscout.data.shown import in_preferred_units, showing
from polyscout.data.table import Source, Table, open_table
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.skill import has_skill, warn_if_no_skill
from polyscout.store.features import feature_matrix, given_set
from polyscout.store.levels import with_basis
from polyscout.store.measurements import IngestReport, add_batches
from polyscout.store.models import model_folder
from polyscout.store.properties import require
from polyscout.store.readings import open_measured, read_batch
from polyscout.store.revisions import Intent
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.sql import select
from polyscout.store.stale import warn_if_stale
from polyscout.store.workspace import Location, Workspace


@dataclass(frozen=True)
class Fetched:
    credit: str
    licence: str
    table: pl.DataFrame
    ingested: list[IngestReport]  # Empty for a list of candidates.


@dataclass(frozen=True)
class Status:
    root: Path
    data: pl.DataFrame  # One row for each property and fidelity level.
    models: pl.DataFrame  # The one in use for each property.
    counts: dict[str, int]


def _ingest(
    workspace: Workspace,
    table: Table,
    measured: list[tuple[str, Layout]],
    intent: Intent,
) -> list[IngestReport]:
    if column := table.optional_column(structure_column(measured[0][1].smiles_column)):
        rows = table.collect()
        note_ends(rows[column])
        for at in matches(table.header, ("name", "polymer", "polymer name", "material")):
            if table.columns[at] != column:
                note_other_names(rows[table.columns[at]], rows[column])
    if intent.dry_run:  # It writes nothing, so it needs no server.
        batches = [read_batch(workspace, table, name, layout) for name, layout in measured]
        return add_batches(workspace, batches, None, None, intent)
    with orchestrated(workspace):
        from polyscout.flows.ingest import ingest_flow

        reports = ingest_flow(workspace, table, measured, intent)
    _review(workspace, reports)
    return reports


def _review(workspace: Workspace, reports: list[IngestReport]) -> None:
    if any(report.changed or report.withdrawn for report in reports):
        review_models(workspace)


def ingest(
    source: Source,
    name: str | Sequence[str] | None = None,
    *,
    column: str | None = None,
    unit: str | None = None,
    fidelity: str | None = None,
    basis: Basis | None = None,
    features: Sequence[str] = (),
    conditions: str | Sequence[str] = (),
    at: At | None = None,
    group: str | None = None,
    uncertainty_column: str | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    source_name: str | None = None,
    replace: str | Sequence[str] = (),
    add: bool = False,
    dry_run: bool = False,
    workspace: Location = None,
) -> Any:
    """Add a table's measurements of the property `name`, and return the `IngestReport`.

    With several names, or with none for every column that names a known property, it returns a list
    of them. Bad rows are reported and kept apart.

    `basis` says whether a `fidelity` level of your own is measured or simulated.
    `conditions` names the columns that hold them, and `at` gives those of the whole table.

    A new version of a stored table takes its place. Where the rows leave that in doubt, name the
    source to `replace`, or `add` them. With `dry_run`, the report says what would change.
    """
    if basis not in (None, "measured", "simulated"):
        raise PolyscoutError(f"--basis is {basis!r}; give measured or simulated.")
    replaced = (replace,) if isinstance(replace, str) else tuple(replace or ())
    intent = Intent(replaced, add, dry_run, basis)
    if intent.replace and add:
        raise PolyscoutError("Give --replace or --add, not both.")
    opened = Workspace.open(workspace)
    layout = Layout(
        column=column,
        unit=unit,
        fidelity=fidelity,
        features=tuple(features),
        conditions=(conditions,) if isinstance(conditions, str) else tuple(conditions),
        at=dict(at or {}),
        group=group,
        uncertainty_column=uncertainty_column,
        smiles_column=smiles_column,
    )
    names = [name] if isinstance(name, str) else name or ()
    table, measured = open_measured(opened, source, names, layout, sheet)
    if source_name or not table.path:
        table.called(source_name or f"frame {table.fingerprint()[:8]}")
    reports = _ingest(opened, table, measured, intent)
    return reports[0] if isinstance(name, str) else reports


def fetch(
    name: str, *, mirror: str | PathLike[str] | None = None, workspace: Location = None
) -> Fetched:
    """Download a published set and verify it. Measurements are ingested; candidates are not."""
    name = set_name(name)
    published = SETS[name]
    frame = published.download(None if mirror is None else str(mirror))
    reports: list[IngestReport] = []
    if published.measured:
        opened = Workspace.open(workspace)
        with orchestrated(opened):
            from polyscout.flows.fetch import fetch_flow

            reports, refused = fetch_flow(opened, name, frame)
        if not reports:
            raise PolyscoutError(" ".join(refused.values()))
        for reason in refused.values():
            progress.log.warning(reason)
        _review(opened, reports)
    return Fetched(published.credit, published.licence, frame, reports)


def export(
    name: str, *, unit: str | None = None, history: bool = False, workspace: Location = None
) -> pl.DataFrame:
    """The measurements of a property that stand, in the order of ingestion.

    `history` adds the others, with the time (UTC) when they were `withdrawn` and the `reason`.
    """
    opened = Workspace.open(workspace)
    prop = require(opened, name, withdrawn=history)
    more = ", withdrawn, reason FROM history" if history else " FROM measurements"
    sql = f"""SELECT material_id, smiles, value, unit, fidelity, source, row, uncertainty,
                     group_label, usable, measurement_id, bound, conditions{more}
              WHERE property = ? ORDER BY record"""
    refused = set_aside_rows(opened, prop.name)["measurement_id"].implode()
    rows = select(opened, sql, prop.name).with_columns(
        set_aside=pl.col("measurement_id").is_in(refused)
    )
    # Withdrawn rows may have another unit than the property has now.
    rows = in_preferred_units(rows, ["value"], ["uncertainty"], unit and showing(prop, unit).unit)
    stored, rows = rows["conditions"], rows.drop("conditions")
    # Withdrawn rows may have conditions of an earlier definition.
    as_stored = history and stored.count()
    given = stored.to_frame() if as_stored else as_columns(stored, prop.conditions)
    if prop.features:
        values = feature_matrix(opened, given_set(prop), rows["material_id"], exact=True)
        features = pl.DataFrame(values, prop.features, orient="row", nan_to_null=True)
        given = with_results(given, features)
    else:
        rows = rows.with_columns(names_of(rows["material_id"], rows["smiles"]))
    return with_results(given, rows).select(*rows.columns, pl.exclude(rows.columns))


def status(*, workspace: Location = None) -> Status:
    """What the workspace holds."""
    opened = Workspace.open(workspace)
    data = """SELECT property, fidelity, unit, count(*) AS measurements,
                     count(DISTINCT material_id) AS materials, min(value) AS lowest,
                     max(value) AS highest FROM measurements GROUP BY ALL ORDER BY ALL"""
    sql = """SELECT property, version, recipe, fidelity, materials, r2, rmse, coverage, model_id
             FROM champions ORDER BY property"""
    models = with_model_facts(opened, select(opened, sql))
    held = in_preferred_units(with_basis(opened, select(opened, data)), ["lowest", "highest"])
    titles = [Property(name=name).title for name in held["property"]]
    folders = [model_folder(opened, each) for each in models["model_id"]]
    for folder in folders:
        warn_if_no_skill(folder)
    verdicts = {
        "has_skill": [has_skill(folder) for folder in folders],
        "stale": [warn_if_stale(opened, folder) for folder in folders],
    }
    counted = ("materials", "rejected", "conflicts", "screens", "predictions", "simulations")
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in counted)
    return Status(
        opened.root,
        held.with_columns(label=pl.Series(titles, dtype=pl.String)),
        models.drop("model_id").hstack(pl.DataFrame(verdicts).cast(pl.Boolean)),
        select(opened, f"SELECT {counts}").row(0, named=True),
    )


def pairs(
    source: Source,
    *,
    temperature_k: float = 300.0,
    thickness_nm: float = 100.0,
    interlayer: bool = False,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Every film on every substrate from a table of materials, as candidates for `itr`."""
    table = open_table(source, list(MATERIAL_COLUMNS.values()), sheet)
    return like(source, film_substrate_pairs(table, temperature_k, thickness_nm, interlayer))
