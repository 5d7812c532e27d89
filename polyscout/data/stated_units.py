"""The unit of each value of a column, from wherever its table states it."""

import re
from dataclasses import dataclass

import polars as pl

from polyscout.data.columns import SPREADS, matches
from polyscout.data.headings import heading
from polyscout.data.layout import Layout
from polyscout.data.properties import Property, name_key, proper_key
from polyscout.data.table import ROW, Table
from polyscout.data.unit_spelling import looks_like_unit
from polyscout.data.units import conversion, convertible, is_temperature, is_unit
from polyscout.data.value_cells import is_gap
from polyscout.errors import PolyscoutError

_CONDITION = re.compile(r"(at|@)?\s*[-+\N{MINUS SIGN}]?\d")  # As in "density (25 °C)".
_ROWS_ABOVE = 2
_UNIT_COLUMN = ("unit", "units", "uom")
# Units that we cannot convert. A new property keeps them as they are written.
_OPAQUE = re.compile(r"(?i).*[/°].*|gpu|phr|shore [a-d]|[x×]\s?10.*")
_RESCALED = re.compile(r"(?i)[x×*]\s?10|10\^|\b(log|ln|lg)(?![a-z])")  # As in "(W/m/K) ×10²".


@dataclass(frozen=True)
class ValueColumn:
    table: Table
    rows: pl.DataFrame
    name: str
    layout: Layout
    prop: Property
    stored: bool  # The property is, so its unit is fixed, even if it is none.

    def companion(self, *kinds: str) -> str | None:
        """The column that gives this one's unit, say: `Tm units`, or else `unit`.

        In a table of several properties, a plain `unit` belongs to the value column before it.
        """
        stems = dict.fromkeys((heading(self.name).name, self.name, self.prop.name))
        forms = ("{0}_{1}", "{1}_{0}", "{1}_of_{0}")
        own = tuple(form.format(stem, kind) for stem in stems for kind in kinds for form in forms)
        if named := self.table.optional_column(own):
            return named
        header, at = self.table.header, self.table.columns.index(self.name)
        if not self.layout.beside and len(matches(header, kinds)) < 2:
            plain = self.table.optional_column(kinds)
            return None if plain == self.name else plain
        for place in range(at + 1, min(at + 3, len(header))):
            if matches([header[place]], kinds):
                return self.table.columns[place]
            if not matches([header[place]], (*_UNIT_COLUMN, *SPREADS)):
                break
        return None

    def fits(self, unit: str) -> bool:
        return convertible(unit, self.prop.unit) if self.prop.unit else is_unit(unit)


def unit_row(cells: pl.Series) -> str | None:
    """The unit, where the first row under the header holds one in place of a number."""
    first = str(cells[0] or "").strip("()[] ")
    wordy = re.match(r"[^\d+.,<>~-]", first) and not is_gap(cells[:1]).item() and first != "inf"
    return first if wordy and is_unit(first) else None


def check_headings(column: ValueColumn, no_material: pl.Series, under_header: str | None) -> None:
    """Refuse a table whose rows without a material are further headings that change its meaning."""
    table, cells = column.table, column.rows[column.name].cast(pl.String)
    after = table.columns.index(column.name) + 1
    is_split = table.header[after : after + 1] == [""] and column.rows[table.columns[after]][0]
    if is_split and no_material[0] and cells[0] and not looks_like_unit(under_header or ""):
        raise PolyscoutError(
            f"In {table.name}, {column.name!r} heads several columns, such as {cells[0]!r}. Give each a "
            "whole heading in one row, as in 'Tg (°C)' and 'Tg sd', and each repeat a row of its own."
        )
    own = name_key(heading(column.name).name)
    texts = column.rows.select(ROW, cells).filter(no_material).drop_nulls()
    for row, text in texts.filter(pl.col(ROW) > column.rows[ROW][0]).iter_rows():
        is_heading = name_key(heading(text).name) == own and text != column.name
        if is_heading or (
            looks_like_unit(text) and text not in (under_header, *_notes(column.name))
        ):
            raise PolyscoutError(
                f"{table.name}, row {row}: {text!r} is a new heading for the rows below it. "
                "Put those into a file of their own, or give the unit in a column."
            )


def stated_units(column: ValueColumn, under_header: str | None, in_cells: pl.Series) -> pl.Series:
    """Each row's unit, or null. A cell's own counts first; all other statements must agree."""
    written = _in_header(column) or under_header or _above_header(column)
    option = column.layout.unit
    if written and option and conversion(written, option) != (1, 0):
        raise PolyscoutError(
            f"The header says {written!r} but --unit says {option!r}. Correct one of them."
        )
    units = pl.repeat(option or written, len(in_cells), dtype=pl.String, eager=True)
    if listing := column.companion(*_UNIT_COLUMN):
        listed = column.rows[listing].cast(pl.String).str.strip_chars().replace("", None)
        _check_agreement(
            listed, option or written, f"The column {listing!r}", "the header or --unit"
        )
        units = units.fill_null(listed)
    _check_agreement(in_cells, option, f"A cell of {column.name!r}", "--unit")
    units = in_cells.fill_null(units)
    if not units.count():
        _refuse_if_needed(column)
    return units


def _check_agreement(units: pl.Series, default: str | None, where: str, other: str) -> None:
    for unit in units.drop_nulls().unique(maintain_order=True) if default else ():
        if convertible(unit, str(default)) and conversion(unit, str(default)) != (1, 0):
            raise PolyscoutError(
                f"{where} says {unit!r} but {other} says {default!r}. Correct one of them."
            )


def _notes(text: str) -> list[str]:
    """What a heading's brackets hold, whole and in pieces, without conditions."""
    held = heading(text).brackets
    pieces = (piece for each in held for piece in re.split("[,;@]| at ", each))
    notes = dict.fromkeys((*held, *(piece.strip().removeprefix("in ") for piece in pieces)))
    return [
        note for note in notes if note and (looks_like_unit(note) or not _CONDITION.match(note))
    ]


def _in_header(column: ValueColumn) -> str | None:
    """A unit that does not fit is returned all the same, to be refused."""
    said, found = _notes(column.name) + _tail(column), heading(column.name)
    fitting = [unit for unit in said if column.fits(unit)]
    if not column.prop.unit:
        opaque = [unit for unit in said if _OPAQUE.fullmatch(unit) and not column.stored]
        fitting = [unit for unit in fitting if looks_like_unit(unit)] or fitting or opaque
    elif any(conversion(unit, fitting[0]) != (1, 0) for unit in fitting):
        raise PolyscoutError(f"The header {column.name!r} has two units. Leave one.")
    unit = next(iter(fitting or filter(looks_like_unit, said)), None)
    remarks = (found.remark, *(note for note in found.brackets if unit not in (None, note)))
    rescaling = [remark for remark in remarks if _RESCALED.search(remark) and remark != unit]
    if rescaling and column.prop.unit and f"{unit} {rescaling[0]}" != column.prop.unit:
        raise PolyscoutError(
            f"The header {column.name!r} says that its values are scaled, which can be read in two "
            "ways. Give plain values, or put the factor into the unit, as in (10^-2 W/m/K)."
        )
    return f"{unit} {rescaling[0]}" if unit and rescaling else unit


def _tail(column: ValueColumn) -> list[str]:
    """A unit without brackets, unless it may be part of a name, as in `X_c`."""
    found, prop = heading(column.name), column.prop
    if not found.tail or name_key(column.name) == name_key(prop.name):
        return []
    if column.stored and not prop.unit:
        return []
    if len(found.tail) == 1 and found.tail.isalpha() and not is_temperature(prop.unit):
        is_own = proper_key(found.name) == name_key(prop.name)
        return [found.tail] * (not prop.unit and (is_own or found.name[0] == "T"))
    return [found.tail]


def _above_header(column: ValueColumn) -> str | None:
    """A group's heading may span columns that its unit is not meant for."""
    if column.stored and not column.prop.unit:
        return None
    for text in column.table.above[column.name][:_ROWS_ABOVE]:
        tail = heading(text).tail
        # A single letter there may well be a label, as in "Series C".
        said = [text.strip("()[] "), *_notes(text), tail if tail and len(tail) > 1 else ""]
        if units := [unit for unit in said if looks_like_unit(unit) and column.fits(unit)]:
            return units[0]
    return None


def _refuse_if_needed(column: ValueColumn) -> None:
    """Nothing states a unit. A remark in the header may be one that we cannot read."""
    name, prop = column.name, column.prop
    if is_temperature(prop.unit):
        raise PolyscoutError(
            f"The column {name!r} of {column.table.name} does not say in which unit its temperatures "
            f"are, so nothing was stored. Give --unit degC or --unit K, or head it '{name} (°C)'."
            + " If its header is garbled, save the file as CSV UTF-8."
            * (not name.isascii())
        )
    # "(100 kPa)" may be a condition, or the unit.
    factors = [note for note in heading(name).brackets if column.fits(note.partition(" ")[2])]
    if prop.unit and (notes := _notes(name) + factors):
        raise PolyscoutError(
            f"Cannot convert {notes[0]!r}, in the header {name!r}, to {prop.unit!r}. If it is a remark, "
            "give the unit with --unit, spelled like W/m/K, g/cm3 or kJ/mol."
        )
