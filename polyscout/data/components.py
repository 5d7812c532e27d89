"""Copolymers that a table spreads over columns: smiles_1, fraction_1, ... and architecture."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polyscout.data.columns import matches
from polyscout.data.headings import heading
from polyscout.data.numbers import unmarked
from polyscout.data.properties import name_key
from polyscout.errors import PolyscoutError

_UNIT_WORDS = ("smiles", "polymer", "component")  # The first that a table has counts.
FIRST_UNIT = tuple(word + number for word in _UNIT_WORDS for number in ("_1", "1"))
_BASIS = "wt|weight|mass|w/w|mol|vol"
_FRACTION = re.compile(
    rf"(?:(?:(?:{_BASIS})[a-z]*_)?fraction|(?:{_BASIS})[a-z]*_?%)_?(\d{{1,3}})(?![a-z\d]).*"
)
# A table of predictions has a `basis` of its own, and so keeps the user's as `input_basis`.
_BASIS_COLUMN = ("fraction unit", "fraction units", "fraction basis", "input_basis", "basis")
_COMONOMER_AMOUNT = re.compile(r"co-?monomer.*(%|fraction|content)|%.*co-?monomer", re.IGNORECASE)
_SEVERAL_UNITS = r"[|{]|\.\D"
_NOTHING = ["", "-", "\u2013", "\u2014", "~", "n/a", "N/A", "NA", "none", "None", "nan", "NaN"]


def _text(column: str | None) -> pl.Expr:
    if column is None:
        return pl.lit(None, pl.String)
    return pl.col(column).cast(pl.String).str.strip_chars().replace(_NOTHING, None)


def _basis(text: pl.Expr) -> pl.Expr:
    """As a cell writes it: wt, mol or vol."""
    word = text.str.to_lowercase().str.extract(f"({_BASIS})")
    return word.replace(["weight", "mass", "w/w"], "wt")


def _numbered(columns: Sequence[str], word: str, table: str) -> dict[int, str]:
    units = dict[int, str]()
    for name in columns:
        found = re.fullmatch(rf"{word}_?(\d{{1,3}})", name_key(heading(name).name))
        if found and units.setdefault(int(found[1]), name) != name:
            raise PolyscoutError(f"{table} has two columns {found[0]}. Rename one.")
    return units


@dataclass(frozen=True)
class Components:
    whole: str | None  # The table's column of structures, if it has one.
    units: dict[int, str]  # It may be the first of these.
    fractions: dict[int, list[str]]
    basis: str | None
    architecture: str | None

    @classmethod
    def find(cls, columns: Sequence[str], whole: str | None, table: str) -> "Components | None":
        fractions = dict[int, list[str]]()
        for name in columns:
            if found := _FRACTION.fullmatch(name_key(name)):
                fractions.setdefault(int(found[1]), []).append(name)
        words = _UNIT_WORDS[:1] if whole else _UNIT_WORDS
        units = next(filter(None, (_numbered(columns, word, table) for word in words)), {})
        basis, architecture = (
            next((columns[at] for at in matches(columns, names)), None)
            for names in (_BASIS_COLUMN, ("architecture",))
        )
        if 1 in units:
            if stray := sorted(fractions.keys() - units.keys()):
                raise PolyscoutError(
                    f"{table} has {fractions[stray[0]][0]!r}, but no smiles_{stray[0]}. Add it."
                )
        elif whole and fractions and len(fractions.keys() | units.keys() | {1}) > 1:
            units[1] = whole
        elif whole and architecture:
            units, fractions = {}, {}
        else:
            return None
        return cls(whole, units, fractions, basis, architecture)

    def _fraction(self, number: int) -> pl.Expr:
        """With its basis: that of the cell, else of its heading, else of its row."""
        stated = [pl.lit(None, pl.String)]
        for column in self.fractions.get(number, ()):
            text, basis = (
                _text(column),
                pl.coalesce(_basis(pl.lit(column)), _basis(_text(self.basis))),
            )
            digits, percent = text.str.strip_chars_end("% "), text.str.extract("(%)$").fill_null("")
            marked = pl.concat_str(digits, pl.lit(" "), basis, percent)
            stated.append(pl.coalesce(pl.when(_basis(text).is_null()).then(marked), text))
        return pl.coalesce(stated)

    def _joined(self) -> pl.Expr:
        units, fractions = [pl.lit(None, pl.String)], [pl.lit(None, pl.String)]
        for number in sorted(self.units.keys() | self.fractions.keys()):
            unit, fraction = _text(self.units.get(number)), self._fraction(number)
            is_there = unit.is_not_null() | fraction.str.contains("[1-9]")
            units += [pl.when(is_there).then(unit.fill_null(""))] * (number in self.units)
            fractions.append(pl.when(is_there).then(fraction.fill_null("")))
        cell = pl.concat_str(units, separator=".", ignore_nulls=True)
        amounts = pl.concat_str(fractions, separator="|", ignore_nulls=True)
        return cell + pl.when(amounts.str.contains(r"[^|]")).then("|" + amounts).otherwise(
            pl.lit("")
        )

    def in_one_cell(self, rows: pl.DataFrame) -> pl.Series:
        """Whatever is wrong with a row shows when that cell is read."""
        whole = _text(self.whole)
        is_first_unit = self.whole is not None and self.units.get(1) == self.whole
        stands_alone = whole.str.contains(r"\|") if is_first_unit else whole.is_not_null()
        cell = pl.when(stands_alone).then(whole).otherwise(self._joined())
        # Beside a plain SMILES, a column of that name may mean anything.
        applies = cell.str.contains(_SEVERAL_UNITS) | (bool(self.units) & whole.is_null())
        ending = pl.when(applies).then("|" + _text(self.architecture)).fill_null("")
        return unmarked(rows).with_columns(__cell__=cell + ending)["__cell__"]


def comonomer_amount(columns: Sequence[str]) -> str | None:
    return next(filter(_COMONOMER_AMOUNT.search, columns), None)


def lost_comonomers(rows: pl.DataFrame, structure: str, amount: str) -> pl.Series:
    """An error for each row that has a comonomer, but only one unit in its structure."""
    is_lost = _text(amount).str.contains("[1-9]") & ~_text(structure).str.contains(_SEVERAL_UNITS)
    reason = (
        f"the column {amount!r} gives a comonomer, which the structure lacks; "
        "write both units, as in PE.PVAc|72 wt%|28 wt%, or rename that column"
    )
    return rows.select(pl.when(is_lost).then(pl.lit(reason))).to_series()
