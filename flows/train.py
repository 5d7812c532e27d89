"""The train flow."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from polyscout import progress
from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.models.challenge import ids_of
from polyscout.models.dataset import Dataset
from polyscout.models.fitted import Estimate
from polyscout.models.recipe import Recipe
from polyscout.models.trained import Model, read_info
from polyscout.models.training_set import training_rows
from polyscout.models.validation import Folds, make_folds
from polyscout.store.datasets import Target
from polyscout.store.levels import current_name
from polyscout.store.models import champion
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.stale import lost_rows, stale_notice, warn_if_stale
from polyscout.store.workspace import Workspace
from polyscout.tasks import train as tasks


@pipeline
def train_flow(
    workspace: Workspace, target: Target, recipe: Recipe, accept: bool = True
) -> tasks.TrainReport:
    """Cross-validate a recipe, fit it to all rows, and register the model.

    Without `accept`, the rows that are set aside stay out.
    """
    progress.report("Computing descriptors")
    left_out = None if accept else set_aside_rows(workspace, target.prop.name)["measurement_id"]
    data = tasks.load_training_set(workspace, target, recipe, left_out)
    progress.report("Computing descriptors", 1, 1)
    return train_on(workspace, target, recipe, data)


def train_on(
    workspace: Workspace, target: Target, recipe: Recipe, data: Dataset
) -> tasks.TrainReport:
    with threadpool_limits(1):  # The fits share the cores among themselves.
        return start_training(workspace, target, recipe, data)()


def start_training(
    workspace: Workspace, target: Target, recipe: Recipe, data: Dataset
) -> Callable[[], tasks.TrainReport]:
    """The steps of `train_flow` for chosen rows. Call it inside a flow."""
    data = data if data.anchor else tasks.examine(recipe, data)
    folds = make_folds(data, recipe.validation)
    estimates, final = cross_validate(data, recipe, folds), tasks.fit_model.submit(recipe, data)

    def finish() -> tasks.TrainReport:
        """Until this is called, the fits run in the background."""
        info, table = tasks.evaluate(data, target, recipe, folds, list(estimates))
        fitted, trials = final.result()
        progress.report("Registering the model")
        model = Model(info, fitted, data.sets)
        return tasks.register_model(workspace, model, data, table, trials)

    return finish


def usable_champion(workspace: Workspace, name: str) -> Path:
    """If it is outdated, it is first rebuilt. If it is stale, the user is told."""
    with workspace.lock("rebuild"):
        folder = champion(workspace, name)
        if reason := read_info(folder).outdated:
            progress.log.warning(
                f"Rebuilding the model of {name} from its recipe and data, since {reason}."
            )
            folder = rebuild_flow(workspace, folder)
    warn_if_stale(workspace, folder)
    return folder


@pipeline
def rebuild_flow(workspace: Workspace, folder: Path) -> Path:
    """Train a model again with its own recipe and lenders, on those of its rows that still stand."""
    info, seen, lost = read_info(folder), training_rows(folder), lost_rows(workspace, folder)
    kept = seen.join(lost, "measurement_id", "anti")
    if len(lost):
        remaining = kept.filter(fidelity=info.fidelity)["material_id"].n_unique()
        if remaining < (MIN_ANCHORED if info.anchor else MIN_MATERIALS):
            raise PolyscoutError(
                f"Too few of its rows stand to rebuild it. {stale_notice(workspace, folder)}"
            )
        progress.log.warning(
            f"It loses {len(lost):,} measurement(s) that were corrected or withdrawn. "
            "To take in any corrections, run: polyscout retrain"
        )
    # Without the lost rows, it matches no state that the data were ever in.
    state = "" if len(lost) else info.data_state
    level, *others = (current_name(workspace, each) for each in (info.fidelity, *info.other_levels))
    target = Target(info.prop, level, info.best_level, tuple(others), state, info.basis)
    lenders = sorted({loan.model_id for loan in info.borrowed if loan.model_id})
    data = tasks.load_training_set(workspace, target, info.recipe, lenders=lenders)
    return train_on(workspace, target, info.recipe, data.of_measurements(ids_of(kept))).folder


def cross_validate(
    data: Dataset, recipe: Recipe, folds: Folds, only: pl.Series | None = None
) -> Iterator[Estimate]:
    """Submit every fold now; the estimates come as the result is read."""
    pending = [
        tasks.predict_fold.submit(data, recipe, folds, fold, only) for fold in range(folds.count)
    ]

    def results() -> Iterator[Estimate]:
        for done, future in enumerate(pending):
            progress.report(f"Cross-validating {recipe.name}", done, folds.count)
            yield future.result()
        progress.report(f"Cross-validating {recipe.name}", 1, 1)

    return results()
