"""The steps of comparing single-fidelity and multi-fidelity models."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from polyscout import plotting
from polyscout.chem.material import Material
from polyscout.data.output import write_table
from polyscout.data.shown import showing
from polyscout.descriptors.sets import side_by_side
from polyscout.interpret import level_plots as plots
from polyscout.models.dataset import Dataset, Vector, grouped_folds
from polyscout.models.fitting import fit_and_predict, fit_recipe
from polyscout.models.recipe import Recipe
from polyscout.store.datasets import Target
from polyscout.store.levels import find_level
from polyscout.store.workspace import Workspace
from polyscout.tasks.reports import tracked_report
from polyscout.tasks.step import step

_LEAST_SHARED = 3


@dataclass(frozen=True)
class LevelsReport:
    table: pl.DataFrame  # For each model, the mean and standard deviation over the splits.
    folder: Path


@step
def predict_split(data: Dataset, recipe: Recipe, split: int) -> pl.DataFrame:
    """A fifth of the target level's materials, held out at every level."""
    held = grouped_folds(data.groups, 5, recipe.validation.seed + split) == 0
    test = data.take(np.flatnonzero(held))
    estimate = fit_and_predict(data.take(np.flatnonzero(~held)), recipe, test)
    found = pl.DataFrame({"observed": test.y, "prediction": estimate.value}).filter(test.trusted)
    return found.with_columns(
        model=pl.lit(recipe.name), multi_fidelity=recipe.uses_levels, split=split
    )


@step
def predict_library(data: Dataset, recipe: Recipe, materials: list[Material]) -> Vector:
    x, errors = side_by_side(
        [each.of_materials(materials) for each in data.sets], [None] * len(materials)
    )
    x = data.encoding.beside(x, data.encoding.typical)
    values = fit_recipe(recipe, data)[0].estimate(x, materials).value
    return np.where([error is None for error in errors], values, np.nan)


@step
def record_levels(
    workspace: Workspace,
    target: Target,
    data: Dataset,
    predictions: pl.DataFrame,
    library: dict[str, Vector],
) -> LevelsReport:
    shown, square = (
        target.shown(data.modelled),
        ((pl.col("prediction") - pl.col("observed")) ** 2).mean(),
    )
    splits = predictions.group_by("model", "multi_fidelity", "split", maintain_order=True).agg(
        rmse=square.sqrt(), r2=1 - square / pl.col("observed").var(ddof=0)
    )
    table = splits.group_by("model", "multi_fidelity", maintain_order=True).agg(
        pl.col("rmse").mean(),
        pl.col("rmse").std().alias("rmse_sd"),
        pl.col("r2").mean(),
        r2_sd=pl.col("r2").std(),
    )
    table = shown.scaled_table(table, [], ["rmse", "rmse_sd"])
    pooled = data.where(lambda level: level.trusted).with_lower()[0]
    rows = pooled.rows.with_columns(y=pooled.y)
    by_level = {str(name): part for (name,), part in rows.group_by("fidelity", maintain_order=True)}
    means = {
        name: part.group_by("material_id").agg(pl.col("y").mean())
        for name, part in by_level.items()
    }
    both = {name: part.join(means[target.fidelity], "material_id") for name, part in means.items()}
    # These figures have several levels, so each level's name says what it is.
    of_all = showing(data.modelled)
    named = {name: f"{name}, {find_level(workspace, target.prop, name).basis}" for name in by_level}
    pairs = {
        (named[name], named[target.fidelity]): (part["y"].to_numpy(), part["y_right"].to_numpy())
        for name, part in both.items()
        if name != target.fidelity and len(part) >= _LEAST_SHARED
    }
    figures = {
        "scores": plots.scores_plot(splits, shown),
        "residuals": plots.residual_plot(predictions, shown),
        "violins": plots.violin_plot(
            {named[name]: part["y"].to_numpy() for name, part in by_level.items()}, of_all
        ),
    }
    if pairs:
        figures["levels"] = plots.agreement_plot(pairs, of_all)
    if library:
        (first, x), (second, y) = library.items()
        finite = np.isfinite(x + y)
        figures["library"] = plots.agreement_plot({(first, second): (x[finite], y[finite])}, shown)
    with tracked_report(workspace, shown, "levels") as (tracker, run_id, folder):
        write_table([table], folder / "scores.csv")
        write_table([shown.scaled_table(splits, [], ["rmse"])], folder / "splits.csv")
        plotting.save_all(figures, folder)
        tracker.log(run_id, {"fidelity": target.fidelity, "data_hash": data.digest}, {})
    return LevelsReport(table, folder)
