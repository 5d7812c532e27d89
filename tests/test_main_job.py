import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import toy_law, toy_table, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.store.tracking import Tracker


def test_model_learns_a_planted_law(trained):
    space, report = trained
    new = toy_units(200)[120:]
    predicted = polyscout.predict("stiffness", new, workspace=space)
    truth = pl.Series([toy_law(smiles) for smiles in new])
    assert report.info.scores.r2 > 0.9 > 0 > report.info.baseline.r2
    assert (predicted["prediction"] - truth).abs().mean() < 0.25
    assert truth.is_between(predicted["lower"], predicted["upper"]).mean() > 0.9
    assert predicted["in_domain"].mean() > 0.8
    strangers = polyscout.predict("stiffness", ["*O[Si](C)(C)*", "CCO"], workspace=space)
    assert not strangers["in_domain"].any()


def test_respelled_repeats_do_not_leak(workspace):
    units, values = toy_units(60), np.random.default_rng(0).normal(size=60).tolist()
    doubled = [f"*{smiles[1:-1] * 2}*" for smiles in units]
    polyscout.ingest(pl.DataFrame({"smiles": units + doubled, "noise": values * 2}), "noise")
    info = polyscout.train("noise").info
    assert (info.measurements, info.materials) == (120, 60)
    assert info.scores.r2 < 0.1


def test_pandas_in_pandas_out(trained):
    frame = pd.DataFrame({"SMILES": ["*CC*", None, "*CCCC*"], "error": [1, 2, 3]}, index=[7, 8, 9])
    result = polyscout.predict("stiffness", frame, workspace=trained[0])
    assert list(result.index) == [7, 8, 9]
    assert result.loc[7, "prediction"] == result.loc[9, "prediction"]
    assert "empty" in result.loc[8, "error"]
    assert list(result["input_error"]) == [1, 2, 3]


def test_screen_matches_sorting_all_predictions(copy_of_trained):
    units = toy_units(400)
    library = [*units, "*CC(*", *(f"*{smiles[1:-1] * 2}*" for smiles in units)] * 25
    for minimize in (False, True):  # The second time stores no prediction again.
        report = polyscout.screen("stiffness", library, top=50, minimize=minimize)
        expected = polyscout.predict("stiffness", units)
        expected = expected.sort("prediction", descending=not minimize, maintain_order=True).head(
            50
        )
        assert report.hits["smiles"].to_list() == expected["smiles"].to_list()
        assert report.hits["upper"].to_list() == pytest.approx(expected["upper"].to_list())
        assert (report.rows, report.materials, report.rejected) == (20_025, 400, 25)
        assert report.hits["has_data"].to_list() == [
            s in units[:120] for s in report.hits["smiles"]
        ]
        assert report.hits["sa_score"].is_between(1, 10).all()
        assert polyscout.status().counts["predictions"] == 20_000


def test_mlflow_holds_the_run_and_a_model_that_takes_smiles(trained):
    import mlflow

    space, report = trained
    client = Tracker(space).client
    run = client.get_run(report.mlflow_run_id)
    assert run.data.metrics["r2"] == report.info.scores.r2
    assert {"data_hash", "recipe.name", "versions.rdkit"} <= set(run.data.params)
    assert "parity.png" in [item.path for item in client.list_artifacts(run.info.run_id)]
    model = mlflow.pyfunc.load_model(
        client.get_model_version_by_alias("stiffness", "champion").source
    )
    expected = polyscout.predict("stiffness", ["*CCO*"], workspace=space)["prediction"].item()
    for given in (["*CCO*"], pd.DataFrame({"smiles": ["*OCC*"]})):
        assert model.predict(given)["prediction"].item() == expected


def test_a_copy_never_writes_into_the_original(trained, workspace, tmp_path):
    original, copy = trained[0].root, tmp_path / "a copy 100%"
    shutil.copytree(original, copy)
    before = {path: path.stat().st_mtime_ns for path in original.rglob("*")}
    assert polyscout.train("stiffness", workspace=copy).version == 2
    assert {path: path.stat().st_mtime_ns for path in original.rglob("*")} == before
    assert len(list((copy / "mlflow").rglob("MLmodel"))) == 2


def test_table_without_structures(workspace):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.uniform(size=90), "b": rng.uniform(size=90)}).with_columns(
        y=3 * pl.col("a"),
        batch=pl.Series([f"{q}Lot {i // 3}" for i, q in enumerate(["", "'", " "] * 30)]),
    )
    polyscout.ingest(table, "y", features=["a", "b"], group="batch")
    assert polyscout.train("y").info.groups == 30
    new = pl.DataFrame({"name": list("pqrs"), "B": [0.5] * 4, "a": [0.2, None, 0.8, 40]})
    predicted = polyscout.predict("y", new)
    assert predicted["prediction"][[0, 2]].to_list() == pytest.approx([0.6, 2.4], abs=0.1)
    assert predicted["in_domain"].to_list() == [True, None, True, False]
    assert predicted["error"][1] == "row 2: a: is empty; fill it in"
    assert polyscout.screen("y", new, top=1, minimize=True).hits["name"].item() == "p"


@pytest.mark.slow
def test_the_best_level_with_enough_materials_is_trained(workspace):
    table = toy_table(25)
    polyscout.ingest(table.head(19), "stiffness")
    with pytest.raises(PolyscoutError, match=r"needs 20 materials.*19 at level experiment"):
        polyscout.train("stiffness")
    polyscout.ingest(table, "stiffness", fidelity="quick")
    polyscout.ingest(table.head(20), "stiffness", fidelity="dft")
    assert polyscout.train("stiffness", single_fidelity=True).info.fidelity == "dft"


@pytest.mark.slow
def test_published_chains(workspace, shared):
    polyscout.fetch("chain-tc", mirror=shared / "mirror")
    scores = polyscout.train("chain_tc").info.scores
    assert scores.r2 >= 0.42
    assert 0.87 <= scores.coverage <= 0.93
