"""Training data, and its division into folds."""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.descriptors.sets import DescriptorSet
from polyscout.errors import PolyscoutError

Matrix = NDArray[np.float32]
Vector = NDArray[np.float64]
Index = NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    rows: pl.DataFrame  # One per measurement, as stored.
    sets: tuple[DescriptorSet, ...]  # Empty if the descriptors were given.
    names: tuple[str, ...]
    x: NDArray[Any]  # In double precision if the descriptors were given.
    y: Vector  # On the property's model scale.
    groups: Index  # Rows of one group are never split between training and testing.

    def take(self, index: Index) -> "Dataset":
        return replace(
            self, rows=self.rows[index], x=self.x[index], y=self.y[index], groups=self.groups[index]
        )

    @property
    def digest(self) -> str:
        ids = " ".join(self.rows["material_id"]).encode()
        return blake2b(ids + self.y.tobytes() + self.groups.tobytes(), digest_size=8).hexdigest()


def link_groups(materials: pl.Series, labels: pl.Series) -> Index:
    """Number the sets of rows that a shared material or a shared label ties together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(materials)
    material = materials.rank("dense").to_numpy().astype(np.int64) - 1
    labelled = labels.is_not_null().to_numpy()
    label = labels.drop_nulls().rank("dense").to_numpy().astype(np.int64) - 1 + size
    links = coo_array((np.ones(len(label)), (material[labelled], label)), shape=(2 * size,) * 2)
    component = connected_components(links, directed=False)[1][material]
    return np.unique(component, return_inverse=True)[1]


def grouped_folds(groups: NDArray[Any], count: int, seed: int) -> Index:
    """Each row's fold. Groups are dealt in random order, each to the fold with the fewest rows."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        raise PolyscoutError(
            f"The rows form only {len(sizes)} group(s), and validation needs 3. "
            "Add data, or group by a finer column."
        )
    filled = np.zeros(min(count, len(sizes)))
    fold_of_group = np.empty(len(sizes), np.int64)
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        fold_of_group[group] = filled.argmin()
        filled[fold_of_group[group]] += sizes[group]
    return fold_of_group[members]


def common_rows(sets: list[Dataset]) -> list[Dataset]:
    """Each data set cut down to the measurements that all of them have."""
    keys = [list(data.rows.select("material_id", "source_id", "row").iter_rows()) for data in sets]
    shared = set.intersection(*map(set, keys))
    return [
        data.take(np.flatnonzero([key in shared for key in own]))
        for data, own in zip(sets, keys, strict=True)
    ]
