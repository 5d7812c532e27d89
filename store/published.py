"""Reading a published set for a workspace, which may hold its properties in another form."""

from dataclasses import replace

import polars as pl

from polyscout.data.layout import Layout
from polyscout.data.measurements import Batch
from polyscout.data.properties import BUILT_IN, Property
from polyscout.data.table import Table
from polyscout.data.units import convertible
from polyscout.errors import PolyscoutError
from polyscout.store.properties import resolve
from polyscout.store.readings import read_batch
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


def read_published(
    workspace: Workspace, table: Table, name: str, layout: Layout, copies_from: tuple[str, ...]
) -> Batch:
    """Refuses values that the stored property of that name cannot take."""
    prop, stored = resolve(workspace, name)
    unit = layout.unit or BUILT_IN.get(name, prop).unit
    if stored and not convertible(unit, prop.unit):
        raise _clash(prop, table, f"is {_in(prop.unit)} here, and {_in(unit)} there")
    if stored and bool(prop.features) != bool(layout.features):
        raise _clash(prop, table, "has structures in only one of the two")
    if stored and prop.conditions:
        named = ", ".join(each.name for each in prop.conditions)
        raise _clash(prop, table, f"has conditions here ({named}) that the set does not state")
    batch = read_batch(workspace, table, name, layout)
    if batch.misfit:
        raise PolyscoutError(batch.misfit)
    for level in copies_from:
        batch = _without_copies(workspace, batch, level)
    return batch


def _in(unit: str) -> str:
    return f"in {unit}" if unit else "without a unit"


def _clash(prop: Property, table: Table, difference: str) -> PolyscoutError:
    return PolyscoutError(
        f"{table.name} was not added to your {prop.name}, which {difference}. To have both, run: "
        f"polyscout rename {prop.name!r} NEW_NAME, and then this command again."
    )


def _without_copies(workspace: Workspace, batch: Batch, level: str) -> Batch:
    """Two levels that share values would seem to agree better than their sources do."""
    sql = """SELECT row, cells FROM given SEMI JOIN measurements AS held
             ON given.material_id = held.material_id AND abs(given.value - held.value) < 0.5
                AND property = ? AND held.fidelity = ?"""
    given = batch.measurements.select("material_id", "value", "row", "cells")
    copies = select(workspace, sql, batch.prop.name, level, given=given)
    reason = pl.lit(f"it repeats the value at level {level}").alias("reason")
    rejected = pl.concat(
        [batch.rejected, copies.select("row", reason, "cells")], how="vertical_relaxed"
    )
    kept = batch.measurements.filter(~pl.col("row").is_in(copies["row"].implode()))
    return replace(
        batch,
        measurements=kept,
        materials=batch.materials.join(kept, "material_id", "semi"),
        rejected=rejected.sort("row"),
    )
