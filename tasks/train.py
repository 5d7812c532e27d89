"""The steps of training a model."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from polyscout import plotting
from polyscout.data.properties import Property
from polyscout.models.blend import Estimate
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import gather, mean_baseline, out_of_fold, score
from polyscout.models.pipeline import PipelineModel, fit_recipe
from polyscout.models.plots import parity_plot
from polyscout.models.recipe import Recipe
from polyscout.models.trained import Model, ModelInfo
from polyscout.models.tuning import Trial
from polyscout.models.validation import Folds
from polyscout.store.datasets import load_dataset
from polyscout.store.models import add_champion, model_folder
from polyscout.store.parts import publish, staging
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step

_PACKAGES = ("polyscout", "rdkit", "numpy", "numba", "scipy", "scikit-learn", "mlflow", "prefect")


@dataclass(frozen=True)
class TrainReport:
    info: ModelInfo
    folder: Path  # Holds the model, `parity.png` and `out_of_fold.parquet`.
    version: int
    mlflow_run_id: str
    out_of_fold: pl.DataFrame  # On the property's model scale.


load_training_set = step(load_dataset)


fit_model = step(fit_recipe)


@step
def predict_fold(data: Dataset, recipe: Recipe, folds: Folds, fold: int) -> Estimate:
    fitted, _ = fit_recipe(recipe, data.take(folds.training(fold)))
    return fitted.estimate(data.x[folds.of_row == fold])


@step
def evaluate(
    data: Dataset,
    prop: Property,
    fidelity: str,
    recipe: Recipe,
    folds: Folds,
    estimates: list[Estimate],
) -> tuple[ModelInfo, pl.DataFrame]:
    import xgboost

    estimate = gather(folds, estimates)
    table = out_of_fold(data, folds, estimate)
    versions = {"python": platform.python_version(), "xgboost": xgboost.__version__}
    info = ModelInfo(
        prop=prop,
        fidelity=fidelity,
        recipe=recipe,
        descriptor_keys=tuple(each.key for each in data.sets),
        data_hash=data.digest,
        measurements=len(data.y),
        materials=data.rows["material_id"].n_unique(),
        groups=len(np.unique(data.groups)),
        optimistic=folds.optimistic,
        scores=score(table),
        baseline=mean_baseline(data, folds),
        calibration=Calibration.fit(estimate, data.y),
        versions=versions | {name: version(name) for name in _PACKAGES},
    )
    return info, table


@step
def register_model(
    workspace: Workspace, model: Model, table: pl.DataFrame, trials: list[Trial]
) -> TrainReport:
    info, folder = model.info, model_folder(workspace, uuid4().hex[:16])
    with staging(workspace) as draft:
        model.save(draft)
        table.write_parquet(draft / "out_of_fold.parquet")
        plotting.save(parity_plot(table, info), draft / "parity")
        publish(draft, folder)
    tracker = Tracker(workspace)
    tags = {"model_id": folder.name, "prefect_flow_run_id": flow_run_id()}
    with tracker.run(info.prop.name, f"train {info.recipe.name}", tags) as run_id:
        tracker.log_model_info(run_id, info)
        if isinstance(model.fitted, PipelineModel):
            tracker.client.log_text(run_id, "\n".join(model.fitted.selected), "descriptors.txt")
        for count, trial in enumerate(trials, start=1):
            with tracker.run(
                info.prop.name, f"{trial.kind} trial {count}", {}, parent=run_id
            ) as child:
                tracker.log(
                    child, {"kind": trial.kind, **trial.params}, {"inner_relative_mse": trial.mse}
                )
        for name in ("parity.png", "parity.svg"):
            tracker.client.log_artifact(run_id, str(folder / name))
        number = tracker.register(run_id, folder, info)
    add_champion(
        workspace,
        folder.name,
        info,
        version=number,
        mlflow_run_id=run_id,
        flow_run_id=flow_run_id(),
    )
    return TrainReport(info, folder, number, run_id, table)
