"""One Gaussian process over the components' own values and the departures from their rule.

A row is linear in both, so homopolymers and copolymers teach each other. Every term of a departure
is a smooth function of the fractions, and vanishes with either unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.models.dataset import Mask, Vector
from polyscout.models.fitted import BLOCK_ROWS
from polyscout.models.mixing.likeness import Likeness
from polyscout.models.mixing.parts import Mixes, Pairs, Parts, Units, pair_keys, places_in
from polyscout.models.mixing.rules import Rule
from polyscout.models.mixing.traits import pair_features, traits_of

# The prior variance of each kernel, for values of unit spread. Some carry over to new pairs, and
# some are a pair's own.
SHARED_KERNELS = {"all alike": 1e-3, "either unit": 1e-3, "both units": 1e-3, "contrast": 1e-3}
OWN_KERNELS = {"size": 5e-4, "shape": 6e-3, "dip": 2e-4, "change with conditions": 5e-4}
_ALIKE = np.array([[1, 0.6, 0.2, 0.2], [0.6, 1, 0.1, 0.1], [0.2, 0.1, 1, 0.5], [0.2, 0.1, 0.5, 1]])


class Constants(NamedTuple):
    """What the fit does not tune. They are saved with it."""

    offset_variance: float = 4.0
    # How alike one pair's departures are in two architectures, in the order of `ARCHITECTURES`.
    alike: Vector = _ALIKE
    shape_width: float = 0.8  # In `Pairs.lean`.
    dip_width: float = 0.25
    # However well other pairs explain a departure's size, so much of it may have any smooth shape.
    free_share: float = 0.7
    free_noise: float = 0.1  # Of the noise, which the rest of the variance already holds.
    trait_reach: float = 3.0  # Standard deviations, beyond which a trait is not extrapolated.


@dataclass(frozen=True)
class Rows:
    """Some rows as the process sees them."""

    mixes: Mixes
    units: Units
    slopes: Vector  # Of the rule, for each component.
    features: Vector
    constants: Constants = field(default_factory=Constants)

    @cached_property
    def keys(self) -> NDArray[np.bytes_]:
        return pair_keys(self.units, self.mixes.pairs)

    @cached_property
    def weights(self) -> Vector:
        """Rows by units."""
        weights = np.zeros((len(self.slopes), len(self.units.ids)))
        np.add.at(weights, (np.arange(len(weights))[:, None], self.mixes.unit), self.slopes)
        return weights


def coupling(left: Rows, right: Rows) -> Vector:
    return np.asarray(left.constants.alike[left.mixes.architecture][:, right.mixes.architecture])


def summed(kernel: Vector, left: Rows, right: Rows) -> Vector:
    """A kernel between pairs as one between rows."""
    return right.mixes.by_row(left.mixes.by_row(kernel).T).T


def _contacts(left: Rows, right: Rows) -> Vector:
    one, other = left.mixes.pairs, right.mixes.pairs
    alike = left.constants.alike[one.architecture][:, other.architecture]
    return np.outer(one.contact, other.contact) * alike


def _four(of_units: Vector, one: Pairs, other: Pairs) -> list[Vector]:
    return [of_units[a][:, b] for a in (one.first, one.second) for b in (other.first, other.second)]


def shared_kernels(of_units: dict[str, Vector], left: Rows, right: Rows) -> Iterator[Vector]:
    """Those of `SHARED_KERNELS`, between pairs, from the kernels between their units."""
    one, other = left.mixes.pairs, right.mixes.pairs
    aa, ab, ba, bb = _four(of_units["similar"], one, other)
    contacts, contrast = _contacts(left, right), aa - ab - ba + bb
    leaning = np.outer(one.lean, other.lean)
    yield contacts
    yield contacts * (aa + ab + ba + bb + contrast * leaning) / 2
    yield contacts * (aa * bb + ab * ba + (aa * bb - ab * ba) * leaning / 2)
    yield contacts * 4 * contrast**2


def own_kernels(of_units: dict[str, Vector], left: Rows, right: Rows) -> Iterator[Vector]:
    """Those of `OWN_KERNELS`, between pairs. One size for a whole series is thought unlikely until
    several compositions show it, so what is measured at one fades towards the others."""
    one, other = left.mixes.pairs, right.mixes.pairs
    same = _contacts(left, right) * _same_pair(left, right)
    yield same
    for width in (left.constants.shape_width, left.constants.dip_width):
        yield same * _smooth(one, other, width)
    linear = of_units.get("linear")
    yield same * (0 if linear is None else linear[one.first][:, other.first])


def _same_pair(left: Rows, right: Rows) -> Mask:
    keys = np.unique(np.r_[left.keys, right.keys], return_inverse=True)[1]
    return np.asarray(keys[: len(left.keys), None] == keys[len(left.keys) :])


def _smooth(one: Pairs, other: Pairs, width: float) -> Vector:
    return np.asarray(np.exp(-(((one.lean[:, None] - other.lean) / width) ** 2) / 2))


@dataclass(frozen=True)
class Frame:
    """The scales that the training rows set."""

    likeness: Likeness
    centre: float
    spread: float
    trait_centre: Vector
    trait_spread: Vector  # Infinite for a trait that did not vary.
    constants: Constants = field(default_factory=Constants)

    def rows(self, parts: Parts, ends: Vector, rule: Rule) -> Rows:
        mixes = parts.mixes
        paired = np.union1d(mixes.pairs.first, mixes.pairs.second)
        traits = np.zeros((len(ends), len(self.trait_centre)))
        traits[paired] = traits_of([parts.homopolymers[at] for at in paired])
        features = pair_features(
            mixes.pairs,
            (traits - self.trait_centre) / self.trait_spread,
            (ends - self.centre) / self.spread,
            self.constants.trait_reach,
        )
        slopes = rule.slopes(mixes, ends)
        return Rows(mixes, parts.units, slopes, mixes.by_row(features), self.constants)


@dataclass(frozen=True)
class Process:
    frame: Frame
    taught: Rows
    target: Vector  # Standardised.
    end_variances: Vector
    shared_variances: Vector
    own_variances: Vector
    feature_variances: Vector
    noise: float
    seen: NDArray[np.bytes_]  # The sorted keys of the training pairs,
    excess: Vector  # and how many times the usual own variances each has, beyond the first.
    solved: Vector = field(default_factory=lambda: np.empty(0))  # See `without_target`.

    def without_target(self) -> "Process":
        """It predicts the same from the rows' weights."""
        return replace(self, target=np.empty(0), solved=self._alpha)

    def _of_pairs(self, values: Vector, rows: Rows) -> Vector:
        """From a value for each of `seen`; zero for a new pair."""
        return np.asarray(np.r_[values, 0][places_in(self.seen, rows.keys)])

    def _between_units(self, kernels: dict[str, Vector]) -> Vector:
        tuned = np.tensordot(self.end_variances, [*kernels.values()], 1)
        return np.asarray(self.frame.constants.offset_variance + tuned)

    def usual_own(self, of_units: dict[str, Vector], left: Rows, right: Rows) -> Vector:
        """Between pairs."""
        return _weighted_sum(self.own_variances, own_kernels(of_units, left, right))

    def _covariances(self, left: Rows, right: Rows) -> tuple[Vector, Vector]:
        """Of the rows' means by the rule, and of their departures."""
        kernels = self.frame.likeness.kernels(left.units, right.units)
        of_pairs = _weighted_sum(self.shared_variances, shared_kernels(kernels, left, right))
        scales = 1 + self._of_pairs(self.excess, left)
        of_pairs += scales[:, None] * self.usual_own(kernels, left, right)
        departures = left.features * self.feature_variances @ right.features.T
        departures = departures * coupling(left, right) + summed(of_pairs, left, right)
        return left.weights @ self._between_units(kernels) @ right.weights.T, departures

    @cached_property
    def _taught_covariances(self) -> tuple[Vector, Vector]:
        return self._covariances(self.taught, self.taught)

    @property
    def covariance(self) -> Vector:
        """Of the training rows."""
        noise = self.noise * np.eye(len(self.taught.slopes))
        return np.asarray(np.add(*self._taught_covariances) + noise)

    @cached_property
    def _root(self) -> Vector:
        return np.asarray(np.linalg.cholesky(self.covariance), np.float64)

    @cached_property
    def _alpha(self) -> Vector:
        if len(self.solved):
            return self.solved
        return _whitened(self._root, _whitened(self._root, self.target), transposed=True)

    def ends(self, units: Units) -> Vector:
        """The value of each unit's homopolymer."""
        between = self._between_units(self.frame.likeness.kernels(units, self.taught.units))
        standard = between @ (self.taught.weights.T @ self._alpha)
        return np.asarray(self.frame.centre + self.frame.spread * standard)

    def departures(self, parts: Parts, ends: Vector, rule: Rule) -> tuple[Vector, Vector]:
        """Each row's departure from the rule, and the standard deviation of a measurement of it."""
        count = len(parts.mixes.unit)
        departure, variance = np.empty((2, count))
        starts = np.flatnonzero(np.diff(parts.mixes.costs.cumsum() // BLOCK_ROWS)) + 1
        for block in np.split(np.arange(count), starts):
            own_ends = ends[np.unique(parts.mixes.unit[block])]
            rows = self.frame.rows(parts.take(block), own_ends, rule)
            of_means, of_departures = self._covariances(rows, self.taught)
            departure[block] = of_departures @ self._alpha
            prior = np.add(*self._covariances(rows, rows))
            variance[block] = self.noise + _left(prior, of_means + of_departures, self._root)
            free = self._free_shape(rows, rows), self._free_shape(rows, self.taught)
            variance[block] += _left(*free, self._free_root)
        return self.frame.spread * departure, self.frame.spread * np.sqrt(variance)

    @cached_property
    def _sizes(self) -> Vector:
        """For each of `seen`, the square of its departure, as it would be at equal masses."""
        mixes, at = self.taught.mixes, places_in(self.seen, self.taught.keys)
        departures, pairs = self._taught_covariances[1] @ self._alpha, mixes.pairs
        sizes = departures[pairs.row] / mixes.by_row(pairs.contact)[pairs.row]
        return np.bincount(at, (pairs.contact * sizes) ** 2) / np.bincount(at, pairs.contact**2)

    def _free_shape(self, left: Rows, right: Rows) -> Vector:
        """A covariance in proportion to the pair's departure. It only widens intervals, and only
        away from what was measured: in the fit, it would mute the pairs that teach most."""
        constants = self.frame.constants
        smooth = _smooth(left.mixes.pairs, right.mixes.pairs, constants.shape_width)
        kernel = _contacts(left, right) * _same_pair(left, right) * smooth
        sizes = self._of_pairs(self._sizes, left)
        return summed(constants.free_share**2 * sizes[:, None] * kernel, left, right)

    @cached_property
    def _free_root(self) -> Vector:
        covariance = self._free_shape(self.taught, self.taught)
        covariance += self.frame.constants.free_noise * self.noise * np.eye(len(covariance))
        return np.asarray(np.linalg.cholesky(covariance), np.float64)


def _weighted_sum(variances: Vector, kernels: Iterator[Vector]) -> Vector:
    return np.asarray(sum(map(np.multiply, variances, kernels)))


def _whitened(root: Vector, values: Vector, transposed: bool = False) -> Vector:
    from scipy.linalg import solve_triangular  # Slow to import, and most models have no process.

    return np.asarray(
        solve_triangular(root, values, int(transposed), lower=True, check_finite=False)
    )


def _left(prior: Vector, across: Vector, root: Vector) -> Vector:
    """What the training rows leave of some rows' variances."""
    explained = _whitened(root, across.T)
    return np.asarray(np.maximum(prior.diagonal() - (explained**2).sum(axis=0), 0))
