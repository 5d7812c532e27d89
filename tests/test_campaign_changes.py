"""A campaign whose file, target or data change between its runs."""

import shutil

import numpy as np
import polars as pl
import pytest
from support import toy_law, toy_table, toy_units

import polyscout
from polyscout import PolyscoutError
from polyscout.api import browse
from polyscout.campaigns.origin import Enrolment, continued
from polyscout.campaigns.settings import load_campaign
from polyscout.data.bundled import DEMO_CAMPAIGN
from polyscout.data.output import write_table
from polyscout.models.trained import read_info
from polyscout.models.training_set import training_rows
from polyscout.store.campaigns import add_round, end_round, enrol, progress_of
from polyscout.store.changes import (
    rename_property,
    retract_measurements,
    retract_property,
    undo_last,
)
from polyscout.store.models import champion
from polyscout.tasks.campaign_target import ranking_target
from polyscout.tasks.lab import ask_the_lab, reread_sheets

pytestmark = pytest.mark.slow  # Nearly all of these run several flows.

PLAN = "property: stiffness\nlibrary: library.smi\nbudget: 4\n"
UNITS = toy_units(160)[120:]  # The trained workspace has none of them.


def project(folder, units=UNITS):
    folder.mkdir(exist_ok=True)
    (folder / "library.smi").write_text("\n".join(units))
    (folder / "stiff.yaml").write_text(PLAN)
    return folder / "stiff.yaml"


def answer(sheet, values, to=None):
    rows = pl.read_csv(sheet).select("smiles")
    column = pl.Series("stiffness (GPa)", [str(value) for value in values])
    write_table([rows.with_columns(column)], to or sheet)


class Owner:
    """The file a/stiff.yaml, which began a campaign in a/workspace."""

    def __init__(self, root):
        self.root, self.file = root, project(root / "a")
        self.workspace = root / "a/workspace"
        self.stored = self.enrolment(self.file)

    def enrolment(self, source):
        return Enrolment.of(load_campaign(source), source, self.workspace)

    def run(self, source, more=None):
        if more:
            source.write_text(PLAN.replace("library.smi", "conjugated") + more)
        self.stored = continued(self.stored, self.enrolment(source), self.workspace)


@pytest.fixture
def owner(tmp_path):
    return Owner(tmp_path)


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_may_be_moved_or_copied_and_then_edited(owner, tmp_path, carry):
    carry(tmp_path / "a", tmp_path / "b")
    owner.workspace = tmp_path / "b/workspace"
    with pytest.raises(PolyscoutError, match=r"b/stiff\.yaml.*another name"):
        owner.run(project(tmp_path / "c", UNITS[:9]))
    owner.run(tmp_path / "b/stiff.yaml", "rounds: 2")
    assert owner.stored.campaign.library == "conjugated"


def test_the_workspace_or_the_file_may_move_alone(owner, tmp_path):
    owner.workspace = tmp_path / "far/away"
    owner.run(owner.file, "rounds: 2")
    owner.run(owner.file.rename(tmp_path / "stiff.yaml"), "rounds: 3")
    assert owner.stored.file == str(tmp_path / "stiff.yaml")


def test_a_copy_of_the_file_may_run_the_campaign_but_not_change_it(owner, tmp_path):
    owner.run(copy := project(tmp_path / "b"))
    copy.write_text(PLAN + "target: 3")
    with pytest.raises(PolyscoutError, match="another name"):
        owner.run(copy)


def test_a_dictionary_goes_on_with_its_own_campaign_or_library(owner):
    plan = {"name": "stiff", "property": "stiffness", "budget": 8}
    owner.run(plan | {"library": str(owner.file.with_name("library.smi"))})
    with pytest.raises(PolyscoutError, match="another name"):
        owner.run(plan | {"library": "conjugated"})
    owner.stored = owner.enrolment(plan | {"library": "other.smi"})
    owner.run(plan | {"library": "conjugated"})
    with pytest.raises(PolyscoutError, match="a dictionary"):
        owner.run(owner.file)


def test_a_campaign_of_format_1_goes_to_the_file_beside_its_library(owner, tmp_path):
    owner.stored = Enrolment(owner.stored.campaign, None, None)
    with pytest.raises(PolyscoutError, match="another name"):
        owner.run(project(tmp_path / "b", UNITS[:9]))
    owner.run(owner.file, "rounds: 2")
    assert owner.stored.file == str(owner.file)


def test_the_demo_means_the_same_as_a_dictionary():
    demo = load_campaign(DEMO_CAMPAIGN)
    assert load_campaign(demo.model_dump()) == demo


class Lab:
    """A first round of four picks, whose sheet is read without any training."""

    def __init__(self, workspace, folder, model):
        self.workspace, self.file = workspace, project(folder)
        self.campaign = self.enrol()
        picks = polyscout.identify(UNITS[:4]).select("material_id", "smiles")
        numbers = dict.fromkeys(("prediction", "lower", "upper", "sa_score"), 1.0)
        picks = picks.with_columns(**numbers, expected_improvement=-pl.int_range(4))
        add_round(workspace, self.campaign, 1, picks, {}, model_id=model, snapshot="sheet")
        self.sheet = ask_the_lab.fn(workspace, self.it, self.it.picks)

    def enrol(self, more=""):
        self.file.write_text(PLAN + more)
        campaign = load_campaign(self.file)
        enrol(self.workspace, Enrolment.of(campaign, self.file, self.workspace.root))
        return campaign

    @property
    def it(self):
        return progress_of(self.workspace, "stiff")

    def run(self, *values, to=None):
        """The values of the picks that stand afterwards."""
        if values:
            answer(self.sheet, values, to)
        it = self.it
        reread_sheets.fn(self.workspace, it)
        if not it.rounds["done"][0] and not ask_the_lab.fn(self.workspace, it, it.picks):
            end_round(self.workspace, self.campaign, 1)
        return sorted(self.stored()["value"])

    def stored(self):
        return polyscout.query("FROM measurements SEMI JOIN picks USING (material_id)")

    def retract(self, value):
        retract_measurements(self.workspace, self.stored().filter(value=value)["measurement_id"])


@pytest.fixture
def lab(copy_of_trained, trained, tmp_path):
    return Lab(copy_of_trained, tmp_path, trained[1].folder.name)


def test_a_corrected_sheet_changes_adds_and_withdraws(lab):
    assert lab.run(40, 2, "skip", 4) == [2, 4, 40]
    unchanged = lab.stored().filter(value=4)["measurement_id"].item()
    assert lab.run(1, "skip", 3, 4) == [1, 3, 4]
    assert lab.stored().filter(value=4)["measurement_id"].item() == unchanged
    assert set(lab.stored()["source"]) == {"campaign stiff, round 1"}
    with pytest.raises(PolyscoutError, match=r"row 4: its value is gone"):
        lab.run(1, "skip", "", 4)
    assert lab.run(*["skip"] * 4) == []
    assert lab.run("skip", 2, "skip", "skip") == [2]


def test_what_was_retracted_or_undone_stays_so_until_its_own_row_changes(lab):
    lab.run(1, 2, 3, 4)
    lab.retract(2)
    assert lab.run(5, 2, 3, "skip") == [3, 5]
    undo_last(lab.workspace)
    assert lab.run() == [1, 3, 4]
    assert lab.run(5, 2, 6, "skip") == [1, 4, 6]
    assert lab.run(5, 7, 6, "skip") == [1, 4, 6, 7]


def test_a_missing_sheet_or_its_blank_twin_withdraws_nothing(lab):
    workbook = lab.sheet.with_suffix(".xlsx")
    assert lab.run(1, 2, 3, 4, to=workbook) == [1, 2, 3, 4]
    workbook.unlink()
    assert lab.run("", "", "", "") == [1, 2, 3, 4]
    lab.sheet.unlink()
    assert lab.run() == [1, 2, 3, 4]


@pytest.mark.parametrize("name", [None, "my results"])
def test_a_sheet_that_is_ingested_too_is_stored_once(lab, name):
    answer(lab.sheet, [1, 2, 3, 40])
    polyscout.ingest(lab.sheet, "stiffness", source_name=name)
    assert lab.run() == [1, 2, 3, 40]
    answer(lab.sheet, [1, 2, 3, 4])
    polyscout.ingest(lab.sheet, "stiffness", source_name=name)
    assert lab.run() == [1, 2, 3, 4]
    assert lab.run(5, 6, 7, 4) == [4, 5, 6, 7]


def test_a_sheet_leaves_another_table_alone(lab):
    other = pl.DataFrame({"smiles": UNITS[:2], "stiffness": [1, 9]})
    polyscout.ingest(other, "stiffness", source_name="other lab")
    lab.run(1, 2, 3, 4)
    assert lab.run(1, 5, 3, 4) == [1, 3, 4, 5, 9]


def test_a_round_of_format_1_is_compared_with_what_it_stored(lab):
    answer(lab.sheet, [1, 2, 3, 40])
    polyscout.ingest(lab.sheet, "stiffness", source_name="campaign stiff, round 1")
    end_round(lab.workspace, lab.campaign, 1)
    lab.retract(2)
    assert lab.run(1, 2, 3, 4) == [1, 3, 4]


def test_after_a_restore_a_correction_is_read_again(lab):
    lab.run(1, 2, 3, 40)
    polyscout.snapshot("typo")
    lab.run(1, 2, 3, 4)
    polyscout.restore("typo")
    assert lab.run() == [1, 2, 3, 4]


def test_all_hits_reach_the_current_target(lab):
    lab.run(2, 4, 6, 100)
    default = np.quantile(toy_table()["stiffness"], 0.9)
    for setting, target, hits in (("target: 5", 5, 2), ("target: 3", 3, 3), ("", default, 1)):
        lab.enrol(setting)
        assert (lab.it.target, lab.it.picks["hit"].sum()) == (pytest.approx(target), hits)
    highest = polyscout.query("FROM measurements ANTI JOIN picks USING (material_id)").top_k(
        9, by="value"
    )
    retract_measurements(lab.workspace, highest["measurement_id"])
    assert lab.it.target == pytest.approx(np.quantile(toy_table()["stiffness"].sort()[:-9], 0.9))


def test_a_finished_campaign_follows_its_sheet_and_its_property(copy_of_trained, tmp_path):
    file = project(tmp_path / "a")
    sheet = polyscout.campaign(file).waiting_for
    first, *others = (toy_law(smiles) for smiles in pl.read_csv(sheet)["smiles"])
    answer(sheet, [4080, *others])
    assert polyscout.campaign(file).progress.picks["verified", "hit"].row(0) == (4080, True)
    with pytest.raises(PolyscoutError, match="another name"):
        polyscout.campaign(project(tmp_path / "b", UNITS[:9]))
    answer(sheet, [first, *others])
    file.write_text(PLAN.replace("library.smi", "conjugated"))
    report = polyscout.campaign(file)
    assert sorted(report.progress.picks["verified"]) == pytest.approx(sorted([first, *others]))
    learned = training_rows(champion(copy_of_trained, "stiffness"))["value"]
    assert learned.max() < 100
    assert report.progress.picks["verified"].is_in(learned.implode()).all()
    assert "a/library.smi" in report.page.read_text()
    assert "conjugated" not in report.page.read_text()

    rename_property(copy_of_trained, "stiffness", "rigidity")
    assert polyscout.campaign(file).progress.picks.equals(report.progress.picks)
    answer(sheet, [50, *others])
    file.write_text(PLAN.replace("stiffness", "rigidity"))
    assert polyscout.campaign(file).progress.picks["verified"][0] == 50
    retract_property(copy_of_trained, "rigidity")
    assert polyscout.campaign(file).page.exists()
    assert browse.campaign_progress("stiff").picks["verified"].count() == 0


def test_the_default_target_moves_with_the_model_after_the_last_round(workspace, tmp_path):
    first = toy_table(60)
    polyscout.ingest(first, "stiffness", unit="GPa", fidelity="quick")
    file = project(tmp_path)
    file.write_text(PLAN.replace("4", "24"))
    report, best_tenth = polyscout.campaign(file), np.quantile(first["stiffness"], 0.9)
    assert report.progress.target == pytest.approx(best_tenth)
    picked = pl.read_csv(report.waiting_for)["smiles"]
    answer(report.waiting_for, [100 + toy_law(smiles) for smiles in picked])
    it = polyscout.campaign(file).progress
    assert it.target == pytest.approx(100 + best_tenth, abs=first["stiffness"].std() / 2)
    assert 0 < it.picks["hit"].sum() < 24
    assert browse.campaign_progress("stiff").target == it.target


def lab_round(tmp_path, settings):
    """Eight picks by a model of a simulation that lies 10 above what the lab finds."""
    first = toy_table(30)
    simulated = first.with_columns(pl.col("stiffness") + 10)
    polyscout.ingest(simulated, "stiffness", unit="GPa", fidelity="dft")
    file = project(tmp_path)
    file.write_text(PLAN.replace("4", "8") + settings)
    sheet = polyscout.campaign(file).waiting_for
    values = [toy_law(smiles) for smiles in pl.read_csv(sheet)["smiles"]]
    return file, sheet, values, np.quantile(first["stiffness"], 0.9)


def test_a_lab_round_of_eight_moves_the_model_and_the_target_to_its_level(workspace, tmp_path):
    file, sheet, values, best_tenth = lab_round(tmp_path, "")
    answer(sheet, values)
    it = polyscout.campaign(file).progress
    assert it.target == pytest.approx(best_tenth, abs=0.7)
    assert it.picks["hit"].sum() == sum(value >= it.target for value in values) > 0
    again = polyscout.predict("stiffness", it.picks.select("smiles"))
    assert again["basis"].unique().to_list() == ["measured"]
    assert again["prediction"].to_list() == pytest.approx(it.picks["verified"].to_list(), abs=0.2)


def test_hits_are_of_the_verified_level_though_the_model_stays_at_another(workspace, tmp_path):
    file, sheet, values, best_tenth = lab_round(tmp_path, "fidelity: dft\n")
    answer(sheet, [*values[:2], *["skip"] * 6])
    it = polyscout.campaign(file).progress
    assert it.picks["status"].head(2).to_list() == ["not yet judged"] * 2
    assert "no pick is judged yet" in it.warnings[0]
    answer(sheet, values)
    it = polyscout.campaign(file).progress
    assert it.target == pytest.approx(best_tenth, abs=1.5)
    assert it.picks["hit"].count() == 8
    file.write_text(file.read_text() + "target: 6\n")
    enrol(workspace, Enrolment.of(load_campaign(file), file, workspace.root))
    model = champion(workspace, "stiffness")
    assert read_info(model).fidelity == "dft"
    at_model = ranking_target(workspace, progress_of(workspace, "stiff"), model)
    assert at_model == pytest.approx(16, abs=1.5)
