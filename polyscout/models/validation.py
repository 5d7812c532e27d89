"""Dividing a data set into training and test rows."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyscout import progress
from polyscout.data.columns import matches
from polyscout.data.measurements import group_key
from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, Index, grouped_folds, link_groups
from polyscout.models.recipe import Validation

_CLUSTERS_PER_FOLD = 4
_LEAST_FAMILIES = 3
_TEST_LABELS = ("test", "testing", "holdout", "true", "1")


@dataclass(frozen=True)
class Folds:
    of_row: Index
    optimistic: bool  # Some group has rows on both sides.
    validation: Validation
    labels: NDArray[Any] | None = None  # Each row's class or cluster, if those are held out.

    @property
    def is_split(self) -> bool:
        """Then fold 0 is the test rows. They alone are scored and they train nothing.

        The other folds only calibrate the intervals.
        """
        return self.validation.scheme == "split"

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def scored(self) -> NDArray[np.bool_]:
        return (self.of_row == 0) | (not self.is_split)

    def training(self, fold: int) -> Index:
        return np.flatnonzero((self.of_row != fold) & ~(self.scored & self.is_split))

    def training_set(self, data: Dataset, fold: int) -> Dataset:
        """What a fold may learn from. What it holds out is held out at every level."""
        if lower := data.lower:
            held = np.isin(lower.groups, lower.groups[self._held_out(data, lower, fold)])
            data = replace(data, lower=lower.take(np.flatnonzero(~held)))
        return data.take(self.training(fold))

    def _held_out(self, data: Dataset, lower: Dataset, fold: int) -> NDArray[np.bool_]:
        """The rows of other levels that are test rows, or may be of the fold's classes or clusters."""
        if self.is_split:
            return np.isin(_cells(lower, _column(self.validation)), _TEST_LABELS)
        if self.labels is None:
            return np.zeros(len(lower.y), np.bool_)
        held = self.labels[self.of_row == fold]
        if self.validation.scheme == "cluster":
            return np.isin(_nearest_clusters(data, self.labels, lower), held)
        classes = _cells(lower, _column(self.validation))
        return np.isin(classes, held[held != ""]) | _of_unknown_class(data, lower, classes)


def make_folds(data: Dataset, validation: Validation) -> Folds:
    count, seed, labels = validation.folds, validation.seed, None
    match validation.scheme:
        case _ if data.anchor and data.rows["material_id"].n_unique() < MIN_MATERIALS:
            folds = _one_by_one(data)
        case "grouped":
            folds = grouped_folds(_units_of_validation(data), count, seed)
        case "shuffled":
            folds = grouped_folds(np.arange(len(data.y)), count, seed)
        case "class" | "cluster":
            own = (_classes if validation.scheme == "class" else _clusters)(data, validation)
            _, first_row, group = np.unique(data.groups, return_index=True, return_inverse=True)
            labels = own[first_row][group]  # A group follows its first row, and so stays whole.
            folds = grouped_folds(labels, count, seed)
        case "split":
            test = np.isin(_required_cells(data, validation), _TEST_LABELS)
            folds = np.zeros(len(data.y), np.int64)
            if not 1 < test.sum() < len(test) - 2:
                raise PolyscoutError(
                    f"The column {_column(validation)!r} must say 'test' in some rows, and not in all."
                )
            folds[~test] = 1 + grouped_folds(data.groups[~test], count, seed)
    divided = len(np.unique(np.column_stack([data.groups, folds]), axis=0)) > len(
        np.unique(data.groups)
    )
    return Folds(folds, divided, validation, labels)


def _one_by_one(data: Dataset) -> Index:
    """A fold for each group; or for each material, if the groups are too few to learn from."""
    exact_groups = len(np.unique(data.groups[data.trusted]))
    units = data.groups if exact_groups >= MIN_ANCHORED else data.rows["material_id"].to_numpy()
    return np.unique(units, return_inverse=True)[1]


def _units_of_validation(data: Dataset) -> Index:
    """The groups; but in a table of mostly one or two sets of monomers, the compositions. To hold
    out a whole set there would leave too little to learn from."""
    mixed = data.is_mixed
    if mixed.mean() <= 0.5 or len(np.unique(data.groups[mixed])) >= _LEAST_FAMILIES:
        return data.groups
    return link_groups(data.rows["material_id"], data.rows["group_label"])


def _column(validation: Validation) -> str:
    return validation.column or ("split" if validation.scheme == "split" else "polymer_class")


def _cells(data: Dataset, column: str) -> NDArray[np.str_]:
    """Each measurement's cell in a column of the file that it came from."""
    labels = []
    for cells in data.rows["cells"].fill_null("{}"):
        row = json.loads(cells)
        found = [list(row.values())[at] for at in matches(list(row), (column,))]
        labels.append((found and found[0] is not None and group_key(str(found[0]))) or "")
    return np.array(labels, np.str_)


def _required_cells(data: Dataset, validation: Validation) -> NDArray[np.str_]:
    cells = _cells(data, _column(validation))
    if not any(cells):
        raise PolyscoutError(
            f"The measurements came with no column {_column(validation)!r}. "
            "Name another with validation.column, or validate by cluster."
        )
    return cells


def _classes(data: Dataset, validation: Validation) -> NDArray[np.str_]:
    classes, column = _required_cells(data, validation), _column(validation)
    if data.lower:
        unknown = _of_unknown_class(data, data.lower, _cells(data.lower, column))
        if unknown.any():
            progress.log.warning(
                f"{unknown.sum():,} measurement(s) at other levels have no {column}. They could be "
                "of a held-out class, so the validation leaves them out. The final model uses them."
            )
    return classes


def _of_unknown_class(
    data: Dataset, lower: Dataset, classes: NDArray[np.str_]
) -> NDArray[np.bool_]:
    """The rows of `lower` whose group has neither a class nor a row at the target level."""
    return ~np.isin(lower.groups, np.r_[data.groups, lower.groups[classes != ""]])


def _clusters(data: Dataset, validation: Validation) -> Index:
    """k-means on the ranks of the descriptors, with no look at the property."""
    from sklearn.cluster import KMeans

    count = min(_CLUSTERS_PER_FOLD * validation.folds, len(np.unique(data.groups)) // 2)
    k_means = KMeans(max(count, 1), n_init=3, random_state=validation.seed)
    return np.asarray(k_means.fit_predict(_ranks(data, among=data)))


def _nearest_clusters(data: Dataset, clusters: Index, others: Dataset) -> Index:
    """For each row of `others`, the cluster of `data` whose centre is nearest."""
    from sklearn.metrics import pairwise_distances_argmin

    ranks, names = _ranks(data, among=data), np.unique(clusters)
    centres = np.array([ranks[clusters == name].mean(axis=0) for name in names])
    return np.asarray(names[pairwise_distances_argmin(_ranks(others, among=data), centres)])


def _ranks(data: Dataset, among: Dataset) -> NDArray[np.float64]:
    """Where each descriptor's value stands among those of other rows. Ties share their mean rank."""
    ordered = np.sort(np.nan_to_num(among.x), axis=0)
    return np.column_stack(
        [
            (column.searchsorted(values, "left") + column.searchsorted(values, "right") + 1) / 2
            for column, values in zip(ordered.T, np.nan_to_num(data.x).T, strict=True)
        ]
    )
