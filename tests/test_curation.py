"""The rules that leave out published values, and the readers that apply them."""

import polars as pl
import pytest

from polyscout.data import curation
from polyscout.data.layout import Layout
from polyscout.data.properties import BUILT_IN, KNOWN
from polyscout.data.published import SETS
from polyscout.data.table import open_table
from polyscout.data.units import conversion
from polyscout.errors import PolyscoutError
from polyscout.store.measurements import add_batches
from polyscout.store.published import read_published
from polyscout.store.readings import read_batch
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

PS, PE = "*CC(*)c1ccccc1", "*CC*"


def table(columns, *rows):
    return pl.DataFrame(rows, columns.split(), orient="row")


def check_reasons(rows, name, *expected):
    """Each expected word is in its row's reason; None is for a value that is kept."""
    for reason, word in zip(rows[curation.reason_column(name)], expected, strict=True):
        assert word in (reason or "") if word else reason is None, (reason, word)


def test_a_copy_goes_and_a_differing_repeat_stays():
    rows = table(
        "smiles x",
        *((PE, 1.0), ("*CCCC*", 1.0), (PE, 2.0), (PS, 1.0)),
        *(("CCO", 3.0), ("*CC(*)C*", 3.0), ("CCO", None)),
    )
    expected = (None, "same chain and value", None, None, "no chain ends", "3 ends", None)
    check_reasons(curation.curated(rows, ["x"]), "x", *expected)


def test_smiles_and_bigsmiles_must_be_one_chain():
    rows = table(
        "smiles bigsmiles x",
        *((PS, "{$CC(c1ccccc1)$}", 1.0), (PE, "{$CCCC$}", 2.0)),
        *(("*CC(*)C", "{$CC(CC)$}", 3.0), ("*CC(*)F", "{$CC(F", 4.0)),
    )
    rows = curation.curated(curation.with_confirmed_structures(rows), ["x"])
    check_reasons(rows, "x", None, None, "different chains", "different chains")


def test_a_mined_value_needs_the_name_of_its_own_homopolymer():
    rows = table(
        "name smiles x",
        *(("PS", PS, 1.0), ("sPS", PS, 2.0), ("poly(tetrafluorowidget)", "*CC(*)C(F)F", 3.0)),
        *(("polyethylene", PS, 4.0), ("PEI", "*CCN*", 5.0), ("epoxy", "*CC(O)CO*", 6.0)),
        *(("polyamides", "*NCCCCCC(*)=O", 7.0), ("cotton", "*CC(*)O", 8.0)),
    )
    rows = curation.curated(curation.with_named_structures(rows), ["x"])
    refused = ("different chains", "no one chain", "no one chain", "homopolymer", "homopolymer")
    check_reasons(rows, "x", None, None, None, *refused)
    assert "@" in rows["smiles"][1]


def test_the_best_reported_synonym_with_a_true_melting_point_stands():
    rows = table(
        "smiles glass_transition melting_point values_reported",
        (PS, 371.0, 511.0, 5),
        (PS, 370.0, 420.0, 20),  # Where it is moulded.
        (PS, None, 520.0, 3),
        ("*O[Si](*)(C)C", 150.0, 340.0, 9),
        (PE, None, 400.0, 1),
    )
    names = ["glass_transition", "melting_point"]
    rows = curation.one_synonym_each(curation.without_false_melting_points(rows), names)
    check_reasons(rows, "glass_transition", "synonym", None, None, None, None)
    check_reasons(rows, "melting_point", None, "Tg/Tm", "synonym", "Tg/Tm", None)


def test_a_dielectric_constant_needs_a_converged_dipole():
    rows = pl.DataFrame({"dielectric_constant": [2.5, 7.5, 40.0, 4.0, None]})
    rows = curation.without_runaway_dipoles(rows, pl.Series([0.1, 0.7, 0.0, 1.7, None]))
    check_reasons(rows, "dielectric_constant", None, None, "dipole", "dipole", None)


def test_the_index_of_an_oriented_film_goes():
    rows = curation.without_oriented_films(table("refractive_index", (1.72,), (2.39,), (None,)))
    check_reasons(rows, "refractive_index", None, "oriented", None)


def test_a_value_must_fit_the_other_properties_of_its_chain():
    gases = table(
        "smiles permeability_ch4 permeability_co2",
        *((PS, 3.0, None), ("*C(c1ccccc1)C*", 0.8, 1.0), (PE, 50.0, None)),
    )
    check_reasons(curation.without_fast_methane(gases), "permeability_ch4", "CO2", None, None)
    levels = table(
        "smiles ionization_energy electron_affinity band_gap",
        *((PS, 3.5, 1.5, 5.2), (PE, 7.5, 0.4, 6.9), ("*CCO*", 1.0, None, 5.5)),
    )
    levels = curation.without_stray_ionization_energies(levels)
    check_reasons(levels, "ionization_energy", "electron affinity", None, None)


def store(space, rows, name, level, copies_from=()):
    layout = Layout(
        fidelity=level,
        unit=BUILT_IN[name].unit or None,
        reason_column=curation.reason_column(name),
    )
    batch = read_published(space, open_table(rows, [], name=level), name, layout, copies_from)
    add_batches(space, [batch], "A credit", None)


def test_what_is_left_out_or_copied_from_a_better_set_is_stored_with_its_reason(tmp_path):
    space, name = Workspace.open(tmp_path), "glass_transition"
    store(space, table(f"smiles {name}", (PS, 373.0), (PE, 195.0)), name, "bicerano")
    mined = table(
        f"smiles {name} {name}_left_out",
        *((PS, 373.15, None), (PE, 200.0, None), ("*CC(*)C", 373.0, None), (PE, 5.0, "a rule")),
    )
    store(space, mined, name, "openpoly", ("bicerano",))
    kept = select(space, "SELECT value FROM measurements WHERE fidelity = 'openpoly' ORDER BY row")
    assert kept.to_series().to_list() == [200, 373]
    reasons = select(space, "SELECT reason FROM rejected").to_series().to_list()
    assert reasons == ["it repeats the value at level bicerano", "a rule"]


def test_a_set_without_a_unit_does_not_join_percentages(tmp_path):
    space, name = Workspace.open(tmp_path), "free_volume"
    own = open_table(table("smiles free_volume", (PS, 17.0)), [], name="lab")
    add_batches(space, [read_batch(space, own, name, Layout(unit="%"))], None, None)
    with pytest.raises(PolyscoutError, match=r"in % here, and without a unit there.*rename"):
        store(space, table(f"smiles {name}", (PE, 0.39)), name, "neurips2025")


def test_a_barrer_converts():
    assert conversion("mol/m/s/Pa", "Barrer")[0] == pytest.approx(2.987e15, rel=1e-3)
    assert conversion("barrer", "Barrer") == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kept", "known"),
    [
        ("bicerano", [283], ("glass_transition", "*O[Si](*)(C)C", 152)),
        ("polyarena", [130], ("density", "*CC(C#N)*", 1.184)),
        ("openpoly", [205, 42, 67, 54], ("melting_point", "*OCCCCCC(*)=O", 332.29)),
        ("permeability", [695, 743, 739, 630, 468], ("permeability_o2", "*=CC1CCC(C1)C=*", 2.8)),
        ("pi1070", [1070, 1077, 1075, 990, 1076, 1076, 1076], ("bulk_modulus", "*CC*", 2.689)),
        ("khazana", [3380, 367, 368, 561, 382, 382, 389], ("band_gap", "*C*", 6.8972)),
        ("khazana-crystallinity", [432], ("crystallization_tendency", "*C*", 47.8)),
        ("simulated-tg", [662], None),
        ("free-volume", [7012], None),
    ],
)
def test_a_reader_gives_plausible_values_in_the_properties_units(shared, name, kept, known):
    rows, counts = SETS[name].download(shared / "mirror"), []
    for prop, layout in SETS[name].measured:
        left_out = pl.col(layout.reason_column) if layout.reason_column in rows else pl.lit(None)
        values = rows.filter(left_out.is_null())[prop].drop_nulls()
        assert values.is_between(*KNOWN[prop].plausible).all()
        counts.append(len(values))
    assert counts == kept
    if known:
        prop, smiles, value = known
        assert rows.filter(smiles=smiles)[prop][0] == pytest.approx(value, rel=1e-3)
