"""From a user's table to materials, measurements and rejected rows."""

import re
from dataclasses import dataclass

import polars as pl

from polyscout.chem.identity import read_structures
from polyscout.data.columns import Wanted, split_unit, structure_column
from polyscout.data.numbers import read_features, read_numbers
from polyscout.data.properties import EXPERIMENT, Property, level_name
from polyscout.data.table import CHUNK_ROWS, ERROR, ROW, Table
from polyscout.data.units import conversion, is_unit
from polyscout.errors import PolyscoutError
from polyscout.parallel import parallel_map
from polyscout.settings import Settings, digest

# Words for a missing value that pint would take for units.
_NO_VALUE = {"nan", "inf", "na", "n/a", "nd", "n.d.", "nm"}


class Layout(Settings):
    """Where a table keeps what, as far as its header does not say."""

    column: str | None = None
    unit: str | None = None
    fidelity: str | None = None
    smiles_column: str | None = None
    uncertainty_column: str | None = None
    features: tuple[str, ...] = ()
    group: str | None = None

    def value_column(self, prop: Property) -> Wanted:
        return (self.column or prop.name,)

    def wanted(self, prop: Property) -> list[Wanted]:
        features = self.features or prop.features
        identity: list[Wanted] = [(name,) for name in features]
        identity = identity or [structure_column(self.smiles_column)]
        extras = [(name,) for name in (self.uncertainty_column, self.group) if name]
        return [*identity, self.value_column(prop), *extras]


@dataclass(frozen=True)
class Batch:
    """What one table holds for one property."""

    source: str
    prop: Property
    materials: pl.DataFrame
    measurements: pl.DataFrame
    rejected: pl.DataFrame


def group_key(label: str | None) -> str | None:
    """Labels that differ only in case, spaces or stray quotes are one group."""
    return re.sub("[\\s'\"`\u2018\u2019\u201c\u201d]", "", label or "").casefold() or None


def read_measurements(table: Table, layout: Layout, prop: Property, stored: bool) -> Batch:
    """`stored` says that the workspace has the property already, so its definition is fixed."""
    rows = table.collect()
    column = table.column(layout.value_column(prop))
    prop = _with_features(prop, layout, table, column, stored)
    found = _tabular(table, rows, prop) if prop.features else _structures(table, rows, layout)
    under_header = _unit_row(rows[column]) if found["material_error"][0] else None
    units = _row_units(
        table, rows, layout, column, split_unit(column)[1] or under_header, prop.unit
    )
    if not stored and not prop.unit:
        prop = prop.model_copy(update={"unit": next(iter(units.drop_nulls()), "")})
    values = _values(table, rows, layout, column, units, prop)
    structure = table.optional_column(structure_column(layout.smiles_column))
    parsed = pl.concat([found, values], how="horizontal").with_columns(
        row=rows[ROW],
        smiles=rows[structure].cast(pl.String) if structure else pl.lit(None, pl.String),
        fidelity=_levels(table, rows, layout),
        group_label=_groups(table, rows, layout, structure if prop.features else None),
        reason=pl.coalesce(rows[ERROR], "material_error", "value_error"),
        cells=cells_as_json(rows.drop(table.column((name,)) for name in prop.features)),
    )
    good = parsed.filter(pl.col("reason").is_null())
    rejected = parsed.with_columns(cells=cells_as_json(rows)).filter(pl.col("reason").is_not_null())
    if good.is_empty():
        first = rejected.row(0, named=True)
        raise PolyscoutError(
            f"No row of {table.name} can be used, so nothing was stored. "
            f"Row {first['row']}: {first['reason']}."
        )
    return Batch(
        table.name,
        prop,
        good.select(found.drop("material_error").columns).unique("material_id", keep="first"),
        good.select(
            *("material_id", "smiles", "value", "uncertainty", "fidelity", "group_label"),
            *("row", "cells", pl.lit(True).alias("usable")),
        ),
        rejected.select("row", "reason", "cells"),
    )


def cells_as_json(rows: pl.DataFrame) -> pl.Series:
    cells = rows.drop(ROW, ERROR)
    return cells.to_struct("cells").struct.json_encode()


def _with_features(
    prop: Property, layout: Layout, table: Table, column: str, stored: bool
) -> Property:
    given = tuple(dict.fromkeys(table.column((name,)) for name in layout.features))
    if column in given:
        raise PolyscoutError(f"{column!r} is the value to predict; leave it out of --features.")
    if not stored:
        return prop.model_copy(update={"features": given})
    known = {table.optional_column((name,)) for name in prop.features}
    if given and set(given) != known:
        held = f"the features {', '.join(prop.features)}" if prop.features else "structures"
        raise PolyscoutError(
            f"{prop.name} is stored with {held}. Leave out --features, or use another property name."
        )
    return prop


def _identify(smiles: list[str | None]) -> pl.DataFrame:
    structures, errors = read_structures(smiles)
    columns = {
        "smiles": smiles,
        "material_id": [s and s.material_id for s in structures],
        "kind": [s and ("polymer" if s.is_polymer else "molecule") for s in structures],
        "canonical_smiles": [s and s.smiles for s in structures],
        "material_error": errors,
    }
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def identify_all(smiles: pl.Series) -> pl.DataFrame:
    """`material_id`, `kind`, `canonical_smiles` and `material_error` for each SMILES."""
    given = smiles.cast(pl.String).fill_null("").to_frame("smiles")
    parts = (part["smiles"].to_list() for part in given.unique().iter_slices(CHUNK_ROWS))
    known = pl.concat(parallel_map(_identify, parts))
    return given.join(known, on="smiles", how="left", maintain_order="left").drop("smiles")


def _structures(table: Table, rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    return identify_all(rows[table.column(structure_column(layout.smiles_column))])


def row_ids(features: tuple[str, ...], values: pl.DataFrame) -> pl.Series:
    """Ids for materials that are known by their descriptors alone."""
    order = sorted(range(len(features)), key=features.__getitem__)
    names = digest([features[at] for at in order])
    ids = (
        digest(names, [None if row[at] is None else f"{row[at] + 0.0:.12g}" for at in order])
        for row in values.iter_rows()
    )
    return ("T-" + pl.Series(ids, dtype=pl.String)).alias("material_id")


def _tabular(table: Table, rows: pl.DataFrame, prop: Property) -> pl.DataFrame:
    columns = [table.column((name,)) for name in prop.features]
    values, errors = read_features(rows, columns, table.separator, allow_empty=True)
    return pl.DataFrame({"material_id": row_ids(prop.features, values)}).with_columns(
        kind=pl.lit("table row"),
        descriptors=pl.Series(values.to_numpy()).cast(pl.List(pl.Float64)),
        material_error=errors,
    )


def _unit_row(cells: pl.Series) -> str | None:
    """The unit, where the first row under the header holds one in place of a number."""
    first = str(cells[0] or "").strip("()[] ")
    wordy = re.match(r"[^\d+.,<>~-]", first) and first.casefold() not in _NO_VALUE
    return first if wordy and is_unit(first) else None


def _row_units(
    table: Table, rows: pl.DataFrame, layout: Layout, column: str, written: str | None, target: str
) -> pl.Series:
    """Each row's unit: from a `unit` column, what is `written` above it or the option; they must agree."""
    if written and (layout.unit or not target) and not is_unit(written):
        written = None  # A remark, as in "Tg (DSC)".
    if written and layout.unit and conversion(written, layout.unit) != (1, 0):
        raise PolyscoutError(
            f"The header says {written!r} but --unit says {layout.unit!r}. Correct one of them."
        )
    default = layout.unit or written
    unit_column = table.optional_column(("unit", "units", f"{column}_unit"))
    if not unit_column or column == unit_column:
        return pl.repeat(default, len(rows), dtype=pl.String, eager=True)
    units = rows[unit_column].cast(pl.String).str.strip_chars().replace("", None)
    if default is None:
        return units
    for unit in units.drop_nulls().unique():
        if is_unit(unit) and conversion(unit, default) != (1, 0):
            raise PolyscoutError(
                f"The column {unit_column!r} says {unit!r} but the header or --unit says "
                f"{default!r}. Correct one of them."
            )
    return pl.repeat(default, len(rows), dtype=pl.String, eager=True)


def _values(
    table: Table, rows: pl.DataFrame, layout: Layout, column: str, units: pl.Series, prop: Property
) -> pl.DataFrame:
    numbers, errors = read_features(rows, [column], table.separator, allow_empty=False)
    stem = split_unit(column)[0]
    usual = ("uncertainty", "stderr", f"{stem}_uncertainty", f"{stem}_stderr", f"{stem}_std")
    spread_column = table.optional_column(
        (layout.uncertainty_column,) if layout.uncertainty_column else usual
    )
    spread_cells = rows[spread_column] if spread_column else pl.repeat(None, len(rows), eager=True)
    spread, spread_errors = read_numbers(spread_cells, table.separator)
    rules = {unit: conversion(unit, prop.unit) for unit in units.drop_nulls().unique()}
    factor = pl.Series([rules.get(unit, (1.0, 0.0))[0] for unit in units])
    offset = pl.Series([rules.get(unit, (1.0, 0.0))[1] for unit in units])
    value = numbers.to_series() * factor + offset
    unit_missing = units.is_null() & any(rule != (1, 0) for rule in rules.values())
    if not (spread_unit := split_unit(spread_column or "")[1]):
        spread *= factor
    elif spread_unit == "%":
        spread *= (numbers.to_series() * factor).abs() / 100
    else:  # Unless it is a remark, as in "error (1 sd)".
        spread *= (
            conversion(spread_unit, prop.unit)[0] if prop.unit and is_unit(spread_unit) else factor
        )
    return pl.select(
        value=value,
        uncertainty=spread,
        value_error=pl.coalesce(
            errors,
            f"{spread_column}: " + spread_errors,
            pl.when(spread < 0).then(pl.lit(f"{spread_column}: is negative; correct it")),
            pl.when(unit_missing).then(pl.lit("the unit is empty; fill it in")),
            pl.when((value <= 0) & prop.positive).then(
                pl.lit(f"{prop.name} must be above 0 {prop.unit}; check the value and its unit")
            ),
        ),
    )


def _levels(table: Table, rows: pl.DataFrame, layout: Layout) -> pl.Series:
    column = None if layout.fidelity else table.optional_column(("fidelity",))
    if not column:
        return pl.repeat(level_name(layout.fidelity or EXPERIMENT), len(rows), eager=True)
    written = rows[column].cast(pl.String).replace("", None).fill_null(EXPERIMENT)
    return written.replace({name: level_name(name) for name in written.unique()})


def _groups(table: Table, rows: pl.DataFrame, layout: Layout, structure: str | None) -> pl.Series:
    if layout.group:
        labels = rows[table.column((layout.group,))].cast(pl.String)
        return pl.Series([group_key(label) for label in labels], dtype=pl.String)
    if structure:  # Given descriptors may differ between two spellings of one polymer.
        return identify_all(rows[structure])["material_id"]
    return pl.repeat(None, len(rows), dtype=pl.String, eager=True)
