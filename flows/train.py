"""The train flow."""

from threadpoolctl import threadpool_limits

from polyscout import progress
from polyscout.data.properties import Property
from polyscout.flows.common import pipeline
from polyscout.models.blend import Estimate
from polyscout.models.dataset import grouped_folds
from polyscout.models.recipe import Recipe
from polyscout.models.trained import Model
from polyscout.store.workspace import Workspace
from polyscout.tasks import train as tasks


@pipeline
def train_flow(
    workspace: Workspace, prop: Property, fidelity: str, recipe: Recipe
) -> tasks.TrainReport:
    """Cross-validate a recipe, fit it to all rows, and register the model."""
    progress.report("Computing descriptors")
    data = tasks.load_training_set(workspace, prop, fidelity, recipe)
    progress.report("Computing descriptors", 1, 1)
    folds = grouped_folds(data.groups, recipe.validation.folds, recipe.validation.seed)
    with threadpool_limits(1):  # The fits share the cores among themselves.
        final = tasks.fit_model.submit(data, recipe)
        pending = [
            tasks.predict_fold.submit(data, recipe, folds, k) for k in range(folds.max() + 1)
        ]
        estimates: list[Estimate] = []
        for future in pending:
            progress.report("Cross-validating", len(estimates), len(pending))
            estimates.append(future.result())
        model = final.result()
    progress.report("Cross-validating", 1, 1)
    progress.report("Registering the model")
    info, table = tasks.evaluate(data, prop, fidelity, recipe, folds, estimates)
    return tasks.register_model(workspace, Model(info, model), table)
