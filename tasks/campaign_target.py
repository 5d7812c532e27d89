"""A campaign's target. Hits are judged at the verified level, and candidates ranked at the model's."""

from pathlib import Path

import numpy as np
import polars as pl

from polyscout.campaigns.acquisition import default_target
from polyscout.campaigns.progress import Progress
from polyscout.data.properties import MIN_ANCHORED, Property
from polyscout.data.table import ERROR
from polyscout.models.trained import load_model, read_info
from polyscout.models.training_set import TrainingSet
from polyscout.store.campaigns import (
    add_default_target,
    conditions_of,
    first_data,
    first_level,
    level_of_most,
    progress_of,
    verified_values,
)
from polyscout.store.levels import current_name
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import step

_MOST_PREDICTED = 10_000  # Materials; plenty for a quantile.


@step
def follow_target(workspace: Workspace, name: str, folder: Path) -> None:
    """Store the default target by the model in `folder`: for the verified level, if it can tell."""
    it, info = progress_of(workspace, name), read_info(folder)
    if it.campaign.target is not None:
        return
    target, gap = _default_target(workspace, it, folder), _level_gap(workspace, it, folder)
    if gap is None:
        add_default_target(workspace, name, info.fidelity, target)
    else:
        level = it.campaign.verify.level
        add_default_target(workspace, name, level, _shifted(info.prop, target, gap))


def ranking_target(workspace: Workspace, it: Progress, folder: Path) -> float:
    """The target at the level of the model in `folder`."""
    if it.campaign.target is None:
        return _default_target(workspace, it, folder)
    prop, gap = read_info(folder).prop, _level_gap(workspace, it, folder)
    return _shifted(prop, it.campaign.target.of(prop), -(gap or 0))


def as_candidates(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("smiles", pl.lit(None, pl.String).alias(ERROR))


def _shifted(prop: Property, value: float, gap: float) -> float:
    """On a log scale, a gap is a factor."""
    return value * 2**gap if prop.scale == "log2" else value + gap


def _level_gap(workspace: Workspace, it: Progress, folder: Path) -> float | None:
    """How far the verified level lies above the model's, on its scale; None if too few values tell."""
    info = read_info(folder)
    if current_name(workspace, info.fidelity) == it.campaign.verify.level:
        return 0.0
    known = verified_values(workspace, it).head(_MOST_PREDICTED)
    if len(known) < MIN_ANCHORED:
        return None
    with np.errstate(all="ignore"):  # What has no logarithm is left out.
        verified, predicted = (
            info.prop.to_scale(each.to_numpy())
            for each in (known["value"], _predicted(workspace, it, folder, known))
        )
        gaps = (verified - predicted)[np.isfinite(verified - predicted)]
    return float(np.median(gaps)) if len(gaps) >= MIN_ANCHORED else None


def _default_target(workspace: Workspace, it: Progress, folder: Path) -> float:
    """The best tenth of the first data, at the model's level.

    At another level they are predicted: the picks that were measured there are no fair sample.
    So they are if they have conditions, since the target is for those of the campaign.
    """
    info = read_info(folder)
    first = first_data(workspace, it.campaign, it.prop, it.rounds) if len(it.rounds) else None
    if first is None or first.is_empty():
        level = level_of_most(info)
        first = TrainingSet.load(folder).materials.filter(fidelity=level)
    else:
        level = first_level(workspace, it.rounds)
    values = first["value"]
    if level != info.fidelity or info.encoding:
        some = first.sample(min(len(first), _MOST_PREDICTED), seed=0)
        values = _predicted(workspace, it, folder, some).drop_nulls()
    return default_target(values.to_numpy(), it.campaign.minimize)


def _predicted(workspace: Workspace, it: Progress, folder: Path, rows: pl.DataFrame) -> pl.Series:
    """At the campaign's conditions."""
    model = load_model(folder)
    conditions = model.info.encoding.sources(at=conditions_of(workspace, it, folder))
    return model.predict_rows(as_candidates(rows), ["smiles"], conditions=conditions)["prediction"]
