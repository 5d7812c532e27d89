"""A model with no skill never takes the place of one that has it."""

from pathlib import Path

import numpy as np

from polyscout.models.challenge import rmse
from polyscout.models.skill import beats_the_mean, has_skill, misled_notice, skill_notice
from polyscout.models.trained import read_info
from polyscout.models.training_set import scored_rows
from polyscout.store.levels import current_name
from polyscout.store.models import champion_or_none
from polyscout.store.stale import lost_rows, stale_notice
from polyscout.store.workspace import Workspace


def may_be_champion(workspace: Workspace, folder: Path) -> bool:
    """Whether the new model in `folder` may become the one in use."""
    new = read_info(folder)
    if has_skill(folder) or not (champion := champion_or_none(workspace, new.prop.name)):
        return True
    old = read_info(champion)
    is_rebuilt = old.outdated and old.recipe == new.recipe  # The old one can no longer predict.
    return bool(is_rebuilt) or not _still_has_skill(workspace, champion)


def _still_has_skill(workspace: Workspace, folder: Path) -> bool:
    """A stale model's skill may rest on wrong values, so it is judged on those that stand."""
    level = current_name(workspace, read_info(folder).fidelity)
    lost = lost_rows(workspace, folder).filter(fidelity=level)
    if lost.is_empty() or not has_skill(folder):
        return has_skill(folder)
    standing = scored_rows(folder).join(lost, "material_id", "anti")
    if standing.is_empty():
        return False
    observed, predicted = standing["observed"].to_numpy(), standing["prediction"].to_numpy()
    return beats_the_mean(rmse(observed, predicted), float(np.std(observed)), standing)


def model_notices(workspace: Workspace, folder: Path) -> list[str]:
    """All that a user must know before trusting this model."""
    of_skill = skill_notice(folder) or misled_notice(read_info(folder))
    return [each for each in (of_skill, stale_notice(workspace, folder)) if each]
