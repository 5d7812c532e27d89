"""The stored value that stands beside a prediction."""

from collections.abc import Sequence

import polars as pl

from polyscout.data.levels import named_level
from polyscout.store.levels import RECORDS
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.sql import has_rows, select
from polyscout.store.workspace import Workspace

_STANDING = f"""
    SELECT property, material_id, smiles, conditions, value, unit, bound, measurement_id, source,
           fidelity, basis, rank, method_revision
    FROM measurements LEFT JOIN {RECORDS} USING (property, fidelity)
    WHERE usable AND property IN (FROM wanted)
"""


def standing_values(
    workspace: Workspace, names: Sequence[str], material_ids: pl.Series | None = None
) -> pl.DataFrame:
    """The usable values of these properties that are not set aside, each with its level's record."""
    frames = {"wanted": pl.Series("property", names, pl.String).to_frame()}
    sql = _STANDING
    if material_ids is not None:
        frames["asked"] = material_ids.drop_nulls().unique().to_frame("material_id")
        sql += " AND material_id IN (FROM asked)"
    rows = select(workspace, sql, **frames)
    if len(rows) and has_rows(workspace, "set_aside"):
        rows = rows.join(set_aside_rows(workspace), "measurement_id", "anti")
    return _with_unrecorded_levels(rows)


def _with_unrecorded_levels(rows: pl.DataFrame) -> pl.DataFrame:
    lacking = rows.filter(pl.col("basis").is_null())["fidelity"].unique()
    levels = [named_level(name).model_dump() | {"fidelity": name} for name in lacking]
    if not levels:
        return rows
    records = pl.DataFrame(levels).select("fidelity", "basis", "rank", "method_revision")
    return rows.update(records, on="fidelity")
