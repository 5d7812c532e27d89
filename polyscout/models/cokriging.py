"""The default model for a property with several fidelity levels.

One Gaussian process spans all levels (the linear model of coregionalisation; Goulard and Voltz,
Math. Geol. 24, 269, 1992). Each level is its own offset, plus its own multiple of a shared function,
plus a function and noise of its own. The multiples are learned, so a level may have any scale or sign.
The result is a `Blend`, which screens as fast as one of a single level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve

from polyscout.models.blend import Blend
from polyscout.models.couplings import Couplings, Kernels, tuned_couplings
from polyscout.models.dataset import Dataset, Index, Matrix, Vector
from polyscout.models.fit_blend import boosted_trees, fit_blend, importance, linear_maps
from polyscout.models.fit_conditioned import fit_conditioned
from polyscout.models.fitted import MAX_REFERENCES, Fitted
from polyscout.models.neighbours import Neighbours, is_environment
from polyscout.selection.rows import some_rows

_TUNING_ROWS, _SCREENING_ROWS, _IMPORTANCE_ROWS = 500, 300, 500
_LEAST_CORRELATION = 0.3  # With the target level. A level below it is left out.
_TREE_SHARE = 0.35
_TWIN_NOISE = 0.02  # Materials that the descriptors cannot tell apart share their own parts.


def fit_levels(data: Dataset, seed: int = 0) -> Fitted:
    if data.encoding:
        return fit_conditioned(data, seed)
    if data.lower and len(data.lower.y) and len(data.y) < MAX_REFERENCES:
        levels = _Levels.of(data, seed)
        others = range(1, len(levels.importances))
        # Each level is judged with the target alone, since a useless one can mask a good one.
        if len(others) > 1:
            useful = [n for n in others if levels.process([n], _SCREENING_ROWS).is_coupled]
        else:
            useful = [*others]
        if useful:
            process = levels.process(useful, _TUNING_ROWS)
            if len(others) > 1 or process.is_coupled:
                return _blend(process, seed)
    return fit_blend(data.x.astype(np.float32), data.y, data.groups, data.names, seed)


class _Features(NamedTuple):
    """What the kernels are made of."""

    neighbours: Neighbours
    evening: float  # The factor on the descriptors' roots.
    maps: list[tuple[Vector, Vector]]  # See `linear_maps`.

    @classmethod
    def of(cls, rows: Dataset, weights: Vector) -> Self:
        neighbours = Neighbours.fit(rows.x, rows.names, weights)
        # A molecule's property is nearer to a sum over its groups than to a trend in their roots.
        of_molecules = rows.rows["material_id"].str.starts_with("M-").all()
        evening = 0.0 if of_molecules else 1 / max(float(np.linalg.norm(neighbours.weight)), 1e-9)
        return cls(neighbours, evening, linear_maps(neighbours, rows.x, rows.names))

    def roots(self, x: Matrix) -> Vector:
        return self.evening * self.neighbours.scaled(x).astype(np.float64)

    def sums(self, x: Matrix) -> list[Vector]:
        bounded = self.neighbours.bounded(x)
        return [(bounded - centre)[:, scale > 0] * scale[scale > 0] for centre, scale in self.maps]

    def kernels(self, rows: Dataset) -> Kernels[Vector]:
        roots, material = self.roots(rows.x), _materials(rows)
        return Kernels(
            similar=self.neighbours.against(rows.x).similarity(rows.x).astype(np.float64),
            roots=roots @ roots.T,
            sums=[part @ part.T for part in self.sums(rows.x)],
            same=material[:, None] == material,
        )


class _Process(NamedTuple):
    """Some levels' rows, and how the levels are coupled."""

    rows: Dataset  # With `y` standardised by level.
    level: Index
    mean: float  # Of the target level's values.
    spread: float
    features: _Features
    couplings: Couplings

    @property
    def is_coupled(self) -> bool:
        return bool(np.abs(self.couplings.correlations[1:]).max() >= _LEAST_CORRELATION)


@dataclass(frozen=True)
class _Levels:
    """The rows of all levels, and what is learned from each by itself."""

    rows: Dataset  # With `y` standardised by level.
    level: Index  # 0 for the target.
    mean: float
    spread: float
    importances: Vector  # Levels by descriptors.
    seed: int

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self:
        rows, level = data.with_lower()
        x, y, importances = rows.x.astype(np.float32), np.empty(len(level)), []
        for number in range(level.max() + 1):
            own = np.flatnonzero(level == number)
            y[own] = (rows.y[own] - rows.y[own].mean()) / (rows.y[own].std() or 1.0)
            some = own[some_rows(len(own), _IMPORTANCE_ROWS, seed)]
            importances.append(importance(x[some][:, ~is_environment(rows.names)], y[some], seed))
        mean, spread = float(data.y.mean()), float(data.y.std()) or 1.0
        return cls(replace(rows, x=x, y=y), level, mean, spread, np.array(importances), seed)

    def process(self, others: Sequence[int], tuning_rows: int) -> _Process:
        """Of the target and some other levels."""
        index = np.flatnonzero(np.isin(self.level, [0, *others]))
        of_target = int((self.level == 0).sum())
        index = index[
            _some(self.rows.take(index), self.level[index], MAX_REFERENCES, of_target, self.seed)
        ]
        numbers, level, sizes = np.unique(
            self.level[index], return_inverse=True, return_counts=True
        )
        rows = self.rows.take(index)
        features = _Features.of(rows, sizes @ self.importances[numbers])
        some = _some(rows, level, tuning_rows, 0, self.seed)
        couplings = tuned_couplings(features.kernels(rows.take(some)), rows.y[some], level[some])
        return _Process(rows, level, self.mean, self.spread, features, couplings)


def _materials(rows: Dataset) -> Index:
    return rows.rows["material_id"].rank("dense").to_numpy().astype(np.int64)


def _some(rows: Dataset, level: Index, most: int, of_target: int, seed: int) -> Index:
    """Up to `of_target` rows of the target level, then the others in turn; first the materials
    that have several levels, since they tie the levels together."""
    material = _materials(rows)
    levels_of = np.bincount(np.unique(np.column_stack([material, level]), axis=0)[:, 0])
    priority = np.random.default_rng(seed).random(len(levels_of)) - (levels_of > 1)
    turn = np.empty(len(level))
    for number in np.unique(level):
        turn[level == number] = priority[material[level == number]].argsort(kind="stable").argsort()
    turn[(level == 0) & (turn < of_target)] = -1
    return np.sort(turn.argsort(kind="stable")[:most])


def _blend(process: _Process, seed: int) -> Blend:
    """The process's function of the target level, averaged with trees."""
    rows, level, features = process.rows, process.level, process.features
    x, neighbours, kernels = rows.x, features.neighbours, features.kernels(rows)
    covariance = process.couplings.covariance(kernels, level)
    alpha = solve(covariance, rows.y, assume_a="pos", overwrite_a=True, check_finite=False)
    offset, weights = process.couplings.for_target(alpha, level)

    # The trees learn the target level's rows, and what the process makes of the other materials.
    inferred = offset + sum(k @ w for k, w in zip(kernels.listed(), weights.listed(), strict=True))
    material = _materials(rows)
    taught = (level == 0) | ~np.isin(material, material[level == 0])
    targets = np.where(level == 0, rows.y, inferred)[taught]
    column, value, leaf = boosted_trees(neighbours.filled(x[taught]), targets, seed)

    slope = np.zeros(x.shape[1])
    for (centre, scale), part, w in zip(features.maps, features.sums(x), weights.sums, strict=True):
        own = np.zeros(x.shape[1])
        own[scale > 0] = scale[scale > 0] * (part.T @ w)
        slope, offset = slope + own, offset - float(own @ centre)
    share = process.spread * (1 - _TREE_SHARE)
    blend = Blend(
        neighbours,
        np.asarray(process.mean + share * offset),
        share * weights.similar,
        column,
        value,
        leaf * process.spread * _TREE_SHARE,
        slope=share * slope,
        trend=share * features.evening * (weights.roots @ features.roots(x)),
    )
    return _near_known(blend, rows, level, np.asarray(process.mean + process.spread * inferred))


def _near_known(blend: Blend, rows: Dataset, level: Index, inferred: Vector) -> Blend:
    """A material that has a target or a measured value gets what the process `inferred` of it.

    That includes what the descriptors miss, which the smooth parts of a `Blend` cannot hold.
    """
    names = rows.rows["fidelity"]
    measured = [name for name in names.unique() if rows.level(name).basis == "measured"]
    known = np.flatnonzero((level == 0) | names.is_in(measured).to_numpy())
    known = known[np.unique(_materials(rows)[known], return_index=True)[1]]
    x, own = rows.x[known], np.zeros(len(level))
    twins = blend.neighbours.against(x).similarity(x).astype(np.float64) ** blend.own_power
    misses = inferred[known] - blend.members(x)[:, 0]
    own[known] = solve(twins + _TWIN_NOISE * np.eye(len(known)), misses, assume_a="pos")
    return replace(blend, own=own)
