"""A seeded choice of rows, for work whose cost grows faster than their number."""

import numpy as np
from numpy.typing import NDArray


def some_rows(size: int, most: int, seed: int) -> NDArray[np.int64]:
    return np.sort(np.random.default_rng(seed).permutation(size)[:most])
