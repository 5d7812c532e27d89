"""The scikit-learn classes."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import toy_law, toy_table, toy_units

import polyscout
from polyscout.estimators import DescriptorTransformer, PolymerRegressor

TABLE = toy_table(40)
UNITS, Y = TABLE["smiles"].to_list(), TABLE["stiffness"].to_numpy()
ASKED = ["PS", "*CCO*", "*CC(*)c1ccccc1.*CC(*)C#N|0.6|0.4"]


@pytest.fixture(scope="module")
def fitted():
    return PolymerRegressor(name="stiffness", unit="GPa").fit(
        toy_table()["smiles"], toy_table()["stiffness"]
    )


def test_the_regressor_is_the_model_of_train(fitted, trained):
    asked = [*ASKED[:2], "Oc1ccccc1", *toy_units(160)[120:]]
    expected = polyscout.predict("stiffness", asked, workspace=trained[0])
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.predict(asked) == pytest.approx(expected["prediction"].to_numpy(), rel=1e-4)
    ends = copy.predict_interval(asked)
    assert ends == pytest.approx(expected["lower", "upper"].to_numpy(), rel=1e-3, abs=1e-3)
    assert copy.in_domain(asked).tolist() == expected["in_domain"].to_list()
    assert copy.score(asked[3:], list(map(toy_law, asked[3:]))) > 0.95


@pytest.mark.parametrize(
    "given",
    [
        np.array(ASKED),
        np.array(ASKED, object)[:, None],
        pd.Series(ASKED, index=[7, 3, 5]),
        pd.DataFrame({"anything": ASKED}),
        pd.DataFrame({"lot": [1, 2, 3], "SMILES": ASKED}),
        pl.Series(ASKED),
        pl.DataFrame({"anything": ASKED}),
        pl.DataFrame(
            {
                "smiles_1": ["PS", "*CCO*", "PS"],
                "fraction_1": [1.0, 1.0, 0.6],
                "smiles_2": [None, None, "*CC(*)C#N"],
                "fraction_2": [None, None, 0.4],
            }
        ),
    ],
)
def test_every_kind_of_table_gives_the_same(fitted, given):
    assert np.array_equal(fitted.predict(given), fitted.predict(ASKED))


def test_the_transformer_gives_the_columns_of_featurize():
    transformer = DescriptorTransformer("periodic+maccs").set_output(transform="polars")
    expected = polyscout.featurize(ASKED, "periodic+maccs").drop("smiles", "error")
    assert clone(transformer).fit_transform(ASKED).fill_nan(None).equals(expected)


def test_a_faulty_row_is_named_or_left_empty(fitted):
    for function in (fitted.predict, DescriptorTransformer().transform):
        with pytest.raises(ValueError, match=r"2 row.*X\[1\]"):
            function(["PS", "*C(", None])
    x = DescriptorTransformer(on_error="nan").transform(["PS", "*C("])
    assert np.isnan(x).all(axis=1).tolist() == [False, True]
    with pytest.raises(ValueError, match="shape"):
        fitted.predict("PS")


def test_they_work_in_pipelines_and_searches():
    frame = TABLE.to_pandas().assign(filler=np.arange(40.0))
    columns = make_column_transformer(
        (DescriptorTransformer(), "smiles"), (StandardScaler(), ["filler"])
    )
    pipeline = make_pipeline(columns, Ridge(0.01))
    assert cross_val_score(pipeline, frame, Y + frame["filler"] % 1, cv=2).min() > 0.7
    assert pipeline.fit(frame, Y)[:-1].get_feature_names_out()[-1] == "standardscaler__filler"
    grid = {"recipe": ["knn", "default"]}
    search = GridSearchCV(PolymerRegressor(intervals=False), grid, cv=2, error_score="raise")
    assert search.fit(TABLE["smiles"], Y).best_score_ > 0.8
    with pytest.raises(ValueError, match="intervals=False"):
        search.best_estimator_.predict_interval(ASKED)


def test_the_name_and_unit_choose_the_mixing_rule_and_typos_are_listed():
    kelvin = 200 + 25 * Y
    kelvin[7] *= 100
    model = PolymerRegressor(name="Tg", unit="K", intervals=False).fit(UNITS, kelvin)
    assert model.suspects_.tolist() == [7]
    assert model.fitted_.rule.reciprocal


@pytest.mark.slow
def test_they_are_imported_only_on_request_and_need_no_infrastructure():
    code = """import sys, polyscout
assert "sklearn" not in sys.modules
import polyscout.estimators
assert not {"prefect", "mlflow", "duckdb"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


# scikit-learn's checks make their own tables of numbers, and skip an estimator of strings.
# So these two make a polymer of each row.
def as_units(X):
    x = np.asarray(X, float)
    numbers = (x.round(2) @ np.arange(1, x.shape[1] + 1) ** 3 * 1009).astype(int) % 1000
    return [f"*C{'C' * (n // 100)}O{'C' * (n // 10 % 10)}NC(*){'C' * (n % 10)}F" for n in numbers]


class OfNumbers:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = False
        tags.input_tags.two_d_array = tags.no_validation = True
        if tags.regressor_tags:
            tags.regressor_tags.poor_score = True  # The polymers say nothing of the values.
        return tags


class Transformer(OfNumbers, DescriptorTransformer):
    def transform(self, X):
        return super().transform(as_units(X))


class Regressor(OfNumbers, PolymerRegressor):
    def fit(self, X, y, groups=None):
        return super().fit(as_units(X), y, groups)

    def predict(self, X):
        return super().predict(as_units(X))


_SPARSE = "a sparse matrix holds no strings"
NOT_APPLICABLE = {
    "check_estimator_sparse_tag": _SPARSE,
    "check_estimator_sparse_array": _SPARSE,
    "check_estimator_sparse_matrix": _SPARSE,
    "check_array_api_input": "the array API has no strings",
}


@pytest.mark.parametrize(
    "estimator",
    [Transformer(), pytest.param(Regressor("tree", intervals=False), marks=pytest.mark.slow)],
    ids=["transformer", "regressor"],
)
def test_the_estimator_checks_that_apply_pass(estimator):
    checks = estimator_checks_generator(estimator)
    checks = [each for each in checks if each[1].func.__name__ not in NOT_APPLICABLE]
    assert len(checks) > 30
    for instance, check in checks:
        check(instance)
