"""What names a simulation and its level, and how levels rank."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import toy_table

import polyscout
from polyscout.data.levels import best_first, named_level
from polyscout.data.published import SETS
from polyscout.md.nemd import settings as nemd
from polyscout.md.nemd.protocol import ChainNemd
from polyscout.md.presets import PROTOCOLS, configure, level_of
from polyscout.md.protocol import Outcome
from polyscout.store.levels import find_level, level_sizes, training_level
from polyscout.store.properties import require

REVISIONS = json.loads((Path(__file__).parent / "data" / "protocol_revisions.json").read_text())


def names(preset="quick", name="chain-tc", **changes):
    protocol, level = configure(name, preset, changes)
    return protocol.key, level


def level(name, preset, **changes):
    return level_of(*configure(name, preset, changes))


@pytest.mark.parametrize("name", PROTOCOLS)
def test_defaults_and_presets_change_only_with_the_revision(name):
    """Keys leave defaults out. If this fails, raise `revision`, and then update the file."""
    (kind, presets), recorded = PROTOCOLS[name], REVISIONS[name]
    assert kind.revision == recorded["revision"]
    assert kind().model_dump(mode="json", include=set(recorded["defaults"])) == recorded["defaults"]
    assert {preset: names(preset, name)[0] for preset in presets} == recorded["keys"]


def test_a_new_field_at_its_default_changes_no_name(monkeypatch):
    class Extended(ChainNemd):
        field_v_nm: float = 0.0

    before = names(), names(tension_pn=50)
    monkeypatch.setitem(PROTOCOLS, "chain-tc", (Extended, nemd.PRESETS))
    assert (names(), names(tension_pn=50)) == before
    assert set(names(field_v_nm=1)).isdisjoint(before[0])


def test_a_new_revision_is_a_new_level_ahead_of_the_old(monkeypatch):
    before, old = (*names(), *names(tension_pn=50)), level("chain-tc", "quick")
    monkeypatch.setattr(ChainNemd, "revision", 2)
    assert {*names(), *names(tension_pn=50)}.isdisjoint(before)
    new = level("chain-tc", "quick")
    assert (new.name, new.method, new.method_revision) == ("quick-r2", "chain-tc", 2)
    assert best_first({old: 500, new: 1}) == [new, old]


def test_only_what_changes_the_result_is_in_the_key():
    assert names(replicas=6, max_replicas=9) == names()
    assert names(max_replicas=9, tension_pn=50) == names(tension_pn="50")
    for field in ("tension_pn", "target_error"):
        assert set(names(**{field: 0.5})).isdisjoint(names())
    assert names(seed=2)[0] != names()[0]
    assert names(seed=2)[1] == "quick"


@pytest.mark.parametrize(
    ("changes", "stderr", "problems", "goes_on"),
    [
        ({}, 2, (), False),
        ({"max_replicas": 6}, 2, (), True),
        ({"max_replicas": 6}, 1, (), False),
        ({"max_replicas": 6}, 1, ("the profile is not steady",), True),
        ({"replicas": 6, "max_replicas": 6}, 1, (), True),
        ({"max_replicas": 3}, 2, (), False),
    ],
)
def test_when_five_replicas_are_not_enough(changes, stderr, problems, goes_on):
    outcome = Outcome(value=10, stderr=stderr, problems=problems, details={"replicas": 5})
    assert configure("chain-tc", "quick", changes)[0].goes_beyond(outcome) == goes_on


def test_the_order_of_levels_does_not_follow_their_size():
    presets = ("published", "standard", "quick")
    order = [
        named_level("experiment"),
        named_level("lab-dsc"),
        *(level("chain-tc", preset) for preset in presets[:2]),
        named_level("huang2023"),
        level("chain-tc", "quick"),
        *(level("chain-tc", preset, length_nm=4) for preset in presets),
        *(level("cooling", preset) for preset in presets),
        *(level("cooling", preset, hold_ps=1) for preset in presets),
    ]
    sizes = {each: 20 + at for at, each in enumerate(order)}
    assert best_first(sizes) == order
    assert [each.basis for each in order] == 2 * ["measured"] + 13 * ["simulated"]
    for each in order:  # As when an export is ingested elsewhere.
        assert named_level(each.name).rank == each.rank


def test_the_published_sets_say_which_levels_are_simulated():
    given = {layout.fidelity for each in SETS.values() for _, layout in each.measured} - {None}
    measured = {name for name in given if named_level(name).basis == "measured"}
    assert measured == {"bicerano", "polyarena", "msa", "openpoly"}
    assert given - measured == {
        *("huang2023", "radonpy", "gaff", "choi2024", "neurips2025"),
        *("khazana-chain", "khazana-crystal", "khazana-groups"),
    }
    order = ["experiment", "dsc", "bicerano", "openpoly", "standard", "radonpy", "khazana-crystal"]
    assert [each.name for each in best_first({named_level(n): 1 for n in order[::-1]})] == order


def test_training_takes_the_preset_before_a_larger_variant(workspace):
    variant = names(length_nm=4)[1]
    for name, size in {variant: 30, "quick": 20, "dft": 5, "experiment": 3}.items():
        table = toy_table(size).with_columns(pl.col("stiffness") + size)
        polyscout.ingest(table, "stiffness", fidelity=name, source_name=name)
    prop = require(workspace, "stiffness")
    assert list(level_sizes(workspace, prop)) == ["experiment", "dft", "quick", variant]
    assert training_level(workspace, prop, None) == "quick"
    assert find_level(workspace, prop, "dft").basis == "simulated"
    stored = polyscout.query("SELECT fidelity, basis FROM levels ORDER BY rank").rows()
    assert stored == [
        ("experiment", "measured"),
        *((name, "simulated") for name in ("dft", "quick", variant)),
    ]
