"""Two joined lines through density against temperature."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import f as f_distribution

from polyscout.md.outputs import Array

_LEAST_ON_A_SIDE = 3
_CANDIDATES, _RESAMPLES = 300, 500
_SIGNIFICANCE = 0.001
_LEAST_SLOPE_RATIO = 1.3
_MOST_ERROR = 0.15  # Of the range of temperatures.
_SMOOTH = 0.4  # A parabola that leaves this share of the two lines' residue is the better account.


@dataclass(frozen=True)
class Kink:
    temperature_k: float
    stderr_k: float
    density: float
    slopes: tuple[float, float]  # Below and above.
    problems: tuple[str, ...]

    def line(self, temperatures_k: Array) -> Array:
        above = temperatures_k - self.temperature_k
        return self.density + above * np.where(above < 0, *self.slopes)


def _residue(design: Array, values: Array) -> Array:
    """The sum of squares that least squares leaves, for each design and each column of values."""
    return np.asarray(((values - design @ (np.linalg.pinv(design) @ values)) ** 2).sum(axis=-2))


def find_kink(temperatures_k: Array, densities: Array, errors: Array) -> Kink:
    """By plain least squares, as published. The error is from a wild bootstrap, with each point's own
    error or its residual if larger."""
    ordered, size = np.sort(temperatures_k), len(temperatures_k)
    places = np.linspace(ordered[_LEAST_ON_A_SIDE - 1], ordered[-_LEAST_ON_A_SIDE], _CANDIDATES)
    above, values = temperatures_k - places[:, None], densities[:, None]
    designs = np.stack([np.ones_like(above), np.minimum(above, 0), np.maximum(above, 0)], axis=-1)
    best = int(_residue(designs, values).argmin())
    coefficients = np.linalg.pinv(designs[best]) @ values
    (density, glass, liquid), fitted = coefficients[:, 0], designs[best] @ coefficients
    noise = np.maximum(np.abs(values - fitted) * (size / (size - 4)) ** 0.5, errors[:, None])
    resampled = fitted + noise * np.random.default_rng(0).normal(size=(size, _RESAMPLES))
    stderr_k = float(
        np.hypot(places[_residue(designs, resampled).argmin(axis=0)].std(), places[1] - places[0])
    )

    # The tests need even noise, and a hot liquid is far noisier than a glass.
    trend = np.polyval(np.polyfit(temperatures_k, np.log(errors + 1e-9), 1), temperatures_k)
    weights = np.exp(trend.mean() - trend)[:, None]
    line, parabola, kinked = (
        _residue(weights * design, weights * values).min()
        for design in (np.vander(above[best], 2), np.vander(above[best], 3), designs)
    )
    gain = (line - kinked) / 2 / (kinked / (size - 4) + 1e-20)
    doubts = {
        "one line fits as well": f_distribution.sf(gain, 2, size - 4) > _SIGNIFICANCE,
        "a smooth curve fits better": parabola < _SMOOTH * kinked,
        "the slope hardly changes": not -liquid > _LEAST_SLOPE_RATIO * abs(glass),
        "it lies at the end of the range": best in (0, _CANDIDATES - 1),
        "its place is too uncertain": stderr_k > _MOST_ERROR * np.ptp(ordered),
    }
    problems = [f"no clear kink: {doubt}" for doubt, holds in doubts.items() if holds][:1]
    return Kink(
        float(places[best]),
        stderr_k,
        float(density),
        (float(glass), float(liquid)),
        tuple(problems),
    )
