"""Which candidates to verify next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from polyscout.models.calibration import COVERAGE
from polyscout.models.dataset import Index, Vector
from polyscout.models.fitted import Fitted

BEST_SHARE = 0.1  # Of the data at the start: what counts as a hit, unless a target is given.
_SHARPNESS = 8  # Only close relatives of a pick lose much of their worth.


def default_target(values: Vector, minimize: bool) -> float:
    return float(np.quantile(values, BEST_SHARE if minimize else 1 - BEST_SHARE))


def expected_improvement(
    value: Vector, half_width: Vector, target: float, minimize: bool
) -> Vector:
    """Beyond the target, for a normal distribution with the prediction's interval; on the model scale."""
    sigma = np.maximum(half_width / ndtri((1 + COVERAGE) / 2), 1e-300)
    z = np.clip((target - value if minimize else value - target) / sigma, -30, 1e6)
    return np.asarray(sigma * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)))


def choice_size(count: int) -> int:
    """How many of the most promising candidates a batch is chosen from."""
    return max(5 * count, 100)


def diverse_batch(fitted: Fitted, x: NDArray[Any], worth: Vector, count: int) -> Index:
    """The best in turn. Each pick lowers the worth of those that are like it."""
    points = fitted.space(x)
    among, left, picked = fitted.neighbours.against(points), worth.copy(), list[int]()
    for _ in range(min(count, len(x))):
        picked.append(int(left.argmax()))
        left *= 1 - np.minimum(among.similarity(points[picked[-1:]])[0], 0.999) ** _SHARPNESS
        left[picked] = -1
    return np.array(picked, np.int64)
