"""Out-of-fold predictions and the scores that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polyscout.chem.material import kinds_by_id
from polyscout.errors import PolyscoutError
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Dataset, Mask, Vector
from polyscout.models.fitted import Estimate
from polyscout.models.kinds import are_learned, learned_kinds
from polyscout.models.validation import Folds
from polyscout.settings import Settings

_TOP_SHARE = 0.05
_TOO_FEW_EXACT = "Nearly all values are bounds, which cannot score a model. Ingest exact ones too."


class Scores(Settings):
    """Out of fold, on the property's model scale."""

    r2: float
    rmse: float
    coverage: float
    interval_width: float
    top_recall: float  # The share of the highest 5% of materials that is predicted to be there.


def gather(folds: Folds, estimates: Sequence[Estimate]) -> Estimate:
    """The estimates for each fold's rows, put back in row order."""
    back = np.argsort(np.argsort(folds.of_row, kind="stable"))
    return Estimate.joined(estimates).take(back)


def calibrate(data: Dataset, estimate: Estimate, rows: Mask | bool = True) -> Calibration:
    """On some `rows`, but for the suspects among them."""
    if data.anchor:
        return data.anchor.calibration
    if not (rows & data.trusted).any():
        raise PolyscoutError(_TOO_FEW_EXACT)
    used = rows & ~data.suspect
    groups = data.groups[used]
    curves = len(np.unique(groups)) if data.encoding else None
    return Calibration.fit(estimate.take(used), data.y[used], data.side[used], curves, groups)


def scored(data: Dataset, folds: Folds) -> Mask:
    """The rows of the out-of-fold table: neither a bound nor a suspect can be scored."""
    if (rows := folds.scored & data.trusted).sum() < 2:
        raise PolyscoutError(_TOO_FEW_EXACT)
    return rows


def out_of_fold(data: Dataset, folds: Folds, estimate: Estimate) -> pl.DataFrame:
    """The scored rows. Each fold's intervals and domain are calibrated on the other folds alone."""
    half, inside = np.empty(len(data.y)), np.empty(len(data.y), np.bool_)
    for fold in range(folds.count):
        test = folds.of_row == fold
        calibration = calibrate(data, estimate, ~test)
        half[test] = calibration.half_widths(estimate)[test]
        inside[test] = calibration.in_domain(estimate)[test]
    learned = learned_kinds(data.with_lower()[0].rows["material_id"])
    inside &= are_learned(kinds_by_id(data.rows["material_id"]), learned).to_numpy()
    table = data.rows.select("material_id", "smiles").with_columns(
        group=data.groups,
        fold=folds.of_row,
        observed=data.y,
        prediction=estimate.value,
        lower=estimate.value - half,
        upper=estimate.value + half,
        in_domain=inside,
    )
    return table.filter(scored(data, folds))


def score(table: pl.DataFrame) -> Scores:
    observed, predicted = table["observed"].to_numpy(), table["prediction"].to_numpy()
    error = float(np.mean((observed - predicted) ** 2))
    lower, upper = table["lower"].to_numpy(), table["upper"].to_numpy()
    materials = table.group_by("material_id", maintain_order=True).agg(
        pl.col("observed", "prediction").mean()
    )
    return Scores(
        r2=1 - error / observed.var() if np.ptp(observed) else 0.0,
        rmse=math.sqrt(error),
        coverage=float(np.mean((lower <= observed) & (observed <= upper))),
        interval_width=np.mean(upper - lower),
        top_recall=_recall(materials["observed"].to_numpy(), materials["prediction"].to_numpy()),
    )


def _recall(observed: Vector, predicted: Vector) -> float:
    count = math.ceil(_TOP_SHARE * len(observed))
    return (
        len(np.intersect1d(np.argsort(observed)[-count:], np.argsort(predicted)[-count:])) / count
    )


def mean_baseline(data: Dataset, folds: Folds) -> Scores:
    """The scores of always predicting the training rows' mean. Its recall is that of chance."""
    trusted = np.flatnonzero(data.trusted)
    training = (np.intersect1d(folds.training(fold), trusted) for fold in range(folds.count))
    means = np.array([data.y[rows].mean() for rows in training])[folds.of_row]
    estimate = Estimate(means, np.zeros(len(means)), np.ones(len(means), np.bool_), means[:, None])
    table = out_of_fold(replace(data, anchor=None), folds, estimate)
    materials = table["material_id"].n_unique()
    return score(table).model_copy(
        update={"top_recall": math.ceil(_TOP_SHARE * materials) / materials}
    )
