"""Fitting a recipe. Everything that learns from the labels happens under here, so a fold's test
rows never reach it."""

from polyscout.models.dataset import Dataset
from polyscout.models.fitted import Fitted
from polyscout.models.recipe import Recipe
from polyscout.models.tuning import Trial


def fit_recipe(recipe: Recipe, data: Dataset) -> tuple[Fitted, list[Trial]]:
    seed, learner = recipe.validation.seed, recipe.models[0]
    match recipe.family:
        case "blend":
            from polyscout.models.cokriging import fit_levels

            return fit_levels(data, seed), []
        case "network":
            from polyscout.models.networks.training import fit_network

            return fit_network(learner, data, seed), []
        case "formula":
            from polyscout.models.formula.front import fit_formula

            return fit_formula(learner, data, seed), []
    from polyscout.models.pipeline import fit_pipeline

    return fit_pipeline(recipe, data)
