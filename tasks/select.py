"""The steps of selecting descriptors."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout import plotting
from polyscout.data.output import write_table
from polyscout.data.shown import Shown
from polyscout.models.dataset import Dataset
from polyscout.models.pipeline import select_descriptors
from polyscout.models.recipe import Recipe
from polyscout.selection.report import stage_figures, stage_table, summary_table
from polyscout.selection.stages import FittedStage
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.reports import run_tags
from polyscout.tasks.step import step


@dataclass(frozen=True)
class SelectReport:
    table: pl.DataFrame  # One row for each descriptor.
    survivors: list[tuple[str, int]]  # How many are left after each stage.
    folder: Path  # Each stage's scores and plots.
    mlflow_run_id: str


@step
def run_stages(data: Dataset, recipe: Recipe) -> list[FittedStage]:
    return select_descriptors(recipe, data, score_all=True)[1]


@step
def record_selection(
    workspace: Workspace,
    shown: Shown,
    recipe: Recipe,
    data: Dataset,
    stages: list[FittedStage],
) -> SelectReport:
    tracker, tags = Tracker(workspace), run_tags(shown)
    with tracker.run(shown.prop.name, f"select {stages[-1].method}", tags) as run_id:
        params = {
            "fidelity": shown.level,
            "data_hash": data.digest,
            "descriptors": [s.key for s in data.sets],
        }
        tracker.log(
            run_id, params, {"offered": len(data.names), "survivors": len(stages[-1].survivors)}
        )
        for number, (stage, settings) in enumerate(
            zip(stages, recipe.selection, strict=True), start=1
        ):
            folder = workspace.folder("reports", run_id, f"{number}-{stage.method}")
            write_table([stage_table(stage)], folder / "scores.csv")
            (folder / "survivors.txt").write_text(
                "\n".join(stage.survivors) + "\n", encoding="utf-8"
            )
            for name, figure in stage_figures(stage).items():
                plotting.save(figure, folder / name)
            with tracker.run(shown.prop.name, folder.name, {}, parent=run_id) as child:
                thresholds = getattr(stage.transformer, "thresholds_", {})
                metrics = {f"{name}_threshold": value for name, value in thresholds.items()}
                counts = {"offered": len(stage.offered), "survivors": len(stage.survivors)}
                tracker.log(child, settings.model_dump(), counts | metrics)
                tracker.client.log_artifacts(child, str(folder))
    survivors = [(stage.method, len(stage.survivors)) for stage in stages]
    return SelectReport(summary_table(stages), survivors, folder.parent, run_id)
