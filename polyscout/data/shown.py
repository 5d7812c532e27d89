"""A property's values as the user reads them: in the unit asked for, and with a plain label.

Tables, plots and pages take stored values and convert them here. Nothing that is stored does.
"""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polyscout.data.conditions import in_words
from polyscout.data.levels import Basis
from polyscout.data.properties import Property
from polyscout.data.unit_spelling import looks_like_unit, temperature_scale
from polyscout.data.units import conversion, convertible, is_temperature, is_unit
from polyscout.errors import PolyscoutError
from polyscout.pages import short_number

UNITS_VARIABLE = "POLYSCOUT_UNITS"
INTERVAL = ("prediction", "lower", "upper")
_POWER = re.compile(r"(?<=[mKsglÅ])(?<!log)\^?(-?[1-4])(?![\d.])")
_RAISED = str.maketrans("-1234", "⁻¹²³⁴")


def symbol(unit: str) -> str:
    """As people write it: °C for degC, and g/cm³ for g/cm3."""
    text = re.sub("deg(?=[CF])", "°", temperature_scale(unit) or unit)
    return _POWER.sub(lambda power: power[1].translate(_RAISED), text)


@dataclass(frozen=True)
class Shown:
    """A value is a point, such as a bound, and takes the offset. A spread is a difference, such as
    an error or an effect, and does not. Those called scaled are on the scale that a model fits."""

    prop: Property
    unit: str
    factor: float = 1.0
    offset: float = 0.0
    # What the values are of, if they are all of one level, as a model's are.
    level: str | None = None
    basis: Basis | None = None

    @classmethod
    def as_stored(cls, prop: Property) -> "Shown":
        return cls(prop, prop.unit)

    def at_level(self, level: str, basis: Basis | None) -> "Shown":
        return replace(self, level=level, basis=basis)

    def like(self, other: Property) -> "Shown":
        """Another definition of the property, in this unit if it can be."""
        unit = self.unit if convertible(other.unit, self.unit) else other.unit
        return Shown(other, unit, *conversion(other.unit, unit), self.level, self.basis)

    @property
    def converts(self) -> bool:
        return (self.factor, self.offset) != (1, 0)

    @property
    def symbol(self) -> str:
        return symbol(self.unit)

    @property
    def suffix(self) -> str:
        """The unit in brackets, to follow a label; empty if there is none."""
        return f" ({self.symbol})" if self.unit else ""

    @property
    def title(self) -> str:
        """Such as `Density, simulated`."""
        return f"{self.prop.title}, {self.basis}" if self.basis else self.prop.title

    @property
    def label(self) -> str:
        return self.title + self.suffix

    @property
    def facts(self) -> dict[str, str]:
        """What a record of these values must say of them."""
        facts = {"unit": self.unit, "basis": self.basis, "level": self.level}
        return {name: fact for name, fact in facts.items() if fact}

    @property
    def meaning(self) -> str:
        """What a prediction stands for, as a sentence."""
        if self.basis == "simulated":
            return (
                f"It predicts what a simulation gives (level {self.level}). A measured value may "
                "differ by more than the interval."
            )
        return f"It predicts a measurement (level {self.level})."

    @property
    def axis_scale(self) -> str:
        """Values with an offset may be negative, so they get no logarithmic axis."""
        return "linear" if self.offset else self.prop.scale

    @property
    def scale_unit(self) -> str:
        """A logarithm cannot take an offset, so it then stays that of the stored unit."""
        if self.prop.scale == "linear":
            return self.unit
        return f"log2 {self.prop.unit if self.offset else self.unit}".strip()

    @property
    def scale_symbol(self) -> str:
        return symbol(self.scale_unit)

    @property
    def scale_suffix(self) -> str:
        return f" ({self.scale_symbol})" if self.scale_unit else ""

    @property
    def scale_label(self) -> str:
        return self.title + self.scale_suffix

    # These take a number, an array, a series or an expression.

    def value(self, stored: Any) -> Any:
        return stored * self.factor + self.offset

    def spread(self, stored: Any) -> Any:
        return stored * self.factor

    def stored(self, value: Any) -> Any:
        return (value - self.offset) / self.factor

    def unscaled(self, scaled: Any) -> Any:
        return self.value(self.prop.from_scale(np.asarray(scaled)))

    def scaled_value(self, scaled: Any) -> Any:
        if self.prop.scale == "linear":
            return self.value(scaled)
        return scaled if self.offset else scaled + math.log2(self.factor)

    def scaled_spread(self, scaled: Any) -> Any:
        return self.spread(scaled) if self.prop.scale == "linear" else scaled

    def text(self, stored: float, digits: int = 3) -> str:
        return f"{short_number(self.value(stored), digits)} {self.symbol}".strip()

    def scaled_spread_text(self, scaled: float, digits: int = 3) -> str:
        return f"{short_number(self.scaled_spread(scaled), digits)} {self.scale_symbol}".strip()

    def converted(
        self, rows: pl.DataFrame, values: Sequence[str] = (), spreads: Sequence[str] = ()
    ) -> pl.DataFrame:
        if not self.converts:
            return rows
        return rows.with_columns(
            *(self._tidy(self.value(pl.col(name))) for name in values),
            *(self._tidy(self.spread(pl.col(name))) for name in spreads),
        )

    def _tidy(self, numbers: pl.Expr) -> pl.Expr:
        """Without the round-off of converting, so that 105 °C comes back as 105."""
        return numbers.round(10) if self.offset else numbers.round_sig_figs(14)

    def table(
        self,
        rows: pl.DataFrame,
        values: Sequence[str] = (),
        spreads: Sequence[str] = (),
        column: str = "unit",
    ) -> pl.DataFrame:
        """With these columns converted, and their unit in a `column` that follows them.

        Any `basis` and `level` come next, with the same prefix as that column.
        """
        rows = self.converted(rows, values, spreads)
        return self._described(rows, [*values, *spreads], self.unit, column)

    def _described(
        self, rows: pl.DataFrame, numbers: list[str], unit: str, column: str
    ) -> pl.DataFrame:
        if column in rows:
            return rows.with_columns(pl.lit(unit).alias(column))
        prefix, facts = column.removesuffix("unit"), {column: unit or None}
        if self.basis:
            facts |= {f"{prefix}basis": self.basis, f"{prefix}level": self.level}
        filled = pl.when(pl.any_horizontal(pl.col(name).is_not_null() for name in numbers))
        added = rows.select(filled.then(pl.lit(v, pl.String)).alias(k) for k, v in facts.items())
        columns, after = rows.get_columns(), 1 + max(map(rows.get_column_index, numbers))
        return pl.DataFrame([*columns[:after], *added, *columns[after:]])

    def predictions(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A model's results with their `unit`, `basis` and `level`. The values that are known, and
        those of any nearest training materials, are converted too."""
        beside = [name for name in rows.columns if re.fullmatch(r"known|neighbour_\d+_value", name)]
        if conditions := self.prop.conditions:
            stored = (c for c in rows if re.fullmatch(r"(neighbour_\d+_)?conditions", c.name))
            rows = rows.with_columns(in_words(column, conditions) for column in stored)
        return self.table(self.converted(rows, beside), INTERVAL)

    def scaled_table(
        self,
        rows: pl.DataFrame,
        values: Sequence[str] = (),
        spreads: Sequence[str] = (),
        column: str = "unit",
    ) -> pl.DataFrame:
        rows = rows.with_columns(
            *(self.scaled_value(pl.col(name)) for name in values),
            *(self.scaled_spread(pl.col(name)) for name in spreads),
        )
        return self._described(rows, [*values, *spreads], self.scale_unit, column)

    def out_of_fold(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.scaled_table(rows, ["observed", *INTERVAL])


def fits(unit: str, prop: Property) -> bool:
    if is_temperature(unit) or is_temperature(prop.unit):
        return is_temperature(unit) and is_temperature(prop.unit)
    return convertible(prop.unit, unit)


def preferred_units() -> list[str]:
    units = [part.strip() for part in os.environ.get(UNITS_VARIABLE, "").split(",") if part.strip()]
    for unit in units:
        if not (looks_like_unit(unit) or is_unit(unit)):
            raise PolyscoutError(
                f"--units or {UNITS_VARIABLE} names {unit!r}, which is no unit. "
                "Write them like degC,kg/m3,MPa."
            )
    return units


def showing(prop: Property, unit: str | None = None) -> Shown:
    """In `unit`, or else in the first of the user's preferred units that fits, or else as stored."""
    if not unit:
        unit = next((each for each in preferred_units() if fits(each, prop)), prop.unit)
    elif not convertible(prop.unit, unit):
        held = f"is in {prop.unit}" if prop.unit else "has no unit"
        raise PolyscoutError(
            f"{prop.name} {held}, so it cannot be given in {unit!r}. Correct --unit, or leave it out."
        )
    return Shown(prop, unit, *conversion(prop.unit, unit))


def showing_unit(stored_unit: str | None, unit: str | None = None) -> Shown:
    """For values of which only the unit is known. `unit` is used if it fits."""
    prop = Property(name="value", unit=stored_unit or "")
    return showing(prop, unit if unit and convertible(prop.unit, unit) else None)


def in_preferred_units(
    rows: pl.DataFrame, values: Sequence[str], spreads: Sequence[str] = (), unit: str | None = None
) -> pl.DataFrame:
    """A table whose `unit` column says for each row what it is in."""
    parts = rows.with_row_index("__at__").partition_by("unit", as_dict=True)
    shown = [
        showing_unit(stored, unit).table(part, values, spreads) if stored else part
        for (stored,), part in parts.items()
    ]
    return pl.concat(shown).sort("__at__").drop("__at__") if shown else rows
