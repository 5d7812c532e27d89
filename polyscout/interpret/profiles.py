"""A material's properties as a chemist reads them: in order, and with the digits that count."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from polyscout.chem.material import Material
from polyscout.chem.names import look_up
from polyscout.chem.notation import read_materials
from polyscout.data.columns import matches
from polyscout.data.properties import Property
from polyscout.pages import short_number

OTHER = "Other"
_GASES = {"H2": "H₂", "CO2": "CO₂", "O2": "O₂", "N2": "N₂", "CH4": "CH₄"}
GROUPS = {
    "Thermal": (
        *("glass_transition", "melting_point", "decomposition_temperature", "cooling_transition"),
        *("amorphous_tc", "chain_tc", "thermal_expansion", "classical_cp", "classical_cv"),
    ),
    "Bulk": (
        *("density", "free_volume", "crystallization_tendency", "bulk_modulus"),
        *("solubility_parameter", "radius_of_gyration", "group_velocity"),
    ),
    "Optical and electronic": (
        *("refractive_index", "dielectric_constant", "band_gap", "crystal_band_gap"),
        *("ionization_energy", "electron_affinity", "atomization_energy"),
    ),
    "Gas transport": tuple(f"permeability_{gas.lower()}" for gas in _GASES),
}
_GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}
_PLACE = {name: place for place, name in enumerate(_GROUP_OF)}
_SHORT_TITLES = {
    "decomposition_temperature": "Decomposition",
    "classical_cp": "Classical heat capacity, Cp",
    "classical_cv": "Classical heat capacity, Cv",
    **{f"permeability_{gas.lower()}": f"{shown} permeability" for gas, shown in _GASES.items()},
}
_MOST_DECIMALS = 6
_WIDE = (
    4  # The ratio of an interval's ends, beyond which its width says little of a value's digits.
)
_MISSES_KNOWN = "the known value is outside the interval, so check it before trusting either"
_NAME_COLUMNS = ("name", "sample", "polymer name")


def reading_order(name: str) -> tuple[int, str]:
    """A key for sorting: the built-in properties by subject, and then the others by name."""
    return _PLACE.get(name, len(_PLACE)), name.casefold()


def short_title(name: str) -> str:
    return _SHORT_TITLES.get(name) or Property(name=name).title


def rounded(value: float, lower: float, upper: float) -> str:
    """To about a tenth of the interval's width. If it spans a large factor, to two digits.

    >>> rounded(418.26, 383.1, 453.4), rounded(1.2712, 1.21, 1.33), rounded(0.0123, 0.001, 0.15)
    ('418', '1.27', '0.012')
    """
    if upper <= lower:
        return short_number(value, 4)
    step = (upper - lower) / 10
    if value > 0 and upper > _WIDE * lower > 0:
        value = float(f"{value:.2g}")
        step = value / 10
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    if decimals > _MOST_DECIMALS or abs(value) >= 1e7:
        return f"{value:.3g}"
    return f"{value:z.{decimals}f}"


@dataclass(frozen=True)
class Line:
    """One row of `profile`."""

    row: Mapping[str, Any]

    @property
    def title(self) -> str:
        return short_title(self.row["property"])

    @property
    def group(self) -> str:
        return _GROUP_OF.get(self.row["property"], OTHER)

    def number(self, column: str) -> str:
        return rounded(self.row[column], self.row["lower"], self.row["upper"])

    @property
    def interval(self) -> str:
        return f"{self.number('lower')} to {self.number('upper')}"

    @property
    def misses_known(self) -> bool:
        """Only a value of the prediction's basis is expected in its interval."""
        row = self.row
        if row["known_basis"] != row["basis"]:
            return False
        too_low = row["known"] < row["lower"] and row["known_bound"] != ">"
        return bool(too_low or (row["known"] > row["upper"] and row["known_bound"] != "<"))

    @property
    def known(self) -> str:
        """With its bound, if it is one."""
        if self.row["known"] is None:
            return ""
        return (self.row["known_bound"] or "") + self.number("known")


@dataclass(frozen=True)
class Profile:
    """The rows of one material."""

    structure: str  # As it was given.
    rows: pl.DataFrame

    @property
    def material(self) -> Material | None:
        return read_materials([self.structure])[0][0]

    @property
    def label(self) -> str | None:
        """The user's own name for it: from a column of names, or given in place of a structure."""
        for at in matches(self.rows.columns, _NAME_COLUMNS):
            if (name := self.rows[0, at]) and name != self.structure:
                return str(name)
        with suppress(ValueError):
            return self.structure.strip() if look_up(self.structure) else None
        return None

    @property
    def lines(self) -> list[Line]:
        """Those that have a prediction."""
        return list(map(Line, self.rows.drop_nulls("prediction").iter_rows(named=True)))

    @property
    def name(self) -> str | None:
        return next(iter(self._distinct("known_as")), None)

    @property
    def notes(self) -> list[str]:
        """The conditions of the predictions, and what they take for granted."""
        notes = []
        for column, form in (("conditions", "{} at {}."), ("caveat", "{}: {}.")):
            for text in self._distinct(column):
                titles = [line.title for line in self.lines if line.row[column] == text]
                subject = "All" if len(titles) == len(self.lines) > 1 else ", ".join(titles)
                notes.append(form.format(subject, text.rstrip(".")))
        if titles := [line.title for line in self.lines if line.misses_known]:
            notes.append(f"{', '.join(titles)}: {_MISSES_KNOWN}.")
        return notes

    def _distinct(self, column: str) -> list[str]:
        if column not in self.rows:
            return []
        return self.rows[column].drop_nulls().unique(maintain_order=True).to_list()


def by_material(rows: pl.DataFrame, structures: str | None) -> Iterator[Profile]:
    """`structures` is the column that holds them; materials without go by their number."""
    for number, own in enumerate(rows.iter_slices(rows["property"].n_unique()), start=1):
        yield Profile(str(own[structures][0] or "") if structures else f"Row {number}", own)
