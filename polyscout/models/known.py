"""Which of a material's stored values is `known`, beside its prediction."""

import json

import polars as pl

from polyscout.data.units import conversion, convertible
from polyscout.models.encoding import Encoding
from polyscout.models.trained import ModelInfo

KNOWN_COLUMNS = {
    "known": pl.Float64,
    "known_bound": pl.String,
    "known_basis": pl.String,
    "known_level": pl.String,
}
_CASE = ("material_id", "conditions")


def best_values(stored: pl.DataFrame, info: ModelInfo) -> pl.DataFrame:
    """`KNOWN_COLUMNS` for each material and set of conditions, in the model's unit.

    One level gives the value: a measured one if there is any, and then the best. Of its repeats
    that is the median. Only if all are bounds is it a bound: the tightest.
    """
    rows = _in_unit(stored.filter(property=info.prop.name), info.prop.unit)
    rows = rows.with_columns(_completed(rows["conditions"], info.encoding))
    value, bound = pl.col("value"), pl.col("bound").first()
    of_levels = rows.group_by(*_CASE, "fidelity", "basis", "rank", "method_revision", "bound").agg(
        known=pl.when(bound == ">")
        .then(value.max())
        .when(bound == "<")
        .then(value.min())
        .otherwise(value.median())
    )
    preference = (
        pl.col("basis") != "measured",
        pl.col("rank"),
        -pl.col("method_revision"),
        pl.col("bound").fill_null(""),
        pl.col("fidelity") != info.fidelity,
        pl.col("fidelity"),
    )
    best = of_levels.sort(preference).unique(_CASE, keep="first", maintain_order=True)
    return best.select(
        *_CASE, "known", known_bound="bound", known_basis="basis", known_level="fidelity"
    )


def with_known(found: pl.DataFrame, info: ModelInfo, stored: pl.DataFrame | None) -> pl.DataFrame:
    """A model's results, with `KNOWN_COLUMNS` after `in_domain`. They are empty without `stored`.

    A value counts only at the very conditions of the prediction.
    """
    known = pl.DataFrame(schema=KNOWN_COLUMNS).clear(len(found))
    if stored is not None and len(stored):
        conditions = found.get_column("conditions", default=pl.lit(None, pl.String))
        cases = found.select("material_id", conditions=conditions)
        known = cases.join(
            best_values(stored, info), _CASE, "left", nulls_equal=True, maintain_order="left"
        ).drop(_CASE)
    after = found.get_column_index("in_domain") + 1
    return pl.DataFrame([*found[:, :after], *known, *found[:, after:]])


def _in_unit(rows: pl.DataFrame, unit: str) -> pl.DataFrame:
    """The property may have been defined anew since the model was trained."""
    parts = [rows.clear()]
    for (held,), part in rows.group_by(pl.col("unit").fill_null("")):
        if held == unit:
            parts.append(part)
        elif held and unit and convertible(str(held), unit):
            factor, offset = conversion(str(held), unit)
            parts.append(part.with_columns(pl.col("value") * factor + offset))
    return pl.concat(parts)


def _completed(texts: pl.Series, encoding: Encoding) -> pl.Series:
    """A condition that a row does not state is the typical one, wherever the model takes it so."""
    typical = {
        part.condition.name: part.typical
        for part in encoding.parts
        if not part.marks_gaps and part.typical is not None
    }
    if not typical:
        return texts
    texts = texts.fill_null("{}")
    whole = {
        text: json.dumps(typical | json.loads(text), sort_keys=True) for text in texts.unique()
    }
    return texts.replace(whole)
