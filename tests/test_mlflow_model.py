"""The registered model, as MLflow loads and serves it."""

import json
import os
import shutil
import sys
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import httpx
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations
from support import ROOT, answers, free_port, running, succeeded, unpacked, wait_for

import polyscout
from polyscout.models.packed import open_packed
from polyscout.models.trained import PREDICTION_COLUMNS, read_info
from polyscout.store.mlflow_model import save_mlflow_model
from polyscout.store.models import champion
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace

PACKED = ROOT / "tests/data/packed"
SMILES = ["*CCO*", "PEEK", "*C(", "*CC*.*CC(*)Cl|0.5|0.5|blend"]
TABLES = {
    "plain": {"smiles": SMILES},
    "conditions": {
        "smiles": SMILES,
        "temperature (°C)": [25, 60.5, 80, None],
        "gas": ["dry", "wet", "dry", None],
    },
    "features": {"filler": [1, 2, None], "cure": [2.5, 3.0, 4.0], "gap": [5, 6, 7]},
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def folder(name):
        home = tmp_path_factory.mktemp(name)
        shared = shutil.copytree(open_packed(PACKED / f"{name}.polyscout").folder, home / "shared")
        save_mlflow_model(shared, "run", home / "model")
        return home / "model"

    return folder


def requests(table):
    """The type and body of each form of request."""
    rows = [list(row) for row in zip(*table.values(), strict=True)]
    records = [dict(zip(table, row, strict=True)) for row in rows]
    bare = rows if len(table) > 1 else table["smiles"]
    bodies = [
        {"dataframe_split": {"columns": list(table), "data": rows}},
        {"dataframe_split": {"data": rows}},
        {"dataframe_records": records},
        *({"instances": each} for each in (records, bare)),
        *({"inputs": each} for each in (table, records, bare)),
    ]
    csv = pd.DataFrame(table).to_csv(index=False)
    return [("text/csv", csv), *(("application/json", json.dumps(body)) for body in bodies)]


def assert_answers(name, reply):
    rows = json.loads(reply, parse_constant=pytest.fail)["predictions"]
    expected = polyscout.predict(PACKED / f"{name}.polyscout", pd.DataFrame(TABLES[name]))
    expected = expected.astype(object).where(expected.notna(), None)
    for column in ("prediction", "lower", "upper", "unit", "basis", "level", "in_domain"):
        assert [row[column] for row in rows] == pytest.approx(list(expected[column]))
    assert [bool(row["error"]) for row in rows] == [at == 2 for at in range(len(rows))]


@pytest.mark.parametrize("name", TABLES)
def test_each_form_of_request_gets_valid_json(saved, name):
    model = mlflow.pyfunc.load_model(saved(name))
    for kind, body in requests(TABLES[name]):
        assert_answers(
            name, invocations(body, kind, model, model.metadata.get_input_schema()).response
        )


@pytest.mark.parametrize("name", TABLES)
def test_each_python_type_is_taken(saved, name):
    model, table = mlflow.pyfunc.load_model(saved(name)), TABLES[name]
    frame = pd.DataFrame(table)
    expected = model.predict(frame)
    assert list(expected) == model.metadata.get_output_schema().input_names()
    records = frame.to_dict("records")
    for given in (table, records, frame.to_numpy(), frame.to_numpy().tolist()):
        assert model.predict(given)["prediction"].equals(expected["prediction"])
    assert model.predict(records[0])["prediction"][0] == pytest.approx(expected["prediction"][0])


def test_structures_need_no_table_and_faults_are_explained(saved):
    model = mlflow.pyfunc.load_model(saved("conditions"))
    for given in ("PS", ["PS"], np.array(["PS"]), {"smiles": "PS", "T": "300 K"}):
        assert "no column 'temperature (°C)'" in model.predict(given)["caveat"].item()
    stated = model.predict({"smiles": ["PS", "PS"], "temperature": ["333.15 K", "hot"]})
    in_kelvin = model.predict({"smiles": "PS", "temperature (K)": 333.15})
    assert stated["prediction"][0] == pytest.approx(in_kelvin["prediction"].item())
    assert "is no number" in stated["error"][1]
    for given, message in (
        ({"polymer": ["PS"]}, "columns smiles"),
        ({"smiles": ["PS", "PE"], "gas": ["dry"]}, "differ in length"),
    ):
        with pytest.raises(MlflowException, match=message):
            model.predict(given)


def test_a_registered_model_has_its_code_and_no_rows(trained):
    client = Tracker(trained[0]).client
    version = client.get_model_version_by_alias("stiffness", "champion")
    facts = {"unit": "GPa", "basis": "measured", "level": "experiment"}
    assert facts.items() <= version.tags.items()
    assert facts.items() <= client.get_run(version.run_id).data.params.items()
    folder = Path.from_uri(version.source)
    names = {path.name for path in folder.rglob("*")}
    assert not [name for name in names if name.startswith(("training", "uv.")) or "parquet" in name]
    assert "polyscout" not in (folder / "requirements.txt").read_text()
    with ZipFile(folder / "code/polyscout.zip") as code:
        assert "polyscout/chem/names/polymers.csv" in code.namelist()


def test_another_server_gets_the_card_without_rows(trained, tmp_path, monkeypatch):
    space, report = trained
    shutil.copytree(space.root / "mlflow", tmp_path / "mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Tracker(Workspace(tmp_path)).client.tracking_uri)
    with (tracker := Tracker(space)).run("stiffness", "train", {}) as run_id:
        tracker.register(run_id, report.folder, report.info)
    card = Path(tracker.client.download_artifacts(run_id, "card.html", str(tmp_path))).read_text()
    assert "What can be inferred" in card
    assert "Worst misses" not in card


def test_a_model_of_format_1_can_be_packed_and_registered_anew(tmp_path):
    space = Workspace.open(unpacked("format-1", tmp_path / "old"))
    expected = pd.read_csv(ROOT / "tests/data/format-1-predictions.csv")
    path, tracker = polyscout.pack("stiffness", tmp_path / "a", workspace=space), Tracker(space)
    folder = champion(space, "stiffness")
    with tracker.run("stiffness", "restore", {}) as run_id:
        tracker.register(run_id, folder, read_info(folder))
    source = tracker.client.get_model_version_by_alias("stiffness", "champion").source
    asked = expected[["smiles"]]
    for found in (polyscout.predict(path, asked), mlflow.pyfunc.load_model(source).predict(asked)):
        for column in PREDICTION_COLUMNS:
            assert list(found[column]) == pytest.approx(list(expected[column]))


@pytest.mark.slow
def test_it_is_served_from_its_own_requirements(saved, tmp_path):
    if not shutil.which("uv"):
        pytest.skip("uv is not on the PATH")
    folder, port, python = saved("conditions"), free_port(), tmp_path / "env/bin/python"
    succeeded("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    succeeded(
        "uv", "pip", "install", "--python", python, "-r", folder / "requirements.txt", cwd=tmp_path
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env |= {"PATH": f"{python.parent}{os.pathsep}{os.defpath}", "XDG_CACHE_HOME": str(tmp_path)}
    serve = [
        "models",
        "serve",
        "-m",
        folder,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ]
    with running(python.with_name("mlflow"), *serve, env=env, cwd=tmp_path) as server:
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: server.poll() is not None or answers(f"{url}/ping"), 900)
        for kind, body in requests(TABLES["conditions"]):
            options = {"headers": {"Content-Type": kind}, "timeout": 600, "trust_env": False}
            assert_answers(
                "conditions", httpx.post(f"{url}/invocations", content=body, **options).text
            )
    assert list(tmp_path.glob("polyscout/*/polyscout/models/trained.py"))  # It used its own copy.
