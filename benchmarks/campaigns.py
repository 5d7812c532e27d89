"""How many of the best 5% a campaign finds, with the published conductivities standing in for MD.

It starts from 100 random polymers and adds 200 in five rounds, by the campaign's own rules.

uv run python benchmarks/campaigns.py [SEEDS]
"""

import sys

import numpy as np
import polars as pl
from levels import dataset
from measure import SHARED

import polyscout
from polyscout.campaigns.acquisition import (
    choice_size,
    default_target,
    diverse_batch,
    expected_improvement,
)
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import gather
from polyscout.models.fitting import fit_recipe
from polyscout.models.recipe import Recipe
from polyscout.models.validation import make_folds

START, ROUNDS, BATCH = 100, 5, 40


def found(data: Dataset, best: np.ndarray, seed: int) -> tuple[float, float]:
    """By the campaign, and as random picks would on average."""
    known, recipe = np.random.default_rng(seed).permutation(len(data.y))[:START], Recipe()
    target = default_target(data.y[known], False)
    chance = np.delete(best, known).mean() * ROUNDS * BATCH
    for _ in range(ROUNDS):
        seen, rest = data.take(np.sort(known)), np.delete(np.arange(len(data.y)), known)
        folds = make_folds(seen, recipe.validation)
        fits = (
            (fit_recipe(recipe, seen.take(folds.training(k)))[0], k) for k in range(folds.count)
        )
        held_out = gather(folds, [fit.estimate(seen.x[folds.of_row == k]) for fit, k in fits])
        fitted = fit_recipe(recipe, seen)[0]
        estimate = fitted.estimate(data.x[rest])
        half = Calibration.fit(held_out, seen.y).half_widths(estimate)
        worth = expected_improvement(estimate.value, half, target, False)
        top = np.argsort(-worth)[: choice_size(BATCH)]
        known = np.r_[known, rest[top][diverse_batch(fitted, data.x[rest[top]], worth[top], BATCH)]]
    return best[known[START:]].sum(), chance


if __name__ == "__main__":
    table = polyscout.identify(pl.read_csv(SHARED / "data/chain_tc/chain_tc.csv")).sort(
        "material_id"
    )
    table = table.group_by("material_id", maintain_order=True).agg(
        pl.col("smiles").first(), y=pl.col("chain_tc").log(2).mean()
    )
    data = dataset(table.drop("material_id"), "y", ["periodic"])
    best = data.y >= np.quantile(data.y, 0.95)
    ours, chance = np.transpose(
        [found(data, best, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 10)]
    )
    print(
        f"Of the best {best.sum()}: {ours.mean():.1f} ± {ours.std():.1f} found, "
        f"{chance.mean():.1f} by chance; ratio {ours.sum() / chance.sum():.2f}"
    )
