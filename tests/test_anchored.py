"""A few measurements over a trained level."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import toy_dataset, toy_law, toy_table, toy_units

import polyscout
from polyscout import PolyscoutError, progress
from polyscout.chem.notation import read_material
from polyscout.data.conditions import as_json
from polyscout.data.properties import Condition
from polyscout.models.anchor import anchor_level
from polyscout.models.anchored import Anchored
from polyscout.models.encoding import Encoding
from polyscout.models.evaluation import gather, out_of_fold, score
from polyscout.models.fitting import examined, fit_and_predict, fit_recipe
from polyscout.models.recipe import Recipe, Validation, load_recipe
from polyscout.models.validation import make_folds
from polyscout.store.datasets import find_target
from polyscout.store.levels import passed_over_notice

UNITS = toy_units(160)
TRUE = np.array([toy_law(unit) for unit in UNITS])
ALL = toy_dataset(UNITS, TRUE)
NOISE = np.random.default_rng(0).normal(0, 1, (2, 160))
SIMULATED = 0.8 * TRUE + 3 + 0.2 * NOISE[0]
LOWER, NEW = np.arange(4, 54), np.arange(60, 160)
RECIPE = Recipe(descriptors="periodic")


def level(name, rows, y):
    table = ALL.rows.with_columns(fidelity=pl.lit(name), value=y)
    return replace(ALL, y=y, rows=table).take(np.array(rows))


@pytest.fixture(scope="module")
def simulated():
    lower = level("dft", LOWER, SIMULATED)
    return examined(RECIPE, replace(level("experiment", range(8), TRUE), lower=lower))


def over(data, rows, y, basis="simulated"):
    """Other rows over the same anchor, which may pass for a measured one."""
    anchor = replace(data.anchor, whole=data.anchor.whole._replace(basis=basis))
    return replace(level("experiment", rows, y), anchor=anchor)


def predicted(data, rows=NEW):
    found = fit_recipe(RECIPE, data)[0].estimate(ALL.x[rows])
    return found.value, data.anchor.calibration.half_widths(found)


def test_eight_measurements_correct_a_simulation(simulated):
    value, half = predicted(simulated)
    before = simulated.anchor.whole.fitted.estimate(ALL.x[NEW]).value
    assert np.abs(value - TRUE[NEW]).mean() < 0.3 * np.abs(before - TRUE[NEW]).mean()
    assert np.mean(np.abs(value - TRUE[NEW]) <= half) > 0.85
    assert half.mean() < predicted(over(simulated, range(3), TRUE))[1].mean()


def test_a_measured_material_is_predicted_near_its_value(simulated):
    y = TRUE.copy()
    y[5] += 2.5
    value, half = predicted(over(simulated, range(8), y), np.arange(8))
    assert np.abs(value - y[:8]).max() < 0.1
    assert half.max() < 0.5 * predicted(over(simulated, range(8), y))[1].mean()


def test_three_rows_that_agree_leave_a_measured_level_as_it_was(simulated):
    whole = simulated.anchor.whole
    before = whole.fitted.estimate(ALL.x[NEW])
    value, half = predicted(over(simulated, range(3), SIMULATED, "measured"))
    assert np.abs(value - before.value).mean() < 0.03 * SIMULATED.std()
    assert 0.8 < half.mean() / whole.calibration.half_widths(before).mean() < 1.25


def test_a_level_on_another_scale_is_followed(simulated):
    value, _ = predicted(over(simulated, range(8), TRUE / 1000))
    assert np.abs(1000 * value - TRUE[NEW]).mean() < 0.4 * TRUE.std()


def test_equal_values_and_repeats_give_finite_scores(simulated):
    data = over(simulated, [0, 0, 1, 2], np.full(160, 4.0))
    folds = make_folds(data, RECIPE.validation)
    tests = [data.take(np.flatnonzero(folds.of_row == fold)) for fold in range(folds.count)]
    found = [
        fit_and_predict(folds.training_set(data, at), RECIPE, it) for at, it in enumerate(tests)
    ]
    scores = score(out_of_fold(data, folds, gather(folds, found)))
    assert folds.of_row.tolist() == [0, 0, 1, 2]
    assert scores.r2 == 0
    assert 0 < scores.rmse < scores.interval_width < 30


def test_a_scored_material_is_unknown_at_every_level(simulated):
    anchor = simulated.anchor
    for row in range(4, 8):
        fold = anchor.folds[anchor.fold_of_group[row]]
        assert fold.neighbours.similarity(fold.space(ALL.x[[row]])).max() < 0.999
    assert anchor.whole.fitted.neighbours.similarity(ALL.x[[4]].astype("f4")).max() > 0.999


def test_a_slip_among_five_rows_is_left_out(simulated):
    y = TRUE.copy()
    y[2] *= 100
    with_slip, without = over(simulated, range(5), y), over(simulated, [0, 1, 3, 4], y)
    assert predicted(with_slip)[0] == pytest.approx(predicted(without)[0])


def test_rows_in_another_unit_than_a_handbook_are_refused():
    data = replace(level("experiment", range(4), TRUE * 1000), lower=level("handbook", LOWER, TRUE))
    with pytest.raises(PolyscoutError, match=r"Only 0 material.*unit error beside level handbook"):
        examined(RECIPE, data)


def test_a_bound_is_met(simulated):
    y = TRUE.copy()
    y[[4, 5]] += [1.5, -3]
    data = over(simulated, range(6), y)
    data = replace(data, rows=data.rows.with_columns(bound=pl.Series([None] * 4 + [">"] * 2)))
    value, _ = predicted(data, np.array([4, 5]))
    assert value[0] > y[4]
    assert value[1] == pytest.approx(TRUE[5], abs=1)


def test_a_copolymer_of_measured_units_mixes_their_measured_values(simulated):
    fitted = fit_recipe(RECIPE, simulated)[0]
    material = read_material(f"{UNITS[5]}.{UNITS[6]}|0.5|0.5")
    x = ALL.sets[0].of_materials([material]).values
    assert min(TRUE[5:7]) - 0.1 < fitted.estimate(x, [material]).value[0] < max(TRUE[5:7]) + 0.1


@pytest.mark.parametrize("varies_in_anchor", [False, True])
def test_a_condition_that_varies_within_a_material_has_its_effect(varies_in_anchor):
    rows = np.r_[np.repeat(range(3), 3), np.repeat(range(4, 24), 2)]
    ages = np.r_[np.tile([1.0, 2, 3], 3), np.tile([1.0, 3] if varies_in_anchor else [2.0, 2], 20)]
    y = TRUE[rows] + ages + np.r_[np.zeros(9), np.ones(40)]
    table = ALL.rows[rows].with_columns(
        as_json(pl.DataFrame({"age": ages})), value=y, fidelity=np.repeat(["lab", "dft"], [9, 40])
    )
    encoding = Encoding.of([Condition(name="age")], table)
    x, names = encoding.beside_stored(ALL.x[rows], table), (*ALL.names, *encoding.names)
    both = replace(ALL, rows=table, x=x, names=names, y=y, groups=rows, encoding=encoding)
    recipe = RECIPE.model_copy(update={"keep_suspects": True, "validation": Validation(folds=2)})
    data = examined(recipe, replace(both.take(np.arange(9)), lower=both.take(np.arange(9, 49))))
    asked = encoding.beside(ALL.x[[60, 60]], pl.DataFrame({"age": [1.0, 3]}))
    young, old = fit_recipe(recipe, data)[0].estimate(asked).value
    assert old - young == pytest.approx(2, abs=0.4)
    assert data.anchor.info.conditioned == varies_in_anchor


def test_a_saved_correction_predicts_the_same(simulated, tmp_path):
    fitted = fit_recipe(RECIPE, simulated)[0]
    fitted.save(tmp_path)
    loaded = Anchored.around(fitted.base, tmp_path).estimate(ALL.x[NEW])
    assert loaded.value == pytest.approx(fitted.estimate(ALL.x[NEW]).value)
    assert loaded.doubt == pytest.approx(fitted.estimate(ALL.x[NEW]).doubt)


@pytest.mark.parametrize(
    ("own", "name", "size", "recipe", "is_anchored"),
    [
        (19, "dft", 20, "default", True),
        (19, "dft", 19, "default", False),
        (20, "dft", 99, "default", False),
        (20, "dft", 100, "default", True),
        (40, "handbook", 80, "default", True),
        (40, "handbook", 79, "default", False),
        (8, "dft", 100, "ecm", False),
    ],
)
def test_which_levels_are_anchored(own, name, size, recipe, is_anchored):
    data = replace(level("experiment", range(own), TRUE), lower=level(name, range(size), TRUE))
    assert anchor_level(load_recipe(recipe), data) == (name if is_anchored else None)


def test_which_level_is_trained(workspace):
    table = toy_table(30)
    polyscout.ingest(table, "stiffness", fidelity="dft")
    polyscout.ingest(table.head(2), "stiffness")
    target = find_target(workspace, "stiffness", recipe=RECIPE)
    assert target.fidelity == "dft"
    assert "experiment has only 2" in passed_over_notice(workspace, target.prop, "dft")
    polyscout.ingest(table[2:3], "stiffness")
    assert find_target(workspace, "stiffness", recipe=RECIPE).fidelity == "experiment"
    assert not find_target(workspace, "stiffness", "dft", RECIPE).best_level
    for recipe in (load_recipe("forest"), Recipe(single_fidelity=True)):
        assert find_target(workspace, "stiffness", recipe=recipe).fidelity == "dft"
        with pytest.raises(PolyscoutError, match=r"needs 20 .* without --single-fidelity"):
            find_target(workspace, "stiffness", "experiment", recipe)


@pytest.mark.slow
def test_retraining_follows_the_first_few_measurements(workspace, monkeypatch):
    notices = []
    monkeypatch.setattr(progress.log, "warning", notices.append)
    table = toy_table(40)
    simulated = table.with_columns(pl.col("stiffness") + 4)
    polyscout.ingest(simulated.head(30), "stiffness", fidelity="dft")
    polyscout.train("stiffness")
    for rows, start in ((slice(28, 31), "is the first model"), (slice(31, 36), "is the champion")):
        polyscout.ingest(table[rows], "stiffness")
        notices.clear()
        polyscout.predict("stiffness", "*CC*")
        assert any("predicts a simulation" in each for each in notices) == (rows.start == 28)
        (decision,) = polyscout.retrain().decisions.to_dicts()
        assert decision["promoted"]
        assert start in decision["reason"]
        assert "no skill" not in decision["reason"]
    rows = polyscout.predict("stiffness", table[28:36].select("smiles"))
    assert rows["basis", "level"].unique().rows() == [("measured", "experiment")]
    assert (rows["prediction"] - table[28:36]["stiffness"]).abs().max() < 0.2
    both = [UNITS[39], f"{UNITS[30]}.{UNITS[2]}|0.5|0.5"]
    found = polyscout.explain("stiffness", both).attributions
    sums = found.group_by("material_id").agg(
        pl.sum("attribution") + pl.first("base_value") - pl.first("prediction")
    )
    assert sums["attribution"].abs().max() < 1e-3
