"""Keeping the models usable as the data and the libraries change."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from polyscout import progress
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.skill import warn_if_no_skill
from polyscout.models.trained import ModelInfo, read_info
from polyscout.store.datasets import target_like
from polyscout.store.levels import find_level, trainable_levels
from polyscout.store.models import champion, champions, how_to_get_one, model_folder
from polyscout.store.sql import has_rows, select
from polyscout.store.stale import warn_if_stale
from polyscout.store.workspace import Workspace

if TYPE_CHECKING:
    from polyscout.tasks.train import TrainReport


def model_in_use(workspace: Workspace, name: str) -> Path:
    """The champion's folder. One that today's libraries cannot use is rebuilt first.

    If it is stale, has no skill, or predicts a simulation in spite of measurements, a warning says so.
    """
    folder = _usable(workspace, name, champion(workspace, name))
    _warn_of_unused_measurements(workspace, read_info(folder))
    return folder


def _warn_of_unused_measurements(workspace: Workspace, info: ModelInfo) -> None:
    if info.basis == "measured" or not info.best_level:
        return
    for level in trainable_levels(workspace, info.prop, info.recipe.can_anchor)[:1]:
        if find_level(workspace, info.prop, level).basis == "measured":
            progress.log.warning(
                f"This model of {info.prop.name} predicts a simulation, but level {level} has enough "
                f"measurements to predict those. Run: polyscout train {shlex.quote(info.prop.name)}"
            )


def models_in_use(workspace: Workspace) -> list[Path]:
    """The same for every property that has one. One that cannot be rebuilt is left out."""
    folders = []
    for name, folder in champions(workspace).items():
        try:
            folders.append(_usable(workspace, name, folder))
        except PolyscoutError as error:
            progress.log.warning(f"{name} is left out. {error}")
    if not folders:
        raise PolyscoutError(f"The workspace {workspace.root} has no model. {how_to_get_one()}")
    return folders


def _usable(workspace: Workspace, name: str, folder: Path) -> Path:
    if not read_info(folder).outdated:
        warn_if_no_skill(folder)
        warn_if_stale(workspace, folder)
        return folder
    with orchestrated(workspace):
        from polyscout.flows.train import usable_champion

        return usable_champion(workspace, name)


def train_like(workspace: Workspace, name: str, info: ModelInfo) -> "TrainReport":
    """A model with the recipe and level of another, and without the rows that are set aside."""
    target = target_like(workspace, name, info)
    with orchestrated(workspace):
        from polyscout.flows.train import train_flow

        return train_flow(workspace, target, info.recipe, accept=False)


def review_models(workspace: Workspace) -> None:
    """After the measurements have changed: say which champions are stale, and tag them in MLflow."""
    if has_rows(workspace, "withdrawals") and has_rows(workspace, "models"):
        from polyscout.store.tracking import Tracker

        for model_id in select(workspace, "SELECT model_id FROM champions").to_series():
            warn_if_stale(workspace, model_folder(workspace, model_id))
        Tracker(workspace).tag_stale()
