"""When a level is too small to stand alone, and the cross-validated model that it then rests on."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import process_cpu_count

import numpy as np
import polars as pl

from polyscout.data.levels import Basis, best_first
from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS
from polyscout.errors import PolyscoutError
from polyscout.models.borrowing.training import blind_to
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Dataset, Index
from polyscout.models.evaluation import calibrate, mean_baseline, out_of_fold, score
from polyscout.models.fit_anchored import Base, fit_anchored
from polyscout.models.fitted import Estimate, Fitted
from polyscout.models.recipe import Recipe
from polyscout.models.skill import beats_the_mean
from polyscout.models.suspects import with_suspects_beside
from polyscout.models.trained import AnchorInfo
from polyscout.models.validation import make_folds

# From `MIN_MATERIALS` up to `_MOST_ANCHORED`, a level is anchored if another is so many times larger.
_LARGER: dict[Basis, int] = {"measured": 2, "simulated": 5}
_MOST_ANCHORED = 100


@dataclass(frozen=True)
class Anchor:
    data: Dataset  # Its level, with the remaining ones as `lower`.
    info: AnchorInfo
    whole: Base
    folds: list[Fitted]  # Each has learned without some groups, at any level.
    fold_of_group: Index
    recipe: Recipe

    @property
    def calibration(self) -> Calibration:
        """For a corrected model: the anchor's domain, and no width but its `Estimate.doubt`."""
        return self.whole.calibration.model_copy(update={"half_width": 0.0})

    def corrected(self, data: Dataset) -> Fitted:
        return fit_anchored(self.whole, self._learnable(data), self.recipe.validation.seed)

    def estimate_unseen(self, training: Dataset, test: Dataset) -> Estimate:
        """Each test row by a model that has not seen its group at any level."""
        folds = self.fold_of_group[test.groups]
        if not training.trusted.any():
            return _by_fold(self.folds.__getitem__, test, folds)
        own, seed = self._learnable(training), self.recipe.validation.seed
        return _by_fold(
            lambda fold: fit_anchored(self.whole._replace(fitted=self.folds[fold]), own, seed),
            test,
            folds,
        )

    def _learnable(self, data: Dataset) -> Dataset:
        own = marked_beside(self.recipe, replace(data, lower=None), self.data)
        return own.take(np.flatnonzero(~own.suspect)) if own.trusted.any() else own


def anchor_level(recipe: Recipe, data: Dataset) -> str | None:
    """The best other level that can be trained, if the target level is to rest on it."""
    if not (data.lower and recipe.can_anchor):
        return None
    counts = data.lower.rows.group_by("fidelity").agg(pl.col("material_id").n_unique())
    sizes = {data.level(name): size for name, size in counts.rows() if size >= MIN_MATERIALS}
    own = data.rows["material_id"].n_unique()
    for level in best_first(sizes)[:1]:
        if own < MIN_MATERIALS:
            return level.name
        # With enough rows, copolymers and conditions have better models of their own.
        is_plain = not (data.encoding or data.is_mixed.any())
        if is_plain and own <= min(_MOST_ANCHORED, sizes[level] / _LARGER[level.basis]):
            return level.name
    return None


def at_level(data: Dataset, level: str) -> Dataset:
    """One of the other levels as the target, and without the rows of the present one."""
    assert data.lower
    rows = replace(data.lower, anchor=None)
    own = (rows.rows["fidelity"] == level).to_numpy()
    lower = None if own.all() else rows.take(np.flatnonzero(~own))
    return replace(rows.take(np.flatnonzero(own)), lower=lower, offers=data.offers)


def marked_beside(recipe: Recipe, data: Dataset, anchors: Dataset) -> Dataset:
    """With the suspects among the level's own rows marked."""
    if not recipe.drops_suspects:
        return data
    is_measured = anchors.level().basis == "measured"
    return with_suspects_beside(data, anchors, is_measured, recipe.validation.seed)


def check_trusted(data: Dataset, level: str) -> None:
    if (count := data.rows["material_id"].filter(data.trusted).n_unique()) < MIN_ANCHORED:
        raise PolyscoutError(
            f"Only {count} material(s) at level {data.level().name} have an exact value that "
            f"does not look like a typing or unit error beside level {level}, and {MIN_ANCHORED} are "
            "needed. Check the values and their unit, or train with --keep-suspects."
        )


def fit_anchor(
    recipe: Recipe, data: Dataset, own: Dataset, fit: Callable[[Dataset], Fitted]
) -> Anchor:
    """Cross-validate and fit the anchor's level. One fold holds out each group of the `own` rows."""
    folds = make_folds(data, recipe.validation)
    fold_of_group = np.arange(max(own.groups.max(), data.groups.max()) + 1) % folds.count
    fold_of_group[data.groups] = folds.of_row
    elsewhere = np.setdiff1d(own.groups, data.groups)

    def without(fold: int) -> Fitted:
        held = elsewhere[fold_of_group[elsewhere] == fold]
        training = folds.training_set(data, fold).where(lambda it: ~np.isin(it.groups, held))
        tests = replace(data, lower=replace(own, lower=None)).where(
            lambda it: fold_of_group[it.groups] == fold
        )
        return fit(blind_to(training, tests.with_lower()[0]))

    with ThreadPoolExecutor(process_cpu_count()) as pool:
        pending, models = pool.submit(fit, data), list(pool.map(without, range(folds.count)))
    whole, estimate = pending.result(), _by_fold(models.__getitem__, data, folds.of_row)
    uncorrected = _by_fold(models.__getitem__, own, fold_of_group[own.groups]).value
    table, level = out_of_fold(data, folds, estimate), data.level()
    scores, baseline = score(table), mean_baseline(data, folds)
    info = AnchorInfo(
        level=level.name,
        basis=level.basis,
        scores=scores,
        baseline=baseline,
        has_skill=beats_the_mean(scores.rmse, baseline.rmse, table),
        uncorrected_rmse=np.sqrt(np.mean((own.y - uncorrected)[own.trusted] ** 2)),
        conditioned=len(whole.used(data.names)) > data.encoding.without(data.x).shape[1],
    )
    base = Base(whole, calibrate(data, estimate), level.basis, data.y[data.trusted])
    return Anchor(data, info, base, models, fold_of_group, recipe)


def _by_fold(model_of: Callable[[int], Fitted], data: Dataset, folds: Index) -> Estimate:
    """Each row as the model of its fold estimates it."""
    found = []
    for fold in np.unique(folds).tolist():
        rows = replace(data, lower=None).take(np.flatnonzero(folds == fold))
        found.append(model_of(fold).estimate(rows.x, rows.materials()))
    return Estimate.joined(found).take(np.argsort(np.argsort(folds, kind="stable")))
