"""From a material back to all that its predictions and measurements rest on."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from polyscout.data.conditions import said
from polyscout.data.properties import Condition, Property
from polyscout.data.shown import INTERVAL, Shown
from polyscout.models.trained import read_info
from polyscout.models.training_set import LENT_ROWS, lent_rows, training_rows
from polyscout.store.models import model_folder
from polyscout.store.snapshots import snapshots
from polyscout.store.sql import select
from polyscout.store.stale import stale_notice
from polyscout.store.workspace import Workspace

Step = tuple[str, dict[str, Any]]
_MOST_SCREENS = 3
_PICKS = """SELECT campaign, round, conditions, expected_improvement, snapshot, screen_id,
                   rounds.flow_run_id AS prefect_flow_run, model_id AS picked_by
            FROM picks JOIN rounds USING (campaign, round) JOIN models USING (model_id)
            WHERE material_id = ? AND property = ? ORDER BY rounds.created"""
_SCREENS = """SELECT screen_id, source AS library, row, conditions, prediction, lower, upper, in_domain, model_id,
                     flow_run_id AS prefect_flow_run
              FROM predictions JOIN screens USING (screen_id) WHERE material_id = ? AND property = ?
              QUALIFY row = min(row) OVER (PARTITION BY screen_id, conditions)
              ORDER BY created DESC, screen_id, row"""
_INGESTS = (
    "SELECT source_id, arg_min(flow_run_id, created) AS flow_run_id FROM sources GROUP BY ALL"
)
_MEASURED = f"""SELECT bound, value, uncertainty, unit, conditions, fidelity, usable, history.source, row,
                      measurement_id, strftime(withdrawn, '%Y-%m-%d %H:%M UTC') AS withdrawn, reason,
                      flow_run_id AS prefect_flow_run
               FROM history JOIN ({_INGESTS}) USING (source_id)
               WHERE material_id = ? AND property = ? ORDER BY record"""
_CHAMPION = "SELECT model_id FROM champions WHERE property = ?"
_GONE = """SELECT count(*) FROM lent ANTI JOIN (FROM measurements WHERE property = ?)
           USING (measurement_id)"""
_SIMULATED = """SELECT simulation_id, fidelity, status, error, mlflow_run_id AS mlflow_run,
                       flow_run_id AS prefect_flow_run
                FROM simulations WHERE material_id = ? ORDER BY created"""


def trace(workspace: Workspace, shown: Shown, material_id: str) -> pl.DataFrame:
    """Rows of `step`, `item`, `value` and `unit`; none if there is neither a model nor a record of it."""
    rows = []
    for step, facts in _steps(workspace, shown.prop, material_id):
        own = _own_shown(workspace, facts, shown)
        if step in ("prediction", "campaign pick"):
            facts |= {"basis": own.basis, "level": own.level}
        if "conditions" in facts:
            facts["conditions"] = _in_full(facts["conditions"], own.prop.conditions)
        rows += [
            (step, item, *_in_unit(item, value, own))
            for item, value in facts.items()
            if value is not None and item not in ("unit", "picked_by")
        ]
    return pl.DataFrame(
        rows, dict.fromkeys(("step", "item", "value", "unit"), pl.String), orient="row"
    )


def _own_shown(workspace: Workspace, facts: dict[str, Any], shown: Shown) -> Shown:
    """A withdrawn row may have another unit than the property has now, and a model its own scale."""
    if model_id := facts.get("picked_by") or facts.get("model_id"):
        info = read_info(model_folder(workspace, model_id))
        return shown.like(info.prop).at_level(info.fidelity, info.basis)
    return shown.like(shown.prop.model_copy(update={"unit": facts.get("unit", shown.prop.unit)}))


def _in_full(stored: str | None, conditions: tuple[Condition, ...]) -> str | None:
    """With the gaps, and with any conditions of a withdrawn row that the property has since lost."""
    values, held = json.loads(stored or "{}"), {each.name for each in conditions}
    return (
        said(values, [*conditions, *(Condition(name=n) for n in values if n not in held)]) or None
    )


def _in_unit(item: str, value: Any, shown: Shown) -> tuple[str, str | None]:
    if item in ("value", *INTERVAL):
        return f"{shown.value(value):.5g}", shown.unit or None
    if item == "uncertainty":
        return f"{shown.spread(value):.5g}", shown.unit or None
    if item == "expected_improvement":
        return f"{shown.scaled_spread(value):.5g}", shown.scale_unit or None
    return str(value), None


def _steps(workspace: Workspace, prop: Property, material_id: str) -> Iterator[Step]:
    picks, screens, measured = (
        select(workspace, sql, material_id, prop.name) for sql in (_PICKS, _SCREENS, _MEASURED)
    )
    screens = screens.filter(
        pl.col("screen_id").is_in(picks["screen_id"].implode())
        | (pl.col("screen_id").is_first_distinct().cum_sum() <= _MOST_SCREENS)
    )
    yield from (("campaign pick", row) for row in picks.to_dicts())
    yield from (("prediction", row) for row in screens.to_dicts())
    # A material that no screen has seen would be predicted by the model in use.
    models = screens if len(screens) else select(workspace, _CHAMPION, prop.name)
    for model_id in models["model_id"].unique(maintain_order=True):
        yield from _model(workspace, model_id)
    for row in measured.to_dicts():
        yield "withdrawn measurement" if row["withdrawn"] else "measurement", row
    for row in select(workspace, _SIMULATED, material_id).to_dicts():
        yield "simulation", row | {"inputs": workspace.root / "simulations" / row["simulation_id"]}


def _model(workspace: Workspace, model_id: str) -> Iterator[Step]:
    folder = model_folder(workspace, model_id)
    sql = """SELECT model_id, version, mlflow_run_id AS mlflow_run, flow_run_id AS prefect_flow_run
             FROM models WHERE model_id = ?"""
    row, info = select(workspace, sql, model_id).row(0, named=True), read_info(folder)
    holding = (name for name, each in snapshots(workspace).items() if model_id in each.models)
    step = f"model version {row['version']}"
    yield (
        step,
        row
        | {
            "recipe": f"{info.recipe.name} {info.recipe.model_dump_json(exclude_defaults=True)}",
            "stale": stale_notice(workspace, folder),
            "data_hash": info.data_hash,
            "snapshot": next(holding, "none yet; run: polyscout snapshot NAME"),
            "source_rows": folder / "training.parquet",
        },
    )
    yield from ((step, {"condition": part.summary}) for part in info.encoding.parts)
    yield from ((step, {"source": each}) for each in _sources(workspace, training_rows(folder)))
    if (lent := lent_rows(folder)) is None:
        return
    borrowed = f"{step}, borrowed"
    for loan in (each for each in info.borrowed if each.model_id):
        rows = lent.filter(property=loan.name, fidelity=loan.level)
        yield borrowed, {"lender": loan.summary, "lender_model_id": loan.model_id}
        yield from ((borrowed, {"source": each}) for each in _sources(workspace, rows))
        if gone := select(workspace, _GONE, loan.name, lent=rows.select("measurement_id")).item():
            yield borrowed, {"withdrawn": f"{gone:,} of these rows, since this model was trained"}
    yield borrowed, {"source_rows": folder / LENT_ROWS}


def _sources(workspace: Workspace, rows: pl.DataFrame) -> Iterator[str]:
    used = rows.join(select(workspace, _INGESTS), "source_id", "left").group_by(
        "source", "fidelity"
    )
    for source, level, count, runs in (
        used.agg(pl.len(), pl.col("flow_run_id").drop_nulls().unique().sort())
        .sort("source", "fidelity")
        .rows()
    ):
        by = f", Prefect flow run {runs[0]}" if len(runs) == 1 else ""
        yield f"{source}: {count:,} rows at level {level}{by}"
