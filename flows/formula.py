"""The formula flow."""

from dataclasses import replace

import numpy as np

from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.models.dataset import Dataset, grouped_folds, has_logarithms
from polyscout.models.fitting import learnable
from polyscout.models.formula.front import Effort, Found, Front
from polyscout.models.recipe import Recipe
from polyscout.models.scales import on_own_scale
from polyscout.models.trained import Model
from polyscout.models.validation import make_folds
from polyscout.settings import validated
from polyscout.store.datasets import Target
from polyscout.store.workspace import Workspace
from polyscout.tasks.formula import FormulaReport, record_front, search_formulas
from polyscout.tasks.train import TrainReport, evaluate, load_training_set, register_model

_LEAST_CALIBRATION_ROWS = 12


@pipeline
def formula_flow(
    workspace: Workspace, target: Target, recipe: Recipe, use: bool, complexity: int | None
) -> FormulaReport:
    """Search three quarters of the materials for formulas, and score them on the rest.

    With `use`, the best up to `complexity`, or else the suggested one, becomes the model.
    """
    effort = validated(Effort, recipe.models[0].params, "The settings")
    seed = recipe.validation.seed
    data = load_training_set(workspace, target, recipe)
    held = grouped_folds(data.groups, 4, seed) == 0
    if use and len(np.unique(data.groups[held])) < _LEAST_CALIBRATION_ROWS:
        raise PolyscoutError(
            f"--use takes its intervals from the test quarter, which needs {_LEAST_CALIBRATION_ROWS} materials. "
            f"With fewer, run: polyscout train {target.prop.name} --recipe formula"
        )
    training, test = data.take(np.flatnonzero(~held)), data.take(np.flatnonzero(held))
    if has_logarithms(test.values):
        training = on_own_scale(recipe, training)
    test = test.on_scale(training.scale)
    filled, exact = learnable(recipe, training), test.where(lambda level: level.trusted)
    complete = replace(filled, x=np.where(np.isfinite(data.x).all(axis=0), training.x, np.nan))
    front = search_formulas(complete, effort, seed)
    report = record_front(workspace, target.shown(training.modelled), recipe, front, filled, exact)
    if not use:
        return report
    chosen = _chosen(front, complexity)
    return replace(report, trained=_register(workspace, target, recipe, chosen, training, test))


def _chosen(front: Front, complexity: int | None) -> Found:
    if complexity is None:
        return front.suggested
    if complexity < (least := front.formulas[0].complexity):
        raise PolyscoutError(f"The simplest formula has complexity {least}. Raise --complexity.")
    return [found for found in front.formulas if found.complexity <= complexity][-1]


def _register(
    workspace: Workspace,
    target: Target,
    recipe: Recipe,
    found: Found,
    training: Dataset,
    test: Dataset,
) -> TrainReport:
    """The formula stays as it was printed. The test rows give its scores and intervals."""
    fitted, folds = found.model(training), make_folds(test, recipe.validation)
    estimates = [fitted.estimate(test.x[folds.of_row == fold]) for fold in range(folds.count)]
    info, table = evaluate(test, target, recipe, folds, estimates, fitted_to=training)
    return register_model(workspace, Model(info, fitted, training.sets), training, table, [])
