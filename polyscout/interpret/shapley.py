"""SHAP values against one reference row, for any function (Sundararajan and Najmi, ICML 2020).

The columns go from the reference's values to the row's in random orders, and each is credited with
the change that it makes. So the credits add up exactly. Every order is also run backwards, which
makes one pair of orders exact for a function whose columns interact only in pairs.
"""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyscout import progress
from polyscout.models.dataset import Index, Vector
from polyscout.parallel import worker_count

# Takes rows that mix the reference with one of the explained rows, and that row's index for each.
Predict = Callable[[NDArray[Any], Index], Vector]
_BATCH_CELLS = 8_000_000


def differences(x: NDArray[Any], reference: NDArray[Any], used: Index) -> list[Index]:
    return [used[np.flatnonzero(row[used] != reference[used])] for row in x]


def shapley_values(
    predict: Predict, x: NDArray[Any], reference: NDArray[Any], used: Index, pairs: int
) -> Vector:
    """A row's values depend on that row alone, not on its neighbours in `x`."""
    walks = []
    for index, columns in enumerate(differences(x, reference, used)):
        rng = np.random.default_rng(zlib.crc32(x[index].tobytes()))
        for order in (rng.permutation(columns) for _ in range(pairs)):
            walks += [(index, order), (index, order[::-1])]

    def changes(batch: list[tuple[int, Index]]) -> list[Vector]:
        lengths = [len(order) + 1 for _, order in batch]
        mixed, ends = np.tile(reference, (sum(lengths), 1)), np.cumsum(lengths)[:-1]
        for (index, order), steps in zip(batch, np.split(mixed, ends), strict=True):
            taken = np.tri(len(steps), len(order), -1, np.bool_)
            steps[:, order] = np.where(taken, x[index, order], reference[order])
        values = predict(mixed, np.repeat([index for index, _ in batch], lengths))
        return [np.diff(part) for part in np.split(values, ends)]

    cells = x.shape[1] * (1 + max(len(order) for _, order in walks))
    size = max(min(_BATCH_CELLS // cells, len(walks) // worker_count(), 500), 1)
    batches = [walks[start : start + size] for start in range(0, len(walks), size)]
    result, threads = np.zeros(x.shape), ThreadPoolExecutor(worker_count())
    try:
        for done, found in enumerate(threads.map(changes, batches)):
            for (index, order), change in zip(batches[done], found, strict=True):
                result[index, order] += change / (2 * pairs)
            progress.report("Explaining", done + 1, len(batches))
    finally:
        threads.shutdown(cancel_futures=True)
    return result
