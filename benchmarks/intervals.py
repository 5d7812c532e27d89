"""How often the intervals hold at both ends of the predictions, for each property of `starter`.

    uv run python benchmarks/intervals.py WORKSPACE [PROPERTY ...]

The workspace holds the public sets. If it has models too, they are borrowed from.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

from polyscout.interpret.classes import classes_of
from polyscout.models.borrowing.offers import Offers
from polyscout.models.dataset import Dataset, grouped_folds
from polyscout.models.evaluation import calibrate, gather
from polyscout.models.fitted import Estimate
from polyscout.models.fitting import examined, fit_and_predict
from polyscout.models.recipe import Recipe
from polyscout.models.validation import Folds
from polyscout.store.datasets import find_target, load_dataset
from polyscout.store.lenders import find_offers
from polyscout.store.starter import PROPERTIES, beyond_the_sample
from polyscout.store.workspace import Workspace

RECIPE, SEED = Recipe(), 41
type HeldOut = tuple[Folds, Estimate]


def rows_of(workspace: Workspace, name: str) -> Dataset:
    target = find_target(workspace, name, recipe=RECIPE)
    spared = beyond_the_sample(workspace, name, target.fidelity)
    data = load_dataset(workspace, target, RECIPE, spared)
    offers = find_offers(workspace, data)
    return examined(RECIPE, replace(data, offers=Offers(offers)) if offers else data)


def classes(data: Dataset) -> np.ndarray:
    return np.array(classes_of(data.rows["canonical_smiles"].to_list()))


def held_out(data: Dataset, by_class: bool) -> HeldOut:
    """A class is held out at every level, but for one that anchors the model."""
    labels, lower = classes(data) if by_class else data.groups, data.lower
    folds = Folds(grouped_folds(labels, 5, SEED), False, RECIPE.validation)
    estimates, lower_classes = [], classes(lower) if by_class and lower else None
    for fold in range(folds.count):
        test, rest = folds.of_row == fold, data
        if lower_classes is not None:
            kept = np.flatnonzero(~np.isin(lower_classes, labels[test]))
            rest = replace(data, lower=lower.take(kept))
        training = folds.training_set(rest, fold)
        estimates.append(fit_and_predict(training, RECIPE, data.take(np.flatnonzero(test))))
    return folds, gather(folds, estimates)


def coverage(data: Dataset, tested: HeldOut, calibrating: Estimate) -> list[float]:
    """In percent: of all rows, of the lowest tenth of the predictions, and of the highest."""
    (folds, estimate), half = tested, np.empty(len(data.y))
    for fold in range(folds.count):
        test = folds.of_row == fold
        half[test] = calibrate(data, calibrating, ~test).half_widths(estimate)[test]
    value = estimate.value[data.trusted]
    covered = (np.abs(data.y - estimate.value) <= half)[data.trusted]
    low, high = np.quantile(value, [0.1, 0.9])
    return [100 * part.mean() for part in (covered, covered[value <= low], covered[value >= high])]


def scores(data: Dataset, materials: HeldOut, whole_classes: HeldOut) -> dict[str, list[float]]:
    return {
        "materials": coverage(data, materials, materials[1]),
        "classes": coverage(data, whole_classes, whole_classes[1]),
        "classes, calibrated on materials": coverage(data, whole_classes, materials[1]),
    }


def main(workspace: Workspace, names: list[str]) -> None:
    found = []
    for name in names:
        data = rows_of(workspace, name)
        row = scores(data, held_out(data, False), held_out(data, True))
        print(name, data.trusted.sum(), *(np.round(each) for each in row.values()), flush=True)
        found += [(kind, *values) for kind, values in row.items()]
    table = pl.DataFrame(found, ["held out", "all", "lowest", "highest"], orient="row")
    print(table.group_by("held out", maintain_order=True).mean())


if __name__ == "__main__":
    main(Workspace.open(sys.argv[1]), sys.argv[2:] or list(PROPERTIES))
