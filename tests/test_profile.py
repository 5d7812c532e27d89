"""`profile`: its rows, its printed table and its data sheet."""

import shutil
from html import escape

import numpy as np
import polars as pl
import pytest
from rdkit import Chem
from support import measured_tg, toy_units
from typer.testing import CliRunner

import polyscout
from polyscout import PolyscoutError
from polyscout.chem.layout import lay_out
from polyscout.cli import app
from polyscout.descriptors.sets import DescriptorSet
from polyscout.interpret.profiles import rounded

SMILES, TG, _ = measured_tg().row(0)


@pytest.fixture
def lab(two_models, workspace):
    shutil.copytree(two_models.root, workspace.root, dirs_exist_ok=True)
    return workspace


def test_each_row_gets_what_predict_gives_for_each_property(lab):
    table = pl.DataFrame({"smiles": [SMILES, "*C(", "PE.PS|0.3|0.7", "CCO"], "property": "mine"})
    found = polyscout.profile(table, unit="degC")
    assert found["property"].to_list() == ["glass_transition", "stiffness"] * 4
    assert found["error"].is_not_null().to_list() == [False] * 2 + [True] * 2 + [False] * 4
    assert found["known"][0] == pytest.approx(TG)
    for name, unit in (("glass_transition", "degC"), ("stiffness", None)):
        own = found.filter(property=name).drop("property").rename({"input_property": "property"})
        assert own.equals(polyscout.predict(name, table, unit=unit))


def test_descriptors_are_computed_once_for_all_models(lab, monkeypatch):
    calls, describe = [], DescriptorSet.describe
    monkeypatch.setattr(DescriptorSet, "describe", lambda *a: calls.append(a) or describe(*a))
    assert len(polyscout.profile(toy_units(5))) == 10
    assert len(calls) == 1


def test_the_printed_table_has_plain_names_and_few_digits(lab):
    done = CliRunner().invoke(app, ["profile", "-s", SMILES, "--unit", "degC"])
    row = polyscout.predict("Tg", SMILES, unit="degC").row(0, named=True)
    value, lower, upper = (f"{row[key]:z.0f}" for key in ("prediction", "lower", "upper"))
    expected = f"Glass transition {value} °C {lower} to {upper} measured inside {TG:.0f} meas."
    assert expected in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((418.26, 383.1, 453.4), "418"),
        ((1.2864, 1.276, 1.297), "1.286"),
        ((-0.2, -30, 30), "0"),
        ((2.14e-4, 1.5e-4, 2.8e-4), "0.00021"),
        ((1.004, 0.45, 2.3), "1.0"),
        ((5432.1, 2000, 14000), "5400"),
        ((3.21e-9, 3e-9, 3.4e-9), "3.21e-09"),
        ((0.0, 0.0, 0.0), "0"),
    ],
)
def test_digits_follow_the_interval(numbers, text):
    assert rounded(*numbers) == text


def test_a_data_sheet_has_a_page_for_each_material_and_keeps_text_as_text(lab, tmp_path):
    name = "<script>alert(1)</script>"
    table = pl.DataFrame({"smiles": [SMILES, "*C(", "PEEK"], "name": [name, "bad", None]})
    polyscout.profile(table, unit="degC", data_sheet=(path := tmp_path / "sheet.html"))
    first, second = (page := path.read_text()).split("<article>")[1:]
    assert escape(name) in first and "<script" not in page and "http" not in first
    assert f">{TG:.0f}<" in first and first.count("<figure>") == 4
    assert "poly(ether ether ketone)" in second and ">outside<" in second
    with pytest.raises(PolyscoutError, match=r"ends in \.html"):
        polyscout.profile("PS", data_sheet=tmp_path / "sheet.png")


def test_a_workspace_without_the_model_names_starter(copy_of_trained, tmp_path):
    empty = {"workspace": tmp_path / "empty"}
    for attempt in (
        lambda: polyscout.profile("PS", **empty),
        lambda: polyscout.predict("haze", "PS", **empty),
        lambda: polyscout.screen("Tg", ["PS"]),
    ):
        with pytest.raises(PolyscoutError, match="polyscout starter"):
            attempt()
    with pytest.raises(PolyscoutError, match=r"only of stiffness\. Ingest"):
        polyscout.predict("haze", "PS")


@pytest.mark.parametrize(
    "smiles", ["*Oc1ccc(C(=O)c2ccc(Oc3ccc(*)cc3)cc2)cc1", "*C/C(C)=C\\C*", "*O[C@@H](C)C(*)=O"]
)
def test_a_unit_is_drawn_from_left_to_right_as_the_same_structure(smiles):
    lay_out(mol := Chem.MolFromSmiles(smiles))
    places = mol.GetConformer().GetPositions()
    left, right = (places[a.GetIdx()] for a in mol.GetAtoms() if not a.GetAtomicNum())
    assert right[1] == pytest.approx(left[1])
    assert right[0] - left[0] > 0.75 * np.ptp(places[:, 0])
    drawn = Chem.MolFromMolBlock(Chem.MolToMolBlock(mol))
    for atom in drawn.GetAtoms():
        atom.SetIsotope(0)
    assert Chem.MolToSmiles(drawn) == Chem.CanonSmiles(smiles)
