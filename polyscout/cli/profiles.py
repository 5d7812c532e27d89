"""The tables that `profile` prints."""

import sys
from collections.abc import Container
from itertools import islice

import polars as pl
from rich.text import Text

from polyscout.cli.display import cell, console_for, new_table, say
from polyscout.data.shown import symbol
from polyscout.interpret.profiles import Line, Profile, by_material

_MOST_ON_A_TERMINAL = 10
_WIDE_ENOUGH = 104  # Columns, for the properties of `starter`.
_SHORT = {"measured": "meas.", "simulated": "sim."}
_HEADINGS = ("property", "predicted", "unit", "90% interval", "basis", "domain", "known")


def show_profiles(rows: pl.DataFrame, structures: str | None, unskilled: Container[str]) -> None:
    """A table for each material; on a terminal, only the first few. `unskilled` holds properties."""
    profiles = (each for each in by_material(rows, structures) if each.lines)
    for profile in islice(profiles, _MOST_ON_A_TERMINAL if sys.stdout.isatty() else None):
        _show(profile, unskilled)
    if "simulated" in rows["basis"]:
        say("Simulated: what a simulation would give. A measurement may lie outside that interval.")
    if next(profiles, None):
        say(f"These are the first {_MOST_ON_A_TERMINAL}. Write them all with -o FILE.")


def _show(profile: Profile, unskilled: Container[str]) -> None:
    table, lines, console = new_table(), profile.lines, console_for(sys.stdout)
    if is_narrow := console.width < _WIDE_ENOUGH:
        table.padding = 0
    for heading in _HEADINGS:
        table.add_column(heading, no_wrap=heading != "property", overflow="fold")
    table.columns[_HEADINGS.index("predicted")].justify = "right"
    for before, line in zip([lines[0], *lines], lines, strict=False):
        if line.group != before.group:
            table.add_section()
        table.add_row(*_cells(line, is_narrow, line.row["property"] not in unskilled))
    names = dict.fromkeys(filter(None, (profile.label, profile.name, profile.structure)))
    console.print(cell(": ".join(names), "bold"), table, *map(cell, profile.notes), "", sep="\n")


def _cells(line: Line, is_narrow: bool, has_skill: bool) -> list[Text]:
    row = line.row
    basis = _SHORT[row["basis"]] if is_narrow else row["basis"]
    return [
        cell(line.title) if has_skill else cell(f"{line.title} (no skill)", "yellow"),
        cell(line.number("prediction"), "bold"),
        cell(symbol(row["unit"] or "")),
        cell(line.interval),
        cell(basis, "magenta" * (row["basis"] == "simulated")),
        cell("inside") if row["in_domain"] else cell("outside", "yellow"),
        cell(line.known and f"{line.known} {_SHORT[row['known_basis']]}"),
    ]
