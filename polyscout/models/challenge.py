"""Is a model with new data worse than the one without? And have the data drifted?"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import binom

from polyscout.models.calibration import COVERAGE
from polyscout.models.comparison import compare_predictions
from polyscout.models.dataset import Dataset
from polyscout.models.trained import Model

TOLERANCE = 0.05  # Of the champion's RMSE.
_SURPRISE = 0.01
_USUALLY_OUTSIDE = 0.1


def judge(
    champion: pl.DataFrame, challenger: pl.DataFrame, known: NDArray[np.bool_], tolerance: float
) -> dict[str, float | bool]:
    """From out-of-fold tables of the same rows, of which the champion has `known` some.

    The challenger loses if its error is larger by more than the tolerance and by more than chance,
    on the known rows or on all. The known rows decide by themselves, since a model that has learned
    wrong rows predicts those better.
    """
    verdicts = []
    for rows in (known, np.ones(len(known), np.bool_)):
        if rows.sum() > 1:
            table = compare_predictions(
                {"old": champion.filter(rows), "new": challenger.filter(rows)}
            )
            old, new = table.sort("recipe", descending=True).to_dicts()
            worse = new["worse_than_best"] and new["rmse"] > (1 + tolerance) * old["rmse"]
            verdicts.append(
                {"worse": worse, "champion_rmse": old["rmse"], "challenger_rmse": new["rmse"]}
            )
    return next((verdict for verdict in verdicts if verdict["worse"]), verdicts[-1])


def drift(champion: Model, fresh: Dataset) -> dict[str, float | bool]:
    """How the champion does on rows that it has never seen."""
    found, values = champion.predict_matrix(fresh.x, fresh.graphs()), fresh.rows["value"]
    missed = int((~values.is_between(found["lower"], found["upper"])).sum())
    outside = int((~found["in_domain"]).sum())
    chances = binom.sf([missed - 1, outside - 1], len(values), [1 - COVERAGE, _USUALLY_OUTSIDE])
    return {
        "new_bias": float(np.mean((values - found["prediction"]).to_numpy())),
        "new_coverage": 1 - missed / len(values),
        "new_outside": outside / len(values),
        "drift": bool(chances.min() < _SURPRISE),
    }
