"""Training data, and its division into folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.chem.material import COPOLYMER, Material, kinds_by_id
from polyscout.chem.notation import stored_material
from polyscout.chem.units import end_order
from polyscout.chem.written import BLEND
from polyscout.data.levels import Level, named_level
from polyscout.data.properties import Property
from polyscout.descriptors.sets import DescriptorSet
from polyscout.errors import PolyscoutError
from polyscout.models.encoding import Encoding

if TYPE_CHECKING:
    from polyscout.models.anchor import Anchor
    from polyscout.models.borrowing.offers import Offers

Matrix = NDArray[np.float32]
Vector = NDArray[np.float64]
Index = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scale = Literal["linear", "log2"]


@dataclass(frozen=True)
class Dataset:
    rows: pl.DataFrame  # One per measurement, as stored.
    sets: tuple[DescriptorSet, ...]  # Empty if the descriptors were given.
    names: tuple[str, ...]
    x: NDArray[Any]  # In double precision if the descriptors were given.
    y: Vector  # On `scale`. For a bound, its limit.
    groups: Index  # Rows of one group are never split between training and testing.
    lower: "Dataset | None" = None  # The rows of the other fidelity levels.
    prop: Property = field(default_factory=lambda: Property(name="y"))
    scale: Scale = "linear"  # It may differ from the property's own.
    encoding: Encoding = field(default_factory=Encoding)  # Of the last columns of `x`.
    recorded: tuple[Level, ...] = ()  # What the workspace knows of the levels.
    anchor: "Anchor | None" = None  # What `examined` has fitted to `lower`, if these rows are few.
    offers: "Offers | None" = None  # What the models of other properties have to lend.

    @property
    def modelled(self) -> Property:
        """The property as a model of these rows has it."""
        return self.prop.model_copy(update={"scale": self.scale})

    def level(self, name: str | None = None) -> Level:
        """By default that of the first row."""
        name = name or self.rows["fidelity"][0]
        return next((each for each in self.recorded if each.name == name), named_level(name))

    @property
    def values(self) -> Vector:
        """In the property's unit."""
        return self.rows["value"].to_numpy() if "value" in self.rows else self.y

    @property
    def side(self) -> Vector:
        """1 where the true value lies above `y`, -1 where below, and 0 where `y` is exact."""
        side = np.zeros(len(self.y))
        for index, level in self.levels() if self.scale == "log2" else ():
            if level.scale == "log2":
                side[index[level.values == 0]] = -1  # See `on_scale`.
        if "bound" in self.rows:
            for bound, sign in ((">", 1), ("<", -1)):
                side[self.rows["bound"].cast(pl.String).eq_missing(bound).to_numpy()] = sign
        return side

    @property
    def suspect(self) -> Mask:
        """The rows that `with_suspects` has marked."""
        if "expected" not in self.rows:
            return np.zeros(len(self.y), np.bool_)
        return self.rows["expected"].is_not_null().to_numpy()

    @property
    def trusted(self) -> Mask:
        """The rows that a prediction can be scored on: neither bounds nor suspects."""
        return np.asarray((self.side == 0) & ~self.suspect)

    def on_scale(self, scale: Scale) -> "Dataset":
        """On the log scale, a zero is a bound: it lies below the least positive value."""
        if scale == self.scale:
            return self
        y = self.values.copy()
        for index, level in replace(self, scale=scale).levels():
            if level.scale == "log2":
                y[index] = np.log2(np.maximum(y[index], y[index][y[index] > 0].min()))
        return replace(self, y=y, scale=scale, lower=self.lower and self.lower.on_scale(scale))

    def levels(self) -> Iterator[tuple[Index, "Dataset"]]:
        """These rows, without `lower`, one fidelity level at a time, and their places.

        Levels need not share a scale, so one that has no logarithms stays linear.
        """
        alone = replace(self, lower=None)
        names = (
            self.rows["fidelity"] if "fidelity" in self.rows else pl.zeros(len(self.y), eager=True)
        )
        for name in names.unique(maintain_order=True):
            index = np.flatnonzero(names == name)
            level = alone if len(index) == len(self.y) else alone.take(index)
            yield index, level if has_logarithms(level.values) else replace(level, scale="linear")

    def where(self, keep: Callable[["Dataset"], Mask]) -> "Dataset":
        """Some rows of every level. Unlike with `take`, no row takes others with it."""
        kept = keep(self)
        own = self if kept.all() else replace(self, lower=None).take(np.flatnonzero(kept))
        return replace(own, lower=self.lower and self.lower.where(keep))

    def take(self, index: Index) -> "Dataset":
        """Some rows. A group that loses a row is held out at the other levels too."""
        lower, groups = self.lower, self.groups[index]
        if lower:
            lower = lower.take(
                np.flatnonzero(~np.isin(lower.groups, np.delete(self.groups, index)))
            )
        return replace(
            self,
            rows=self.rows[index],
            x=self.x[index],
            y=self.y[index],
            groups=groups,
            lower=lower,
        )

    def of_measurements(self, ids: set[str]) -> "Dataset":
        return self.where(lambda data: data.rows["measurement_id"].is_in(ids).to_numpy())

    def with_lower(self) -> tuple["Dataset", Index]:
        """The rows of all levels, and a number for each row's level: 0 for the target."""
        if not self.lower or self.lower.rows.is_empty():
            return replace(self, lower=None), np.zeros(len(self.y), np.int64)
        parts = (self, self.lower)
        x, y, groups = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("x", "y", "groups")
        )
        rows = pl.concat(p.rows for p in parts)
        pooled = replace(self, rows=rows, x=x, y=y, groups=groups, lower=None)
        others = self.lower.rows["fidelity"].rank("dense").to_numpy()
        return pooled, np.r_[np.zeros(len(self.y), np.int64), others]

    @property
    def is_mixed(self) -> Mask:
        """The rows of copolymers and blends."""
        kinds = kinds_by_id(self.rows["material_id"]) if self.sets else [""] * len(self.y)
        return np.isin(kinds, (COPOLYMER, BLEND))

    def materials(self) -> list[Material]:
        """Empty if the descriptors were given."""
        return [stored_material(text) for text in self.rows["canonical_smiles"].drop_nulls()]

    @property
    def digest(self) -> str:
        data = self.with_lower()[0]
        ids = " ".join(data.rows["material_id"]).encode()
        return blake2b(ids + data.y.tobytes() + data.groups.tobytes(), digest_size=8).hexdigest()


def has_logarithms(values: Vector) -> bool:
    return bool(values.min() >= 0 and values.max() > 0)


def families(rows: pl.DataFrame) -> pl.Series:
    """Each row's material id, or one key for all the compositions of a set of monomers."""
    mixed = rows.filter(pl.col("kind").is_in([COPOLYMER, BLEND])).unique("material_id")
    keys = dict[str, str]()
    for key, text in mixed.select("material_id", "canonical_smiles").sort("material_id").rows():
        material = stored_material(text)
        keys[key] = material.family
        if len(material.components) == 2 and len({*map(end_order, material.units)}) == 1:
            keys[material.chain(0, 1).material_id] = material.family  # The alternating one.
    return rows["material_id"].replace(keys)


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
            "Add data, or group by a finer column. All compositions of one set of monomers are one "
            "group; to interpolate within such a series, train with --validation shuffled."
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
