"""The kernel of a `Process` on some training materials."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from polyscout.models.borrowing.process import Process, Reading, matern
from polyscout.models.dataset import Matrix, Vector
from polyscout.models.neighbours import Neighbours, column_medians

# Prior variances of the parts, beside 1 for the Matérn part. The first two are as in the default
# model; the third stands in for its overlap of environments, which would cost four times as much.
_SCALED, _PLAIN, _ROOTS, _OFFSET = 1.44, 0.3, 0.1, 4.0
_AXES = 40
_LENGTH = 0.8  # Of the Matérn part, over that of the default model.


@dataclass(frozen=True)
class Kernel:
    scaling: Neighbours
    axes: Vector
    points: Matrix
    centre: Vector  # Of the features of the linear parts,
    scale: Vector  # and what each is multiplied by.
    training: Reading

    @classmethod
    def on(cls, training: Reading) -> "Kernel":
        """A descriptor that few materials have would stand out once standardised, so it weighs less."""
        dense, roots, _ = training
        usual = (dense != column_medians(dense)).mean(axis=0) + 1 / len(dense)
        scaling = Neighbours.fit(dense, [""] * dense.shape[1], usual**2).against(dense[:0])
        scaled = scaling.scaled(dense).astype(np.float64)
        axes = np.linalg.eigh(scaled.T @ scaled)[1][:, -_AXES:] / _LENGTH
        plain = scaling.bounded(dense).astype(np.float64)
        varies = np.ptp(plain, axis=0) > 0
        scale = np.r_[
            np.full(len(varies), np.sqrt(_SCALED)),
            np.sqrt(_PLAIN / max(int(varies.sum()), 1))
            / np.where(varies, plain.std(axis=0), np.inf),
            np.sqrt(_ROOTS / (roots.var(axis=0).sum() or np.inf)) * roots.any(axis=0),
        ]
        centre = np.r_[np.zeros(len(varies)), plain.mean(axis=0), roots.mean(axis=0)]
        return cls(scaling, axes, (scaled @ axes).astype(np.float32), centre, scale, training)

    def _features(self, reading: Reading) -> Vector:
        own = self.scaling.scaled(reading.dense), self.scaling.bounded(reading.dense)
        features = np.hstack([*own, reading.roots])
        features -= self.centre
        features *= self.scale
        return features

    def covariance(self, reading: Reading | None = None) -> Vector:
        """With the training materials; by default, of those themselves."""
        points = self.points.astype(np.float64)
        theirs = self._features(self.training).compress(self.scale > 0, axis=1)
        if reading is None:
            own, placed = theirs, points
        else:
            own = self._features(reading).compress(self.scale > 0, axis=1)
            placed = self.scaling.scaled(reading.dense) @ self.axes
        covariance = matern(placed, points)
        covariance += own @ theirs.T
        covariance += _OFFSET
        return covariance

    def process(self, alpha: Vector, offset: float) -> Process:
        """`offset` plus the covariance with the training materials, times `alpha`."""
        slopes = alpha @ self._features(self.training) * self.scale
        offset += float(_OFFSET * alpha.sum() - slopes @ self.centre)
        linear = np.split(slopes, [len(self.axes), 2 * len(self.axes)])
        return Process(self.scaling, self.axes, self.points, alpha, offset, *linear)


def inverted(covariance: Vector, noise: float) -> Vector:
    """The inverse of the covariance with noise added, by way of its Cholesky factor."""
    noisy = np.array(covariance.T, order="F")
    noisy[np.diag_indices(len(noisy))] += noise
    factor, _ = lapack.dpotrf(noisy, lower=True, overwrite_a=True)
    half, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    half += np.tril(half, -1).T
    return np.asarray(half)
