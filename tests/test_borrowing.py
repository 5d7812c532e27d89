"""Learning from the models of other properties."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from support import toy_dataset, toy_table, toy_units

import polyscout
from polyscout.data.conditions import as_json
from polyscout.data.properties import Condition
from polyscout.flows.engine import orchestrated
from polyscout.flows.train import rebuild_flow
from polyscout.interpret.lenders import shapley_with_lenders
from polyscout.models.borrowing.kernel import Kernel
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.model import Borrowing
from polyscout.models.borrowing.offers import Grouped, Offer, Offers, teach
from polyscout.models.borrowing.process import Columns
from polyscout.models.encoding import Encoding
from polyscout.models.fitting import examined, fit_and_predict, fit_recipe
from polyscout.models.recipe import Recipe, Validation
from polyscout.models.trained import read_info
from polyscout.models.training_set import lent_rows
from polyscout.store.datasets import find_target, load_dataset
from polyscout.store.lenders import find_offers

RECIPE = Recipe(descriptors="periodic", keep_suspects=True)
ALONE = RECIPE.model_copy(update={"borrow": False})
COUNT, FEW, TEST = 220, np.arange(30), np.arange(30, 130)


@cache
def pool():
    data = toy_dataset(toy_units(COUNT, 4), np.zeros(COUNT))
    return replace(data, y=sum_over_groups(data, 0))


def sum_over_groups(data, seed):
    """Of so many that 30 rows cannot learn it."""
    roots = reading(data).roots
    common = roots[:, np.count_nonzero(roots, axis=0) > 25]
    y = common @ np.random.default_rng(seed).normal(size=common.shape[1])
    return (y - y.mean()) / y.std()


def reading(data):
    return Columns.of(data.sets[0]).read(data.x)


def noise(seed):
    return np.random.default_rng(seed).normal(size=COUNT)


def offer(y, name="other"):
    loan = Loan(name=name, level="level", unit="", scale="linear", materials=COUNT, model_id="0")
    return Offer(loan, teach(reading(pool()), y), lambda: reading(pool()))


def offered(y, *offers):
    return replace(pool(), y=y, offers=Offers(offers))


def errors(data, recipe=RECIPE):
    """On materials that the lenders were taught with."""
    test = data.take(TEST)
    return fit_and_predict(data.take(FEW), recipe, test).value - test.y


def rmse(misses):
    return np.sqrt(np.mean(misses**2))


def test_a_related_property_is_found_among_others_and_cuts_the_error():
    law = pool().y
    offers = offer(pool().x[:, 2].astype(float), "density"), offer(300 - 40 * law, "related")
    data = offered(law + 0.1 * noise(1), *offers)
    assert rmse(errors(data)) < 0.75 * rmse(errors(data, ALONE))
    first = fit_recipe(RECIPE, data.take(FEW))[0].inner.loans[0]
    assert first.name == "related"
    assert first.weight > 0.5


def test_a_lender_with_the_very_values_of_the_test_rows_does_not_give_them_away():
    law, unlearnable = pool().y, 0.3 * noise(2)
    data = offered(law + unlearnable, offer(law + unlearnable))
    training, test = data.take(FEW), data.take(TEST)

    def foreseen(estimate):
        return np.corrcoef(estimate.value - law[TEST], unlearnable[TEST])[0, 1]

    assert foreseen(fit_recipe(RECIPE, training)[0].estimate(test.x)) > 0.35  # The leak is there.
    assert foreseen(fit_and_predict(training, RECIPE, test)) < 0.1


def test_an_anchor_borrows_and_is_scored_blind():
    law, unlearnable = pool().y, 0.3 * noise(2)
    data = offered(law + unlearnable, offer(law + unlearnable))
    named = (replace(data, rows=data.rows.with_columns(fidelity=pl.lit(n))) for n in ("lab", "dft"))
    own, lower = (each.take(rows) for each, rows in zip(named, (TEST[:8], FEW), strict=True))
    anchor = examined(RECIPE, replace(own, lower=replace(lower, offers=None))).anchor
    assert isinstance(anchor.whole.fitted.inner, Borrowing)
    borrowers = [fold for fold, it in enumerate(anchor.folds) if isinstance(it.inner, Borrowing)]
    assert borrowers
    for fold in borrowers:
        held = anchor.fold_of_group[np.r_[own.groups, lower.groups]] == fold
        assert len(anchor.folds[fold].inner.unseen) == held.sum()


def test_a_hidden_group_is_as_if_the_lender_had_never_had_it():
    given, groups = offer(pool().y + 0.2 * noise(3)), np.r_[0, 0, 0, 1, 2, 2]
    asked = Grouped.of(reading(pool()).take(np.arange(6)), groups)
    covariance = Kernel.on(reading(pool())).covariance()
    y = pool().y + 0.2 * noise(3)
    expected = []
    for row, group in enumerate(groups):
        kept = np.r_[np.flatnonzero(groups != group), 6:COUNT]
        noisy = covariance[np.ix_(kept, kept)] + given.taught.noise * np.eye(len(kept))
        expected.append(
            y.mean() + covariance[row, kept] @ np.linalg.solve(noisy, y[kept] - y.mean())
        )
    assert np.sort(given.outputs(asked)[1]) == pytest.approx(np.sort(expected), abs=1e-4)


def test_shuffled_values_gain_nothing():
    data = offered(np.random.default_rng(4).permutation(pool().y), offer(pool().y))
    assert rmse(errors(data)) == pytest.approx(rmse(errors(data, ALONE)), rel=0.02)


def test_a_strange_candidate_gets_no_wild_value():
    fitted = fit_recipe(RECIPE, offered(pool().y, offer(pool().y)).take(FEW))[0]
    strange = toy_dataset(["*[Sn](*)(I)I", f"*C(*){'C(Br)' * 60}", "CCO"], np.zeros(3))
    found = fitted.estimate(strange.x)
    assert isinstance(fitted.inner, Borrowing)
    assert np.abs(found.value).max() < 3 * np.abs(pool().y).max()
    assert not found.in_range.any()


def test_a_lower_level_and_a_lender_both_count():
    first, second = pool().y, sum_over_groups(pool(), 1)
    lower = replace(pool(), y=first, rows=pool().rows.with_columns(fidelity=pl.lit("cheap")))
    data = replace(offered(first + second, offer(second)), lower=lower)

    def error(recipe):
        test = data.take(np.arange(30, 60))
        training = replace(data.take(FEW), lower=lower.take(np.r_[FEW, 60:COUNT]))
        return rmse(fit_and_predict(training, recipe, test).value - test.y)

    assert error(RECIPE) < 0.9 * error(ALONE)


def test_the_rest_of_a_test_group_is_hidden_too():
    law, ids = pool().y, np.arange(COUNT)
    distances = np.linalg.norm(reading(pool()).roots[TEST, None] - reading(pool()).roots, axis=2)
    twins = np.argsort(distances[:, 130:], axis=1)[:, 0] + 130
    data = offered(law, offer(law))
    training = data.take(FEW)
    apart = fit_and_predict(training, RECIPE, data.take(np.r_[TEST, np.unique(twins)]))
    ids[TEST] = twins
    test = replace(data, groups=ids).take(np.r_[TEST, np.unique(twins)])
    assert rmse(fit_and_predict(training, RECIPE, test).value - test.y) > rmse(apart.value - test.y)


def test_a_condition_keeps_its_effect_beside_a_lender():
    index, celsius = np.tile(np.arange(130), 2), np.repeat([20.0, 80.0], 130)
    data = offered(pool().y, offer(pool().y)).take(index)
    rows = data.rows.with_columns(as_json(pl.DataFrame({"temperature": celsius})))
    encoding = Encoding.of([Condition(name="temperature", unit="°C")], rows)
    x, names = encoding.beside_stored(data.x, rows), (*data.names, *encoding.names)
    data = replace(data, rows=rows, x=x, names=names, y=data.y + celsius / 30, encoding=encoding)
    training, test = (data.take(np.flatnonzero(np.isin(index, part))) for part in (FEW, TEST))
    found, alone = (fit_and_predict(training, each, test).value for each in (RECIPE, ALONE))
    assert rmse(found - test.y) < 0.8 * rmse(alone - test.y)
    assert found[100:] - found[:100] == pytest.approx(2, abs=0.2)


def test_a_lender_is_explained_under_the_correction_of_a_few_rows():
    data = offered(pool().y, offer(pool().y))
    lower = replace(data.take(FEW), offers=None)
    lower = replace(lower, rows=lower.rows.with_columns(fidelity=pl.lit("cheap")))
    recipe = RECIPE.model_copy(update={"validation": Validation(folds=2)})
    few = replace(data.take(FEW[:5]), y=data.y[:5] + 1, lower=lower)
    inner = fit_recipe(recipe, examined(recipe, few))[0].inner
    x, reference = data.x[40:42], data.x[42]
    shares = shapley_with_lenders(inner, x, reference, inner.used(data.names), 1)
    changes = inner.estimate(x).value - inner.estimate(reference[None]).value
    assert shares.sum(axis=1) == pytest.approx(changes, abs=1e-4)
    assert np.abs(shares).sum(axis=0).argmax() == x.shape[1]


@pytest.fixture
def borrower(copy_of_trained):
    rows = toy_table().head(24)
    polyscout.ingest(
        rows.select("smiles", hardness=3 * pl.col("stiffness")), "hardness", unit="MPa"
    )
    return polyscout.train("hardness")


@pytest.mark.slow
def test_only_other_properties_of_the_same_kind_lend(copy_of_trained):
    def lenders(name):
        data = load_dataset(copy_of_trained, find_target(copy_of_trained, name), Recipe())
        return [(o.loan.name, o.loan.materials) for o in find_offers(copy_of_trained, data)]

    alkanols = pl.DataFrame({"smiles": ["C" * n + "O" for n in range(1, 25)], "smell": range(24)})
    polyscout.ingest(alkanols, "smell", unit="")
    polyscout.ingest(toy_table().head(24).rename({"stiffness": "hardness"}), "hardness", unit="MPa")
    assert lenders("stiffness") == lenders("smell") == []
    assert lenders("hardness") == [("stiffness", 120)]
    polyscout.retract(measurement=polyscout.export("stiffness")["measurement_id"][:2].to_list())
    assert lenders("hardness") == [("stiffness", 118)]


@pytest.mark.slow
def test_a_model_names_what_it_borrows_and_outlives_it(borrower, copy_of_trained, tmp_path):
    (loan,) = borrower.info.borrowed
    compared = polyscout.compare("hardness", ["default", {"borrow": False}]).infos
    assert compared[0].scores.rmse == pytest.approx(borrower.info.scores.rmse)
    assert compared[0].scores.rmse < compared[1].scores.rmse
    assert (loan.name, loan.materials, len(lent_rows(borrower.folder))) == ("stiffness", 120, 120)
    assert "It borrows from stiffness" in (borrower.folder / "card.html").read_text()

    units = ["*CCOc1ccc(*)cc1", "*CC*.*CCO*|0.5|0.5"]
    before = polyscout.predict("hardness", units)["prediction"]
    explained = polyscout.explain("hardness", units)
    assert explained.importance["name"][0] == "predicted stiffness"
    sums = explained.attributions.group_by("row", maintain_order=True).agg(
        total=pl.col("attribution").sum() + pl.col("base_value").first()
    )
    assert sums["total"].to_list() == pytest.approx(before.to_list(), abs=1e-3)
    assert (explained.folder / "atoms-1.png").exists()

    with orchestrated(copy_of_trained):
        (again,) = read_info(rebuild_flow(copy_of_trained, borrower.folder)).borrowed
    assert (again.model_id, again.weight) == (loan.model_id, pytest.approx(loan.weight))
    polyscout.screen("hardness", units)
    polyscout.retract(source=polyscout.export("stiffness")["source"][0])
    shutil.rmtree(copy_of_trained.root / "lenders")
    assert polyscout.predict("hardness", units)["prediction"].to_list() == pytest.approx(
        before.to_list()
    )
    traced = dict(
        polyscout.lineage("hardness", units[0])
        .filter(pl.col("step").str.ends_with("borrowed"))["item", "value"]
        .rows()
    )
    assert traced["lender_model_id"] == loan.model_id
    assert "120 rows" in traced["source"]
    assert traced["withdrawn"].startswith("120 of")
    assert not polyscout.train("hardness").info.borrowed
