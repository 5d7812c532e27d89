"""Fitting a `Borrowed`, and judging it by the materials that it has not seen."""

from typing import NamedTuple

import numpy as np

from polyscout.models.borrowing.kernel import Kernel, inverted
from polyscout.models.borrowing.model import Borrowed
from polyscout.models.borrowing.process import matern
from polyscout.models.borrowing.shrinkage import Posterior, posterior
from polyscout.models.dataset import Index, Vector
from polyscout.selection.rows import some_rows

_TUNING_MATERIALS = 500
_MOST_LENDERS, _MOST_MATERIALS = (
    8,
    8000,
)  # The second, of all together, limits the cost of a screen.
_LEAST_SIZE = 0.03  # Of a standardised slope.
# An output is scaled mostly by its spread here. A little of the lender's own keeps one that hardly
# varies among these materials from being magnified.
_OWN_SPREAD = 0.15
# The smooth part: its prior variance, its length, and what is added to each slope for its weight.
_SMOOTH, _LENGTH, _EVENING = 4.0, 1.5, 0.02


class Outputs(NamedTuple):
    """Materials by lenders. A lender that knows a material shows best how two properties are related,
    so `knowing` teaches. For a new material it will be `blind`, so that judges."""

    knowing: Vector
    blind: Vector
    spread: Vector  # Of each lender's own values.
    materials: Vector  # How many each has learned from.

    def take(self, lenders: Index) -> "Outputs":
        return Outputs._make(part[..., lenders] for part in self)

    @property
    def scale(self) -> Vector:
        variance = (1 - 2 * _OWN_SPREAD) * self.knowing.var(axis=0)
        return np.asarray(np.sqrt(variance + _OWN_SPREAD * self.spread**2))

    def standard(self) -> tuple[Vector, Vector]:
        centre, scale = self.knowing.mean(axis=0), self.scale
        return (self.knowing - centre) / scale, (self.blind - centre) / scale


class Fit(NamedTuple):
    borrowed: Borrowed
    lenders: Index  # Those that it keeps, the most important first,
    weights: Vector  # and their shares.
    misses: Vector  # For each material, when neither it nor any lender has seen its group.


class Regression:
    def __init__(self, kernel: Kernel, y: Vector, groups: Index, seed: int) -> None:
        self.kernel, self.covariance, self.groups = kernel, kernel.covariance(), groups
        self.mean, self.spread, self.seed = y.mean(), y.std() or 1.0, seed
        self.y = (y - self.mean) / self.spread

    def fit(self, offered: Outputs) -> Fit:
        """A linear fit finds the lenders that matter. A smooth function of those is then added."""
        first = self._posterior(self.covariance, offered.standard()[0])
        kept = _worth_keeping(np.abs(first.slopes), offered.materials)
        outputs, sizes = offered.take(kept), np.abs(first.slopes[kept])
        knowing, blind = outputs.standard()
        weights = np.sqrt((sizes + _EVENING) / (sizes + _EVENING).sum()) / _LENGTH
        points = knowing * weights
        covariance = self.covariance + _SMOOTH * matern(points, points)
        found = self._posterior(covariance, knowing)

        prior = found.sizes**2 / found.variance
        inverse = inverted(covariance + (knowing * prior) @ knowing.T, found.noise)
        alpha = self.spread * inverse @ self.y
        across = self.covariance + _SMOOTH * matern(blind * weights, points)
        across += (blind * prior) @ knowing.T
        borrowed = Borrowed(
            self.kernel.process(alpha, self.mean),
            outputs.knowing.mean(axis=0),
            prior * (alpha @ knowing) / outputs.scale,
            weights / outputs.scale,
            points,
            _SMOOTH * alpha,
        )
        misses = self.spread * self.y - _left_out(across, inverse, alpha, self.groups)
        return Fit(borrowed, kept, sizes / sizes.sum(), misses)

    def _posterior(self, covariance: Vector, outputs: Vector) -> Posterior:
        some = some_rows(len(self.y), _TUNING_MATERIALS, self.seed)
        return posterior(covariance[np.ix_(some, some)], outputs[some], self.y[some], self.seed)


def _worth_keeping(sizes: Vector, materials: Vector) -> Index:
    kept = list[int]()
    for lender in np.argsort(-sizes, kind="stable").tolist():
        if sizes[lender] >= _LEAST_SIZE and materials[[*kept, lender]].sum() <= _MOST_MATERIALS:
            kept.append(lender)
    return np.array(kept[:_MOST_LENDERS], np.int64)


def _left_out(across: Vector, inverse: Vector, alpha: Vector, groups: Index) -> Vector:
    """Each row of `across`, times the weights that the process has without that row's group."""
    values = across @ alpha
    for label in np.unique(groups):
        rows = np.flatnonzero(groups == label)
        pull = np.linalg.solve(inverse[np.ix_(rows, rows)], alpha[rows])
        values[rows] -= across[rows] @ (pull @ inverse[rows])
    return np.asarray(values)
