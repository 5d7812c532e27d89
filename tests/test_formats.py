"""Workspaces of every released format, and tables that gain columns."""

import json

import polars as pl
import pytest
from support import toy_table, unpacked

import polyscout
from polyscout import PolyscoutError
from polyscout.store import parts, schema
from polyscout.store.sql import select
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import FORMAT, Workspace


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_workspace_of_each_format_opens_whole(workspace, number):
    unpacked(f"format-{number}", workspace.root)
    expected = json.loads((workspace.root / "expected.json").read_text())
    for table, rows in expected["rows"].items():
        assert len(polyscout.query(f"FROM {table}")) == rows, table
    assert polyscout.export("stiffness")["value"].to_list() == expected["values"]
    assert polyscout.predict("stiffness", expected["smiles"])[
        "prediction"
    ].to_list() == pytest.approx(expected["predictions"], rel=1e-6)
    assert (
        polyscout.simulate(
            "chain-tc", ["*CC*"], preset="quick", settings=expected["settings"], lammps="false"
        )["chain_tc"][0]
        == expected["chain_tc"]
    )
    assert len(polyscout.lineage("stiffness", expected["smiles"][0])) > 2
    assert (
        Tracker(workspace)
        .client.get_run(expected["run"])
        .info.artifact_uri.startswith(workspace.root.as_uri())
    )
    assert not polyscout.status().models["stale"].any()
    polyscout.restore("first")
    assert len(polyscout.export("stiffness")) == 24


def test_rows_of_format_1_can_be_corrected_and_undone(workspace):
    unpacked("format-1", workspace.root)
    assert polyscout.query("FROM changes")["change", "subject"].rows() == [
        (1, "early"),
        (2, "late"),
    ]
    assert polyscout.retrain().decisions.is_empty()
    early = toy_table(30).head(24)
    assert polyscout.ingest(early, "stiffness", source_name="early").already_stored == 24
    report = polyscout.ingest(early, "stiffness", unit="MPa", source_name="early")
    assert (report.added, report.changed) == (0, 24)
    assert [polyscout.undo().subject for _ in range(2)] == ["early", "late"]
    assert polyscout.export("stiffness")["value"].to_list() == early["stiffness"].to_list()


def test_a_workspace_is_not_migrated_under_an_older_polyscout(tmp_path):
    with Workspace(unpacked("format-1", tmp_path)).lock("prefect-users", shared=True):
        with pytest.raises(PolyscoutError, match="still at work"):
            Workspace.open(tmp_path)
        assert json.loads((tmp_path / "workspace.json").read_text()) == {"format": 1}
    Workspace.open(tmp_path)
    assert json.loads((tmp_path / "workspace.json").read_text()) == {"format": FORMAT}


def test_a_table_can_gain_a_column(tmp_path, monkeypatch):
    workspace = Workspace.open(tmp_path)
    for name in "ab":
        parts.append(workspace, materials=pl.DataFrame({"material_id": name}))
    monkeypatch.setitem(schema.TABLES["materials"], "mass", pl.Float64)
    sql, expected = "SELECT material_id, mass FROM materials", [("a", None), ("b", None)]
    assert select(workspace, sql).rows() == expected
    parts.append(workspace, materials=pl.DataFrame({"material_id": "c", "mass": 1.6}))
    for _ in range(2):
        assert select(workspace, sql).rows() == [*expected, ("c", 1.6)]
        assert polyscout.query(sql, workspace=workspace).rows() == [*expected, ("c", 1.6)]
        parts.compact(workspace)
