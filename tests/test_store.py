import json
import shutil

import polars as pl
import pytest

import polyscout
from polyscout import PolyscoutError
from polyscout.data.published import SETS
from polyscout.store import parts
from polyscout.store.workspace import Workspace

LAB = "smiles,density\n*CC*,0.85\n*CCCC*,0.95\n*CC*,0.85\n*CC(*)C*,1\n"


def ingest(tmp_path, text, name="lab.csv", **options):
    (tmp_path / name).write_text(text)
    return polyscout.ingest(tmp_path / name, "density", **options)


def test_repeats_are_kept_and_conflicts_reported(workspace, tmp_path):
    report = ingest(tmp_path, LAB)
    assert (report.added, report.materials, report.rejected["row"].to_list()) == (3, 1, [5])
    assert report.conflicts["lowest", "highest"].rows() == [(0.85, 0.95)]
    stored = polyscout.export("Density")
    assert stored["smiles"].to_list() == ["*CC*", "*CCCC*", "*CC*"]
    assert stored["unit", "fidelity", "source"].unique().rows() == [
        ("g/cm3", "experiment", "lab.csv")
    ]
    assert "3 ends" in polyscout.query("FROM rejected")["reason"].item()


def test_nothing_is_stored_twice(workspace, tmp_path):
    ingest(tmp_path, LAB)
    assert ingest(tmp_path, LAB).added == 0
    assert ingest(tmp_path, LAB.replace(",", ";").replace(".", ","), "copy.csv").added == 0
    assert ingest(tmp_path, LAB + "*CO*,1.4\n", "longer.csv").added == 1
    assert ingest(tmp_path, "smiles,density\n*CC*,0.95\n*CS*,1.5\n", "other lab.csv").added == 2
    assert ingest(tmp_path, LAB, fidelity="MD").added == 3
    assert polyscout.status().data["measurements"].to_list() == [6, 3]


def test_a_failed_write_stores_nothing(workspace, tmp_path, monkeypatch):
    def full_disk(path):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(parts, "sync", full_disk)
        with pytest.raises(PolyscoutError, match="no space"):
            ingest(tmp_path, LAB)
    assert set(polyscout.status().counts.values()) == {0}
    assert ingest(tmp_path, LAB).added == 3


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO '{}/out.csv'",
        "SELECT 1; CREATE TABLE t AS SELECT 1",
        "FROM read_text('{}/workspace/workspace.json')",
        "SELEC 1",
    ],
)
def test_query_only_reads_the_store(workspace, tmp_path, sql):
    with pytest.raises(PolyscoutError):
        polyscout.query(sql.format(tmp_path))
    assert not (tmp_path / "out.csv").exists()


def test_awkward_names_stay_names(workspace, tmp_path):
    place, name = tmp_path / "it's [a] x=1 *space%20", "T'g/../\"; --"
    frame = pl.DataFrame({"smiles": ["*CC*"], "v": [1.0]})
    polyscout.ingest(frame, name, column="v", workspace=place)
    assert polyscout.query("SELECT property FROM measurements", workspace=place).item() == name
    assert "measurements" in polyscout.query("SHOW TABLES", workspace=place)["name"]


def test_features_that_differ_only_in_case(workspace):
    frame = pl.DataFrame({"nARing": [1.5, 2], "naRing": [3, None], "y": [0.1, 0.2]})
    polyscout.ingest(frame, "y", features=["naRing", "nARing"])
    assert polyscout.export("y")["nARing", "naRing"].rows() == [(1.5, 3), (2, None)]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(PolyscoutError, match="Update polyscout"):
        Workspace.open(tmp_path)


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("chain-tc", [1735]),
        ("pi1070", [1070, 1077, 1075, 990, 1076, 1076, 1076]),
        ("itr", [692]),
        ("melting-points", [3025]),
        ("freesolv", [642, 642]),
    ],
)
@pytest.mark.slow
def test_fetch_measurements(workspace, shared, name, added):
    fetched = polyscout.fetch(name, mirror=shared / "mirror")
    assert [report.added for report in fetched.ingested] == added
    if name == "chain-tc":
        expected = pl.read_csv(shared / "chain_tc/chain_tc.csv")["chain_tc"].sort()
        assert polyscout.export("chain_tc")["value"].sort().to_list() == pytest.approx(expected)


def test_fetch_candidates(shared):
    library = polyscout.fetch("smipoly", mirror=shared / "mirror").table
    assert set(library["smiles"]) == set(pl.read_csv(shared / "library/smipoly.csv.gz")["smiles"])
    assert library.row(0, named=True)["monomers"] == "C=C(C)C(=O)O"
    assert library["mon1"].null_count() == 0
    assert library.drop_nulls("mon2")["monomers"].str.contains(".", literal=True).all()
    assert len(polyscout.fetch("smipoly-monomers", mirror=shared / "mirror").table) == 1083
    assert len(polyscout.fetch("itr-materials", mirror=shared / "mirror").table) == 298


def test_a_changed_download_is_not_opened(tmp_path):
    path = tmp_path / SETS["chain-tc"].location / "SMILES/SMILES_train.pkl"
    path.parent.mkdir(parents=True)
    shutil.copy(__file__, path)
    with pytest.raises(PolyscoutError, match="SHA-256"):
        polyscout.fetch("chain-tc", mirror=tmp_path)


def test_columns_of_one_name_are_numbered(workspace):
    assert polyscout.query("SELECT 1 AS a, 2 AS a").row(0) == (1, 2)
