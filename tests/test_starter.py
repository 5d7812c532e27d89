"""`starter` beside a user's data, across a kill, and with a set that cannot be had."""

import shutil
import subprocess
import sys
import time

import polars as pl
import pytest

import polyscout
from polyscout.data.published import SETS
from polyscout.errors import PolyscoutError
from polyscout.store.sql import has_rows
from polyscout.store.starter import PROPERTIES, sets_of


def test_every_property_of_its_sets_is_trained():
    held = {prop for name in sets_of(PROPERTIES) for prop, _ in SETS[name].measured}
    assert sorted(PROPERTIES) == sorted(held)


def test_what_cannot_be_had_is_said_before_any_work(tmp_path):
    with pytest.raises(PolyscoutError, match=r"no 'colour'.*glass_transition"):
        polyscout.starter("colour", workspace=tmp_path)
    with pytest.raises(PolyscoutError, match=r"Cannot get .* --mirror"):
        polyscout.starter(mirror=tmp_path / "nothing", workspace=tmp_path)


@pytest.mark.slow
def test_it_resumes_and_keeps_what_it_can(workspace, shared, cli, tmp_path):
    folder = SETS["openpoly"].location
    shutil.copytree(shared / "mirror" / folder, tmp_path / "mirror" / folder)
    own = pl.DataFrame({"smiles": ["*CC*", "*CCO*"], "refractive_index": [3.0, 4.0]})
    polyscout.ingest(own, "refractive_index", unit="%")
    trained = ["decomposition_temperature", "melting_point"]
    asked = [f"--property={name}" for name in (*trained, "crystallization_tendency")]
    arguments = ["starter", "--mirror", tmp_path / "mirror", *asked]

    with subprocess.Popen([sys.executable, "-m", "polyscout", *arguments]) as first:
        while first.poll() is None and not has_rows(workspace, "models"):
            time.sleep(0.05)
        first.kill()
    before = polyscout.query("SELECT model_id FROM models").to_series()
    assert len(before) == 1

    done = cli(*arguments, status=1)
    assert "khazana-crystallinity: Cannot get" in done.stderr
    assert f"{SETS['openpoly'].credit}. Licence: MIT" in done.stderr
    assert "Trained 1 model." in done.stderr
    assert all(name in done.stdout for name in trained)
    models = polyscout.query("SELECT property, model_id FROM models ORDER BY created")
    assert models["property"].to_list() == trained
    assert models["model_id"][0] == before[0]
    assert len(polyscout.export("melting_point")) == 42

    again = polyscout.starter([*trained, "refractive_index"], mirror=tmp_path / "mirror")
    assert not again.models["new"].any()
    assert "in % here" in again.failed["refractive_index"]
    assert polyscout.export("refractive_index")["value"].to_list() == [3, 4]

    peek = polyscout.predict("melting_point", "PEEK").row(0, named=True)
    assert (peek["unit"], peek["basis"], peek["level"]) == ("K", "measured", "openpoly")
    assert peek["lower"] < 616 < peek["upper"]


@pytest.mark.slow
def test_a_model_of_the_users_goes_on_predicting_their_level(workspace, shared):
    nylons = {f"*N{'C' * carbons}C(*)=O": 560.0 - 8 * carbons for carbons in range(2, 24)}
    own = pl.DataFrame({"smiles": list(nylons), "Tm (K)": list(nylons.values())})
    polyscout.ingest(own, "melting_point")
    polyscout.train("melting_point")
    result = polyscout.starter("Tm", mirror=shared / "mirror")
    assert result.models["property", "fidelity"].rows() == [("melting_point", "experiment")]
    assert len(polyscout.query("FROM decisions"))
    assert len(polyscout.export("melting_point").filter(fidelity="experiment")) == len(own)
    found = polyscout.predict("melting_point", own)["prediction"]
    assert found.to_list() == pytest.approx(list(nylons.values()), abs=10)
