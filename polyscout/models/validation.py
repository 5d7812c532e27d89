"""Dividing a data set into training and test rows."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polyscout.data.columns import matches
from polyscout.data.measurements import group_key
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, Index, grouped_folds
from polyscout.models.recipe import Validation

_CLUSTERS_PER_FOLD = 4
_TEST_LABELS = ("test", "testing", "holdout", "true", "1")


@dataclass(frozen=True)
class Folds:
    of_row: Index
    # With a split column, fold 0 is its test rows. They alone are scored and they train nothing;
    # the other folds only calibrate the intervals.
    is_split: bool
    optimistic: bool  # Some group has rows on both sides.

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def scored(self) -> NDArray[np.bool_]:
        return (self.of_row == 0) | (not self.is_split)

    def training(self, fold: int) -> Index:
        return np.flatnonzero((self.of_row != fold) & ~(self.scored & self.is_split))


def make_folds(data: Dataset, validation: Validation) -> Folds:
    count, seed = validation.folds, validation.seed
    match validation.scheme:
        case "grouped":
            folds = grouped_folds(data.groups, count, seed)
        case "shuffled":
            folds = grouped_folds(np.arange(len(data.y)), count, seed)
        case "class" | "cluster":
            by_class = validation.scheme == "class"
            labels = (
                _cells(data, validation.column or "polymer_class")
                if by_class
                else _clusters(data, validation)
            )
            first_row = np.unique(data.groups, return_index=True, return_inverse=True)
            # A group follows its first row, so that it is never divided.
            folds = grouped_folds(labels[first_row[1]][first_row[2]], count, seed)
        case "split":
            column = validation.column or "split"
            test = np.isin(_cells(data, column), _TEST_LABELS)
            folds = np.zeros(len(data.y), np.int64)
            if not 1 < test.sum() < len(test) - 2:
                raise PolyscoutError(
                    f"The column {column!r} must say 'test' in some rows, and not in all."
                )
            folds[~test] = 1 + grouped_folds(data.groups[~test], count, seed)
    divided = len(np.unique(np.column_stack([data.groups, folds]), axis=0)) > len(
        np.unique(data.groups)
    )
    return Folds(folds, validation.scheme == "split", divided)


def _cells(data: Dataset, column: str) -> NDArray[np.str_]:
    """Each measurement's cell in a column of the file that it came from."""
    labels = []
    for cells in data.rows["cells"].fill_null("{}"):
        row = json.loads(cells)
        found = [list(row.values())[at] for at in matches(list(row), (column,))]
        labels.append((found and found[0] is not None and group_key(str(found[0]))) or "")
    if not any(labels):
        raise PolyscoutError(
            f"The measurements came with no column {column!r}. Name another with validation.column, "
            "or validate by cluster."
        )
    return np.array(labels)


def _clusters(data: Dataset, validation: Validation) -> Index:
    """k-means on the ranks of the descriptors, with no look at the property."""
    from scipy.stats import rankdata
    from sklearn.cluster import KMeans

    ranks = rankdata(np.nan_to_num(data.x), axis=0)
    count = min(_CLUSTERS_PER_FOLD * validation.folds, len(np.unique(data.groups)) // 2)
    return np.asarray(
        KMeans(max(count, 1), n_init=3, random_state=validation.seed).fit_predict(ranks)
    )
