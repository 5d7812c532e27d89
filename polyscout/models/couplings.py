"""How the fidelity levels of a co-kriging model covary, and the choice of that by marginal likelihood."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize

from polyscout.models.dataset import Index, Vector

_OFFSET_VARIANCE = 4.0  # Of each level's mean. Like all here, it is of standardised values.
_JITTER = 1e-3
_REPEAT_NOISE = 0.1  # Repeats differ, so this share of a material's own variance is added as noise.
# Prior log variances of a kernel's shared part, a level's own part, and of what the descriptors miss.
# The shared ones add up to about that of the data: if larger, the fit would shrink the multiples,
# and so uncouple the levels.
_SHARED, _OWN, _MISSED = -2.0, -4.0, -3.0
_MULTIPLE = 0.8  # The prior's size of a level's multiple.
_MULTIPLE_VARIANCE, _LOG_VARIANCE = 0.2, 3.0  # Of the priors.
_BOUNDS = (-10, 3)  # With larger variances, rounding could make the covariance indefinite.


class Kernels[T](NamedTuple):
    """Something for each kernel."""

    similar: T
    roots: T  # Linear in the descriptors' roots,
    sums: Sequence[T]  # and in the descriptors and each family of fragment counts.
    same: T  # 1 within a material: what the descriptors miss.

    def listed(self) -> list[T]:
        return [self.similar, self.roots, *self.sums, self.same]

    @classmethod
    def of(cls, listed: Sequence[T]) -> "Kernels[T]":
        similar, roots, *sums, same = listed
        return Kernels(similar, roots, sums, same)


class Couplings(NamedTuple):
    multiples: Vector  # Of the shared function, for each level. The target comes first.
    shared: Vector  # That function's variance, for each of the `Kernels.listed`.
    own: Vector  # Kernels by levels.

    @property
    def matrices(self) -> Vector:
        """For each kernel, the covariance between the levels."""
        shared = self.shared[:, None, None] * np.outer(self.multiples, self.multiples)
        return np.asarray(shared + self.own[..., None] * np.eye(len(self.multiples)))

    @property
    def correlations(self) -> Vector:
        """Of each level with the target."""
        total = self.matrices.sum(axis=0)
        return np.asarray(total[0] / np.sqrt(total[0, 0] * np.diag(total)))

    def covariance(self, kernels: Kernels[Vector], level: Index) -> Vector:
        matrices = self.matrices
        total = _OFFSET_VARIANCE * (level[:, None] == level)
        for matrix, kernel in zip(matrices, kernels.listed(), strict=True):
            total += matrix[level][:, level] * kernel
        repeats = _REPEAT_NOISE * Kernels.of(list(matrices)).same[level, level]
        total[np.diag_indices(len(level))] += _JITTER + repeats
        return np.asarray(total)

    def for_target(self, alpha: Vector, level: Index) -> tuple[float, Kernels[Vector]]:
        """The target level's offset, and each row's weight in its function."""
        offset = _OFFSET_VARIANCE * float(alpha[level == 0].sum())
        return offset, Kernels.of(list(self.matrices[:, 0, level] * alpha))

    @classmethod
    def unpacked(cls, free: Vector, kernels: int, levels: int) -> Self:
        """From what is optimised: the multiples, and the logarithms of the variances."""
        multiples, shared, own = np.split(free, [levels, levels + kernels])
        return cls(multiples, np.exp(shared), np.exp(own).reshape(kernels, levels))


def tuned_couplings(kernels: Kernels[Vector], y: Vector, level: Index) -> Couplings:
    """Those that make the rows most probable."""
    member = np.eye(level.max() + 1)[level]
    count, levels = len(kernels.listed()), member.shape[1]
    prior = _prior(kernels, y, member)
    variance = np.where(np.arange(len(prior)) < levels, _MULTIPLE_VARIANCE, _LOG_VARIANCE)

    def loss(free: Vector) -> tuple[float, Vector]:
        value, gradient = _misfit(Couplings.unpacked(free, count, levels), kernels, y, member)
        away = (free - prior) / variance
        return value + float(away @ (free - prior)) / 2, gradient + away

    options = {"maxiter": 30, "ftol": 1e-4}
    bounds = [_BOUNDS] * len(prior)
    found = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return Couplings.unpacked(found.x, count, levels)


def _prior(kernels: Kernels[Vector], y: Vector, member: Vector) -> Vector:
    """A multiple takes the sign with which its level's values go with those of similar target rows."""
    agreement = (y * member[:, 0]) @ (kernels.similar + kernels.same) @ (member * y[:, None])
    described = len(kernels.listed()) - 1
    shared, own = ([each] * described + [_MISSED] for each in (_SHARED, _OWN))
    multiples = np.where(agreement < 0, -_MULTIPLE, _MULTIPLE)
    return np.r_[multiples, shared, np.repeat(own, member.shape[1])]


def _misfit(
    couplings: Couplings, kernels: Kernels[Vector], y: Vector, member: Vector
) -> tuple[float, Vector]:
    """The negative log marginal likelihood, and its gradient in what `unpacked` takes."""
    covariance = couplings.covariance(kernels, member.argmax(axis=1))
    factor = cho_factor(covariance, lower=True, overwrite_a=True, check_finite=False)[0]
    half = np.tril(dpotri(factor, lower=True)[0])
    inverse = half + np.tril(half, -1).T
    alpha = inverse @ y
    pull = (inverse - np.outer(alpha, alpha)) / 2
    by_matrix = np.array([member.T @ (pull * kernel) @ member for kernel in kernels.listed()])
    Kernels.of(list(by_matrix)).same[...] += _REPEAT_NOISE * np.diag(member.T @ np.diag(pull))
    multiples, shared, own = couplings
    gradient = np.r_[
        2 * shared @ (by_matrix @ multiples),
        shared * (by_matrix @ multiples @ multiples),
        (own * by_matrix.diagonal(axis1=1, axis2=2)).ravel(),
    ]
    return y @ alpha / 2 + np.log(factor.diagonal()).sum(), gradient
