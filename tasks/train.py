"""The steps of training a model."""

import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from polyscout import progress
from polyscout.errors import PolyscoutError
from polyscout.interpret.card import write_card
from polyscout.models.borrowing.offers import Offers
from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import calibrate, gather, mean_baseline, out_of_fold, score
from polyscout.models.fitted import Estimate
from polyscout.models.fitting import examined, examined_together, fit_and_predict, fit_recipe
from polyscout.models.kinds import learned_kinds
from polyscout.models.pipeline import PipelineModel
from polyscout.models.recipe import Recipe
from polyscout.models.skill import has_skill, warn_if_no_skill
from polyscout.models.trained import Model, ModelInfo
from polyscout.models.training_set import OUT_OF_FOLD, TrainingSet
from polyscout.models.tuning import Trial
from polyscout.models.validation import Folds
from polyscout.store.changes import source_credits
from polyscout.store.datasets import Target, load_dataset
from polyscout.store.lenders import find_offers
from polyscout.store.models import add_model, model_folder
from polyscout.store.parts import publish, staging
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.skill import may_be_champion
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step

_PACKAGES = ("polyscout", "rdkit", "numpy", "numba", "scipy", "scikit-learn", "mlflow", "prefect")


@dataclass(frozen=True)
class TrainReport:
    info: ModelInfo
    folder: Path  # Holds the model, `card.html`, `parity.png` and `out_of_fold.parquet`.
    version: int
    mlflow_run_id: str
    out_of_fold: pl.DataFrame  # The rows that are scored, on the model's scale.
    suspects: pl.DataFrame  # The rows that the model leaves out, each with what was `expected`.
    promoted: bool  # It is now the model in use.

    @property
    def has_skill(self) -> bool:
        return has_skill(self.folder)

    @property
    def refusal(self) -> str:
        """Why it is not promoted."""
        command = shlex.join(["rollback", self.info.prop.name, "--version", str(self.version)])
        return (
            f"version {self.version} has no skill, so the model in use stays "
            f"(to use it anyway, run: polyscout {command})"
        )


@step
def load_training_set(
    workspace: Workspace,
    target: Target,
    recipe: Recipe,
    left_out: pl.Series | None = None,
    lenders: Sequence[str] | None = None,
) -> Dataset:
    """With what it may borrow: from the models `lenders`, or else from all those in use."""
    data = load_dataset(workspace, target, recipe, left_out)
    offers = find_offers(workspace, data, lenders) if recipe.borrows else ()
    return replace(data, offers=Offers(offers)) if offers else data


fit_model = step(fit_recipe)


examine = step(examined)


examine_together = step(examined_together)


predict_rows = step(fit_and_predict)


@step
def predict_fold(
    data: Dataset, recipe: Recipe, folds: Folds, fold: int, only: pl.Series | None = None
) -> Estimate:
    """If `only` holds measurement ids, no other rows train."""
    training = folds.training_set(data, fold)
    if only is not None:
        training = training.of_measurements(set(only))
    return fit_and_predict(training, recipe, data.take(np.flatnonzero(folds.of_row == fold)))


@step
def evaluate(
    data: Dataset,
    target: Target,
    recipe: Recipe,
    folds: Folds,
    estimates: list[Estimate],
    fitted_to: Dataset | None = None,
) -> tuple[ModelInfo, pl.DataFrame]:
    import xgboost

    estimate = gather(folds, estimates)
    if not np.isfinite(estimate.value).all():
        raise PolyscoutError(
            f"The recipe {recipe.name} gives no finite value for some held-out rows. Try another seed or recipe."
        )
    fitted_to = fitted_to or data
    lower = fitted_to.lower.rows if fitted_to.lower else fitted_to.rows.clear()
    table = out_of_fold(data, folds, estimate)
    versions = {"python": platform.python_version(), "xgboost": xgboost.__version__}
    info = ModelInfo(
        prop=fitted_to.modelled,
        fidelity=target.fidelity,
        level_basis=target.basis,
        best_level=target.best_level,
        other_levels=dict(
            lower.group_by("fidelity").agg(pl.col("material_id").n_unique()).sort("fidelity").rows()
        ),
        anchor=data.anchor.info if data.anchor else None,
        data_state=target.data_state,
        recipe=recipe,
        descriptor_keys=tuple(each.key for each in data.sets),
        encoding=fitted_to.encoding.learned_from(fitted_to.rows.filter(~fitted_to.suspect)),
        data_hash=fitted_to.digest,
        measurements=len(fitted_to.y),
        materials=fitted_to.rows["material_id"].n_unique(),
        groups=len(np.unique(data.groups)),
        bounds=int((~data.trusted & ~data.suspect).sum()),
        suspects=int(data.suspect.sum()),
        optimistic=folds.optimistic,
        scores=score(table),
        baseline=mean_baseline(data, folds),
        calibration=calibrate(data, estimate),
        kinds=tuple(sorted(learned_kinds(pl.concat([fitted_to.rows, lower])["material_id"]))),
        versions=versions | {name: version(name) for name in _PACKAGES},
    )
    return info, table


@step
def register_model(
    workspace: Workspace, model: Model, data: Dataset, table: pl.DataFrame, trials: list[Trial]
) -> TrainReport:
    model = model.settled()
    info, folder = model.info, model_folder(workspace, uuid4().hex[:16])
    with staging(workspace) as draft:
        model.save(draft)
        table.write_parquet(draft / OUT_OF_FOLD)
        training = TrainingSet.of(data, info.borrowed)
        training.save(draft)
        write_card(draft, model, training, table, source_credits(workspace), info.as_stored)
        publish(draft, folder)
    tracker, promoted = Tracker(workspace), may_be_champion(workspace, folder)
    tags = {"model_id": folder.name, "prefect_flow_run_id": flow_run_id()}
    with tracker.run(info.prop.name, f"train {info.recipe.name}", tags) as run_id:
        tracker.log_model_info(run_id, info)
        if isinstance(inner := model.fitted.inner, PipelineModel):
            tracker.client.log_text(run_id, "\n".join(inner.selected), "descriptors.txt")
        tracker.log_curves(
            run_id, ("training_loss", "validation_loss"), getattr(inner, "curve", ())
        )
        for count, trial in enumerate(trials, start=1):
            with tracker.run(
                info.prop.name, f"{trial.kind} trial {count}", {}, parent=run_id
            ) as child:
                tracker.log(
                    child, {"kind": trial.kind, **trial.params}, {"inner_relative_mse": trial.mse}
                )
        for name in ("parity.png", "parity.svg", "calibration.png"):
            tracker.client.log_artifact(run_id, str(folder / name))
        number = tracker.register(run_id, folder, info, promoted)
    refused = set_aside_rows(workspace, info.prop.name)
    if promoted and len(accepted := refused.join(training.rows, "measurement_id", "semi")):
        progress.log.warning(
            f"This model accepts {len(accepted):,} measurement(s) that retrain had set aside, "
            f"from {', '.join(accepted['source'].unique().sort())}."
        )
    if count := len(training.suspects):
        progress.log.warning(
            f"The model of {info.prop.name} leaves out {count:,} measurement(s) that look like "
            "typing or unit errors. Its card lists them."
        )
    add_model(
        workspace,
        folder.name,
        info,
        promoted,
        version=number,
        mlflow_run_id=run_id,
        flow_run_id=flow_run_id(),
    )
    report = TrainReport(info, folder, number, run_id, table, training.suspects, promoted)
    warn_if_no_skill(folder)
    if not promoted:
        progress.log.warning(f"{info.prop.name}: {report.refusal}.")
    return report
