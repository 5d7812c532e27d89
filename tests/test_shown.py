"""Values come out with their unit, and in the unit that the user asks for."""

import inspect
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import sympy
from support import measured_tg, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.api import browse
from polyscout.data.properties import BUILT_IN, Property
from polyscout.data.shown import INTERVAL, in_preferred_units, showing, symbol
from polyscout.interpret.formulas import _in_unit
from polyscout.md.columns import with_units
from polyscout.store.models import champion
from polyscout.store.pyfunc import RegisteredModel

TG = BUILT_IN["glass_transition"]
MEASURED = measured_tg()


@pytest.fixture
def lab(two_models, workspace):
    shutil.copytree(two_models.root, workspace.root, dirs_exist_ok=True)
    return workspace


@pytest.mark.parametrize(
    ("unit", "written"),
    [
        *(("degC", "°C"), ("celsius", "°C"), ("K", "K"), ("g/cm3", "g/cm³")),
        *(("m2 K/GW", "m² K/GW"), ("1e-6/K", "1e-6/K"), ("MPa^0.5", "MPa^0.5"), ("", "")),
        ("log2 g/cm3", "log2 g/cm³"),
    ],
)
def test_units_are_shown_as_people_write_them(unit, written):
    assert symbol(unit) == written


@pytest.mark.parametrize("stored", ["K", "degC", "degF"])
@pytest.mark.parametrize("unit", ["K", "degC", "degF"])
def test_temperatures_agree_with_pint(stored, unit):
    shown, quantity = showing(Property(name="t", unit=stored), unit), pint.Quantity
    low, high = (quantity(value, stored).to(unit).magnitude for value in (300.0, 310.0))
    assert (shown.value(300), shown.spread(10)) == pytest.approx((low, high - low))
    assert shown.stored(low) == pytest.approx(300)


def test_a_logarithm_takes_a_factor_but_no_offset():
    milli = showing(BUILT_IN["chain_tc"], "mW/m/K")
    assert 2 ** milli.scaled_value(3.0) == pytest.approx(8000)
    assert (milli.scaled_spread(0.5), milli.scale_unit) == (0.5, "log2 mW/m/K")
    celsius = showing(TG.model_copy(update={"scale": "log2"}), "degC")
    assert (celsius.scaled_value(8.0), celsius.scale_unit) == (8, "log2 K")
    assert (celsius.unscaled(8.0), celsius.axis_scale) == (pytest.approx(-17.15), "linear")


def test_each_preferred_unit_goes_to_the_properties_that_it_fits(monkeypatch):
    monkeypatch.setenv("POLYSCOUT_UNITS", "degC, kg/m3")
    rows = pl.DataFrame(
        {"value": [1.05, 373.15, 0.2, 7.0], "error": 0.5, "unit": ["g/cm3", "K", "W/m/K", ""]}
    )
    assert in_preferred_units(rows, ["value"], ["error"]).rows() == [
        (1050, 500, "kg/m3"),
        (100, 0.5, "degC"),
        (0.2, 0.5, "W/m/K"),
        (7, 0.5, ""),
    ]
    assert showing(BUILT_IN["density"]).text(1.05) == "1050 kg/m³"
    assert (showing(TG).label, showing(TG, "K").unit) == ("Glass transition (°C)", "K")
    cooled = {"transition_temperature": 400.0, "transition_temperature_stderr": 9.0, "start_k": 600}
    assert with_units(pl.DataFrame(cooled)).row(0) == (126.85, 9, "degC", 600)
    monkeypatch.setenv("POLYSCOUT_UNITS", "degC,heavy")
    with pytest.raises(PolyscoutError, match="'heavy', which is no unit"):
        showing(TG)


def test_celsius_does_not_wait_for_pint():
    code = """if True:
        import os, sys
        from polyscout.data.properties import BUILT_IN
        from polyscout.data.shown import showing
        showing(BUILT_IN["density"]), showing(BUILT_IN["melting_point"], "°C")
        os.environ["POLYSCOUT_UNITS"] = "degC"
        showing(BUILT_IN["density"]), showing(BUILT_IN["melting_point"])
        sys.exit("pint" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_predictions_and_exports_come_in_the_unit_asked_for(lab):
    table = pl.DataFrame({"smiles": ["*CCO*", "*C("], "unit": "mine"})
    kelvin, celsius = (polyscout.predict("Tg", table, unit=u, neighbours=1) for u in (None, "degC"))
    assert (kelvin["unit"].to_list(), celsius["unit"].to_list()) == (["K", None], ["degC", None])
    assert celsius["input_unit"].to_list() == ["mine", "mine"]
    for column in (*INTERVAL, "neighbour_1_value"):
        assert kelvin[column][0] - celsius[column][0] == pytest.approx(273.15)
    exported = polyscout.export("Tg", unit="°C")
    assert exported["value"].to_list() == MEASURED["Tg"].to_list()
    assert exported["uncertainty", "unit"].unique().rows() == [(2, "°C")]
    assert polyscout.export("Tg", unit="degF")["uncertainty"][0] == pytest.approx(3.6)
    with pytest.raises(PolyscoutError, match="stiffness is in GPa, so it cannot be given in 'K'"):
        polyscout.predict("stiffness", "*CC*", unit="K")


def test_one_setting_converts_what_is_shown_and_nothing_that_is_stored(lab, monkeypatch):
    kelvin = polyscout.status()
    monkeypatch.setenv("POLYSCOUT_UNITS", "degC,MPa")
    held = polyscout.status()
    assert held.data["label", "unit", "lowest"].row(0) == (
        *("Glass transition", "degC"),
        MEASURED["Tg"].min(),
    )
    assert held.models["unit"].to_list() == ["degC", "MPa"]
    assert (held.models["rmse"] / kelvin.models["rmse"]).to_list() == pytest.approx([1, 1000])
    smiles, value, _ = MEASURED.row(0)
    traced = polyscout.lineage("Tg", smiles).drop_nulls("unit")
    assert traced["item", "value", "unit"].rows() == [
        ("value", f"{value:g}", "degC"),
        ("uncertainty", "2", "degC"),
    ]
    stored = polyscout.query("FROM measurements WHERE property = 'glass_transition' AND row = 1")
    assert stored["value", "unit"].row(0) == (pytest.approx(value + 273.15), "K")
    served = RegisteredModel(champion(lab, "Tg")).predict([smiles])
    shown = browse.material(smiles, "Tg").prediction
    assert (served["unit"][0], shown["unit"]) == ("K", "degC")
    assert served["prediction"][0] - shown["prediction"] == pytest.approx(273.15)


def test_an_explanation_adds_up_in_any_unit(lab):
    found = polyscout.explain("Tg", "*CCO*", unit="degF")
    shares, predicted = found.attributions, polyscout.predict("Tg", "*CCO*", unit="degF")
    total = shares["base_value"][0] + shares["attribution"].sum()
    assert total == pytest.approx(predicted["prediction"][0], abs=0.1)
    assert {*shares["property_unit"], *found.importance["property_unit"]} == {"degF"}
    assert "Glass transition, measured (°F)" in (found.folder / "waterfall-1.svg").read_text()


def test_genes_read_the_unit_of_given_values(workspace):
    rows = pl.DataFrame({"link": ["a", "b"] * 3, "Tg": [100.0, 120.0] * 3})
    stated = polyscout.genes("Tg", rows.with_columns(unit=pl.lit("degC")), column="Tg", unit="K")
    assert stated.table["mean", "area", "unit"].row(0) == (393.15, 10, "K")
    assert polyscout.genes("Tg", rows, column="Tg").table["mean", "unit"].row(0) == (120, None)


@pytest.mark.slow
def test_a_campaign_runs_in_celsius(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("POLYSCOUT_UNITS", "degC")
    pl.DataFrame({"smiles": toy_units(60)}).write_csv(library := tmp_path / "library.csv")
    plan = {"name": "warm", "property": "Tg", "library": str(library), "verify": "lab"}
    report = polyscout.campaign(plan | {"budget": 3, "rounds": 1})
    sheet = pl.read_csv(report.waiting_for)
    predicted = polyscout.predict("Tg", sheet["smiles"].to_list(), unit="K")["prediction"] - 273.15
    assert sheet["prediction"].to_list() == pytest.approx(predicted.to_list(), abs=0.06)
    assert set(sheet["prediction_unit"]) == set(report.progress.picks["unit"]) == {"degC"}
    assert report.progress.target == pytest.approx(np.quantile(MEASURED["Tg"], 0.9))
    assert "Glass transition, measured (°C)" in report.page.read_text()
    screen, view = report.progress.rounds["screen_id"][0], browse.View(low=0, high=50)
    listed = browse.candidates(screen, view, 50)[0]["prediction"]
    assert len(listed) and listed.is_between(0, 50).all()

    filled = sheet.with_columns(pl.Series("glass_transition (degC)", [-20, 60, 150]))
    filled.write_csv(report.waiting_for)
    picks = polyscout.campaign(plan | {"budget": 3, "rounds": 1}).progress.picks
    assert picks["verified"].to_list() == [150, 60, -20]
    stored = polyscout.export("Tg", unit="K")["value"][-3:]
    assert stored.to_list() == pytest.approx([253.15, 333.15, 423.15])


def test_an_expression_gives_the_shown_unit():
    x = sympy.Symbol("x")
    text = sympy.sstr(_in_unit(3 * x + 73.15, showing(TG, "degF")))
    assert float(sympy.sympify(text).subs(x, 100)) == pytest.approx(212)


def test_a_list_of_properties_gives_a_row_for_each(lab):
    frame = pd.DataFrame({"smiles": ["*CC*", "*C(", "*CCO*"]}, index=[7, 8, 9])
    rows = polyscout.predict(["stiffness", "Tg"], frame, unit="degC")
    assert list(rows.index) == [7, 7, 8, 8, 9, 9]
    assert list(rows["property"]) == ["stiffness", "glass_transition"] * 3
    assert list(rows["error"].notna()) == [False, False, True, True, False, False]
    assert list(rows.loc[9, "unit"]) == ["GPa", "degC"]
    alone = polyscout.predict("Tg", "*CCO*", unit="degC")["prediction"].item()
    assert rows["prediction"].iloc[-1] == pytest.approx(alone, abs=1e-3)
    with pytest.raises(PolyscoutError, match="cannot be given in 'eV'"):
        polyscout.predict(["stiffness", "Tg"], frame, unit="eV")


def test_one_structure_may_be_a_string(tmp_path):
    for smiles in ("*CC*", "*C/C=C/C*", "CCO", "*" + "CO" * 140 + "C*"):
        assert polyscout.identify(smiles, workspace=tmp_path).equals(polyscout.identify([smiles]))
    assert polyscout.identify("*C(*")["error"][0]
    for path in ("candidates.csv", "data/candidates", "*.csv"):
        with pytest.raises(PolyscoutError, match="There is no file"):
            polyscout.identify(path)


def test_every_verb_takes_a_workspace():
    verbs = [getattr(polyscout, name) for name in polyscout.__all__ if name != "PolyscoutError"]
    assert [verb for verb in verbs if "workspace" not in inspect.signature(verb).parameters] == []


@pytest.mark.slow
def test_a_screen_and_a_card_in_celsius(lab):
    library = pl.DataFrame({"smiles": toy_units(10), "unit": "mine"})
    hits = polyscout.screen("Tg", library, unit="degC").hits
    kelvin = polyscout.query("FROM predictions ORDER BY prediction DESC")
    for column in INTERVAL:
        assert (kelvin[column] - hits[column]).to_list() == pytest.approx([273.15] * 10)
    assert hits["unit", "input_unit"].unique().rows() == [("degC", "mine")]
    kept, redrawn = (polyscout.card("Tg", unit=unit).read_text() for unit in (None, "degC"))
    assert "Glass transition, measured (K)" in kept and "°C" not in kept
    assert (
        "Glass transition, measured (°C)" in redrawn and f">{MEASURED['Tg'].max():.4g}<" in redrawn
    )
