"""The steps of finding formulas."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from polyscout import plotting
from polyscout.data.output import write_table
from polyscout.data.shown import Shown
from polyscout.interpret.formulas import frequency_plot, front_plot, front_table
from polyscout.models.dataset import Dataset
from polyscout.models.formula.front import Front, find_front
from polyscout.models.recipe import Recipe
from polyscout.store.workspace import Workspace
from polyscout.tasks.reports import tracked_report
from polyscout.tasks.step import step
from polyscout.tasks.train import TrainReport


@dataclass(frozen=True)
class FormulaReport:
    table: pl.DataFrame  # The front, simplest first.
    rows: tuple[int, int]  # For training and for the test.
    folder: Path  # Holds the table and the plots.
    trained: TrainReport | None = None  # If a formula was made the model.


search_formulas = step(find_front)


@step
def record_front(
    workspace: Workspace,
    shown: Shown,
    recipe: Recipe,
    front: Front,
    training: Dataset,
    test: Dataset,
) -> FormulaReport:
    table = front_table(front, training, test, shown)
    with tracked_report(workspace, shown, "formula") as (tracker, run_id, folder):
        write_table([table], folder / "front.csv")
        variances = (float(np.var(training.y)), float(np.var(test.y)))
        figures = {
            "front": front_plot(front, table, variances, shown),
            "frequency": frequency_plot(front, training.names),
        }
        plotting.save_all(figures, folder)
        scores = (
            table.filter("suggested").select("complexity", "test_r2", "train_r2").row(0, named=True)
        )
        params = {"recipe": recipe.model_dump(mode="json"), "data_hash": training.digest}
        tracker.log(
            run_id, params, {name: value for name, value in scores.items() if value is not None}
        )
    return FormulaReport(table, (len(training.y), len(test.y)), folder)
