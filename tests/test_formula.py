import numpy as np
import polars as pl
import pytest
import sympy

import polyscout
from polyscout import PolyscoutError
from polyscout.interpret.formulas import symbol_names
from polyscout.models.dataset import Dataset
from polyscout.models.formula.constants import fitted_formulas
from polyscout.models.formula.front import Effort, find_front
from polyscout.models.formula.model import evaluate, to_tree
from polyscout.models.formula.terms import FUNCTIONS, Search

BRIEF = {"population": 40, "generations": 2}


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("POLYSCOUT_JOBS", "1")


def table(seed, rows=120):
    x = np.random.default_rng(seed).uniform((-3, 1e-4, -1, 0), (3, 9e-4, 1, 9), (rows, 4))
    y = 0.002 * x[:, 0] / x[:, 1] + np.sqrt(np.abs(x[:, 2]))
    return pl.DataFrame(x, ["a-1", "lambda", "c", "d"], orient="row").with_columns(
        y=y, chain_tc=2 ** (y / 20)
    )


@pytest.mark.parametrize("name", ["y", "chain_tc"])
def test_a_printed_formula_gives_the_models_predictions(workspace, name):
    polyscout.ingest(table(0), name, features=table(0).columns[:4])
    report, fresh = polyscout.formula(name, settings=BRIEF, use=True), table(1, 30)
    row = report.table.filter("suggested").row(0, named=True)
    assert report.rows == (90, 30)
    assert row["aliases"] == "a_1 = a-1; lambda_ = lambda"
    assert (
        row["test_r2"] == pytest.approx(report.trained.info.scores.r2) == pytest.approx(1, abs=1e-6)
    )
    own = sympy.lambdify(["a_1", "lambda_", "c", "d"], sympy.sympify(row["expression"]))
    predicted = polyscout.predict(name, fresh)["prediction"].to_numpy()
    assert own(*fresh.to_numpy().T[:4]) == pytest.approx(predicted, rel=1e-5)
    assert predicted == pytest.approx(fresh[name].to_numpy(), rel=1e-3, abs=1e-3)
    assert polyscout.screen(name, fresh, top=1).hits["prediction"].item() == predicted.max()
    assert (
        "no finite value"
        in polyscout.predict(name, fresh.with_columns(**{"lambda": 0.0}))["error"][0]
    )
    assert report.table["complexity"].is_sorted()
    assert (report.folder / "frequency.svg").exists()


def test_the_test_rows_have_no_say_in_the_front(workspace, monkeypatch):
    from polyscout.flows import formula

    seen = []
    monkeypatch.setattr(
        formula, "search_formulas", lambda data, *rest: seen.append(data) or find_front(data, *rest)
    )
    polyscout.ingest(table(0), "y", features=table(0).columns[:4])
    report = polyscout.formula("y", settings=BRIEF, above=0)
    assert sum(report.rows) == (table(0)["y"] > 0).sum()
    assert len(seen[0].y) == report.rows[0] < 0.8 * sum(report.rows)
    with pytest.raises(PolyscoutError, match="Widen the range"):
        polyscout.formula("y", above=1e6)


@pytest.mark.slow
def test_a_range_stays_with_the_recipe_when_the_model_is_retrained(workspace):
    features, recipe = table(0).columns[:4], {"models": "knn", "above": 3, "below": 40}
    polyscout.ingest(table(0), "y", features=features)
    polyscout.train("y", recipe=recipe)
    polyscout.ingest(table(1), "y")
    assert polyscout.retrain().decisions["promoted"].item()
    values = pl.concat([table(0), table(1)])["y"]
    assert 0 < polyscout.status().models["materials"].item() == values.is_between(3, 40).sum() < 240


def test_every_alias_is_a_distinct_symbol():
    names = ["E", "E_", "a b", "a-b", "2x", "TopoPSA(NO)", "gamma", "é", "max", "T"]
    aliases = symbol_names(names)
    assert len(set(aliases)) == len(names)
    assert all(sympy.sympify(alias) == sympy.Symbol(alias) for alias in aliases)
    assert aliases[1::8] == ["E_", "T"]


@pytest.mark.slow
def test_a_law_with_an_inner_constant_is_recovered():
    rng = np.random.default_rng(3)
    x = rng.uniform(-2, 2, (600, 10))
    y = x[:, 3] * np.exp(0.6 * x[:, 7]) - 2 * x[:, 1] * x[:, 5]
    noisy = y[:300] + rng.normal(0, 0.01 * y.std(), 300)
    data = Dataset(pl.DataFrame(), (), tuple("abcdefghij"), x[:300], noisy, np.arange(300))
    found = find_front(data, Effort(), 0).suggested
    assert found.columns.tolist() == [1, 3, 5, 7]
    assert np.mean((found.predict(x[300:]) - y[300:]) ** 2) < 0.001 * y.var()


def test_whatever_evolves_is_refitted_to_a_formula_that_computes_the_same():
    rng = np.random.default_rng(0)
    values = {name: rng.uniform(-2, 3, 60) for name in ("x0", "x1")}
    symbols = {name: sympy.Symbol(name, real=True) for name in values}
    search = Search(
        list(values), values, rng.normal(size=60), True, (*FUNCTIONS, "sin"), 0, 200, 1, 0
    )
    checked = 0
    for term in [["Mul", "x0", ["Pow", 0.7, -1]], *search.run()[:40]]:
        y = evaluate(term, values)
        if np.isfinite(y).all() and 1e-6 < y.std() < 1e6:
            for expression, _ in fitted_formulas([term], values, y, np.arange(60), symbols):
                assert evaluate(to_tree(expression), values) == pytest.approx(y, abs=1e-3 * y.std())
            checked += 1
    assert checked > 25
