"""The levels flow."""

from dataclasses import replace

import polars as pl
from threadpoolctl import threadpool_limits

from polyscout import progress
from polyscout.chem.material import Material
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.models.dataset import Dataset, common_rows
from polyscout.models.recipe import Recipe
from polyscout.store.datasets import Target
from polyscout.store.workspace import Workspace
from polyscout.tasks.levels import LevelsReport, predict_library, predict_split, record_levels
from polyscout.tasks.train import examine_together, load_training_set


@pipeline
def levels_flow(
    workspace: Workspace,
    target: Target,
    recipes: list[Recipe],
    splits: int,
    library: list[Material],
) -> LevelsReport:
    """Score each recipe with and without the other levels, on the same random splits."""
    sets = common_rows([load_training_set(workspace, target, recipe) for recipe in recipes])
    if not sets[0].lower:
        raise PolyscoutError(
            f"{target.prop.name} has no second level to learn from. Add one with ingest --fidelity or simulate."
        )
    sets = examine_together(recipes, sets)
    arms = [
        _arm(data, recipe, multi)
        for data, recipe in zip(sets, recipes, strict=True)
        for multi in (False, True)
    ]
    with threadpool_limits(1):
        pending = [predict_split.submit(*arm, split) for arm in arms for split in range(splits)]
        parts = []
        compared = (arms if len(arms) == 2 else arms[1:4:2]) if library else []
        over_library = {arm[1].name: predict_library.submit(*arm, library) for arm in compared}
        for future in pending:
            parts.append(future.result())
            progress.report("Fitting", len(parts), len(pending))
        values = {name: future.result() for name, future in over_library.items()}
    return record_levels(workspace, target, sets[0], pl.concat(parts), values)


def _arm(data: Dataset, recipe: Recipe, multi: bool) -> tuple[Dataset, Recipe]:
    name = f"{recipe.name}, {'all levels' if multi else 'one level'}"
    named = recipe.model_copy(update={"single_fidelity": not multi, "name": name})
    return data if multi else replace(data, lower=None, anchor=None), named
