"""A material's data sheet: one page of HTML, in the shape of a slide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polyscout import pages
from polyscout.chem.captions import known_as
from polyscout.chem.drawing import material_svg
from polyscout.chem.material import Material
from polyscout.chem.notation import stored_material
from polyscout.data.materials import names_of
from polyscout.data.shown import Shown, symbol
from polyscout.descriptors.sets import SETS, column_names
from polyscout.interpret.classes import polymer_class
from polyscout.interpret.profiles import Line, Profile, short_title
from polyscout.models.dataset import Vector
from polyscout.models.neighbours import Neighbours

_NEAREST, _VALUES_EACH = 4, 3
_NEAR = 20  # Half the places go to the nearest of these that have a name, if any has.
_MOST_COMPARED = 20_000
_BINS = 36
_DESCRIPTORS = SETS["periodic"]
_IS_MEASURED = pl.col("known_basis") == "measured"


@dataclass(frozen=True)
class Strip:
    """Where a prediction stands among known values. Places run from 0 to 1."""

    heights: list[float]  # Of their histogram.
    places: dict[str, float]  # Of `prediction`, `lower`, `upper` and any `known` value.
    ends: tuple[str, str]

    @classmethod
    def of(cls, line: Line, values: Vector, shown: Shown) -> "Strip":
        """The rarest hundredth at each end is left out, so that it does not squeeze the rest."""
        columns = ("prediction", "lower", "upper", "known")
        marks = {name: line.row[name] for name in columns if line.row[name] is not None}
        is_log = shown.axis_scale == "log2" and min(marks.values()) > 0
        scale: Any = np.log if is_log else np.asarray
        values = values[values > 0] if is_log else values
        usual = np.quantile(values, [0.01, 0.99], method="nearest") if len(values) else values
        ends = min(*usual, *marks.values()), max(*usual, *marks.values())
        low, high = scale(ends)
        counts = np.histogram(scale(values), _BINS, (low, high))[0]
        first, last = (pages.short_number(float(f"{end:.3g}"), 3 - is_log) for end in ends)
        return cls(
            (counts / (counts.max() or 1)).tolist(),
            {name: float((scale(at) - low) / (high - low or 1)) for name, at in marks.items()},
            (first, last),
        )


@dataclass(frozen=True)
class Neighbour:
    name: str
    drawing: str
    similarity: float
    values: list[tuple[str, str]]  # Each title, and the value with its unit.


@dataclass(frozen=True)
class Background:
    """What is known beside the predictions, in the units that are shown."""

    shown: Mapping[str, Shown]  # By property.
    # The best value of each `property`, material and set of conditions, in reading order.
    known: pl.DataFrame
    sources: pl.DataFrame  # Each `source`, with its `credit` if it is a published one.
    warnings: Mapping[str, str]  # In a word or two, of the properties whose model needs one.

    def strip(self, line: Line) -> Strip:
        """Among the exact values that have the prediction's basis."""
        name, is_exact = line.row["property"], pl.col("known_bound").is_null()
        rows = self.known.filter(is_exact, property=name, known_basis=line.row["basis"])
        return Strip.of(line, rows["known"].to_numpy(), self.shown[name])

    @cached_property
    def _compared(self) -> tuple[pl.DataFrame, Neighbours] | None:
        """The materials with a measured value, or if there are none, those with any."""
        rows = self.known.drop_nulls("canonical_smiles")
        rows = measured if len(measured := rows.filter(_IS_MEASURED)) else rows
        materials = rows.select("material_id", "kind", "canonical_smiles").unique()
        materials = materials.sort("material_id").head(_MOST_COMPARED)
        if materials.is_empty():
            return None
        x = _DESCRIPTORS.of_materials(list(map(stored_material, materials["canonical_smiles"])))
        return materials, Neighbours.fit(x.values, column_names([_DESCRIPTORS]))

    def nearest(self, material: Material) -> list[Neighbour]:
        """By one measure for all properties. A molecule has molecules, and a polymer polymers."""
        if self._compared is None:
            return []
        materials, neighbours = self._compared
        similarity = neighbours.similarity(_DESCRIPTORS.of_materials([material]).values)[0]
        others = materials.with_columns(similarity=np.nan_to_num(similarity)).filter(
            pl.col("material_id") != material.material_id,
            (pl.col("kind") == "molecule") == (material.kind == "molecule"),
        )
        near = others.sort("similarity", descending=True, maintain_order=True).head(_NEAR)
        # A name tells the reader more than a slightly closer structure does.
        is_named = names_of(near["material_id"], near["canonical_smiles"]).is_not_null()
        is_wanted = is_named | (pl.int_range(len(near), eager=True) < _NEAREST // 2)
        best = near[np.sort(np.argsort(~is_wanted.to_numpy(), kind="stable")[:_NEAREST])]
        return [self._neighbour(*row) for row in best["canonical_smiles", "similarity"].rows()]

    def _neighbour(self, smiles: str, similarity: float) -> Neighbour:
        material, rows = stored_material(smiles), self.known.filter(canonical_smiles=smiles)
        rows = measured if len(measured := rows.filter(_IS_MEASURED)) else rows
        rows = rows.unique("property", keep="first", maintain_order=True).head(_VALUES_EACH)
        values = []
        for row in rows.iter_rows(named=True):
            shown = self.shown[row["property"]]
            title = short_title(row["property"]) + ", simulated" * (
                row["known_basis"] == "simulated"
            )
            title += f" at {row['conditions']}" if row["conditions"] else ""
            number = (row["known_bound"] or "") + pages.short_number(row["known"])
            values.append((title, f"{number} {shown.symbol}"))
        return Neighbour(_name(material), material_svg(material, 300, 110), similarity, values)


def _name(material: Material) -> str:
    if name := known_as(material):
        return name
    family = polymer_class(material)
    is_class = family.startswith("Poly") and not material.is_mixed
    return f"Unnamed {family.lower().removesuffix('s') if is_class else material.kind}"


def sheets_page(profiles: Sequence[Profile], background: Background) -> str:
    """Each profile must have a structure."""
    sheets = [
        {
            "profile": profile,
            "name": profile.label or _name(material),
            "smiles": material.smiles,
            "drawing": material_svg(material, 520, 260),
            "peers": "molecules" if material.kind == "molecule" else "polymers",
            "nearest": background.nearest(material),
        }
        for profile in profiles
        if (material := profile.material)
    ]
    return pages.render(
        "data_sheet.html", sheets=sheets, background=background, symbol=symbol, today=date.today()
    )
