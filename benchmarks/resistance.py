"""The default model of interfacial resistance beside a tree with three rows to a leaf.

    uv run python benchmarks/resistance.py WORKSPACE

The workspace has fetched `itr`. Whole interfaces are held out, with ten fold seeds.
"""

import sys

import numpy as np

from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import gather
from polyscout.models.fitting import fit_and_predict
from polyscout.models.recipe import Recipe, Validation, load_recipe
from polyscout.models.validation import make_folds
from polyscout.store.datasets import find_target, load_dataset
from polyscout.store.workspace import Workspace

TREE = load_recipe({"models": {"kind": "tree", "params": {"min_samples_leaf": 3}}})
SEEDS = range(300, 310)


def rmse(data: Dataset, recipe: Recipe, seed: int) -> float:
    folds = make_folds(data, Validation(seed=seed))
    estimates = [
        fit_and_predict(
            folds.training_set(data, fold), recipe, data.take(np.flatnonzero(folds.of_row == fold))
        )
        for fold in range(folds.count)
    ]
    return float(np.sqrt(np.mean((gather(folds, estimates).value - data.y) ** 2)))


if __name__ == "__main__":
    workspace = Workspace.open(sys.argv[1])
    data = load_dataset(workspace, find_target(workspace, "itr"), Recipe())
    ours, tree = np.array([[rmse(data, each, s) for s in SEEDS] for each in (Recipe(), TREE)])
    print(f"RMSE on the {data.scale} scale: {ours.mean():.1f}, and the tree's {tree.mean():.1f}")
    print(f"Ratio {ours.mean() / tree.mean():.2f}; by seed {np.round(ours / tree, 2)}")
