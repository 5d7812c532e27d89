"""Fitting the process: its variances are those that make the rows most probable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, inv
from scipy.optimize import minimize

from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.encoding import PREFIX
from polyscout.models.fit_blend import importance
from polyscout.models.mixing.likeness import Likeness
from polyscout.models.mixing.parts import Parts
from polyscout.models.mixing.process import (
    OWN_KERNELS,
    SHARED_KERNELS,
    Frame,
    Process,
    Rows,
    coupling,
    own_kernels,
    shared_kernels,
    summed,
)
from polyscout.models.mixing.rules import Rule
from polyscout.models.mixing.traits import traits_of
from polyscout.models.neighbours import Neighbours, is_environment
from polyscout.selection.rows import some_rows

MOST_ROWS = 1500
_TUNING_ROWS = 500
_TREES = 30
_FEATURE_VARIANCE, _NOISE = 3e-5, 0.01  # Priors, for values of unit spread.
_LEAST_NOISE = 1e-4  # The similarities are in single precision.
_GENEROUS = 4.0  # From the prior itself, the search would take a deep eutectic for noise.
_TAIL_FREEDOM, _OUTLIER_ROUNDS = 3.0, 5
_LOG_SPREAD = 2.0  # The standard deviation of every prior on a logarithm of a variance.


def fit_likeness(parts: Parts, y: Vector, names: Sequence[str], seed: int) -> Likeness:
    """It weighs the descriptors and the conditions that matter to these rows."""
    x, mixes, some = parts.units.x, parts.mixes, some_rows(len(y), MOST_ROWS, seed)
    dense = x[:, ~is_environment(names)][mixes.unit[some]]
    means: Matrix = np.einsum("rc,rcd->rd", mixes.mass[some], dense).astype(np.float32)
    count = sum(name.startswith(PREFIX) for name in names)
    weights, width = importance(means, y[some], seed, _TREES), len(names) - count
    of_descriptors, of_conditions = np.split(weights, [len(weights) - count])
    conditions, shares = x[:, width:].astype(np.float64), np.sqrt(of_conditions)
    spread = np.where(np.ptp(conditions, axis=0) > 0, conditions.std(axis=0), np.inf)
    return Likeness(
        Neighbours.fit(np.ascontiguousarray(x[:, :width]), names[:width], of_descriptors),
        conditions.mean(axis=0),
        np.sqrt(shares / shares.sum()) / spread,
    )


def most_telling(parts: Parts, most: int, seed: int) -> Index:
    """Rows in whole families, and of the homopolymers first those that are components."""
    mixes, rng = parts.mixes, np.random.default_rng(seed)
    component = np.unique(parts.units.ids, return_inverse=True)[1][mixes.unit]
    family = np.unique(np.sort(component, axis=1), axis=0, return_inverse=True)[1]
    turn = rng.random(family.max() + 1)[family]
    # A family of many rows spreads over the turns, so that it cannot fill the sample alone.
    turn = np.where(np.bincount(family)[family] > most / 20, rng.random(len(turn)), turn)
    is_component = np.isin(component[:, 0], component[mixes.is_mixed])
    turn *= np.where(mixes.is_mixed, 1, 0.5)
    order = np.argsort(turn + ~is_component, kind="stable")
    return np.sort(order[mixes.costs[order].cumsum() <= most])


def fit_process(parts: Parts, y: Vector, names: Sequence[str], rule: Rule, seed: int) -> Process:
    """For at most `MOST_ROWS`. The rule and the features need the units' values, so each pass
    starts from those of the last."""
    traits = traits_of(parts.homopolymers)
    frame = Frame(
        fit_likeness(parts, y, names, seed),
        float(y.mean()),
        float(y.std()) or 1.0,
        traits.mean(axis=0),
        np.where(traits.std(axis=0) > 1e-6, traits.std(axis=0), np.inf),
    )

    def linearised(some: Parts, ends: Vector, values: Vector) -> tuple[Rows, Vector]:
        rows = frame.rows(some, ends, rule)
        constant = rule.mean(some.mixes, ends[some.mixes.unit]) - rows.weights @ (
            ends - frame.centre
        )
        return rows, (values - constant) / frame.spread

    rows, target = linearised(parts, np.full(len(traits), frame.centre), y)
    seen = np.unique(rows.keys)
    process = Process(
        frame,
        rows,
        target,
        np.array([*frame.likeness.priors.values()]),
        np.array([*SHARED_KERNELS.values()]),
        np.array([*OWN_KERNELS.values()]),
        np.full(rows.features.shape[1], _FEATURE_VARIANCE),
        _NOISE,
        seen,
        np.zeros(len(seen)),
    )
    ends, some = process.ends(parts.units), most_telling(parts, _TUNING_ROWS, seed)
    own_ends = ends[np.unique(parts.mixes.unit[some])]
    process = _tuned(process, *linearised(parts.take(some), own_ends, y[some]))
    rows, target = linearised(parts, ends, y)
    process = _with_outliers(replace(process, taught=rows, target=target))
    rows, target = linearised(parts, process.ends(parts.units), y)
    return replace(process, taught=rows, target=target)


def _with_outliers(process: Process) -> Process:
    """Most pairs keep close to the rule, and a few leave it far. So the pairs' own variances have
    heavy tails, as in Student's distribution. MacKay's fixed point finds each."""
    rows, pairs = process.taught, process.taught.mixes.pairs
    own = process.usual_own(process.frame.likeness.kernels(rows.units, rows.units), rows, rows)
    at, usual = np.searchsorted(process.seen, rows.keys), process.covariance
    scales = np.ones(len(process.seen))
    for _ in range(_OUTLIER_ROUNDS):
        covariance = usual + summed((scales[at, None] - 1) * own, rows, rows)
        inverse = inv(covariance, check_finite=False, assume_a="pos")
        alpha = (inverse @ process.target)[pairs.row]
        squares = scales**2 * np.bincount(at, alpha * (own @ alpha))
        freedom = scales * np.bincount(at, (inverse[pairs.row][:, pairs.row] * own).sum(axis=1))
        scales = np.maximum((_TAIL_FREEDOM + squares) / (_TAIL_FREEDOM + freedom), 1)
    return replace(process, excess=scales - 1)


def _tuned(prior: Process, rows: Rows, y: Vector) -> Process:
    """Each feature has a variance of its own, so the few that matter stand out (automatic relevance
    determination; MacKay, ASHRAE Trans. 100, 1053, 1994). Two last parameters scale all the
    pairs' kernels and all the features."""
    of_units = prior.frame.likeness.kernels(rows.units, rows.units)
    of_pairs = [*shared_kernels(of_units, rows, rows), *own_kernels(of_units, rows, rows)]
    kernels = np.array(
        [
            *(rows.weights @ each @ rows.weights.T for each in of_units.values()),
            *(summed(each, rows, rows) for each in of_pairs),
            np.eye(len(y)),
        ]
    )
    level = rows.slopes.sum(axis=1)
    fixed = rows.constants.offset_variance * np.outer(level, level) + _LEAST_NOISE * np.eye(len(y))
    alike, features = coupling(rows, rows), rows.features
    usual = np.r_[prior.end_variances, prior.shared_variances, prior.own_variances, prior.noise]

    is_of_pairs = np.r_[np.zeros(len(of_units)), np.ones(len(of_pairs)), 0]

    def variances(free: Vector) -> tuple[Vector, Vector]:
        own, of_features, (all_pairs, all_features) = np.split(free, [len(usual), -2])
        return (
            usual * np.exp(own + all_pairs * is_of_pairs),
            prior.feature_variances * np.exp(of_features + all_features),
        )

    def loss(free: Vector) -> tuple[float, Vector]:
        own, of_features = variances(free)
        covariance = fixed + np.tensordot(own, kernels, 1)
        covariance += alike * (features * of_features @ features.T)
        try:
            factor = cho_factor(covariance, check_finite=False)
        except np.linalg.LinAlgError:
            return 1e12, free
        inverse = cho_solve(factor, np.eye(len(y)), check_finite=False)
        alpha = inverse @ y
        pull = (inverse - np.outer(alpha, alpha)) / 2
        by_feature = of_features * ((pull * alike) @ features * features).sum(axis=0)
        by_kernel = own * np.tensordot(kernels, pull)
        gradient = np.r_[by_kernel, by_feature, by_kernel @ is_of_pairs, by_feature.sum()]
        away = free / _LOG_SPREAD**2
        return y @ alpha / 2 + np.log(factor[0].diagonal()).sum() + away @ free / 2, gradient + away

    start = np.zeros(len(usual) + features.shape[1] + 2)
    start[-2] = _GENEROUS
    bounds = [(-10, 4)] * len(of_units) + [(-10, 9)] * (len(start) - len(of_units))
    options = {"maxiter": 40, "ftol": 1e-5}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    of_kernels, of_features = variances(best)
    of_ends, shared, own = np.split(of_kernels[:-1], [len(of_units), -len(OWN_KERNELS)])
    return replace(
        prior,
        end_variances=of_ends,
        shared_variances=shared,
        own_variances=own,
        feature_variances=of_features,
        noise=float(of_kernels[-1]) + _LEAST_NOISE,
    )
