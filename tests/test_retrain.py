import os
import time

import numpy as np
import polars as pl
import pytest
from support import toy_table

import polyscout
from polyscout import PolyscoutError
from polyscout.store import inbox
from polyscout.store.tracking import Tracker

NEW = toy_table(160).tail(40)


@pytest.fixture(autouse=True)
def brief_wait(monkeypatch):
    monkeypatch.setattr(inbox, "_QUIET_S", 0.05)


def champions(workspace):
    alias = Tracker(workspace).client.get_model_version_by_alias("stiffness", "champion").version
    return polyscout.status().models["version"].item(), int(alias)


@pytest.mark.slow
def test_good_rows_promote_and_one_command_rolls_back(copy_of_trained):
    assert polyscout.retrain().decisions.is_empty()
    NEW.head(4).write_csv(copy_of_trained.folder("inbox") / "monday.csv")
    decision = polyscout.retrain().decisions.row(0, named=True)
    assert (decision["promoted"], decision["new_rows"], decision["drift"]) == (True, 4, False)
    assert champions(copy_of_trained) == (2, 2)
    assert polyscout.status().models["materials"].item() == 124
    assert polyscout.rollback("stiffness") == 1
    again = polyscout.retrain()
    assert (again.ingested, len(again.decisions), champions(copy_of_trained)) == ([], 0, (1, 1))
    with pytest.raises(PolyscoutError, match="no earlier model"):
        polyscout.rollback("stiffness")


def test_wrong_rows_leave_the_champion_and_show_as_drift(copy_of_trained):
    NEW.with_columns(pl.col("stiffness") * 10).write_csv(
        copy_of_trained.folder("inbox", "stiffness") / "wrong unit.csv"
    )
    decision = polyscout.retrain().decisions.row(0, named=True)
    assert (decision["promoted"], decision["drift"], decision["new_coverage"]) == (False, True, 0)
    assert champions(copy_of_trained) == (1, 1)
    assert polyscout.retrain().decisions.is_empty()
    assert len(polyscout.query("FROM decisions")) == 1


def test_unfinished_and_broken_files_harm_nothing(workspace):
    folder = workspace.folder("inbox", "melting_point", "DSC")
    (folder / "ingest.yaml").write_text("column: Tm\nunit: degC")
    (folder / "broken.xlsx").write_bytes(np.random.default_rng(0).bytes(500))
    (folder / "open.csv.part").write_text("smiles,Tm\nCO,1\n")
    (folder / "cut.csv").write_text("smiles,Tm\nCCO,-114\nc1ccccc1O,4")
    with (folder / "open.csv").open("w") as writer:
        writer.write("smiles,Tm\nCC,-183\n")
        writer.flush()
        report = polyscout.retrain()
    assert report.unfinished == ["melting_point/DSC/open.csv"]
    assert list(report.broken) == ["melting_point/DSC/broken.xlsx"]
    assert polyscout.export("melting_point")["smiles", "fidelity"].rows() == [("CCO", "dsc")]
    with (folder / "cut.csv").open("a") as writer:
        writer.write("0.5")
    os.utime(folder / "cut.csv", (time.time() - 100,) * 2)
    polyscout.retrain()
    assert polyscout.export("melting_point")["value"].sort().to_list() == pytest.approx(
        [90.15, 159.15, 313.65]
    )
    assert len(list(folder.iterdir())) == 5
