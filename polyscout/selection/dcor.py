"""Distance correlation (Székely, Rizzo and Bakirov, Ann. Stat. 35, 2769, 2007), in linear memory."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True, nogil=True, fastmath=True)
def distance_correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    size = len(x)
    products, crossed, totals = np.zeros(3), np.zeros(3), np.zeros(2)
    for i in range(size):
        a = b = ab = aa = bb = 0.0
        for j in range(size):
            dx, dy = abs(x[i] - x[j]), abs(y[i] - y[j])
            a, b, ab, aa, bb = a + dx, b + dy, ab + dx * dy, aa + dx * dx, bb + dy * dy
        products += np.array([ab, aa, bb])
        crossed += np.array([a * b, a * a, b * b])
        totals += np.array([a, b])
    grand = np.array([totals[0] * totals[1], totals[0] ** 2, totals[1] ** 2])
    xy, xx, yy = products - 2 * crossed / size + grand / size**2
    return float(np.sqrt(max(xy, 0) / np.sqrt(xx) / np.sqrt(yy))) if xx > 0 and yy > 0 else 0.0
