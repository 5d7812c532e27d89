"""Fitting the default model. All that it tunes, it tunes on the rows that it is given."""

import json
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import eigh, solve
from sklearn.ensemble import ExtraTreesRegressor
from xgboost import XGBRegressor

from polyscout.models.blend import TREE_DEPTH, Blend
from polyscout.models.dataset import Index, Matrix, Vector, grouped_folds
from polyscout.models.fitted import BLOCK_ROWS, MAX_REFERENCES
from polyscout.models.neighbours import (
    RAW_LINEAR,
    SCALED_LINEAR,
    Neighbours,
    additive,
    column_medians,
    is_environment,
)
from polyscout.selection.rows import some_rows

_PRIOR_TREE_SHARE, _PRIOR_GROUPS = 0.35, 10
_NOISE_RATIOS = np.geomspace(3e-4, 6, 15)
_EVENING = 0.3  # Descriptors weigh more evenly in a sum than in a distance.
# Limits on the cost. More rows than these hardly move what is tuned on them.
_TUNING_ROWS = 1000  # For the noise and the trees' share.
_IMPORTANCE_ROWS = 30_000  # Summed over the trees of the forest.


def fit_blend(x: Matrix, y: Vector, groups: Index, names: Sequence[str], seed: int = 0) -> Blend:
    mean, spread = y.mean(), y.std() or 1.0
    target = (y - mean) / spread
    chosen = some_rows(len(y), MAX_REFERENCES, seed)
    trees = int(np.clip(_IMPORTANCE_ROWS // len(chosen), 25, 100))
    weights = importance(x[chosen][:, ~is_environment(names)], target[chosen], seed, trees)
    neighbours = Neighbours.fit(x[chosen], names, weights)
    (centre, scale), dense = additive_map(neighbours, x[chosen], names), neighbours.dense

    # The linear parts let the process follow a trend beyond its data, which trees cannot.
    def linear(rows: Matrix) -> Vector:
        return additive(neighbours, rows, centre, scale)

    references = linear(x[chosen])

    def covariance(rows: Matrix) -> Vector:
        return np.asarray(neighbours.similarity(rows) + linear(rows) @ references.T)

    kernel = covariance(x[chosen])
    among = some_rows(len(chosen), _TUNING_ROWS, seed)
    some, filled = chosen[among], neighbours.filled(x)
    noise, alpha, misses = best_noise(kernel[np.ix_(among, among)], target[some], groups[some])
    share = _tree_share(filled[some], target[some], groups[some], misses, seed)
    if len(chosen) < len(y):
        alpha = _subset_of_regressors(covariance, kernel, noise, x, target)
    elif len(some) < len(y):
        kernel[np.diag_indices(len(y))] += noise
        alpha = solve(kernel, target, assume_a="sym", overwrite_a=True, check_finite=False)
    column, value, leaf = boosted_trees(filled, target, seed)
    alpha, leaf = alpha * spread * (1 - share), leaf * spread * share
    trend, raw = np.split(alpha @ references, 2)
    slope = np.zeros(len(names))
    slope[dense] = raw * scale[dense]
    return Blend(
        neighbours,
        np.asarray(mean - slope @ centre),
        alpha,
        column,
        value,
        leaf,
        slope,
        SCALED_LINEAR * trend,
    )


def additive_map(neighbours: Neighbours, x: Matrix, names: Sequence[str]) -> tuple[Vector, Vector]:
    centre, scale = linear_maps(neighbours, x, names)[0]
    return centre, RAW_LINEAR * scale


def linear_maps(
    neighbours: Neighbours, x: Matrix, names: Sequence[str]
) -> list[tuple[Vector, Vector]]:
    """Each column's centre and scale for the linear kernels: one on the weighted descriptors, and
    one on each family of atom environments. They let the model add up the effects of groups."""
    values = neighbours.bounded(x).astype(np.float64)
    centre, spread = values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)
    dense = np.zeros(len(names))
    dense[neighbours.dense] = neighbours.weight**_EVENING / np.maximum(
        spread[neighbours.dense], 1e-30
    )
    family = np.array([name.rpartition("_")[0] for name in names])
    counts = (
        1.0 * (family == name)
        for name in dict.fromkeys(family[neighbours.sparse])
        if not name.endswith("backbone")
    )
    scales = [scale * (spread > 0) for scale in (dense, *counts)]
    return [(centre, scale / (np.linalg.norm(scale * spread) or 1)) for scale in scales]


def importance(x: Matrix, y: Vector, seed: int, trees: int = 100) -> Vector:
    """How much each descriptor matters, as the kernel's length scales."""
    forest = ExtraTreesRegressor(trees, max_features=0.3, min_samples_leaf=2, random_state=seed)
    filled = np.where(np.isnan(x), column_medians(x), x)
    # Trees take differences below 1e-7 for ties, so they must not see the user's unit.
    filled = filled / np.maximum(np.ptp(filled, axis=0), 1e-30)
    return np.asarray(forest.fit(filled, y).feature_importances_ + 1e-12)


def best_noise(kernel: Vector, y: Vector, groups: Index) -> tuple[float, Vector, Vector]:
    """The noise ratio with the least leave-one-group-out error, its weights, and those errors."""
    values, vectors = eigh(kernel, driver="evd", check_finite=False)
    inverse = 1 / (np.maximum(values, 0)[:, None] + _NOISE_RATIOS)
    alphas = vectors @ (inverse * (vectors.T @ y)[:, None])
    residuals = alphas / (vectors**2 @ inverse)
    labels, sizes = np.unique(groups, return_counts=True)
    for label in labels[sizes > 1]:
        rows = np.flatnonzero(groups == label)
        for ratio in range(len(_NOISE_RATIOS)):
            block = (vectors[rows] * inverse[:, ratio]) @ vectors[rows].T
            residuals[rows, ratio] = np.linalg.solve(block, alphas[rows, ratio])
    best = (residuals**2).mean(axis=0).argmin()
    return float(_NOISE_RATIOS[best]), np.ascontiguousarray(alphas[:, best]), residuals[:, best]


def _subset_of_regressors(
    covariance: Callable[[Matrix], Vector], kernel: Vector, noise: float, x: Matrix, y: Vector
) -> Vector:
    normal, right = noise * (kernel + 1e-3 * np.eye(len(kernel))), np.zeros(len(kernel))
    for start in range(0, len(y), 8 * BLOCK_ROWS):
        block = slice(start, start + 8 * BLOCK_ROWS)
        similarity = covariance(x[block])
        normal += similarity.T @ similarity
        right += similarity.T @ y[block]
    return np.asarray(solve(normal, right, assume_a="sym"))


def _booster(
    x: Matrix, y: Vector, seed: int, rounds: int = 300, weight: Vector | None = None
) -> XGBRegressor:
    return XGBRegressor(
        n_estimators=rounds,
        learning_rate=9 / rounds,
        max_depth=TREE_DEPTH,
        subsample=0.7,
        colsample_bytree=0.3 if x.shape[1] > 20 else 1.0,
        min_child_weight=3,
        max_bin=128,
        base_score=0.0,
        n_jobs=1,
        random_state=seed,
    ).fit(x, y, sample_weight=weight)


def _tree_share(x: Matrix, y: Vector, groups: Index, process_misses: Vector, seed: int) -> float:
    """The mix of the two models that has the least error on held-out groups."""
    count = len(np.unique(groups))
    if count < 3:
        return _PRIOR_TREE_SHARE
    folds, misses = grouped_folds(groups, 5, seed), np.empty(len(y))
    for fold in np.unique(folds):
        out = folds == fold
        misses[out] = y[out] - _booster(x[~out], y[~out], seed, rounds=40).predict(x[out])
    gap = process_misses - misses
    best = np.clip(process_misses @ gap / (gap @ gap + 1e-12), 0, 1)
    return float((count * best + _PRIOR_GROUPS * _PRIOR_TREE_SHARE) / (count + _PRIOR_GROUPS))


def boosted_trees(
    x: Matrix, y: Vector, seed: int, weight: Vector | None = None
) -> tuple[Index, Matrix, Vector]:
    booster = _booster(x, y, seed, weight=weight)
    saved = json.loads(booster.get_booster().save_raw("json"))
    trees = saved["learner"]["gradient_booster"]["model"]["trees"]
    splits = 2**TREE_DEPTH - 1
    column, value = np.zeros((len(trees), splits), np.int64), np.zeros((len(trees), splits), "f4")
    leaf = np.zeros((len(trees), splits + 1))
    for index, tree in enumerate(trees):
        nodes = [0]  # A leaf above the last level stands for both of its children.
        for place in range(splits):
            node = nodes[place]
            column[index, place] = tree["split_indices"][node]
            value[index, place] = tree["split_conditions"][node]
            children = [tree["left_children"][node], tree["right_children"][node]]
            nodes += children if children[0] >= 0 else [node, node]
        leaf[index] = [tree["split_conditions"][node] for node in nodes[splits:]]
    return column, value, leaf
