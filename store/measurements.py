"""Adding measurements, once each."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polyscout.data.measurements import Batch
from polyscout.data.properties import Property
from polyscout.errors import PolyscoutError
from polyscout.settings import digest
from polyscout.store.features import given_set, new_feature_rows
from polyscout.store.parts import WRITER, append, now
from polyscout.store.properties import resolve
from polyscout.store.schema import conform
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

_SAME = ["material_id", "fidelity", "rounded", "repeat"]


@dataclass(frozen=True)
class IngestReport:
    source: str
    prop: Property
    added: int
    already_stored: int
    materials: int
    levels: list[str]
    rejected: pl.DataFrame  # `row` and `reason`.
    conflicts: pl.DataFrame  # The rows of the `conflicts` view that this table has a part in.


def add_batches(
    workspace: Workspace, batches: Sequence[Batch], credit: str | None, flow_run_id: str | None
) -> list[IngestReport]:
    """Store the batches of one file together."""
    with workspace.lock(WRITER):
        parts = [new_rows(workspace, batch) for batch in batches]
        tables = {
            table: pl.concat(conform(table, part[table]) for part in parts) for table in parts[0]
        }
        tables["sources"] = tables["sources"].with_columns(
            credit=pl.lit(credit), flow_run_id=pl.lit(flow_run_id)
        )
        for table in ("properties", "materials"):
            tables[table] = tables[table].unique(maintain_order=True)
        append(workspace, **tables)
    return [
        _report(workspace, batch, len(part["measurements"]))
        for batch, part in zip(batches, parts, strict=True)
    ]


def definitions(
    workspace: Workspace, prop: Property, materials: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The property and the materials, as far as they are new. Hold the `WRITER` lock."""
    known, stored = resolve(workspace, prop.name)
    if stored and known != prop:
        raise PolyscoutError(f"Another command has just defined {prop.name}. Run this one again.")
    row = pl.DataFrame([prop.model_dump(mode="json") | {"property": prop.name}])
    held = select(
        workspace,
        "SELECT material_id FROM materials SEMI JOIN given USING (material_id)",
        given=materials.select("material_id"),
    )
    return {
        "properties": row.clear() if stored else row,
        "materials": materials.join(held, "material_id", "anti"),
    }


def new_rows(workspace: Workspace, batch: Batch) -> dict[str, pl.DataFrame]:
    """What the batch adds to each table. Call it while holding the `WRITER` lock."""
    prop, rows = batch.prop, _keyed(batch.measurements, [])
    source_id = digest(prop.name, rows.select(_SAME).sort(_SAME).write_csv())
    sql = "SELECT source_id FROM sources WHERE source_id = ?"
    is_new = select(workspace, sql, source_id).is_empty()
    rows = _not_yet_stored(workspace, batch, rows) if is_new else rows.clear()
    origin = {"source": pl.lit(batch.source), "source_id": pl.lit(source_id)}
    sql = "SELECT row, reason FROM rejected WHERE source_id = ?"
    rejected = batch.rejected.join(select(workspace, sql, source_id), ["row", "reason"], "anti")
    source = {"source_id": source_id, "source": batch.source, "property": prop.name}
    given = batch.materials if prop.features else batch.materials.clear()
    return {
        **definitions(workspace, prop, batch.materials),
        "sources": pl.DataFrame([source | {"created": now()}]).head(int(is_new)),
        "measurements": rows.with_columns(
            property=pl.lit(prop.name), unit=pl.lit(prop.unit), **origin
        ),
        "rejected": rejected.with_columns(**origin),
        **new_feature_rows(workspace, given_set(prop), prop.features, given),
    }


def _keyed(rows: pl.DataFrame, within: list[str]) -> pl.DataFrame:
    """Add what makes two rows the same measurement. Equal rows of one file are numbered."""
    rounded = rows.with_columns(rounded=pl.col("value").round_sig_figs(12) + 0.0)
    return rounded.with_columns(repeat=pl.int_range(pl.len()).over(*within, *_SAME[:-1]))


def _not_yet_stored(workspace: Workspace, batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows of this file's earlier versions: those of its name, and those it contains."""
    sql = """WITH own AS NOT MATERIALIZED (FROM measurements WHERE property = $1)
             SELECT material_id, fidelity, value, source, source_id FROM own WHERE source_id IN (
                 SELECT source_id FROM own GROUP BY ALL
                 HAVING bool_or(source = $2) OR bool_and(material_id IN (FROM given)))"""
    given = batch.materials.select("material_id")
    stored = _keyed(
        select(workspace, sql, batch.prop.name, batch.source, given=given), ["source_id"]
    )
    uncontained = stored.join(rows, _SAME, "anti")["source_id"].unique().implode()
    earlier = stored.filter(
        (pl.col("source") == batch.source) | ~pl.col("source_id").is_in(uncontained)
    )
    return rows.join(_keyed(earlier, []), _SAME, "anti", maintain_order="left")


def _report(workspace: Workspace, batch: Batch, added: int) -> IngestReport:
    sql = """FROM conflicts SEMI JOIN given USING (material_id, fidelity)
             WHERE property = ? ORDER BY highest - lowest DESC, material_id"""
    conflicts = select(
        workspace, sql, batch.prop.name, given=batch.measurements.select("material_id", "fidelity")
    )
    return IngestReport(
        batch.source,
        batch.prop,
        added,
        len(batch.measurements) - added,
        len(batch.materials),
        sorted(batch.measurements["fidelity"].unique()),
        batch.rejected.select("row", "reason"),
        conflicts,
    )
