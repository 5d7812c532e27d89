"""What storing a table would change: which sources it replaces, and what becomes of each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from polyscout import progress
from polyscout.data.levels import Basis
from polyscout.data.measurements import Batch
from polyscout.data.properties import EXPERIMENT
from polyscout.data.versions import COMPARED, Overlap, pair_rows, relations
from polyscout.errors import PolyscoutError
from polyscout.settings import digest
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

# The rows of the standing tables that have a given material or name, with any retracted singly.
_STORED = f"""
    WITH own AS NOT MATERIALIZED (FROM measurements WHERE property = $1 AND row NOT NULL),
    near AS (SELECT DISTINCT source_id FROM own
             WHERE material_id IN (FROM given) OR source IN (SELECT unnest($4::VARCHAR[]))),
    listed AS (FROM records WHERE property = $1 AND source_id IN (FROM near)
               QUALIFY record = max(record) OVER (PARTITION BY measurement_id))
    SELECT record, measurement_id, source_id, listed.source, row, smiles, {", ".join(COMPARED)},
           withdrawals.created AS withdrawn, reason, credit NOT NULL AS published,
           coalesce(origin = $2, listed.source = $3) AS same_file
    FROM listed JOIN sources USING (source_id) LEFT JOIN withdrawals USING (record) ORDER BY record"""


class UnclearVersionError(PolyscoutError):
    """The user must say whether a table is a new version or new data."""


@dataclass(frozen=True)
class Intent:
    """What the user says of a table. With neither `replace` nor `add`, its rows decide."""

    replace: tuple[str, ...] = ()  # The sources that it is a new version of.
    add: bool = False
    dry_run: bool = False
    basis: Basis | None = None  # Of its levels.


@dataclass(frozen=True)
class Revision:
    batch: Batch
    earlier: pl.DataFrame  # The rows of the sources that the batch replaces.
    superseded_by: str | None = None  # The source that has replaced this very table.

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The batch's, each with the `record` and the `likeness` of its earlier row, if it has one."""
        given = self.batch.measurements.filter(self.superseded_by is None)
        pairs = pair_rows(given, self.earlier)
        old = self.earlier.select("record", pl.exclude("record").name.prefix("old_"))
        paired = given.join(pairs, "row", "left", maintain_order="left")
        return paired.join(old, "record", "left", maintain_order="left")

    @property
    def kept(self) -> pl.Expr:
        """The rows that stay the measurement that they were. One that was retracted needs a new value to return."""
        retracted = pl.col("old_withdrawn").is_not_null()
        gained = (pl.col("likeness") == "reconditioned") & pl.col("old_conditions").is_null()
        same_value = ((pl.col("likeness") == "matching") | gained) & retracted
        return ((pl.col("likeness") == "unchanged") | same_value).fill_null(False)

    @cached_property
    def added(self) -> pl.DataFrame:
        no_earlier = pl.col("record").is_null() | pl.col("old_withdrawn").is_not_null()
        return self.rows.filter(~self.kept & no_earlier)

    @cached_property
    def changed(self) -> pl.DataFrame:
        return self.rows.drop_nulls("record").filter(~self.kept, pl.col("old_withdrawn").is_null())

    @cached_property
    def still_retracted(self) -> pl.DataFrame:
        return self.rows.filter(self.kept).drop_nulls("old_withdrawn")

    @property
    def standing(self) -> pl.DataFrame:
        return self.earlier.filter(pl.col("withdrawn").is_null())

    @cached_property
    def dropped(self) -> pl.DataFrame:
        return self.standing.join(self.rows, "record", "anti", maintain_order="left")

    def alters_anything(self, intent: Intent) -> bool:
        """A mere copy does not. But a file's rows must be found where its user sees them."""
        moved = (pl.col("row") != pl.col("old_row")) & pl.col("old_same_file")
        renamed = bool(intent.replace) and not self.earlier["same_file"].all()
        differences = (self.added, self.changed, self.dropped, self.rows.filter(moved))
        return renamed or any(map(len, differences))


def content_key(batch: Batch) -> str:
    rows = batch.measurements.select(
        "material_id", "fidelity", rounded=pl.col("value").round_sig_figs(12) + 0.0
    )
    if (conditions := batch.measurements["conditions"]).count():
        rows = rows.with_columns(conditions)
    counted = rows.with_columns(repeat=pl.int_range(pl.len()).over(rows.columns))
    return digest(batch.prop.name, counted.sort(counted.columns).write_csv())


def revise(workspace: Workspace, batch: Batch, intent: Intent, published: bool) -> Revision:
    """A published set replaces nothing but itself."""
    stored = select(
        workspace,
        _STORED,
        batch.prop.name,
        digest(batch.origin),
        batch.source,
        list(intent.replace),
        given=batch.materials.select("material_id"),
    )
    if intent.add or published:
        stored = stored.filter(pl.col("same_file") & pl.col("published") & published)
    if intent.replace:
        return Revision(batch, _named(stored, batch, intent.replace))
    found = relations(batch.measurements, stored)
    versions = [key for key, (relation, _) in found.items() if relation == "version"]
    revision, related = Revision(batch, _rows_of(stored, versions)), _rows_of(stored, found)
    if related.is_empty():
        _mind_other_levels(stored, batch)
    elif not related["same_file"].any() and _is_outdated(workspace, revision, related["source"][0]):
        return Revision(batch, stored.clear(), superseded_by=related["source"][0])
    # A lab's table often holds handbook values, as published sets do.
    for key in _rows_of(stored, found.keys() - versions).filter(~pl.col("published"))["source_id"]:
        raise _unclear(batch, stored.filter(source_id=key)["source"][0], found[key][1])
    return revision


def _rows_of(stored: pl.DataFrame, source_ids: Iterable[str]) -> pl.DataFrame:
    return stored.filter(pl.col("source_id").is_in(list(source_ids)))


def _named(stored: pl.DataFrame, batch: Batch, names: Sequence[str]) -> pl.DataFrame:
    """The rows of the named sources, and of any other that the rest of the batch holds in full.

    Where a file has given several levels from several columns, only those of the batch are meant.
    """
    named = stored.filter(pl.col("source").is_in(names))
    meant = {
        *named.join(batch.measurements, "fidelity", "semi")["source_id"],
        *_at_other_levels(named, batch)["source_id"],
    }
    earlier = _rows_of(stored, meant) if meant else named
    claimed = pair_rows(batch.measurements, earlier).filter(pl.col("likeness") != "differing")
    others = stored.join(earlier, "source_id", "anti", maintain_order="left")
    rest = batch.measurements.join(claimed, "row", "anti", maintain_order="left")
    whole = []
    for key, (_, it) in relations(rest, others).items():
        if it.matching == it.stored:
            whole.append(key)
        elif it.matching:
            name = others.filter(source_id=key)["source"][0]
            progress.log.warning(
                f"{batch.source} also repeats {it.matching:,} of the {it.stored:,} rows of {name}, which "
                f"would stand twice. If it replaces that too, give --replace {name!r} as well."
            )
    return _rows_of(stored, [*earlier["source_id"].unique(), *whole])


def _at_other_levels(stored: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The rows of the sources that the batch would be a version of, were it not for its level."""
    others = stored.join(batch.measurements, "fidelity", "anti", maintain_order="left")
    alike = relations(
        *(rows.with_columns(fidelity=pl.lit("")) for rows in (batch.measurements, others))
    )
    return _rows_of(others, (key for key, (relation, _) in alike.items() if relation == "version"))


def _mind_other_levels(stored: pl.DataFrame, batch: Batch) -> None:
    """The same file with the same values at another level is usually a slip in `--fidelity`."""
    for name, level in _at_other_levels(stored.filter("same_file"), batch)["source", "fidelity"][
        :1
    ].rows():
        fact = f"These values of {name} are stored at level {level} already."
        if (batch.measurements["fidelity"] == EXPERIMENT).all():
            raise UnclearVersionError(
                f"{fact} To correct them, give --fidelity {level!r}; to move them to level "
                f"{EXPERIMENT}, --replace {name!r}; to have them at both, --add."
            )
        progress.log.warning(f"{fact} To have them at this one only, give --replace {name!r}.")


def _is_outdated(workspace: Workspace, revision: Revision, successor: str) -> bool:
    """Whether a later file has replaced this very table. An old copy of it is refused."""
    batch = revision.batch
    if len(revision.earlier) and not revision.alters_anything(Intent()):
        return False
    sql = """SELECT coalesce(origin = $2, source = $3) AS same_file FROM sources
             WHERE content = $1 AND source_id IN (
                 SELECT source_id FROM records JOIN withdrawals USING (record)
                 JOIN undoable ON undoable.change = withdrawals.change WHERE action = 'ingest')"""
    replaced = select(workspace, sql, content_key(batch), digest(batch.origin), batch.source)
    if len(replaced) and not replaced["same_file"].any():
        raise UnclearVersionError(
            f"{batch.source} has the values that {successor} had before it was changed, so nothing "
            f"was stored. To go back to them, give --replace {successor!r}; for new data, --add."
        )
    return len(replaced) > 0


def _unclear(batch: Batch, source: str, it: Overlap) -> UnclearVersionError:
    missing = it.stored - it.matching - it.differing
    return UnclearVersionError(
        f"{batch.source} may be new data, or a new version of the stored source {source!r}, so nothing "
        f"was stored. That has {it.stored:,} row(s) of {batch.prop.name}: this file repeats "
        f"{it.matching:,}, has other values for {it.differing:,} and lacks {missing:,}. "
        f"Ingest it with --replace {source!r} or with --add, and with --dry-run too for a preview."
    )


def source_name(workspace: Workspace, revisions: Sequence[Revision]) -> str:
    """The name that the file has had, or else one that tells it from every other source."""
    for each in revisions:
        if len(own := each.earlier.filter("same_file")):
            return str(own["source"][0])
    batch = revisions[0].batch
    sql = """SELECT DISTINCT measurements.source, source_id, measurements.property, fidelity,
                    coalesce(origin = $1, measurements.source = $2) AS same_file
             FROM measurements JOIN sources USING (source_id) WHERE contains(measurements.source, $2)"""
    others = select(workspace, sql, digest(batch.origin), batch.source)
    # One file may give several properties and levels under its one name.
    clashes = ~pl.col("same_file")
    for each in revisions:
        others = others.join(each.earlier, "source_id", "anti")
        levels = each.batch.measurements["fidelity"].unique().implode()
        clashes |= (pl.col("property") == each.batch.prop.name) & pl.col("fidelity").is_in(levels)
    taken = set(others.filter(clashes)["source"])
    folder = Path(batch.origin).parent.name
    elsewhere = folder and len(others.filter(source=batch.source, same_file=False))
    names = [batch.source, *[f"{folder}/{batch.source}"] * bool(elsewhere)]
    names += [f"{names[-1]} ({number})" for number in range(2, len(taken) + 3)]
    return next(name for name in names if name not in taken)
