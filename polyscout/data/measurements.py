"""From a user's table to materials, measurements and rejected rows."""

import re
from dataclasses import dataclass

import polars as pl

from polyscout.chem.material import TABLE_ROW
from polyscout.data.columns import structure_column
from polyscout.data.condition_columns import for_measurements, read_conditions, unnamed
from polyscout.data.conditions import as_json
from polyscout.data.layout import Layout
from polyscout.data.materials import identify_all, row_ids
from polyscout.data.numbers import read_features, unmarked
from polyscout.data.properties import EXPERIMENT, KNOWN, Property, level_name
from polyscout.data.stated_units import ValueColumn, check_headings, unit_row
from polyscout.data.table import ERROR, ROW, Table
from polyscout.data.value_cells import is_gap
from polyscout.data.values import read_values
from polyscout.errors import PolyscoutError


@dataclass(frozen=True)
class Batch:
    """What one table holds for one property."""

    source: str
    origin: str  # Tells two files of one name apart.
    prop: Property
    materials: pl.DataFrame
    measurements: pl.DataFrame
    rejected: pl.DataFrame
    column: str = ""  # That of the values,
    units: tuple[str, ...] = ()  # and the units that the table gives for them.
    misfit: str | None = None  # Why it does not fit the stored definition of its property.
    notices: tuple[str, ...] = ()  # Of columns that may not have been read as the user meant.


def group_key(label: str | None) -> str | None:
    """Labels that differ only in case, spaces or stray quotes are one group."""
    return re.sub("[\\s'\"`\u2018\u2019\u201c\u201d]", "", label or "").casefold() or None


def read_measurements(table: Table, layout: Layout, prop: Property, stored: bool) -> Batch:
    """`stored` says that the workspace has the property already, so its definition is fixed."""
    rows = table.collect()
    column = table.column(layout.value_column(prop))
    structure = table.optional_column(structure_column(layout.smiles_column))
    layout, notices = _beside_structures(layout, prop) if structure else (layout, [])
    prop = _with_features(prop, layout, table, column, stored)
    found = _tabular(table, rows, prop) if prop.features else _structures(table, rows, layout)
    under_header = unit_row(rows[column]) if found["material_error"][0] else None
    described = ValueColumn(table, rows, column, layout, prop, stored)
    check_headings(described, found["material_error"].is_not_null(), under_header)
    prop, values = read_values(described, under_header)
    prop, conditions, taken = _conditions(table, rows, layout, prop, column)
    of_polymers = bool((found["kind"] != "molecule").any())
    notices += [
        f"the column {name!r} varies, but is no condition of {prop.name}, so rows that differ only "
        f"in it count as repeats. To learn its effect, ingest the file with --condition {name!r}."
        for name in unnamed(table, rows, [column, *taken, *prop.features], of_polymers)
    ]
    left_out = rows.get_column(layout.reason_column or "", default=pl.lit(None, pl.String))
    parsed = pl.concat([found, values, conditions], how="horizontal").with_columns(
        row=rows[ROW],
        smiles=rows[structure].cast(pl.String) if structure else pl.lit(None, pl.String),
        fidelity=_levels(table, rows, layout),
        group_label=_groups(table, rows, layout, structure if prop.features else None),
        reason=pl.coalesce(
            rows[ERROR], left_out, "material_error", "value_error", "condition_error"
        ),
        cells=cells_as_json(rows.drop(table.column((name,)) for name in prop.features)),
    )
    good = parsed.filter(pl.col("reason").is_null())
    no_measurement = is_gap(rows[column]) & rows[ERROR].is_null() & bool(layout.beside)
    no_measurement[0] |= under_header is not None
    rejected = parsed.with_columns(cells=cells_as_json(rows)).filter(
        pl.col("reason").is_not_null() & ~no_measurement
    )
    if good.is_empty() and rejected.is_empty():
        raise PolyscoutError(f"The column {column!r} of {table.name} has no values. Fill it in.")
    if good.is_empty():
        first = rejected.row(0, named=True)
        raise PolyscoutError(
            f"No row of {table.name} can be used for {prop.name}, so nothing was stored. "
            f"Row {first['row']}: {first['reason']}."
        )
    return Batch(
        table.name,
        table.origin,
        prop,
        good.select(found.drop("material_error").columns).unique("material_id", keep="first"),
        good.select(
            *("material_id", "smiles", "value", "uncertainty", "fidelity", "group_label"),
            *("as_written", "bound", "row", "cells", "conditions"),
            usable=pl.lit(True),
            unit=pl.lit(prop.unit),
        ),
        rejected.select("row", "reason", "cells"),
        column,
        tuple(good["written_unit"].drop_nulls().unique(maintain_order=True)),
        notices=tuple(notices),
    )


def cells_as_json(rows: pl.DataFrame) -> pl.Series:
    cells = unmarked(rows.drop(ROW, ERROR)).with_columns(pl.col(pl.Binary).bin.encode("hex"))
    return cells.to_struct("cells").struct.json_encode()


def _beside_structures(layout: Layout, prop: Property) -> tuple[Layout, list[str]]:
    """In a table with structures, features add to them: they are conditions."""
    if prop.features:
        return layout, [
            f"{prop.name} is stored without structures, so those of this table only group its rows. "
            f"To learn from them, run: polyscout retract --property {prop.name!r}, and ingest its files again."
        ]
    if not layout.features or (prop.name in KNOWN and KNOWN[prop.name].tabular):
        return layout, []
    moved = {"features": (), "conditions": (*layout.conditions, *layout.features)}
    return layout.model_copy(update=moved), [
        "it has structures, so the columns of --features are taken as conditions beside them. "
        "To learn from those columns alone, rename the structure column and give it as --group."
    ]


def _conditions(
    table: Table, rows: pl.DataFrame, layout: Layout, prop: Property, column: str
) -> tuple[Property, pl.DataFrame, list[str]]:
    """The property with any new ones, each row's `conditions` and `condition_error`, and their columns."""
    sources = for_measurements(prop.conditions, table, rows, layout.conditions, layout.at)
    taken = [each.column for each in sources if each.column]
    if column in taken:
        raise PolyscoutError(f"{column!r} is the value to predict, so it cannot be a condition.")
    texts = faults = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    if sources:
        values, faults = read_conditions(sources, rows, table.separator)
        texts = as_json(values)
    prop = prop.model_copy(update={"conditions": tuple(each.condition for each in sources)})
    return prop, pl.DataFrame({"conditions": texts, "condition_error": faults}), taken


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


def _structures(table: Table, rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    return identify_all(rows[table.column(structure_column(layout.smiles_column))])


def _tabular(table: Table, rows: pl.DataFrame, prop: Property) -> pl.DataFrame:
    columns = [table.column((name,)) for name in prop.features]
    values, errors = read_features(rows, columns, table.separator, allow_empty=True)
    return pl.DataFrame({"material_id": row_ids(prop.features, values)}).with_columns(
        kind=pl.lit(TABLE_ROW),
        descriptors=pl.Series(values.to_numpy()).cast(pl.List(pl.Float64)),
        material_error=errors,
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
