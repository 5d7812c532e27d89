"""Inputs of the kinds that break tools in this field.

Those that need LAMMPS, a formula or a given table are with the tests of these.
"""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from support import VARIED_UNITS, respell

import polyscout
from polyscout.chem.identity import Structure
from polyscout.interpret.shapley import shapley_values


def test_stereo_survives_the_canonical_form_and_the_original_is_kept(workspace):
    cis, trans = "*C/C=C\\C*", "*C/C=C/C*"
    polyscout.ingest(pl.DataFrame({"smiles": [cis, trans], "gap": [1.0, 2.0]}), "gap")
    stored = polyscout.query(
        "SELECT * FROM measurements JOIN materials USING (material_id) ORDER BY value"
    )
    assert stored["smiles"].to_list() == [cis, trans]
    assert stored["material_id"].n_unique() == 2
    assert polyscout.identify(stored["canonical_smiles"].to_list())["material_id"].equals(
        stored["material_id"]
    )


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("*CC(*)C(=O)OCCOC(=O)C(*)C*", "4 ends.* 2"),
        ("*CC", "1 end"),
        ("*CC(*)C(=O)[O-].[Na+]", "salt"),
        ("*C" + "C" * 2000 + "*", "limit"),
        ("=HYPERLINK(1)", "SMILES"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_structure_is_refused_by_row_and_the_others_load(workspace, smiles, reason):
    report = polyscout.ingest(
        pl.DataFrame({"smiles": ["*CC*", smiles, "*CO*"], "gap": [1, 2, 3]}), "gap"
    )
    assert (report.added, report.rejected["row"].to_list()) == (2, [2])
    assert re.search(reason, report.rejected["reason"][0])


def test_silicon_has_descriptors_but_no_gaff(workspace):
    unit = ["*O[Si](C)(C)*"]
    assert polyscout.featurize(unit)["backbone_Si"][0] == 0.5
    assert "Si" in polyscout.forcefield(unit)["error"][0]
    assert "Si" in polyscout.featurize(unit, "physical")["error"][0]
    for protocol in ("chain-tc", "phonons", "amorphous"):
        assert "Si" in polyscout.simulate(protocol, unit)["error"][0]


def test_an_amide_nitrogen_is_ns_and_the_version_is_given():
    row = polyscout.forcefield(["*NCCCCCC(*)=O"]).row(0, named=True)
    assert (row["atom_types"].split()[0], row["gaff_version"]) == ("ns", "2.11")


def test_every_fourier_term_is_written_for_an_ether(tmp_path):
    chain = polyscout.build("*CCO*", tmp_path / "chain.data", units=4)
    lines = [
        line
        for line in (tmp_path / "chain.data").read_text().splitlines()
        if line.endswith("# c3,c3,os,c3")
    ]
    terms = chain.topology.dihedrals.parameters["c3", "c3", "os", "c3"].values
    assert len(terms) == 9
    assert list(map(float, lines[0].partition("#")[0].split()[2:])) == pytest.approx(terms)


def test_stars_cost_no_charge_descriptors(workspace):
    rows = polyscout.featurize(["*CC(*)c1ccccc1", "*C(C*)c1ccccc1"], "mordred+rdkit").drop(
        "smiles", "error"
    )
    assert rows.row(0) == rows.row(1)
    assert all(dtype.is_float() for dtype in rows.dtypes)
    assert rows.select(pl.col("^.*BCUT.*$")).null_count().sum_horizontal().item() == 0
    assert np.mean([value is None for value in rows.row(0)]) < 0.15


def test_one_bad_row_does_not_stop_a_prediction(trained, tmp_path):
    (tmp_path / "five.csv").write_text("smiles\n*CC*\n*CC(*\n\n*C(C)(C)(C)C*\n*CCO*\n")
    rows = polyscout.predict("stiffness", tmp_path / "five.csv", workspace=trained[0])
    assert rows["prediction"].is_not_null().to_list() == [True, False, False, False, True]
    assert [error and error[:6] for error in rows["error"]] == [
        None,
        "row 3:",
        "row 4:",
        "row 5:",
        None,
    ]


def test_respelling_keeps_id_features_and_prediction(trained):
    rng = np.random.default_rng(5)
    others = [respell(unit, rng) for unit in VARIED_UNITS]
    assert others != VARIED_UNITS
    for verb in (
        polyscout.identify,
        polyscout.featurize,
        lambda rows: polyscout.predict("stiffness", rows, workspace=trained[0]),
    ):
        assert verb(others).drop("smiles").equals(verb(VARIED_UNITS).drop("smiles"))


def test_random_edits_give_a_prediction_or_a_row_error(trained):
    rng, letters = np.random.default_rng(6), list("CNOSPFcnos*()[]=#@/\\.+-%123H ")
    edited = []
    for unit in VARIED_UNITS * 150:
        at = rng.integers(len(unit))
        edited.append(
            unit[:at] + "".join(rng.choice(letters, rng.integers(3))) + unit[at + rng.integers(2) :]
        )
    rows = polyscout.predict("stiffness", edited, workspace=trained[0])
    assert (rows["prediction"].is_finite().fill_null(False) != rows["error"].is_not_null()).all()
    assert 300 < rows["error"].count() < len(rows) - 300
    for text in rows.filter(pl.col("error").is_null())["smiles"]:
        assert (
            Structure.from_smiles(Structure.from_smiles(text).smiles).material_id
            == Structure.from_smiles(text).material_id
        )


@pytest.mark.parametrize(
    ("header", "expected"),
    [("uncertainty", 5), ("uncertainty (K)", 9), ("uncertainty (%)", 0.09 * 212 / 1.8)],
)
def test_an_uncertainty_keeps_its_own_unit(workspace, header, expected):
    polyscout.ingest(
        pl.DataFrame({"smiles": ["CCO"], "Tm (°F)": [212.0], header: [9.0]}),
        "melting_point",
        column="Tm",
    )
    assert polyscout.export("melting_point")["value", "uncertainty"].row(0) == pytest.approx(
        (373.15, expected)
    )


def test_a_deep_forest_on_sparse_noise_is_explained_exactly():
    rng = np.random.default_rng(0)
    x = (rng.random((600, 400)) < 0.01).astype(float)
    forest = RandomForestRegressor(20, max_features="sqrt", random_state=0).fit(
        x, rng.normal(size=600)
    )
    values = shapley_values(
        lambda rows, _: forest.predict(rows), x[:50], np.zeros(400), np.arange(400), 2
    )
    assert forest.predict(np.zeros((1, 400))) + values.sum(axis=1) == pytest.approx(
        forest.predict(x[:50])
    )
