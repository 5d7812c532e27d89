"""Packed models."""

import io
import json
import shutil
from hashlib import sha256
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl
import pytest
from lab_table import lab_table
from polars.testing import assert_frame_equal
from support import ROOT, toy_table, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.chem.notation import read_material
from polyscout.models import packed
from polyscout.models.recipe import load_recipe
from polyscout.models.shareable import check_packable, copy_shareable
from polyscout.models.trained import INFO, load_model, read_info
from polyscout.store import sharing
from polyscout.store.changes import retract_measurements

PACKED = ROOT / "tests/data/packed"
PLAIN, MANIFEST = PACKED / "plain.polyscout", "polyscout-model.json"


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    """A folder in which no workspace may appear."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    assert not (tmp_path / "polyscout-workspace").exists()


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def contents(path):
    """All its text, and all its numbers."""
    text, numbers = "", []
    for name, data in members(path).items():
        for each in np.load(io.BytesIO(data)).values() if name.endswith(".npz") else ():
            text += str(each.tolist()) if each.dtype.kind in "US" else ""
            numbers += [each.ravel()] if each.dtype.kind == "f" else []
        text += "" if name.endswith(".npz") else data.decode()
    return text, np.concatenate(numbers)


def test_a_file_predicts_as_its_workspace_and_holds_no_rows(trained, nowhere):
    (space, report), table = trained, toy_table()
    path = polyscout.pack("stiffness", "stiffness.model", workspace=space)
    first, second = table["smiles"][:2]
    asked = [first, "PEEK", f"{first}.{second}|0.4|0.6", f"{first}.*CC*|0.9|0.1|blend", "*C("]
    found = polyscout.predict("stiffness.model", asked, unit="MPa")
    expected = polyscout.predict("stiffness", asked, unit="MPa", workspace=space)
    assert_frame_equal(
        *(each.drop("^known(_b.*|_level)?$") for each in (found, expected)), check_exact=True
    )
    assert found["unit", "basis", "level"].row(0) == ("MPa", "measured", "experiment")
    assert not found["known"].count()

    text, numbers = contents(path)
    source = polyscout.export("stiffness", workspace=space)["source"][0]
    ids = [read_material(each).material_id for each in table["smiles"]]
    assert [
        each for each in (*table["smiles"], *ids, source, str(space.root)) if each in text
    ] == []
    assert not np.isin(table["stiffness"], numbers).any()
    assert f"{report.info.scores.r2:.3f}" in members(path)["card.html"].decode()
    assert polyscout.pack("stiffness", "again", workspace=space).read_bytes() == path.read_bytes()


def test_a_model_of_copolymers_lists_no_values():
    kelvin = lab_table()["Tg (°C)"].drop_nulls().to_numpy() + 273.15
    path = PACKED / "copolymers.polyscout"
    assert np.abs(contents(path)[1][:, None] - kelvin).min() > 1e-9
    assert not np.load(io.BytesIO(members(path)["mixing.npz"]))["record.learner.target"].size


@pytest.mark.parametrize("name", ["borrowing", "few_rows"])
def test_a_model_that_builds_on_another_lists_no_rows_of_either(name):
    text, numbers = contents(PACKED / f"{name}.polyscout")
    table = toy_table(80)
    ids = [read_material(each).material_id for each in table["smiles"]]
    assert [each for each in (*table["smiles"], *ids) if each in text] == []
    values = table["stiffness"].to_numpy()
    assert not np.isin(np.r_[values, 3 * values + 1, 1.1 * values + 0.7], numbers).any()


def test_what_the_card_says_can_be_inferred_can():
    """With the file and a library of candidates alone."""
    model, library = load_model(packed.open_packed(PLAIN).folder), toy_units(200)
    materials, truth = list(map(read_material, library)), toy_table(30)
    similarity = model.fitted.neighbours.similarity(model.sets[0].of_materials(materials).values)
    found = np.flatnonzero(similarity.max(axis=1) > 0.9999)
    assert [library[at] for at in found] == truth["smiles"].to_list()
    ids = np.array([materials[at].material_id for at in found])
    assert np.array_equal(model.fitted.measured.gaps(ids, np.zeros(30)), truth["stiffness"])

    own = load_model(packed.open_packed(PACKED / "features.polyscout").folder).fitted.neighbours
    given = (own.points.T / own.weight * own.spread + own.centre) ** 2
    secret = np.random.default_rng(0).uniform(1, 9, (30, 3)).round(2)
    assert np.abs(given[:, None] - secret).max(axis=2).min(axis=1).max() < 1e-4


def test_its_recipient_is_told_of_credits_and_faults(
    copy_of_trained, tmp_path, monkeypatch, caplog
):
    rows = polyscout.query("FROM measurements")
    retract_measurements(copy_of_trained, rows["measurement_id"][:1].to_list())
    lent = pl.DataFrame({"source_id": ["lent", "own"], "property": ["density", "haze"]})
    monkeypatch.setattr(sharing, "lent_rows", lambda _: lent)
    credits = pl.DataFrame(
        {
            "source_id": [rows["source_id"][0], "lent", "other"],
            "credit": ["Doe, CC BY", "Poe", "Roe"],
        }
    )
    monkeypatch.setattr(sharing, "source_credits", lambda _: credits)
    monkeypatch.setattr(sharing, "skill_notice", lambda _: "It has no skill.")
    path = polyscout.pack("stiffness", tmp_path / "a.polyscout")
    assert "is stale" in caplog.text
    assert "from your data on haze," in caplog.text
    caplog.clear()
    polyscout.predict(path, "PS")
    card = members(path)["card.html"].decode()
    assert all(each in told for each in ("is stale", "no skill") for told in (card, caplog.text))
    assert "Doe, CC BY" in card
    assert "Poe" in card
    assert "Roe" not in card


def test_a_recipe_names_no_file(trained, tmp_path):
    folder = shutil.copytree(trained[1].folder, tmp_path / "model")
    info = read_info(folder)
    recipe = info.recipe.model_copy(update={"name": "secret", "mol2vec_library": "/secret.csv"})
    (folder / INFO).write_text(info.model_copy(update={"recipe": recipe}).model_dump_json())
    copy_shareable(folder, tmp_path)
    assert "secret" not in (tmp_path / INFO).read_text()


@pytest.mark.parametrize("recipe", ["forest", "knn", "vote+blend", "dmpnn"])
def test_what_would_not_last_is_not_packed(recipe):
    info = read_info(packed.open_packed(PLAIN).folder)
    with pytest.raises(PolyscoutError, match="cannot be packed"):
        check_packable(info.model_copy(update={"recipe": load_recipe(recipe)}))


def test_pack_overwrites_only_a_packed_model(trained, tmp_path):
    (table := tmp_path / "lab.csv").write_text("smiles\n")
    for path, message in ((table, "no packed model"), (tmp_path / "no/a", "folder that exists")):
        with pytest.raises(PolyscoutError, match=message):
            polyscout.pack("stiffness", path, workspace=trained[0])


def test_the_command_needs_no_workspace(cli, nowhere):
    done = cli("predict", PLAIN, "-s", "PS", "-o", "out.csv")
    assert "GPa" in done.stderr
    assert pl.read_csv("out.csv")["basis"].item() == "measured"


def test_what_needs_the_rows_is_refused_or_does_without(nowhere):
    with pytest.raises(PolyscoutError, match="no neighbours"):
        polyscout.predict(PLAIN, "PS", neighbours=2)
    polyscout.predict(PACKED / "conditions.polyscout", "PS", plot="curve.svg")
    assert "temperature" in (nowhere / "curve.svg").read_text()


def test_a_property_goes_before_a_file_of_its_name(trained, nowhere):
    shutil.copy(PACKED / "copolymers.polyscout", "stiffness")
    assert polyscout.predict("stiffness", "PS", workspace=trained[0])["unit"].item() == "GPa"
    assert polyscout.predict("stiffness", "PS")["unit"].item() == "K"


def rewritten(changes=None, method=ZIP_DEFLATED, rehash=True, **manifest):
    files = members(PLAIN)
    before = json.loads(files.pop(MANIFEST))
    files = {name: data for name, data in (files | (changes or {})).items() if data is not None}
    digests = {name: sha256(data).hexdigest() for name, data in files.items()}
    files[MANIFEST] = json.dumps(before | ({"files": digests} if rehash else {}) | manifest)
    with ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def with_arrays(**changes):
    arrays = dict(np.load(io.BytesIO(members(PLAIN)["model.npz"])))
    np.savez_compressed(buffer := io.BytesIO(), **arrays | changes)
    return rewritten({"model.npz": buffer.getvalue()})


def with_text(old, new):
    return rewritten({INFO: members(PLAIN)[INFO].replace(old, new)})


FAULTY = {
    "empty": (lambda: b"", "not a packed model"),
    "table": (lambda: b"smiles\n*CC*\n", "not a packed model"),
    "other archive": (lambda: members(PLAIN)["model.npz"], "not a packed model"),
    "cut short": (lambda: PLAIN.read_bytes()[:-500], "damaged"),
    "flipped": (lambda: (data := PLAIN.read_bytes())[:9000] + b"????" + data[9004:], "damaged"),
    "edited": (lambda: rewritten({INFO: b"{}"}, rehash=False), "damaged"),
    "lacking": (lambda: rewritten({"measured.npz": None}, rehash=False), "damaged"),
    "no number": (lambda: rewritten(format="one"), "damaged"),
    "bzip2": (lambda: rewritten(method=ZIP_BZIP2), "damaged"),
    "newer": (lambda: rewritten(format=packed.FORMAT + 1, more=1), "Update polyscout"),
    "path": (lambda: rewritten({"../escaped.json": b"{}"}), "no part of"),
    "objects": (lambda: rewritten({"model.skops": b""}), "no part of"),
    "long text": (lambda: rewritten({"card.html": bytes(11_000_000)}), "far larger"),
    "large arrays": (lambda: with_arrays(alpha=np.zeros(3_000_000)), "far larger"),
    "pickle": (lambda: with_arrays(alpha=np.array([{}])), "no model that"),
    "long weights": (lambda: with_arrays(alpha=np.ones(9999)), "no model that"),
    "short counts": (lambda: with_arrays(counts=np.ones((1, 1), "f4")), "no model that"),
    "other descriptors": (lambda: with_text(b"periodic@2", b"periodic@1"), "would not predict"),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_file_is_refused(fault, nowhere, monkeypatch):
    monkeypatch.setattr(packed, "_MOST_EXPANDED_BYTES", 20_000_000)
    make, message = FAULTY[fault]
    (nowhere / "a.model").write_bytes(make())
    with pytest.raises(PolyscoutError, match=message):
        polyscout.predict("a.model", "PS")


def test_a_missing_or_huge_file_is_refused(nowhere):
    with (nowhere / "huge.polyscout").open("wb") as file:
        file.write(b"PK")
        file.truncate(10**10)
    for name, message in (("huge.polyscout", "far larger"), ("a.polyscout", "no packed model")):
        with pytest.raises(PolyscoutError, match=message):
            polyscout.predict(name, "PS")
