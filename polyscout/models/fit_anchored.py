"""Fitting the correction of an anchor's model to a few rows.

So few cannot settle ten variances. Each is therefore the mean over draws from its prior, weighted by
how probable they make the rows.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from polyscout.data.levels import Basis
from polyscout.models.anchored import (
    Anchored,
    Correction,
    Frame,
    Known,
    Placed,
    Reach,
    Terms,
    Units,
    standard_errors,
)
from polyscout.models.bounds import mean_beyond
from polyscout.models.calibration import Calibration
from polyscout.models.condition_trial import subjects, terms
from polyscout.models.dataset import Dataset, Index, Vector
from polyscout.models.fit_blend import importance
from polyscout.models.fitted import Fitted
from polyscout.models.mixing.measured import Measured
from polyscout.models.mixing.model import Mixed
from polyscout.models.neighbours import Neighbours
from polyscout.models.referee import Expectation
from polyscout.selection.rows import some_rows

# Unrelated polymers have a similarity of about 0.65, and those of one family 0.9.
_REACH = Reach(of_class=4, of_family=16, of_material=256)
# From so many materials on, they get a measure of their own. By that, even one family has about 0.65.
_LEAST_FOR_MEASURE, _OWN_REACH = 12, _REACH._replace(of_class=2)
_TREES = 50
# The medians of the terms' standard deviations, in units of the spread of the anchor's values.
# Two labs nearly agree. A simulation may be off by as much as materials differ.
_PRIORS: dict[Basis, Terms[float]] = {
    "measured": Terms(
        offset=0.04, slope=0.03, smooth=0.03, family=0.02, material=0.02, mixing=0.1, conditions=0.3,
        class_error=0.7, family_error=0.4, material_error=0.5,
    ),
    "simulated": Terms(
        offset=0.5, slope=0.08, smooth=0.35, family=0.1, material=0.15, mixing=0.1, conditions=0.3,
        class_error=0.7, family_error=0.4, material_error=0.5,
    ),
}  # fmt: skip
_NOISE = 0.03  # The same for repeats.
_LOG_SPREAD = 0.9  # Of each prior: one draw in ten is off by a factor of more than four.
_DRAWS, _TUNING_ROWS, _MOST_ROWS = 512, 100, 1000
_ERRORS = np.array([name.endswith("_error") for name in Terms._fields])
_SLOPE = Terms._fields.index("slope")
_OTHER_SCALE = 4.0  # Levels that differ by more than this factor are brought to one scale first.


class Base(NamedTuple):
    """The anchor's model, and what is known of its level."""

    fitted: Fitted
    calibration: Calibration
    basis: Basis
    values: Vector


def fit_anchored(base: Base, data: Dataset, seed: int = 0) -> Anchored:
    """`data` has the level's own rows, without suspects."""
    data = data.take(some_rows(len(data.y), _MOST_ROWS, seed))
    base = base._replace(fitted=_overruled(base.fitted, data))
    materials = data.materials() if data.is_mixed.any() else ()
    found, units = base.fitted.estimate(data.x, materials), Units.of(base.fitted, data.x, materials)
    frame = _frame(base, data, units, seed)
    error = standard_errors(base.calibration, found)
    rows = frame.place(base.fitted, data.x, units, found.value, error)
    kernels = np.array(rows.kernels(known := _known(rows, units)))

    gain = _gain(base, data.y, found.value)
    misses, exact = (data.y / gain - found.value) / frame.spread, np.flatnonzero(data.side == 0)
    tuning = exact[some_rows(len(exact), _TUNING_ROWS, seed)]
    variances, noise = _variances(
        kernels[:, *np.ix_(tuning, tuning)], misses[tuning], rows.value[tuning], base.basis
    )
    covariance = np.tensordot(variances, kernels, 1) + noise * np.eye(len(misses))
    misses = _with_bounds_filled(misses, data.side, covariance)
    whitening = solve_triangular(np.linalg.cholesky(covariance), np.eye(len(misses)), lower=True)
    alpha = whitening.T @ (whitening @ misses)
    correction = Correction(frame, known, gain, variances, noise, alpha, whitening)
    return Anchored(base.fitted, base.calibration, correction)


def _overruled(fitted: Fitted, data: Dataset) -> Fitted:
    """A copolymer takes a unit's corrected value, and not the one that the anchor's level has."""
    if not (isinstance(fitted, Mixed) and isinstance(measured := fitted.measured, Measured)):
        return fitted
    kept = ~np.isin(measured.ids, data.rows["material_id"].to_list())
    rest = replace(measured, ids=measured.ids[kept], values=measured.values[kept])
    return replace(fitted, measured=rest if kept.any() else None)


def _frame(base: Base, data: Dataset, units: Units, seed: int) -> Frame:
    """A condition counts only if it varies within a material, since labs choose it by the material."""
    columns = np.empty(0, np.int64)
    for term in (
        terms(data, subjects(data, np.zeros(len(data.y), np.int64))) if data.encoding else ()
    ):
        if len(term.contrasts) and not term.is_narrow:
            columns = np.r_[columns, len(data.names) - len(data.encoding.names) + term.columns]
    conditions, points = data.x[:, columns].astype(np.float64), base.fitted.space(units.x)
    neighbours = base.fitted.neighbours.against(points)
    within, reach = neighbours, _REACH
    if data.rows["material_id"].n_unique() >= _LEAST_FOR_MEASURE:
        weights = importance(base.fitted.space(data.x)[:, neighbours.dense], data.y, seed, _TREES)
        within = Neighbours.fit(points, data.names[: points.shape[1]], weights)
        reach = _OWN_REACH
    return Frame(
        neighbours,
        within,
        reach,
        centre=float(base.values.mean()),
        spread=float(base.values.std()) or 1.0,
        columns=columns,
        condition_centre=conditions.mean(axis=0),
        condition_spread=conditions.std(axis=0) + (np.ptp(conditions, axis=0) == 0),
    )


def _known(rows: Placed, units: Units) -> Known:
    mass = np.zeros((len(units.unit), len(units.x)))
    np.add.at(mass, (np.arange(len(mass))[:, None], units.unit), units.mass)
    return Known(mass, rows.mixed, rows.value, rows.error, rows.conditions)


def _gain(base: Base, observed: Vector, predicted: Vector) -> float:
    """1, unless the levels are on different scales, as a proxy and its property may be."""
    own, anchors = float(np.median(observed)), float(np.median(predicted))
    ratio = own / anchors if anchors else 0.0
    is_outside = not base.values.min() <= own <= base.values.max()
    is_far = ratio > 0 and max(ratio, 1 / ratio) > _OTHER_SCALE
    return ratio if base.basis == "simulated" and is_outside and is_far else 1.0


@cache
def _draws(basis: Basis) -> Vector:
    """Standard deviations of the terms, and of the noise in the last column.

    Those of the anchor's error make up just that error, which its many rows have told. Rows of one
    family can then narrow the intervals of that family alone.
    """
    medians = np.array([*_PRIORS[basis], _NOISE])
    normal = ndtri(qmc.Sobol(len(medians), rng=0).random(_DRAWS))
    draws = medians * np.exp(_LOG_SPREAD * normal)
    errors = np.flatnonzero(_ERRORS)
    draws[:, errors] /= np.linalg.norm(draws[:, errors], axis=1, keepdims=True)
    return np.asarray(draws)


def _variances(
    kernels: Vector, misses: Vector, value: Vector, basis: Basis
) -> tuple[Vector, float]:
    """Of the terms, and of the noise. The anchor's error counts as far as its values do, so the
    slope of a first pass scales it in a second."""
    kernels, draws = np.concatenate([kernels, np.eye(len(misses))[None]]), _draws(basis)
    is_error, error_variance = np.r_[_ERRORS, False], 1.0
    for _ in range(2):
        scale = np.where(is_error, error_variance, 1)
        weights = softmax(
            [_log_likelihood(np.tensordot(scale * d**2, kernels, 1), misses) for d in draws]
        )
        variances = scale * np.where(is_error, weights @ draws**2, (weights @ draws) ** 2)
        prior = variances[_SLOPE]
        pull = prior * np.linalg.solve(np.tensordot(variances, kernels, 1), value)
        error_variance = (1 + pull @ misses) ** 2 + prior * (1 - pull @ value)
    return variances[:-1], float(variances[-1])


def _log_likelihood(covariance: Vector, misses: Vector) -> float:
    factor = np.linalg.cholesky(covariance)
    standard = solve_triangular(factor, misses, lower=True, check_finite=False)
    return float(-standard @ standard / 2 - np.log(factor.diagonal()).sum())


def _with_bounds_filled(misses: Vector, side: Vector, covariance: Vector) -> Vector:
    """A bound becomes the mean of what the exact rows imply beyond it."""
    exact: Index = np.flatnonzero(side == 0)
    if len(exact) == len(misses):
        return misses
    weights = np.linalg.solve(covariance[np.ix_(exact, exact)], covariance[exact])
    variance = covariance.diagonal() - (weights * covariance[exact]).sum(axis=0)
    implied = Expectation(misses[exact] @ weights, np.sqrt(np.maximum(variance, 1e-12)))
    return np.where(side == 0, misses, mean_beyond(implied, misses, side))
