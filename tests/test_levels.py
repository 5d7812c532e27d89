from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import respell, toy_dataset, toy_law, toy_table, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.chem.notation import read_material
from polyscout.models.fitting import fit_recipe
from polyscout.models.recipe import load_recipe
from polyscout.store.tracking import Tracker

UNITS = toy_units(200)
ALL = toy_dataset(UNITS, [toy_law(unit) for unit in UNITS])
NOISE = np.random.default_rng(0).normal(0, 1, (3, 200))


def level(name, rows, y):
    return replace(ALL, y=y, rows=ALL.rows.with_columns(fidelity=pl.lit(name))).take(np.array(rows))


def error(*lower, recipe="default"):
    pooled = None
    if lower:
        parts = (
            np.concatenate([getattr(each, key) for each in lower]) for key in ("x", "y", "groups")
        )
        pooled = replace(
            ALL,
            rows=pl.concat(each.rows for each in lower),
            **dict(zip(("x", "y", "groups"), parts, strict=True)),
        )
    target = replace(level("high", range(20), ALL.y + 0.3 * NOISE[0]), lower=pooled)
    fitted = fit_recipe(load_recipe(recipe), target)[0]
    return np.sqrt(np.mean((fitted.estimate(ALL.x[120:]).value - ALL.y[120:]) ** 2))


@pytest.mark.parametrize("scale", [1, -250, 1e-3])
def test_a_lower_level_helps_on_any_scale(scale):
    assert (
        error(level("low", range(10, 100), scale * (ALL.y + 0.1 * NOISE[1]) + 7)) < 0.75 * error()
    )


def test_a_level_that_shares_no_material_helps():
    assert error(level("low", range(20, 120), ALL.y + 0.1 * NOISE[1])) < 0.85 * error()


def test_a_useless_level_does_no_harm_alone_or_beside_a_good_one():
    good, useless = level("good", range(80), ALL.y), level("useless", range(120), NOISE[2])
    assert error(useless) < 1.05 * error()
    assert error(useless, good) < 1.05 * error(good)


def test_error_correction_gains_from_the_lower_level():
    recipe = {"selection": ["variance", "correlation"], "models": "ecm"}
    assert error(level("low", range(100), ALL.y + 3), recipe=recipe) < 0.75 * error(recipe=recipe)


def test_a_held_out_material_is_held_out_at_every_level():
    data = replace(level("high", range(20), ALL.y), lower=level("low", range(40), ALL.y))
    assert data.take(np.arange(5, 20)).with_lower()[0].groups.tolist() == [
        *range(5, 20),
        *range(5, 40),
    ]


@pytest.mark.slow
def test_train_uses_the_other_levels_and_leaks_nothing(workspace):
    table = toy_table(70)
    polyscout.ingest(table.head(24), "stiffness")
    polyscout.ingest(table.with_columns(pl.col("stiffness") * 2), "stiffness", fidelity="cheap")
    both, alone = (
        polyscout.train("stiffness").info,
        polyscout.train("stiffness", single_fidelity=True).info,
    )
    assert (both.fidelity, both.other_levels, alone.other_levels) == (
        "experiment",
        {"cheap": 70},
        {},
    )
    # The cheap level holds the same noise, so a leak would bring the error far below its 0.3.
    assert 0.25 < both.scores.rmse < alone.scores.rmse
    report = polyscout.levels("stiffness", splits=2, library=UNITS)
    assert report.table["multi_fidelity"].to_list() == [False, True]
    assert {path.stem for path in report.folder.glob("*.png")} == {
        "scores",
        "residuals",
        "violins",
        "levels",
        "library",
    }
    with pytest.raises(PolyscoutError, match="one level only"):
        polyscout.levels("stiffness", ["forest"])


@pytest.mark.parametrize("kind", [pytest.param("megnet", marks=pytest.mark.slow), "dmpnn"])
def test_a_network_memorises_and_ignores_spelling(kind, tmp_path):
    units = [*UNITS[:10], "*CC*", "C", "CCO"]
    data = toy_dataset(units, NOISE[0, : len(units)])
    params = {"epochs": 120, "patience": 120, "validation_share": 0, "learning_rate": 0.004}
    fitted = fit_recipe(load_recipe({"models": [{"kind": kind, "params": params}]}), data)[0]
    fitted.save(tmp_path)
    predicted = type(fitted.inner).load(tmp_path).estimate(data.x, data.materials()).value
    assert np.abs(predicted - data.y).max() < 0.1
    rng = np.random.default_rng(0)
    materials = [read_material(respell(unit, rng)) for unit in units[:11]]
    giant = read_material("*" + "C(C)" * 150 + "O*")
    again = fitted.inner.members(np.zeros((13, 1)), [giant, None, *materials[::-1]])[:, 0]
    assert again[:1:-1] == pytest.approx(predicted[:11], abs=1e-4)


@pytest.mark.slow
def test_megnet_is_trained_tracked_and_explained_like_any_model(workspace):
    polyscout.ingest(toy_table(40), "stiffness")
    polyscout.ingest(
        toy_table(80).with_columns(pl.col("stiffness") * 2), "stiffness", fidelity="cheap"
    )
    report = polyscout.train(
        "stiffness", recipe={"models": [{"kind": "megnet", "params": {"epochs": 40}}]}
    )
    assert report.info.scores.r2 > 0.7
    assert (
        len(Tracker(workspace).client.get_metric_history(report.mlflow_run_id, "validation_loss"))
        > 10
    )
    rows = polyscout.predict("stiffness", ["*CCOC*", "x"])
    assert rows["lower"][0] < rows["prediction"][0] < rows["upper"][0]
    found = polyscout.explain("stiffness", ["*CCOC*"]).attributions
    assert found["base_value"][0] + found["attribution"].sum() == pytest.approx(
        rows["prediction"][0], abs=1e-3
    )


def test_two_levels_on_different_scales_do_as_well_as_the_better():
    one, other = (
        level("one", range(55), ALL.y),
        level("other", [*range(10), *range(55, 120)], 5 - 3 * ALL.y),
    )
    assert error(one, other) < 1.05 * error(other) < error(one)


def test_a_material_is_predicted_near_its_value_at_a_lower_measured_level():
    y = ALL.y + NOISE[0]  # No descriptor tells of this part.
    data = replace(level("high", range(40), y), lower=level("handbook", range(10, 70), y))
    predicted = fit_recipe(load_recipe("default"), data)[0].estimate(ALL.x[:70]).value
    assert np.abs(predicted - y[:70])[:40].mean() < 0.1
    assert np.abs(predicted - y[:70])[40:].mean() < 0.2
