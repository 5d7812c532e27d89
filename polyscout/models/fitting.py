"""Fitting a recipe. Everything that learns from the labels happens under here, so a fold's test
rows never reach it."""

from dataclasses import replace
from functools import partial

import polars as pl

from polyscout.models.anchor import anchor_level, at_level, check_trusted, fit_anchor, marked_beside
from polyscout.models.borrowing.training import blind_to, with_borrowed
from polyscout.models.bounds import with_bounds_filled
from polyscout.models.condition_trial import with_shown_conditions
from polyscout.models.dataset import Dataset, has_logarithms
from polyscout.models.fitted import Estimate, Fitted
from polyscout.models.mixing.departures import with_departures_kept
from polyscout.models.mixing.training import fit_mixed
from polyscout.models.recipe import Recipe
from polyscout.models.scales import on_own_scale, rescaled
from polyscout.models.suspects import with_suspects
from polyscout.models.tuning import Trial


def examined(recipe: Recipe, data: Dataset) -> Dataset:
    """On the scale that the recipe's model of these rows has, with the rows marked that it drops.

    Rows that are too few to stand alone get their `anchor`.
    """
    if level := anchor_level(recipe, data):
        return _anchored(recipe, data, level)
    return _marked(recipe, on_own_scale(recipe, replace(data, anchor=None)))


def _anchored(recipe: Recipe, data: Dataset, level: str) -> Dataset:
    """So few rows cannot choose a scale, so they take the anchor's if they can."""
    alike = on_own_scale(recipe, at_level(data, level) if has_logarithms(data.values) else data)
    data = _marked(recipe, replace(data.on_scale(alike.scale), prop=alike.prop))
    anchors = at_level(data, level)
    data = marked_beside(recipe, data, anchors)
    check_trusted(data, level)
    anchor = fit_anchor(recipe, anchors, data, lambda rows: fit_recipe(recipe, rows)[0])
    return replace(data, anchor=anchor)


def examined_together(recipes: list[Recipe], sets: list[Dataset]) -> list[Dataset]:
    """Data sets of the same rows, to be scored alike: on the first recipe's scale, and without the
    suspects of the first that drops any."""
    each = [examined(*pair) for pair in zip(recipes, sets, strict=True)]
    # An anchor serves only on the scale that it was fitted on.
    scale = next((data for data in each if data.anchor), each[0]).scale
    sets = [
        data if data.scale == scale else replace(data.on_scale(scale), anchor=None) for data in each
    ]
    if first := next((data for data in each if "expected" in data.rows), None):
        return [_with_marks(data, first.rows["expected"]) for data in sets]
    return sets


def _with_marks(data: Dataset, marks: pl.Series) -> Dataset:
    lower = data.lower and _with_marks(data.lower, marks.clear(len(data.lower.y)))
    return replace(data, rows=data.rows.with_columns(marks), lower=lower)


def _marked(recipe: Recipe, data: Dataset) -> Dataset:
    if not recipe.drops_suspects:
        return data
    return with_departures_kept(with_suspects(data, recipe.validation.seed))


def learnable(recipe: Recipe, data: Dataset) -> Dataset:
    """Without suspects, and with a likely value for each bound."""
    if recipe.drops_suspects:
        data = _marked(recipe, data).where(lambda level: ~level.suspect)
    return with_bounds_filled(data, recipe.validation.seed)


def fit_and_predict(training: Dataset, recipe: Recipe, test: Dataset) -> Estimate:
    """The model chooses its scale from `training` alone. The result is on the scale of `test`."""
    if training.anchor:
        return training.anchor.estimate_unseen(training, test)
    training = on_own_scale(recipe, training)
    fitted, _ = fit_recipe(recipe, blind_to(training, test))
    needs_materials = recipe.family == "network" or training.is_mixed.any() or test.is_mixed.any()
    estimate = fitted.estimate(test.x, test.materials() if needs_materials else ())
    return rescaled(estimate, training, test.scale)


def fit_recipe(recipe: Recipe, data: Dataset) -> tuple[Fitted, list[Trial]]:
    """The model predicts on the scale of `data`."""
    if data.anchor:
        return data.anchor.corrected(data), []
    data = learnable(recipe, data)
    if recipe.family == "blend":
        data = with_shown_conditions(data, recipe.validation.seed)
    if not data.sets:
        return _fit_family(recipe, data)
    return fit_mixed(data, partial(_fit_family, recipe), recipe.validation.seed)


def _fit_family(recipe: Recipe, data: Dataset) -> tuple[Fitted, list[Trial]]:
    seed, learner = recipe.validation.seed, recipe.models[0]
    match recipe.family:
        case "blend":
            from polyscout.models.cokriging import fit_levels

            own = fit_levels(data, seed)
            return (with_borrowed(own, data, seed) if recipe.borrows else own), []
        case "network":
            from polyscout.models.networks.training import fit_network

            return fit_network(learner, data, seed), []
        case "formula":
            from polyscout.models.formula.front import fit_formula

            return fit_formula(learner, data, seed), []
    from polyscout.models.pipeline import fit_pipeline

    return fit_pipeline(recipe, data)
