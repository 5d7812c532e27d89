"""Conformal intervals and the applicability domain, from out-of-fold errors.

Errors are divided by a fitted scale that grows with novelty and follows the predicted value
(normalised conformal prediction; Lei et al., J. Am. Stat. Assoc. 113, 1094, 2018).

A search looks at the highest or the lowest predictions. Errors there are larger than a smooth scale
expects and come in families, and few rows show it. So the scale has a margin at both ends. The
quantile is taken after that, which keeps the coverage over all rows.

A model that has learned from copolymers has a scale of its own for them and for the units that it
learned from. It takes over as any other homopolymer gains a second component. A mixing rule that no
data have tested widens the interval.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Mask, Vector
from polyscout.models.fitted import Estimate
from polyscout.settings import Settings

COVERAGE = 0.9
_FAMILIAR_SHARE = 0.95
_SHRINKAGE = 15.0  # In rows: with fewer, the scale stays close to its prior.
_PRIOR_SLOPES = np.array([0.2, 0.0])
_REACH = 4.0  # Standard deviations, beyond which the scale is not extrapolated.
_NORMAL_WIDTH = NormalDist().inv_cdf((1 + COVERAGE) / 2)
_LEAST_PLAIN = 10  # Rows of homopolymers, for a scale of their own.
_PRIOR_GROUPS = 20  # The held-out pairs are joined by so many with normal errors.
_LEAST_SIGMAS = 1.0  # The rows of a few pairs may all be right by luck.
# Quantiles of the predicted value. An end's factor sets in at the first and is whole at the last;
# the rows beyond the middle one show the size of its errors.
_END_QUANTILES = (0.8, 0.85, 0.88)
# It aims an end at about 96%, since the coverage of a few dozen rows scatters by four points.
_END_MARGIN = 1.6
_TELLING_QUANTILE = 0.85  # Of the errors. A higher one would rest on a single row of an end.
_MOST_END_EXCESS = 3.0


class End(Settings):
    """Widths grow by `factor` as the predicted value goes from `start` to `full`, and stay so."""

    start: float
    full: float
    factor: float


class Calibration(Settings):
    centre: tuple[float, float]  # Of novelty and of the predicted value.
    spread: tuple[float, float]
    slopes: tuple[float, float]  # Of the log scale on those two.
    half_width: float
    max_novelty: float
    # A half-width over `Estimate.sigma`. How far a new pair misses says little of a measured one.
    sigmas: float = _NORMAL_WIDTH
    measured_sigmas: float = _NORMAL_WIDTH
    all_mixed: bool = False  # For lack of homopolymers, they too take that width.
    # A model that was saved without these gets the defaults, so those never change.
    reach: float = 4.0
    doubt_sigmas: float = NormalDist().inv_cdf(0.95)  # A half-width over `Estimate.doubt`.
    ends: tuple[End, ...] = ()

    @classmethod
    def fit(
        cls,
        estimate: Estimate,
        observed: Vector,
        side: Vector | None = None,
        curves: int | None = None,
        groups: Index | None = None,
    ) -> "Calibration":
        """Where `side` is 1 or -1, the true value lies above or below the observed one.

        Rows that lie on `curves`, one for each material, err together and count as only so many.
        So do the compositions of a new pair, which share one of `groups`.
        """
        side, estimate = np.zeros(len(observed)) if side is None else side, estimate.filled()
        exact, misses = side == 0, observed - estimate.value
        errors = np.where(exact, np.abs(misses), side * misses)  # For a bound, the least error.
        plain = estimate.mixed == 0
        if plain.all():
            return cls._of_novelty(estimate, errors, exact, curves)
        all_mixed = bool((plain & exact).sum() < _LEAST_PLAIN)
        own = plain | all_mixed
        first = cls._of_novelty(estimate.take(own), errors[own], exact[own], curves).model_copy(
            update={"all_mixed": all_mixed}
        )
        fixed, scale = first._widths(estimate)
        rows, scores = (scale > 0) & (errors >= 0), (errors - fixed) / np.where(scale > 0, scale, 1)
        new, measured = rows & (estimate.measured <= 0.5), rows & (estimate.measured > 0.5)
        count = int(new.sum()) if groups is None else len(np.unique(groups[new]))
        familiar = max(first.max_novelty, float(np.quantile(estimate.novelty, _FAMILIAR_SHARE)))
        return first.model_copy(
            update={
                "sigmas": _sigmas(scores[new], exact[new], count),
                "measured_sigmas": _sigmas(scores[measured], exact[measured], int(measured.sum())),
                "max_novelty": familiar,
            }
        )

    @classmethod
    def _of_novelty(
        cls, estimate: Estimate, errors: Vector, exact: Mask, curves: int | None
    ) -> "Calibration":
        drivers = np.column_stack([estimate.novelty, estimate.value])
        centre, spread = drivers.mean(axis=0), drivers.std(axis=0) + 1e-30
        standard = np.clip((drivers - centre) / spread, -_REACH, _REACH)
        slopes = _log_linear_slopes(standard[exact], errors[exact])
        scores, telling = errors / np.exp(standard @ slopes), errors >= 0
        ends = _ends(estimate.value, scores, exact)
        scores /= _end_factors(ends, estimate.value)
        return cls(
            centre=tuple(centre),
            spread=tuple(spread),
            slopes=tuple(slopes),
            half_width=_conformal_quantile(scores[telling], exact[telling], curves),
            max_novelty=np.quantile(estimate.novelty, _FAMILIAR_SHARE),
            reach=_REACH,
            doubt_sigmas=_NORMAL_WIDTH,
            ends=ends,
        )

    def half_widths(self, estimate: Estimate) -> Vector:
        estimate = estimate.filled()
        fixed, scale = self._widths(estimate)
        sigmas = self.sigmas + estimate.measured * (self.measured_sigmas - self.sigmas)
        return fixed + sigmas * scale

    def _widths(self, estimate: Estimate) -> tuple[Vector, Vector]:
        """A part of each half-width, and what `sigmas` multiplies for the rest."""
        drivers = np.column_stack([estimate.novelty, estimate.value])
        standard = np.clip((drivers - self.centre) / self.spread, -self.reach, self.reach)
        plain = self.half_width * np.exp((standard * self.slopes).sum(axis=1))
        plain *= _end_factors(self.ends, estimate.value)
        share = (estimate.sigma > 0) * np.maximum(estimate.mixed, self.all_mixed)
        return (1 - share) * plain + self.doubt_sigmas * estimate.doubt, share * estimate.sigma

    def in_domain(self, estimate: Estimate) -> NDArray[np.bool_]:
        return (estimate.novelty <= self.max_novelty) & estimate.in_range


def _ends(values: Vector, scores: Vector, exact: Mask) -> tuple[End, ...]:
    """The margin, and more for an end whose own scores are larger than those of the middle."""
    low, high = np.quantile(values, [1 - _END_QUANTILES[0], _END_QUANTILES[0]])
    middle = scores[exact & (low <= values) & (values <= high)]
    ends, usual = [], np.quantile(middle, _TELLING_QUANTILE) if len(middle) else 0
    for sign in (-1, 1):
        start, edge, full = np.quantile(sign * values, _END_QUANTILES)
        own = scores[exact & (sign * values >= edge)]
        excess = np.quantile(own, _TELLING_QUANTILE) / usual if len(own) and usual > 0 else 1
        trust = len(own) / (len(own) + _SHRINKAGE)
        factor = _END_MARGIN * np.clip(excess, 1, _MOST_END_EXCESS) ** trust
        if full > start:
            ends.append(End(start=sign * start, full=sign * full, factor=factor))
    return tuple(ends)


def _end_factors(ends: tuple[End, ...], values: Vector) -> Vector:
    factors = np.ones(len(values))
    for end in ends:
        reached = np.clip((values - end.start) / (end.full - end.start), 0, 1)
        factors *= 1 + (end.factor - 1) * reached
    return factors


def _sigmas(scores: Vector, exact: Mask, groups: int) -> float:
    """With few `groups` it stays near a normal distribution's, whatever one of them does. The model
    has learned from that one since, and has widened its `sigma` already."""
    if not groups:
        return _NORMAL_WIDTH
    count = _PRIOR_GROUPS * len(scores) // groups
    prior = [NormalDist().inv_cdf((count + at + 0.5) / (2 * count)) for at in range(count)]
    scores, exact = np.r_[scores, prior], np.r_[exact, np.ones(count, np.bool_)]
    return max(_at_rank(scores, exact, COVERAGE * len(scores)), _LEAST_SIGMAS)


def _conformal_quantile(scores: Vector, exact: Mask, independent: int | None) -> float:
    count = len(scores)
    independent = min(independent or count, count)
    return _at_rank(scores, exact, math.ceil((independent + 1) * COVERAGE) * count / independent)


def _at_rank(scores: Vector, exact: Mask, rank: float) -> float:
    """A score that is not exact is a lower limit, and passes its weight on (Kaplan and Meier)."""
    order, count = np.argsort(scores), len(scores)
    reached = count * (1 - np.cumprod(1 - exact[order] / np.arange(count, 0, -1)))
    return float(scores[order[min(int(np.searchsorted(reached, rank - 1e-6)), count - 1)]])


def _log_linear_slopes(drivers: Vector, errors: Vector) -> Vector:
    """Penalised gamma regression of the errors' size; novelty may only widen."""
    slopes = _PRIOR_SLOPES.copy()
    curvature = drivers.T @ drivers + _SHRINKAGE * np.eye(2)
    for _ in range(50):
        scaled = errors / np.exp(drivers @ slopes) + 1e-300
        gradient = drivers.T @ (scaled / scaled.mean() - 1) - _SHRINKAGE * (slopes - _PRIOR_SLOPES)
        slopes += 0.5 * np.linalg.solve(curvature, gradient)
        slopes[0] = max(slopes[0], 0.05)
    return slopes
