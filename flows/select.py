"""The select flow."""

from polyscout import progress
from polyscout.flows.common import pipeline
from polyscout.models.fitting import learnable
from polyscout.models.recipe import Recipe
from polyscout.models.scales import on_own_scale
from polyscout.store.datasets import Target
from polyscout.store.workspace import Workspace
from polyscout.tasks.select import SelectReport, record_selection, run_stages
from polyscout.tasks.train import load_training_set


@pipeline
def select_flow(workspace: Workspace, target: Target, recipe: Recipe) -> SelectReport:
    """Run a recipe's selection stages on all rows, and record each."""
    progress.report("Selecting")
    data = load_training_set(workspace, target, recipe)
    data = learnable(recipe, on_own_scale(recipe, data))
    return record_selection(
        workspace, target.shown(data.modelled), recipe, data, run_stages(data, recipe)
    )
