"""Storing a table's measurements, in place of those of its earlier version."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

import polars as pl

from polyscout.data.conditions import in_words
from polyscout.data.levels import Basis, Level, stated_levels
from polyscout.data.measurements import Batch
from polyscout.data.properties import Property
from polyscout.errors import PolyscoutError
from polyscout.settings import digest
from polyscout.store.changes import no_source, source_names, store_change
from polyscout.store.features import given_set, new_feature_rows
from polyscout.store.levels import find_level, is_guessed, state_basis
from polyscout.store.parts import WRITER, append, now
from polyscout.store.records import definition, new_definition, new_materials
from polyscout.store.revisions import Intent, Revision, content_key, revise, source_name
from polyscout.store.schema import conform
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

_BY_THE_ROWS = Intent()
_READING = ("value", "unit", "bound", "uncertainty", "group_label", "conditions")


@dataclass(frozen=True)
class IngestReport:
    source: str
    prop: Property
    added: int
    changed: int
    withdrawn: int
    already_stored: int
    still_retracted: int
    materials: int
    polymers: int  # Rows,
    molecules: int
    bounds: int  # and those of them that are bounds.
    lowest: float
    highest: float
    column: str
    units: tuple[str, ...]  # As the table gives them. The values are in the property's.
    levels: list[str]
    bases: dict[str, Basis]  # Of each level.
    guessed: list[str]  # The levels that count as simulated only because nothing says otherwise.
    conditions: pl.Series  # Of each row, as they are stored.
    replaces: list[str]  # The sources that the table is a version of.
    superseded_by: str | None  # The source that has replaced this very table.
    # Each row that is `added`, `changed` or `withdrawn`, with its `value` and `old_value`.
    changes: pl.DataFrame
    rejected: pl.DataFrame  # `row` and `reason`.
    conflicts: pl.DataFrame  # The rows of the `conflicts` view that this table has a part in.
    dry_run: bool


def add_batches(
    workspace: Workspace,
    batches: Sequence[Batch],
    credit: str | None,
    flow_run_id: str | None,
    intent: Intent = _BY_THE_ROWS,
) -> list[IngestReport]:
    """Store the batches of one file together, as one change."""
    stated = [(batch.prop, _stated(batch, intent)) for batch in batches]
    with workspace.lock(WRITER):
        _check_names(workspace, batches, intent)
        revisions = [revise(workspace, batch, intent, credit is not None) for batch in batches]
        name = source_name(workspace, revisions)
        altered = [each for each in revisions if each.alters_anything(intent)]
        definitions = [_definition(workspace, each) for each in altered]
        if not intent.dry_run:
            for prop, levels in stated:
                state_basis(workspace, prop, levels)
            if altered:
                facts = {"source": name, "credit": credit, "flow_run_id": flow_run_id}
                _store(workspace, altered, pl.concat(definitions), facts)
            for each in revisions:
                if not each.alters_anything(intent):
                    _note_rejections(workspace, each)
    return [_report(workspace, each, name, intent) for each in revisions]


def _stated(batch: Batch, intent: Intent) -> list[Level]:
    names = batch.measurements["fidelity"].unique().to_list()
    return stated_levels(names, intent.basis) if intent.basis else []


def _check_names(workspace: Workspace, batches: Sequence[Batch], intent: Intent) -> None:
    for name in intent.replace:
        held = [source for batch in batches for source in source_names(workspace, batch.prop)]
        if name not in held:
            raise no_source(name, list(dict.fromkeys(held)))


def _definition(workspace: Workspace, revision: Revision) -> pl.DataFrame:
    """A property may be defined anew only if no row of its old definition will stand."""
    batch = revision.batch
    if not batch.misfit:
        return new_definition(workspace, batch.prop)
    sql = "SELECT count(*) FROM measurements WHERE property = ?"
    if select(workspace, sql, batch.prop.name).item() > len(revision.standing):
        raise PolyscoutError(batch.misfit)
    return definition(batch.prop)


def _store(
    workspace: Workspace,
    revisions: list[Revision],
    definitions: pl.DataFrame,
    facts: dict[str, str | None],
) -> None:
    name = str(facts["source"])
    records, sources, rejections, features = [], [], [], []
    for each in revisions:
        batch, prop = each.batch, each.batch.prop
        source = facts | {"source_id": uuid4().hex[:10], "property": prop.name}
        labels = {key: pl.lit(value, pl.String) for key, value in source.items()}
        carried = {
            column: pl.when(each.kept).then(f"old_{column}")
            for column in ("measurement_id", "withdrawn", "reason")
        }
        records.append(each.rows.with_columns(**labels, **carried))
        keys = {"origin": digest(batch.origin), "content": content_key(batch), "created": now()}
        sources.append(source | keys)
        rejections.append(batch.rejected.with_columns(**labels))
        given = batch.materials if prop.features else batch.materials.clear()
        features.append(new_feature_rows(workspace, given_set(prop), prop.features, given))
    materials = pl.concat(conform("materials", each.batch.materials) for each in revisions)
    store_change(
        workspace,
        "ingest",
        name,
        pl.concat(_withdrawals(each, name) for each in revisions).unique("record"),
        pl.concat(records),
        definitions=definitions.unique("property", maintain_order=True),
        materials=new_materials(workspace, materials),
        sources=pl.DataFrame(sources),
        rejections=pl.concat(rejections),
        **{
            table: pl.concat(conform(table, each[table]) for each in features).unique(
                maintain_order=True
            )
            for table in features[0]
        },
    )


def _withdrawals(revision: Revision, name: str) -> pl.DataFrame:
    """Every standing row of the earlier version makes way, each for its own reason."""
    reasons = revision.rows.select(
        "record",
        reason=pl.format(
            "{} {}, row {}",
            pl.when(revision.kept)
            .then(pl.lit("carried over to"))
            .otherwise(pl.lit("corrected by")),
            pl.lit(name),
            "row",
        ),
    )
    rows = revision.standing.select("record").join(reasons, "record", "left")
    return rows.with_columns(pl.col("reason").fill_null(f"no longer in {name}"))


def _note_rejections(workspace: Workspace, revision: Revision) -> None:
    """A table that is stored already may have gained rows that cannot be read."""
    if len(revision.batch.rejected) and len(revision.earlier):
        source = revision.earlier["source", "source_id"].tail(1)
        sql = "SELECT row, reason FROM rejections WHERE source_id = ?"
        known = select(workspace, sql, source["source_id"].item())
        fresh = revision.batch.rejected.join(known, ["row", "reason"], "anti")
        append(workspace, rejections=fresh.join(source, how="cross"))


def _changes(revision: Revision) -> pl.DataFrame:
    where, old = ("row", "material_id", "smiles"), [f"old_{name}" for name in _READING]
    name = pl.lit(revision.batch.prop.name).alias("property")
    parts = {
        # Other values first: a new grouping may change every row.
        "changed": revision.changed.select(*where, *_READING, *old).sort(
            pl.col("value") == pl.col("old_value"), maintain_order=True
        ),
        "withdrawn": revision.dropped.select(
            *where, pl.col("source", *_READING).name.prefix("old_")
        ),
        "added": revision.added.select(*where, *_READING),
    }
    changes = pl.concat(
        (rows.select(pl.lit(kind).alias("change"), name, pl.all()) for kind, rows in parts.items()),
        how="diagonal",
    )
    conditions = revision.batch.prop.conditions
    return changes.with_columns(
        in_words(changes[column], conditions) for column in ("conditions", "old_conditions")
    )


def _report(workspace: Workspace, revision: Revision, name: str, intent: Intent) -> IngestReport:
    batch, dry_run = revision.batch, intent.dry_run
    sql = """FROM conflicts SEMI JOIN given USING (material_id, fidelity)
             WHERE property = ? ORDER BY highest - lowest DESC, material_id"""
    given = batch.measurements.select("material_id", "fidelity").filter(not dry_run)
    added, changed, retracted = map(
        len, (revision.added, revision.changed, revision.still_retracted)
    )
    kinds = batch.measurements.join(batch.materials, "material_id")["kind"]
    values = batch.measurements["value"].to_numpy()
    levels = sorted(batch.measurements["fidelity"].unique())
    stated = {level.name: level.basis for level in _stated(batch, intent)}
    return IngestReport(
        source=name,
        prop=batch.prop,
        added=added,
        changed=changed,
        withdrawn=len(revision.dropped),
        already_stored=len(batch.measurements) - added - changed - retracted,
        still_retracted=retracted,
        materials=len(batch.materials),
        polymers=int(kinds.is_in(["polymer", "copolymer", "blend"]).sum()),
        molecules=int((kinds == "molecule").sum()),
        bounds=batch.measurements["bound"].count(),
        lowest=float(values.min()),
        highest=float(values.max()),
        column=batch.column,
        units=batch.units,
        levels=levels,
        bases={each: find_level(workspace, batch.prop, each).basis for each in levels} | stated,
        guessed=[it for it in levels if it not in stated and is_guessed(workspace, batch.prop, it)],
        conditions=batch.measurements["conditions"],
        replaces=revision.earlier["source"].unique(maintain_order=True).to_list(),
        superseded_by=revision.superseded_by,
        changes=_changes(revision),
        rejected=batch.rejected.select("row", "reason"),
        conflicts=select(workspace, sql, batch.prop.name, given=given),
        dry_run=dry_run,
    )
