"""For a large table in which each unit meets many others: a few learned numbers for each unit.

The first is the unit's own value. A pair's departure is a Redlich-Kister polynomial in the mole
fractions (Ind. Eng. Chem. 40, 345, 1948). Its coefficients have a part from each unit, and a part
from a few hyperbolas in the differences of their numbers. A hyperbola is how two coupled levels
repel, so it can let the better donor alone set an ionisation potential. A larger network fits the
table better, but learns which units came as the first of a pair, and fails on new pairs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Vector
from polyscout.models.mixing.likeness import Likeness
from polyscout.models.mixing.parts import ARCHITECTURES, Pairs, Parts, Units, pair_keys, places_in
from polyscout.models.mixing.rules import Rule

# Three terms that all architectures share, one for alternation, and three each for blocks and
# blends. These are the signs that they take when the two units change places.
SIGNS = np.array([1, -1, 1, 1, 1, -1, 1, 1, -1, 1])


def shapes(pairs: Pairs) -> Vector:
    """For each pair, what each of its coefficients multiplies."""
    lean = pairs.mole[:, :1] - pairs.mole[:, 1:]
    terms = 4 * pairs.mole.prod(axis=1, keepdims=True) * lean ** np.arange(3)
    _, alternating, block, blend = np.eye(len(ARCHITECTURES))[pairs.architecture].T[..., None]
    return np.hstack([terms, alternating * terms[:, :1], block * terms, blend * terms])


def unit_covariance(likeness: Likeness, left: Units, right: Units) -> Vector:
    kernels = likeness.kernels(left, right)
    same = kernels.pop("same")
    same_length = left.repeats[:, None] == right.repeats
    own = likeness.own_variance * same * (1 + likeness.same_length * same_length)
    return np.asarray(1 + sum(kernels.values()) + own)


class Weights(NamedTuple):
    own: Vector  # From a unit's numbers to the coefficients.
    axes: Vector  # From the differences of the numbers to the hyperbolas,
    shifts: Vector
    heights: Vector  # and from those to the coefficients.
    constant: Vector


class Pass(NamedTuple):
    """Each pair in both orders, one after the other."""

    numbers: Vector
    gaps: Vector
    arguments: Vector
    hyperbolas: Vector
    coefficients: Vector  # Once for each pair.


def forward(weights: Weights, numbers: Vector, first: Index, second: Index) -> Pass:
    own = numbers[np.r_[first, second]]
    gaps = own - np.roll(own, len(first), axis=0)
    arguments = gaps @ weights.axes + weights.shifts
    hyperbolas = np.sqrt(1 + arguments * arguments)
    ahead, back = np.split(own @ weights.own + hyperbolas @ weights.heights + weights.constant, 2)
    return Pass(own, gaps, arguments, hyperbolas, ahead + SIGNS * back)


@dataclass(frozen=True)
class Factors:
    """Several fits from different starts, along the first axis of `alpha` and of each weight."""

    likeness: Likeness
    units: Units
    centre: float
    spread: float
    alpha: Vector  # Gives any unit's numbers from its covariance with `units`.
    precision: Vector  # The inverse of their own covariance.
    end_variance: float  # The multiple of that covariance which the units' values have.
    weights: Weights
    seen: NDArray[np.bytes_]  # The sorted keys of the training pairs,
    remainders: Vector  # and the coefficients that each has beyond the model's.
    remainder_covariance: Vector
    noise: float
    measured: NDArray[np.str_]  # The ids of the units that were measured alone,
    measured_variance: float  # and by how much the fit misses those rows.
    # This power of a mole fraction is 1 for a homopolymer, and 0.01 at three quarters.
    purity_power: int = 16
    end_doubt: float = (
        0.25  # Of the spread: a unit's own value is extrapolated from its copolymers.
    )

    def ends(self, units: Units) -> Vector:
        """The value of each unit's homopolymer."""
        covariance = unit_covariance(self.likeness, units, self.units)
        return np.asarray(self.centre + self.spread * covariance @ self.alpha[..., 0].mean(axis=0))

    def departures(self, parts: Parts, ends: Vector, rule: Rule) -> tuple[Vector, Vector]:
        """Each row's departure from the rule, and the standard deviation of a measurement of it."""
        mixes, pairs = parts.mixes, parts.mixes.pairs
        across = unit_covariance(self.likeness, parts.units, self.units)
        terms, purity = shapes(pairs), mixes.mole**self.purity_power
        given, fits = ((ends - self.centre) / self.spread)[mixes.unit], []
        for alpha, *weights in zip(self.alpha, *self.weights, strict=True):
            numbers = across @ alpha
            # Close to a homopolymer, its own prediction takes over from the unit's first number.
            own = numbers[mixes.unit, 0] * (1 - purity) + given * purity
            found = forward(Weights(*weights), numbers, pairs.first, pairs.second).coefficients
            fits.append((mixes.mole * own).sum(axis=1) + mixes.by_row((terms * found).sum(axis=1)))
        at = places_in(self.seen, pair_keys(parts.units, pairs))
        value = np.mean(fits, axis=0)
        value += mixes.by_row((at >= 0) * (terms * self.remainders[at]).sum(axis=1))
        unknown = self.end_variance * self._unexplained(parts.units, across)
        is_measured = np.isin(parts.units.ids, self.measured)
        of_ends = np.where(is_measured, self.measured_variance, self.end_doubt**2)
        variance = (
            self.noise
            + np.var(fits, axis=0, ddof=1)
            + mixes.by_row((terms @ self.remainder_covariance * terms).sum(axis=1))
            + (mixes.mole**2 * unknown[mixes.unit]).sum(axis=1)
            + (purity * of_ends[mixes.unit]).sum(axis=1)
        )
        departure = self.centre + self.spread * value - rule.mean(mixes, ends[mixes.unit])
        return np.where(mixes.is_mixed, departure, 0), self.spread * np.sqrt(variance)

    def _unexplained(self, units: Units, across: Vector) -> Vector:
        """What the training units leave of each unit's prior variance."""
        prior = unit_covariance(self.likeness, units, units).diagonal()
        return np.asarray(np.maximum(prior - (across @ self.precision * across).sum(axis=1), 0))
