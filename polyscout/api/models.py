"""Verbs that select descriptors, and train and compare models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polyscout import progress
from polyscout.api.cards import card_folder
from polyscout.api.rows import open_structures
from polyscout.chem.notation import read_materials
from polyscout.data.columns import unique_names
from polyscout.data.output import replacing
from polyscout.data.sampling import random_rows
from polyscout.data.table import Source
from polyscout.descriptors.sets import DEFAULT, set_names
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.recipe import Recipe, RecipeSource, Validation, load_recipe
from polyscout.models.scales import with_scale
from polyscout.pages import with_warnings
from polyscout.settings import validated
from polyscout.store.datasets import Target, find_target, suited
from polyscout.store.levels import passed_over_notice
from polyscout.store.models import champion
from polyscout.store.skill import model_notices
from polyscout.store.workspace import Location, Workspace

if TYPE_CHECKING:
    from polyscout.tasks.compare import CompareReport
    from polyscout.tasks.formula import FormulaReport
    from polyscout.tasks.levels import LevelsReport
    from polyscout.tasks.select import SelectReport
    from polyscout.tasks.train import TrainReport

_MOST_SPLITS, _LIBRARY_ROWS = 200, 2000


def _side_by_side(
    workspace: Workspace,
    target: Target,
    sources: Sequence[RecipeSource],
    **validation: str | int | None,
) -> list[Recipe]:
    """Recipes with distinct names, all validated as the first is, with the options that were given."""
    recipes = [suited(workspace, target, load_recipe(source)) for source in sources]
    for recipe in recipes:
        recipe.check_units(target.prop)
    changes = {key: value for key, value in validation.items() if value is not None}
    shared = validated(Validation, recipes[0].validation.model_dump() | changes, "The validation")
    names = unique_names([recipe.name for recipe in recipes])
    return [
        r.model_copy(update={"validation": shared, "name": n})
        for r, n in zip(recipes, names, strict=True)
    ]


def _open(
    workspace: Location, name: str, fidelity: str | None, recipe: Recipe | None = None
) -> tuple[Workspace, Target]:
    opened = Workspace.open(workspace)
    return opened, find_target(opened, name, fidelity, recipe)


def train(
    name: str,
    *,
    recipe: RecipeSource = "default",
    fidelity: str | None = None,
    single_fidelity: bool = False,
    borrow: bool = True,
    scale: str | None = None,
    keep_suspects: bool = False,
    validation: str | None = None,
    seed: int | None = None,
    workspace: Location = None,
) -> "TrainReport":
    """Evaluate, fit and register a model, which `predict` and `screen` then use.

    One with no skill does not replace one that has it: see the report's `promoted`.
    """
    loaded = load_recipe(recipe)
    opened, target = _open(workspace, name, fidelity, loaded)
    if single_fidelity:
        loaded = loaded.model_copy(update={"single_fidelity": True})
    if not borrow:
        loaded = loaded.model_copy(update={"borrow": False})
    if keep_suspects:
        loaded = loaded.model_copy(update={"keep_suspects": True})
    if scale is not None:
        loaded = with_scale(loaded, scale, target.prop)
    (chosen,) = _side_by_side(opened, target, [loaded], scheme=validation, seed=seed)
    target = find_target(opened, name, fidelity, chosen)
    if not fidelity and (notice := passed_over_notice(opened, target.prop, target.fidelity)):
        progress.log.warning(notice)
    with orchestrated(opened):
        from polyscout.flows.train import train_flow

        report = train_flow(opened, target, chosen)
    return replace(report, out_of_fold=report.info.shown().out_of_fold(report.out_of_fold))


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
    opened, target = _open(workspace, name, fidelity)
    chosen = _side_by_side(opened, target, recipes, scheme=validation, seed=seed)
    with orchestrated(opened):
        from polyscout.flows.compare import compare_flow

        return compare_flow(opened, target, chosen)


def select(
    name: str,
    method: str | None = None,
    *,
    recipe: RecipeSource | None = None,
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
        {"descriptors": set_names(descriptors)} if descriptors else {}
    )
    chosen = load_recipe(values | {"single_fidelity": True})
    opened, target = _open(workspace, name, fidelity)
    chosen.check_units(target.prop)
    with orchestrated(opened):
        from polyscout.flows.select import select_flow

        return select_flow(opened, target, chosen)


def formula(
    name: str,
    *,
    above: float | str | None = None,
    below: float | str | None = None,
    descriptors: str | None = None,
    use: bool = False,
    complexity: int | None = None,
    settings: Mapping[str, Any] | None = None,
    fidelity: str | None = None,
    seed: int | None = None,
    workspace: Location = None,
) -> "FormulaReport":
    """Search for short formulas. With `use` or a `complexity`, one becomes the property's model.

    `above` and `below` limit the rows. They take a unit, as in "200 degC".
    """
    values: dict[str, Any] = {
        "name": "formula",
        "models": [{"kind": "formula", "params": dict(settings or {})}],
    }
    values |= {"descriptors": set_names(descriptors or DEFAULT), "above": above, "below": below}
    recipe = load_recipe(values)
    opened, target = _open(workspace, name, fidelity)
    recipe.check_units(target.prop, "--{key} '{value}'")
    (recipe,) = _side_by_side(opened, target, [recipe], seed=seed)
    with orchestrated(opened):
        from polyscout.flows.formula import formula_flow

        return formula_flow(opened, target, recipe, use or complexity is not None, complexity)


def levels(
    name: str,
    recipes: Sequence[RecipeSource] = ("default",),
    *,
    splits: int = 10,
    library: Source | None = None,
    fidelity: str | None = None,
    seed: int | None = None,
    workspace: Location = None,
) -> "LevelsReport":
    """Score recipes with and without the other fidelity levels, over repeated random splits.

    Over a sample of `library`, the first two recipes are compared; or the one with and without.
    """
    if not 2 <= splits <= _MOST_SPLITS:
        raise PolyscoutError(f"--splits is {splits}; give 2 to {_MOST_SPLITS}.")
    opened, target = _open(workspace, name, fidelity)
    chosen, structures = _side_by_side(opened, target, recipes, seed=seed), []
    if unable := [recipe.name for recipe in chosen if not recipe.uses_levels]:
        raise PolyscoutError(f"{unable[0]} learns from one level only. Use default, ecm or megnet.")
    if library is not None:
        table, column = open_structures(library, None, None)
        structures = [
            s for s in read_materials(random_rows(table, _LIBRARY_ROWS)[column].cast(str))[0] if s
        ]
        if target.prop.features or not structures:
            raise PolyscoutError("--library needs valid structures, and a property that has them.")
    with orchestrated(opened):
        from polyscout.flows.levels import levels_flow

        return levels_flow(opened, target, chosen, splits, structures)


def card(name: str, *, unit: str | None = None, workspace: Location = None) -> Path:
    """The HTML model card of the model in use. If that is stale or has no skill, its top says so."""
    opened = Workspace.open(workspace)
    folder = champion(opened, name)
    page = card_folder(folder, unit, workspace=opened) / "card.html"
    if not (notices := model_notices(opened, folder)):
        return page
    for notice in notices:
        progress.log.warning(notice)
    marked = opened.folder("reports", f"marked-{page.parent.name}") / "card.html"
    with replacing(marked) as draft:
        draft.write_text(with_warnings(page.read_text("utf-8"), notices), "utf-8")
    return marked
