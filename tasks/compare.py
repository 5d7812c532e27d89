"""Recording a comparison of recipes."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout import plotting
from polyscout.data.output import write_table
from polyscout.models.comparison import compare_predictions
from polyscout.models.plots import comparison_plot
from polyscout.models.trained import ModelInfo
from polyscout.store.workspace import Workspace
from polyscout.tasks.reports import tracked_report
from polyscout.tasks.step import step

_SPREADS = ("rmse", "interval_width", "rmse_low", "rmse_high", "rmse_gap", "gap_low", "gap_high")


@dataclass(frozen=True)
class CompareReport:
    table: pl.DataFrame  # One row for each recipe, best first.
    infos: list[ModelInfo]
    out_of_fold: dict[str, pl.DataFrame]
    folder: Path  # Holds the table and `comparison.png`.
    mlflow_run_id: str


@step
def record_comparison(
    workspace: Workspace, results: list[tuple[ModelInfo, pl.DataFrame]]
) -> CompareReport:
    infos = [info for info, _ in results]
    tables = {info.recipe.name: rows for info, rows in results}
    table = compare_predictions(tables).with_columns(optimistic=infos[0].optimistic)
    shown = infos[0].shown()
    readable = shown.scaled_table(table, [], _SPREADS)
    experiment = infos[0].prop.name
    with tracked_report(workspace, shown, "compare") as (tracker, run_id, folder):
        write_table([readable], folder / "comparison.csv")
        plotting.save(comparison_plot(readable, infos[0], shown), folder / "comparison")
        for info in infos:
            with tracker.run(experiment, info.recipe.name, {}, parent=run_id) as child:
                tracker.log_model_info(child, info)
                gaps = table.filter(recipe=info.recipe.name).select(
                    "rmse_gap", "gap_low", "gap_high"
                )
                tracker.log(child, {}, gaps.row(0, named=True))
    held_out = {name: shown.out_of_fold(rows) for name, rows in tables.items()}
    return CompareReport(readable, infos, held_out, folder, run_id)
