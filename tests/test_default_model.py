import numpy as np
import polars as pl
import pytest
from xgboost import XGBRegressor

from polyscout.models import fit_blend as fitting
from polyscout.models.blend import Blend, Estimate, _sum_trees
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import grouped_folds, link_groups

NAMES = list("abcd")


def smooth(count, seed):
    x = np.random.default_rng(seed).uniform(1, 3, (count, 4)).astype(np.float32)
    return x, (np.sin(2 * x[:, 0]) + x[:, 1]).astype(float)


def test_memorises_a_small_set_and_reloads(tmp_path):
    x, y = smooth(60, 0)
    fitting.fit_blend(x, y, np.arange(60), NAMES).save(tmp_path)
    assert np.abs(Blend.load(tmp_path).estimate(x).value - y).max() < 0.1


@pytest.mark.parametrize(("references", "unit"), [(4000, 1.0), (100, 1.0), (4000, 1e-12)])
def test_generalises_at_any_size_and_unit(monkeypatch, references, unit):
    monkeypatch.setattr(fitting, "MAX_REFERENCES", references)
    (x, y), (new_x, new_y) = smooth(400, 0), smooth(200, 1)
    model = fitting.fit_blend(x * np.float32(unit), y * unit, np.arange(400), NAMES)
    error = model.estimate(new_x * np.float32(unit)).value / unit - new_y
    assert np.sqrt(np.mean(error**2)) < 0.06


def test_our_trees_predict_as_xgboost_does(monkeypatch):
    boosters, fit = [], XGBRegressor.fit
    monkeypatch.setattr(XGBRegressor, "fit", lambda s, *a, **_: boosters.append(s) or fit(s, *a))
    (x, y), (new_x, _) = smooth(150, 0), smooth(200, 1)
    trees = fitting.boosted_trees(x, y, 0)
    for rows in (x, new_x):
        assert _sum_trees(rows, *trees) == pytest.approx(boosters[0].predict(rows), abs=1e-4)


def test_intervals_cover_and_follow_novelty():
    rng = np.random.default_rng(0)
    novelty = rng.uniform(0.1, 0.9, 8000)
    estimate = Estimate(rng.normal(size=8000), novelty, np.ones(8000, bool), np.zeros((8000, 1)))
    errors = rng.normal(0, np.exp(2 * novelty))
    first = Estimate(*(part[:2000] for part in estimate))
    calibration = Calibration.fit(first, first.value + errors[:2000])
    covered = (np.abs(errors) <= calibration.half_widths(estimate))[2000:]
    for rows in (novelty[2000:] < 0.3, novelty[2000:] > 0.7):
        assert 0.86 < covered[rows].mean() < 0.94


@pytest.mark.parametrize("worse", [(-1,), (1,), (-1, 1)])
def test_intervals_hold_at_either_end_of_the_predictions(worse):
    rng = np.random.default_rng(0)
    value = rng.normal(size=9000)
    estimate = Estimate(value, rng.random(9000), np.ones(9000, bool), value[:, None])
    errors = rng.normal(size=9000) * (1 + 2 * sum(sign * value > 1.1 for sign in worse))
    calibration = Calibration.fit(estimate.take(np.arange(1000)), (value + errors)[:1000])
    covered, value = (np.abs(errors) <= calibration.half_widths(estimate))[1000:], value[1000:]
    assert covered.mean() == pytest.approx(0.9, abs=0.02)
    assert min(covered[value < -1.28].mean(), covered[value > 1.28].mean()) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_no_material_or_label_spans_two_folds(seed):
    rng = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {"material": rng.integers(150, size=200), "label": rng.integers(900, size=200)}
    )
    rows = rows.with_columns(pl.when(pl.col("label") < 300).then("label"))
    folds = grouped_folds(link_groups(rows["material"], rows["label"]), 5, seed)
    assert np.bincount(folds).min() > 30
    for key in rows.columns:
        spans = rows.with_columns(fold=folds).drop_nulls(key).group_by(key).n_unique()
        assert spans["fold"].max() == 1
