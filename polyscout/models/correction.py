"""Error correction as in Xu et al., J. Mater. Inf. (2024), doi 10.20517/jmi.2024.27."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from polyscout.models.dataset import Index, Vector
from polyscout.selection.rows import some_rows

_MOST_ROWS = 1000  # For each process.


def _leave_one_out_error(process: GaussianProcessRegressor) -> float:
    inverse = np.linalg.inv(process.kernel_(process.X_train_))
    return float(np.mean((process.alpha_ / np.diag(inverse)) ** 2))


def _best_process(x: Vector, y: Vector, seed: int) -> GaussianProcessRegressor:
    rows, length = some_rows(len(y), _MOST_ROWS, seed), x.shape[1] ** 0.5
    shapes = [RBF(length), *(Matern(length, nu=nu) for nu in (0.5, 1.5, 2.5))]
    kernels = (ConstantKernel() * shape + WhiteKernel(0.1, (1e-4, 10)) for shape in shapes)
    fits = (GaussianProcessRegressor(k, normalize_y=True).fit(x[rows], y[rows]) for k in kernels)
    return min(fits, key=_leave_one_out_error)


class ErrorCorrection(RegressorMixin, BaseEstimator):
    """A Gaussian process of the largest lower level, plus one of the target level's difference
    from it. Each takes the kernel with the least leave-one-out error."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, levels: Index | None = None) -> Self:
        x, values = np.asarray(X, np.float64), np.asarray(y, np.float64)
        level = np.zeros(len(x), np.int64) if levels is None else levels
        target, difference = x[level == 0], values[level == 0]
        self.processes_: list[Any] = []
        if level.any():
            low = level == 1 + np.bincount(level)[1:].argmax()
            self.processes_.append(_best_process(x[low], values[low], self.random_state))
            known = {row.tobytes(): value for row, value in zip(x[low], values[low], strict=True)}
            modelled = zip(target, self.processes_[0].predict(target), strict=True)
            difference -= [known.get(row.tobytes(), value) for row, value in modelled]
        self.processes_.append(_best_process(target, difference, self.random_state))
        return self

    def predict(self, X: ArrayLike) -> Vector:
        return np.asarray(sum(process.predict(X) for process in self.processes_))
