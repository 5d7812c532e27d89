"""Sums of a few terms from a large library, judged by their leave-one-out error."""

from collections.abc import Iterable, Iterator

import numpy as np

from polyscout.models.dataset import Vector
from polyscout.models.formula.model import Tree, evaluate, size

_SHORTLIST, _MOST_TERMS = 25, 5
_WILDEST = 0.6  # A term is dropped if one row holds more than this share of its variance.


def leave_one_out(design: Vector, y: Vector) -> float:
    """The mean squared error of a least-squares fit on rows that are left out in turn."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), design]))[0]
    misses = (y - basis @ (basis.T @ y)) / np.maximum(1 - (basis**2).sum(axis=1), 1e-9)
    return float(np.mean(misses**2))


class Library:
    """Of terms that differ only by scale and offset, the shortest is kept."""

    def __init__(self, values: dict[str, Vector], y: Vector) -> None:
        self.values, self.y = values, y - y.mean()
        self._terms: dict[float, tuple[int, Tree, Vector]] = {}
        self._probe = np.random.default_rng(0).normal(size=len(y))

    def add(self, trees: Iterable[Tree]) -> None:
        for tree in trees:
            column = np.zeros(len(self.y)) + evaluate(tree, self.values)
            if not np.abs(column).max() < 1e100 or column.std() <= 1e-9 * np.abs(column).max():
                continue
            column = (column - column.mean()) / column.std() / len(column) ** 0.5
            key, cost = round(abs(column @ self._probe), 9), size(tree)
            if (column**2).max() < _WILDEST and cost < self._terms.get(key, (np.inf,))[0]:
                self._terms[key] = (cost, tree, column)

    def sums(self, penalty: float) -> Iterator[tuple[list[Tree], Vector]]:
        """Ever longer sums, with their residuals. A symbol costs `penalty` in log error."""
        costs, trees, columns = zip(*self._terms.values(), strict=True)
        matrix, cost = np.array(columns), penalty * np.array(costs)

        def fit(chosen: list[int]) -> tuple[Vector, Vector]:
            basis = np.linalg.qr(matrix[chosen].T)[0]
            return basis, self.y - basis @ (basis.T @ self.y)

        def badness(chosen: list[int]) -> float:
            return float(
                np.log(leave_one_out(matrix[chosen].T, self.y) + floor) + cost[chosen].sum()
            )

        def extended(chosen: list[int]) -> list[list[int]]:
            basis, residual = fit(chosen)
            fresh = 1 - ((matrix @ basis) ** 2).sum(axis=1)
            gain = (matrix @ residual) ** 2 / np.maximum(fresh, 1e-6) * (fresh > 1e-6)
            promise = (
                np.log(np.maximum(residual @ residual - gain, 0) / len(residual) + floor) + cost
            )
            return sorted(
                ([*chosen, int(new)] for new in np.argsort(promise)[:_SHORTLIST]), key=badness
            )

        floor, beam = 1e-12 * self.y.var(), [list[int]()]
        for count in range(1, min(_MOST_TERMS, len(self.y) // 4, len(trees)) + 1):
            tried = {
                frozenset(longer): longer for chosen in beam for longer in extended(chosen)[:3]
            }
            beam = sorted(tried.values(), key=badness)[:3]
            for _ in range(2 * count * (count > 1)):  # Give each term up in turn for a better one.
                beam[0] = min(beam[0][1:] + beam[0][:1], extended(beam[0][1:])[0], key=badness)
            yield [trees[index] for index in beam[0]], fit(beam[0])[1]
