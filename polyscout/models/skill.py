"""Does a model predict better than the mean does, by more than chance?

The measure is the likelihood ratio of their out-of-fold errors, n ln(MSE of the mean / MSE).
It needs only what every saved model holds.
"""

import math
from functools import lru_cache
from pathlib import Path

import polars as pl

from polyscout import progress
from polyscout.models.trained import ModelInfo, read_info
from polyscout.models.training_set import scored_rows

# Predictions that are unrelated to the values exceed this at most 1 time in 20, however they are
# scaled: it is the square of the normal distribution's 95th percentile.
_CHANCE = 1.645**2


def _independent_rows(scored: pl.DataFrame) -> float:
    """Rows of one group count for less, as far as their values go together (Kish's design effect)."""
    centred = scored.select("group", deviation=pl.col("observed") - pl.col("observed").mean())
    of_rows = (centred["deviation"] ** 2).sum()
    of_groups = (centred.group_by("group").sum()["deviation"] ** 2).sum()
    return len(scored) * (float(of_rows) / float(of_groups) if of_groups > of_rows else 1)


def beats_the_mean(rmse: float, baseline_rmse: float, scored: pl.DataFrame) -> bool:
    """`scored` has the `group` and the `observed` value of the rows that gave the two errors."""
    if len(scored) < 2:
        return False
    beyond_chance = baseline_rmse**2 * math.exp(-_CHANCE / _independent_rows(scored))
    # The folds' means are a slightly weak rival, which a model with a negative R² can beat.
    return rmse**2 < min(beyond_chance, scored["observed"].to_numpy().var())


def _inherits_skill(info: ModelInfo) -> bool:
    """A few materials, or those of one family, cannot show a model's skill; its anchor's do.
    Whether a simulation says anything of the measurement, twenty materials can tell."""
    if not (info.anchor and info.anchor.has_skill):
        return False
    return info.is_leave_one_out or info.anchor.basis == "measured"


def no_skill_notice(info: ModelInfo, scored: pl.DataFrame) -> str | None:
    """What to tell the user of a model with these out-of-fold rows; None if it has skill."""
    if beats_the_mean(info.scores.rmse, info.baseline.rmse, scored) or _inherits_skill(info):
        return None
    r2 = info.anchor.scores.r2 if info.anchor and info.is_leave_one_out else info.scores.r2
    return (
        f"This model of {info.prop.name} has no skill: on held-out materials it beats the mean by "
        f"no more than chance would (R² {r2:.2f}). Do not trust its predictions or its "
        "ranking. Check the data, or measure more materials."
    )


@lru_cache(maxsize=256)
def skill_notice(folder: Path) -> str | None:
    """The same for a saved model, whose folder never changes."""
    return no_skill_notice(read_info(folder), scored_rows(folder))


def has_skill(folder: Path) -> bool:
    return skill_notice(folder) is None


def misled_notice(info: ModelInfo) -> str | None:
    """For a model that has its skill from a simulation, and whose few rows speak against that."""
    if not (info.anchor and info.anchor.basis == "simulated" and info.is_leave_one_out):
        return None
    if info.scores.rmse <= info.baseline.rmse:
        return None
    return (
        f"On its {info.materials} materials at level {info.fidelity}, this model of {info.prop.name} "
        f"does worse than their mean. It ranks as level {info.anchor.level} does, which they do not "
        "bear out. Measure more before you trust its ranking."
    )


def warn_if_no_skill(folder: Path) -> None:
    if notice := skill_notice(folder) or misled_notice(read_info(folder)):
        progress.log.warning(notice)
