"""Whatever shows a model's values says whether they are of a measurement or of a simulation."""

import shutil

import polars as pl
import pytest
from support import toy_table, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.cli import data_reports, reports
from polyscout.data.properties import BUILT_IN
from polyscout.data.shown import showing
from polyscout.models.caveats import suspect_lines
from polyscout.models.trained import ModelInfo
from polyscout.store.workspace import Workspace

TABLE = toy_table(30).select("smiles", density=0.8 + pl.col("stiffness") / 20)


@pytest.fixture(scope="module")
def simulated_model(prefect_url, tmp_path_factory):
    space = Workspace.open(tmp_path_factory.mktemp("simulated"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_url)
        # The name suggests a measurement, so only the stored basis can give the right answer.
        polyscout.ingest(TABLE, "density", fidelity="lab-md", basis="simulated", workspace=space)
        return space, polyscout.train("density", workspace=space)


@pytest.fixture
def report(simulated_model, workspace):
    shutil.copytree(simulated_model[0].root, workspace.root, dirs_exist_ok=True)
    return simulated_model[1]


@pytest.mark.slow
def test_a_simulated_density_is_never_shown_as_just_a_density(report, capsys, caplog):
    library = toy_units(8, length=2)
    screened = polyscout.screen("density", library, filters={"limits": "density<=5"})
    tables = [
        polyscout.predict("density", library),
        screened.hits,
        report.out_of_fold,
        polyscout.status().data,
        polyscout.status().models,
        polyscout.query("FROM predictions JOIN screens USING (screen_id)"),
    ]
    for table in tables:
        assert table["unit", "basis"].unique().rows() == [("g/cm3", "simulated")]
    assert "simulated density within limits" in screened.funnel
    assert "limit on density applies to a simulated value" in caplog.text
    traced = polyscout.lineage("density", library[0])
    assert traced.filter(item="basis")["value"].to_list() == ["simulated"]
    for name in ("card.html", "parity.svg", "calibration.svg"):
        assert "Density, simulated" in (report.folder / name).read_text()
    for summary, each in ((reports.trained, report), (reports.predicted, screened.shown)):
        summary(each)
        assert "It predicts what a simulation gives (level lab-md)" in capsys.readouterr().err


def test_an_older_model_goes_by_the_name_of_its_level(trained):
    older = trained[1].info.model_dump(exclude={"level_basis"})
    bases = (ModelInfo(**older | {"fidelity": level}).basis for level in ("lab", "radonpy"))
    assert list(bases) == ["measured", "simulated"]


@pytest.mark.slow
def test_ingest_says_what_it_guessed_and_can_be_corrected(report, capsys):
    few = TABLE.head(3).with_columns(pl.col("density") + 0.5)
    data_reports.ingested(polyscout.ingest(few, "density", fidelity="my_rig"))
    assert "Level my_rig is taken as simulated" in capsys.readouterr().err
    again = polyscout.ingest(few, "density", fidelity="my_rig", basis="measured")
    assert (again.added, again.bases, again.guessed) == (0, {"my_rig": "measured"}, [])
    assert polyscout.ingest(few, "density", fidelity="my_rig", dry_run=True).guessed == []
    assert polyscout.status().data["basis"].to_list() == ["simulated", "measured"]
    row = polyscout.predict("density", few["smiles"][0]).row(0, named=True)
    assert (row["basis"], row["known_basis"]) == ("simulated", "measured")
    assert row["known"] == few["density"][0]
    with pytest.raises(PolyscoutError, match="experiment is always measured"):
        polyscout.ingest(few, "density", basis="simulated", dry_run=True)


@pytest.mark.parametrize(
    ("unit", "said"),
    [(None, "has 1323.15 K (1050 in the table) at"), ("degC", "has 1050 °C at")],
)
def test_a_suspect_can_be_found_by_what_was_typed(unit, said):
    row = {"source": "lab.csv", "row": 4, "smiles": "*CC*", "fidelity": "experiment", "bound": None}
    rows = pl.DataFrame([row | {"value": 1323.15, "as_written": 1050.0, "expected": 378.0}])
    assert said in suspect_lines(rows, showing(BUILT_IN["glass_transition"], unit))[0]


def test_a_table_of_predictions_keeps_its_fractions_by_mass(copy_of_trained):
    columns = {
        "smiles_1": "PE",
        "fraction_1": 70,
        "smiles_2": "PS",
        "fraction_2": 30,
        "basis": "wt",
    }
    table = pl.DataFrame([columns])
    ids = (
        polyscout.identify(t)["material_id"][0]
        for t in (table, polyscout.predict("stiffness", table))
    )
    assert len(set(ids)) == 1
