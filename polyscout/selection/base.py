"""What the selectors share."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
Scores = dict[str, NDArray[Any]]


class Selector(SelectorMixin, BaseEstimator):
    """After `fit`, `scores_` holds what the choice rests on, with one value for each column."""

    @abstractmethod
    def _choose(self, x: Values, y: Values, groups: NDArray[np.int64]) -> tuple[Mask, Scores]: ...

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        x, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=3
        )
        labels = np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.support_, self.scores_ = self._choose(x, np.array(target, np.float64), labels)
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def top(scores: NDArray[Any], count: int) -> Mask:
    mask = np.zeros(len(scores), np.bool_)
    mask[np.argsort(-scores, kind="stable")[:count]] = True
    return mask


def standardised(values: Values) -> Values:
    """Trees take differences below 1e-7 for ties, so they must not see the user's unit."""
    spread = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1))
