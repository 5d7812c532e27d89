"""What is said beside a prediction or a model."""

from types import SimpleNamespace

import polars as pl
import pytest

import polyscout
from polyscout import PolyscoutError
from polyscout.chem.notation import read_material
from polyscout.data.properties import BUILT_IN
from polyscout.interpret.profiles import Line
from polyscout.models.assumptions import caveats_for
from polyscout.models.caveats import retract_command
from polyscout.models.skill import misled_notice


@pytest.mark.parametrize(
    ("name", "level", "structure", "word"),
    [
        ("density", "polyarena", "PE", "amorphous"),
        ("density", "experiment", "PE", None),
        ("density", "polyarena", "Cc1ccccc1", "molecule"),
        ("melting_point", "openpoly", "PS", "crystallises"),
        ("glass_transition", "bicerano", "iPP", "tacticity"),
        ("glass_transition", "bicerano", "PP", None),
        ("glass_transition", "bicerano", "PS.PMMA|0.5|0.5|blend", "one phase"),
    ],
)
def test_a_caveat_follows_the_level_and_the_material(name, level, structure, word):
    materials = [read_material(structure), None]
    found, of_bad_row = caveats_for(BUILT_IN[name], level, materials, knows_molecules=False)
    assert word in found if word else found is None
    assert of_bad_row is None


@pytest.mark.parametrize(
    ("known", "bound", "basis", "misses"),
    [
        (5, None, "measured", True),
        (1.5, None, "measured", False),
        (5, None, "simulated", False),
        (5, "<", "measured", False),
        (0, "<", "measured", True),
        (None, None, None, False),
    ],
)
def test_a_known_value_beside_its_interval_is_noticed(known, bound, basis, misses):
    row = {"lower": 1, "upper": 2, "basis": "measured"}
    line = Line(row | {"known": known, "known_bound": bound, "known_basis": basis})
    assert line.misses_known == misses


def test_a_typo_of_the_users_withdraws_no_public_row():
    suspects = pl.DataFrame({"measurement_id": ["a", "b"], "fidelity": ["experiment", "openpoly"]})
    assert retract_command(suspects) == "polyscout retract --measurement a"
    assert retract_command(suspects[1:]) == "polyscout retract --measurement b"


@pytest.mark.parametrize(("rmse", "is_said"), [(0.085, True), (0.04, False)])
def test_a_corrected_simulation_that_loses_to_the_mean_says_so(rmse, is_said):
    info = SimpleNamespace(
        prop=BUILT_IN["amorphous_tc"],
        fidelity="experiment",
        materials=7,
        is_leave_one_out=True,
        anchor=SimpleNamespace(level="radonpy", basis="simulated"),
        scores=SimpleNamespace(rmse=rmse),
        baseline=SimpleNamespace(rmse=0.053),
    )
    assert ("worse than their mean" in (misled_notice(info) or "")) == is_said


def test_a_table_of_names_with_an_unknown_property_is_told_so(tmp_path):
    (path := tmp_path / "lab.csv").write_text("Polymer,Surface tension (mN/m)\nPE,35.7\n")
    with pytest.raises(PolyscoutError, match="Name the property with --property"):
        polyscout.ingest(path, dry_run=True, workspace=tmp_path / "workspace")
