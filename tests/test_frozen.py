"""A saved model predicts what it did when it was saved.

If these fail, the code is at fault: keep the old behaviour for old models. The files never change.
"""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import ROOT, unpacked

from polyscout.data.table import open_table
from polyscout.models.packed import open_packed
from polyscout.models.predictor import Predictor
from polyscout.models.trained import PREDICTION_COLUMNS

DATA = ROOT / "tests/data"


def assert_predicts(folder, expected):
    table = open_table(expected.drop(PREDICTION_COLUMNS), [])
    found = Predictor.for_table(folder, table, None)(next(table.chunks()))
    assert_frame_equal(
        *(each[PREDICTION_COLUMNS] for each in (found, expected)), rel_tol=1e-6, abs_tol=0
    )


def test_a_model_of_format_1_predicts_as_that_release_did(tmp_path):
    (folder,) = (unpacked("format-1", tmp_path) / "models").iterdir()
    assert_predicts(folder, pl.read_csv(DATA / "format-1-predictions.csv"))


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("packed/*.polyscout")), ids=lambda path: path.stem
)
def test_a_packed_model_predicts_as_its_workspace_did(path):
    assert_predicts(open_packed(path).folder, pl.read_csv(path.with_suffix(".csv")))
