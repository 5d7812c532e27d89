"""Verbs that select descriptors, train and compare models, and screen with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from polyscout.api.frames import like
from polyscout.data.columns import unique_names
from polyscout.data.properties import Property
from polyscout.data.table import Source
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.recipe import Recipe, RecipeSource, Validation, load_recipe
from polyscout.models.trained import Predictor, load_model
from polyscout.settings import digest, validated
from polyscout.store.models import champion
from polyscout.store.properties import require, training_level
from polyscout.store.workspace import Location, Workspace

if TYPE_CHECKING:
    from polyscout.flows.screen import ScreenReport
    from polyscout.tasks.compare import CompareReport
    from polyscout.tasks.select import SelectReport
    from polyscout.tasks.train import TrainReport


def _recipe(source: RecipeSource, **validation: str | int | None) -> Recipe:
    """The recipe, with the validation options that were given."""
    recipe = load_recipe(source)
    changes = {key: value for key, value in validation.items() if value is not None}
    chosen = validated(Validation, recipe.validation.model_dump() | changes, "The validation")
    return recipe.model_copy(update={"validation": chosen})


def _target(
    workspace: Location, name: str, fidelity: str | None
) -> tuple[Workspace, Property, str]:
    opened = Workspace.open(workspace)
    prop = require(opened, name)
    return opened, prop, training_level(opened, prop, fidelity)


def train(
    name: str,
    *,
    recipe: RecipeSource = "default",
    fidelity: str | None = None,
    validation: str | None = None,
    seed: int | None = None,
    workspace: Location = None,
) -> "TrainReport":
    """Evaluate, fit and register a model, which `predict` and `screen` then use."""
    chosen = _recipe(recipe, scheme=validation, seed=seed)
    opened, prop, level = _target(workspace, name, fidelity)
    with orchestrated(opened):
        from polyscout.flows.train import train_flow

        return train_flow(opened, prop, level, chosen)


def compare(
    name: str,
    recipes: Sequence[RecipeSource],
    *,
    fidelity: str | None = None,
    validation: str | None = None,
    seed: int | None = None,
    workspace: Location = None,
) -> "CompareReport":
    """Evaluate recipes on the same rows and folds, those of the first. No model is registered."""
    if len(recipes) < 2:
        raise PolyscoutError("There is nothing to compare. Give --recipe at least twice.")
    shared = _recipe(recipes[0], scheme=validation, seed=seed).validation
    loaded = [load_recipe(recipe) for recipe in recipes]
    names = unique_names([recipe.name for recipe in loaded])
    chosen = [
        r.model_copy(update={"validation": shared, "name": n})
        for r, n in zip(loaded, names, strict=True)
    ]
    opened, prop, level = _target(workspace, name, fidelity)
    with orchestrated(opened):
        from polyscout.flows.compare import compare_flow

        return compare_flow(opened, prop, level, chosen)


def select(
    name: str,
    method: str | None = None,
    *,
    recipe: "RecipeSource | None" = None,
    descriptors: str | None = None,
    settings: Mapping[str, Any] | None = None,
    fidelity: str | None = None,
    workspace: Location = None,
) -> "SelectReport":
    """Run one selection method with its `settings`, or else a recipe's stages, on all rows.

    The default is the vote. A method given with a recipe ends that recipe's stages early.
    """
    values = load_recipe(recipe or "default").model_dump()
    stages = list(values["selection"])
    method = method.lower() if method else stages[-1]["method"] if stages else "vote"
    methods = [stage["method"] for stage in stages]
    if method in methods:
        stages = stages[: methods.index(method) + 1]
    else:
        stages = [{"method": each} for each in dict.fromkeys(("variance", method))]
    stages[-1] |= settings or {}
    values |= {"selection": stages} | (
        {"descriptors": re.split("[,+]", descriptors.lower())} if descriptors else {}
    )
    chosen = load_recipe(values)
    opened, prop, level = _target(workspace, name, fidelity)
    with orchestrated(opened):
        from polyscout.flows.select import select_flow

        return select_flow(opened, prop, level, chosen)


def screen(
    name: str,
    source: Source,
    *,
    top: int = 100,
    minimize: bool = False,
    passing: bool = False,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> "ScreenReport":
    """Rank a library. The report's `hits` are the best `top` distinct materials, best first."""
    if top < 1:
        raise PolyscoutError(f"--top is {top}; ask for at least one candidate.")
    opened = Workspace.open(workspace)
    folder = champion(opened, name)
    model = load_model(folder)
    if passing and not model.info.recipe.vote:
        raise PolyscoutError("--passing needs a model whose recipe has a vote, such as huang2023.")
    table = model.open_candidates(source, smiles_column, sheet)
    predictor = Predictor.for_table(folder, table, smiles_column)
    screen_id = digest(folder.name, table.fingerprint(), predictor.columns, sheet)
    structures = None if model.info.prop.features else predictor.columns[0]
    with orchestrated(opened):
        from polyscout.flows.screen import screen_flow
        from polyscout.tasks.screen import Screen

        job = Screen(screen_id, table.name, predictor, structures, top, minimize, passing)
        report = screen_flow(opened, model.info.prop.name, job, table)
    return replace(report, hits=like(source, report.hits))
