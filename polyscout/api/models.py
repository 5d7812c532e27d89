"""Verbs that train a model and screen with it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from polyscout.api.frames import like
from polyscout.data.table import Source
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.recipe import Recipe, Validation
from polyscout.models.trained import Predictor, load_model
from polyscout.settings import digest
from polyscout.store.models import champion
from polyscout.store.properties import require, training_level
from polyscout.store.workspace import Location, Workspace

if TYPE_CHECKING:
    from polyscout.flows.screen import ScreenReport
    from polyscout.tasks.train import TrainReport


def train(
    name: str, *, fidelity: str | None = None, seed: int = 0, workspace: Location = None
) -> "TrainReport":
    """Evaluate, fit and register a model, which `predict` and `screen` then use."""
    opened = Workspace.open(workspace)
    prop = require(opened, name)
    level = training_level(opened, prop, fidelity)
    recipe = Recipe(validation=Validation(seed=seed))
    with orchestrated(opened):
        from polyscout.flows.train import train_flow

        return train_flow(opened, prop, level, recipe)


def screen(
    name: str,
    source: Source,
    *,
    top: int = 100,
    minimize: bool = False,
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
    table = model.open_candidates(source, smiles_column, sheet)
    predictor = Predictor.for_table(folder, table, smiles_column)
    screen_id = digest(folder.name, table.fingerprint(), predictor.columns, sheet)
    structures = None if model.info.prop.features else predictor.columns[0]
    with orchestrated(opened):
        from polyscout.flows.screen import screen_flow
        from polyscout.tasks.screen import Screen

        job = Screen(screen_id, table.name, predictor, structures, top, minimize)
        report = screen_flow(opened, model.info.prop.name, job, table)
    return replace(report, hits=like(source, report.hits))
