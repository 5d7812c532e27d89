"""The summaries of commands that change the measurements."""

from typing import TYPE_CHECKING, Any

import polars as pl

from polyscout.cli.display import counted, say
from polyscout.data.conditions import from_json, in_words, value_text
from polyscout.data.properties import EXPERIMENT
from polyscout.data.shown import showing, showing_unit
from polyscout.data.units import conversion

if TYPE_CHECKING:
    from polyscout.api.data import Fetched
    from polyscout.store.changes import ChangeReport
    from polyscout.store.measurements import IngestReport

_LISTED = 10


def rejections(rows: pl.DataFrame, count: int, stored: bool = True) -> None:
    if count:
        say(f"{counted(count, 'row')} rejected:")
    for number, reason in rows.head(_LISTED).iter_rows():
        say(f"  row {number}: {reason}")
    if count > _LISTED and stored:
        say('  All of them: polyscout query "SELECT * FROM rejected"')


def ingested(report: "IngestReport") -> None:
    if report.superseded_by:
        say(
            f"{report.source} is an earlier version of {report.superseded_by}, so nothing changes. "
            f"To go back to it, ingest it with --replace {report.superseded_by!r}."
        )
        return
    add, change, withdraw = (
        ("would add", "change", "withdraw") if report.dry_run else ("added", "changed", "withdrew")
    )
    revised = f", {change} {report.changed:,} and {withdraw} {report.withdrawn:,}"
    known = f"; {report.already_stored:,} were already stored" if report.already_stored else ""
    say(
        f"{report.source}: {add} {counted(report.added, 'measurement')} of {report.prop.label} "
        f"at level {', '.join(report.levels)} ({counted(report.materials, 'material')})"
        f"{revised if report.changed or report.withdrawn else ''}{known}."
    )
    say(f"  {_as_read(report)}")
    _bases(report)
    _conditions(report)
    if others := [name for name in report.replaces if name != report.source]:
        how = "a new version" if len(report.changes) else "a copy"
        say(f"It is {how} of {', '.join(others[:_LISTED])}{', ...' * (len(others) > _LISTED)}.")
    if report.replaces or report.dry_run:
        _changes(report)
    if report.still_retracted:
        say(
            f"Still retracted, as the file has the same value: {counted(report.still_retracted, 'row')}."
        )
    rejections(report.rejected, len(report.rejected), stored=not report.dry_run)
    _conflicts(report)


def _as_read(report: "IngestReport") -> str:
    prop = report.prop
    span = f"{report.lowest:.5g} to {report.highest:.5g} {prop.unit}".strip()
    if len(report.units) == 1 and (rule := conversion(report.units[0], prop.unit)) != (1, 0):
        low, high = ((value - rule[1]) / rule[0] for value in (report.lowest, report.highest))
        span = f"{low:.5g} to {high:.5g} {report.units[0]}, stored as {span}"
    elif len(report.units) > 1:
        span += f", read in {' and '.join(report.units[:_LISTED])}"
    elif not report.units:
        span += " (no unit was read)"
    kinds = f"; {counted(report.polymers, 'row')} of polymers and {report.molecules:,} of molecules"
    return (
        f"{prop.title}, from the column {report.column!r}: {span}{kinds * (not prop.features)}"
        + f"; {counted(report.bounds, 'bound')}" * bool(report.bounds)
        + "."
    )


def _bases(report: "IngestReport") -> None:
    for level in report.levels[:_LISTED]:
        if level in report.guessed:
            say(
                f"  Level {level} is taken as simulated, since its name does not say. If these are "
                "measurements, ingest the file again with --basis measured."
            )
        elif level != EXPERIMENT:
            say(f"  Level {level} is {report.bases[level]}.")


def _conditions(report: "IngestReport") -> None:
    for condition in report.prop.conditions[:_LISTED]:
        values = from_json(report.conditions, [condition]).to_series()
        stated = values.drop_nulls().unique().sort()
        if condition.choices and len(stated) > 2:
            span = f"{len(stated):,} categories"
        else:
            ends = stated.gather([0, -1]).unique(maintain_order=True) if len(stated) else [None]
            span = (" and " if condition.choices else " to ").join(
                value_text(condition, end) for end in ends
            )
        gaps = f"; not stated in {counted(values.null_count(), 'row')}"
        say(
            f"  Condition {condition.name}: {span}{gaps * (0 < values.null_count() < len(values))}."
        )


def _changes(report: "IngestReport") -> None:
    for (kind,), rows in report.changes.group_by("change", maintain_order=True):
        for row in rows.head(_LISTED).iter_rows(named=True):
            where = f"{'former ' * (kind == 'withdrawn')}row {row['row']}"
            if row["old_source"] and len(report.replaces) > 1:
                where += f" of {row['old_source']}"
            what = _difference(row)
            say(f"  {kind}: {where}, {row['smiles'] or row['material_id']}: {what}")
        if len(rows) > _LISTED:
            say(f"  {kind}: {len(rows) - _LISTED:,} more")


def _value(row: dict[str, Any], prefix: str = "") -> str:
    shown, spread = showing_unit(row[f"{prefix}unit"]), row.get(f"{prefix}uncertainty")
    number = f"{row[f'{prefix}bound'] or ''}{shown.value(row[f'{prefix}value']):.8g}"
    text = f"{number}{'' if spread is None else f' ± {shown.spread(spread):.3g}'} {shown.symbol}"
    conditions = row.get(f"{prefix}conditions")
    return text.strip() + (f" at {conditions}" if conditions else "")


def _difference(row: dict[str, Any]) -> str:
    if row["change"] != "changed":
        return _value(row, "old_" * (row["change"] == "withdrawn"))
    old, new = _value(row, "old_"), _value(row)
    if old != new or row["old_group_label"] == row["group_label"]:
        return f"{old} becomes {new}"
    return f"group {row['old_group_label'] or 'none'} becomes {row['group_label'] or 'none'}"


def _conflicts(report: "IngestReport") -> None:
    if len(report.conflicts):
        say(
            f"Repeats conflict for {counted(report.conflicts['material_id'].n_unique(), 'material')}; all are kept:"
        )
        first = report.conflicts.head(3)
        first = first.with_columns(in_words(first["conditions"], report.prop.conditions))
        for row in first.iter_rows(named=True):
            name = " at ".join(
                filter(None, (row["smiles"] or row["material_id"], row["conditions"]))
            )
            shown = showing(report.prop)
            say(f"  {name}: {shown.text(row['lowest'], 4)} to {shown.text(row['highest'], 4)}")
        if len(report.conflicts) > 3:
            say('  All of them: polyscout query "SELECT * FROM conflicts"')


def fetched(result: "Fetched") -> None:
    say(f"Credit: {result.credit}\nLicence: {result.licence}")
    for report in result.ingested:
        ingested(report)


def _measurements(heading: str, rows: pl.DataFrame) -> None:
    if len(rows):
        say(f"{heading} {counted(len(rows), 'measurement')}:")
    for row in rows.head(_LISTED).iter_rows(named=True):
        where = row["source"] + (f", row {row['row']}" if row["row"] else "")
        what = f"{row['property']} of {row['smiles']}" if row["smiles"] else row["property"]
        say(f"  {where}: {what}, {_value(row)}")
    if len(rows) > _LISTED:
        say(f"  and {len(rows) - _LISTED:,} more")


def retracted(report: "ChangeReport") -> None:
    say(f"Retracted {report.subject}. To take that back: polyscout undo")
    _measurements("Withdrew", report.withdrawn)


def undone(report: "ChangeReport") -> None:
    say(f"Undid: {report.action} {report.subject} ({report.created:%Y-%m-%d %H:%M} UTC).")
    if report.action != "rename":
        _measurements("Withdrew", report.withdrawn)
        _measurements("Restored", report.restored)
