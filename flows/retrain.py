"""The retrain flow: take in the inbox, and let a challenger try for each property with new data."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout.data.properties import MIN_MATERIALS, Property
from polyscout.errors import PolyscoutError
from polyscout.flows.challenge import Decision, challenge_flow, outcome
from polyscout.flows.common import pipeline
from polyscout.flows.inbox import take_in
from polyscout.flows.train import train_flow
from polyscout.models.challenge import TOLERANCE
from polyscout.models.recipe import Recipe
from polyscout.models.trained import read_info
from polyscout.store.datasets import current_state, find_target, suited, target_like
from polyscout.store.levels import current_name, has_enough, level_sizes, trainable_levels
from polyscout.store.measurements import IngestReport
from polyscout.store.models import add_decisions, champion, champion_or_none, is_settled
from polyscout.store.properties import require, stored_properties
from polyscout.store.schema import conform
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id


@dataclass(frozen=True)
class RetrainReport:
    ingested: list[IngestReport]
    unfinished: list[str]  # Files that are still being written.
    broken: dict[str, str]  # Files that cannot be used, with the reason.
    failed: dict[str, str]  # The same for properties.
    decisions: pl.DataFrame  # As in the store's table.
    set_aside: pl.DataFrame  # The measurements that the gate has refused, now or before.


@pipeline
def retrain_flow(workspace: Workspace, tolerance: float = TOLERANCE) -> RetrainReport:
    """Ingest what has arrived, and retrain the properties whose data have changed."""
    intake, failed, decisions = take_in(workspace), {}, []
    for prop in stored_properties(workspace).values():
        try:
            if champion_or_none(workspace, prop.name) or has_enough(workspace, prop):
                decisions += retrain_property(workspace, prop.name, tolerance)
        except PolyscoutError as error:
            failed[prop.name] = str(error)
    decided = conform("decisions", pl.DataFrame(decisions)).head(len(decisions))
    refused = set_aside_rows(workspace)
    return RetrainReport(
        intake.ingested, intake.unfinished, intake.broken, failed, decided, refused
    )


def retrain_property(
    workspace: Workspace, name: str, tolerance: float = TOLERANCE
) -> list[Decision]:
    """Records and returns the decisions; there are none if the model has nothing to learn."""
    with workspace.lock("retrain"):
        prop = require(workspace, name)
        folder, state = champion_or_none(workspace, name), current_state(workspace, prop.name)
        if folder is None:
            decisions = [_first_model(workspace, prop, Recipe())]
        elif state == (info := read_info(folder)).data_state or is_settled(workspace, info, state):
            return []
        else:
            decisions = _follow_data(workspace, prop, folder, tolerance)
        facts = {
            "property": prop.name,
            "data_state": state,
            "model_id": champion(workspace, name).name,
            "previous_model_id": folder and folder.name,
            "flow_run_id": flow_run_id(),
        }
        return add_decisions(workspace, [decision | facts for decision in decisions])


def _follow_data(
    workspace: Workspace, prop: Property, folder: Path, tolerance: float
) -> list[Decision]:
    info = read_info(folder)
    level = current_name(workspace, info.fidelity)
    if level in trainable_levels(workspace, prop, info.recipe.can_anchor, level):
        target = target_like(workspace, prop.name, info)
        recipe = suited(workspace, target, info.recipe)
        return challenge_flow(workspace, target, recipe, folder, tolerance)
    if info.best_level and has_enough(workspace, prop):
        return [_first_model(workspace, prop, info.recipe)]
    remaining = level_sizes(workspace, prop).get(level, 0)
    raise PolyscoutError(
        f"Its model is stale and cannot be replaced: {remaining} material(s) remain at level "
        f"{level}, and training needs {MIN_MATERIALS}. Ingest more, or run: polyscout undo"
    )


def _first_model(workspace: Workspace, prop: Property, recipe: Recipe) -> Decision:
    target = find_target(workspace, prop.name, recipe=recipe)
    report = train_flow(workspace, target, suited(workspace, target, recipe), accept=False)
    return outcome(report, f"predicts level {target.fidelity}, which is {target.basis}")
