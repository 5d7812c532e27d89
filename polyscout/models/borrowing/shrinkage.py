"""Which of many lenders matter, from few rows: Bayesian regression beside a Gaussian process.

Each slope is a priori nearly zero, small or large, and a Gibbs sampler averages over which
(George and McCulloch, J. Am. Stat. Assoc. 88, 881, 1993). So lenders that say the same share their
weight, and none is chosen outright. After one decomposition its cost does not grow with the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyscout.models.dataset import Vector

# For standardised values and outputs: the variances that a slope may have, and their chances.
_VARIANCES, _CHANCES = np.array([3e-4, 0.015, 0.35]), np.array([0.83, 0.12, 0.05])
_NOISE_RATIOS = np.geomspace(1e-3, 10, 12)
_USUAL_NOISE, _NOISE_DOUBT = 0.1, 2.0  # A log-normal prior.
_LEAST_VARIANCE = 1e-6  # Of the process, for a lender that gives the values exactly.
_WARM_UP, _DRAWS = 30, 400


class Posterior(NamedTuple):
    slopes: Vector
    sizes: Vector  # The root of each slope's mean square.
    variance: float  # Of the process: what its covariance is to be multiplied by.
    noise: float  # Over that variance.


def posterior(covariance: Vector, outputs: Vector, y: Vector, seed: int) -> Posterior:
    """For y = `outputs` times slopes, plus a process of that `covariance`, plus noise."""
    values, vectors = np.linalg.eigh(covariance)
    precisions = 1 / (np.maximum(values, 0) + _NOISE_RATIOS[:, None])
    rotated = vectors.T @ np.column_stack([outputs, y])
    products = np.array([(rotated.T * each) @ rotated for each in precisions])
    surprise = (np.log(_NOISE_RATIOS / _USUAL_NOISE) / _NOISE_DOUBT) ** 2
    of_noise = (np.log(precisions).sum(axis=1) - surprise) / 2
    of_kind = np.log(_CHANCES / np.sqrt(_VARIANCES))

    rng, count = np.random.default_rng(seed), outputs.shape[1]
    noise, variance, kinds = len(_NOISE_RATIOS) // 2, 0.3, np.full(count, 1)
    means, draws, scales = [], [], []
    for _ in range(_WARM_UP + _DRAWS):
        mean, slopes = _draw_slopes(products[noise] / variance, _VARIANCES[kinds], rng)
        kinds = _draw(of_kind - slopes[:, None] ** 2 / (2 * _VARIANCES), rng)
        signed = np.append(slopes, -1)
        squares = np.maximum(products @ signed @ signed, len(y) * _LEAST_VARIANCE)
        noise = int(_draw(of_noise - len(y) / 2 * np.log(squares), rng))
        variance = squares[noise] / rng.chisquare(len(y))
        means.append(mean)
        draws.append(slopes)
        scales.append((variance, _NOISE_RATIOS[noise]))
    variance, ratio = np.exp(np.log(scales[_WARM_UP:]).mean(axis=0))
    sizes = np.sqrt(np.mean(np.square(draws[_WARM_UP:]), axis=0))
    return Posterior(np.mean(means[_WARM_UP:], axis=0), sizes, variance, ratio)


def _draw_slopes(
    products: Vector, prior: Vector, rng: np.random.Generator
) -> tuple[Vector, Vector]:
    """Their conditional mean, and a draw."""
    if not len(prior):
        return prior, prior
    factor, mean, _ = lapack.dposv(products[:-1, :-1] + np.diag(1 / prior), products[:-1, -1])
    return mean, mean + lapack.dtrtrs(factor, rng.standard_normal(len(prior)))[0]


def _draw(log_chances: Vector, rng: np.random.Generator) -> Vector:
    """An index along the last axis."""
    return np.asarray((log_chances + rng.gumbel(size=log_chances.shape)).argmax(axis=-1))
