"""Copolymers and blends: one id for each, the right junctions, and the ways to write them."""

from contextlib import nullcontext
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from rdkit import Chem

import polyscout
from polyscout.campaigns.sheets import read_sheet
from polyscout.chem.identity import Structure
from polyscout.chem.notation import read_material, stored_material
from polyscout.chem.substructures import has_pattern
from polyscout.data.materials import note_other_names
from polyscout.data.properties import BUILT_IN
from polyscout.descriptors.sets import SETS
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import families
from polyscout.store.migration_structures import with_todays_structures

STYRENE, NITRILE, ETHYLENE = "*CC(*)c1ccccc1", "*CC(*)C#N", "*CC*"
TEREPHTHALOYL = "*C(=O)c1ccc(cc1)C(*)=O"
PET, PBT = (f"*O{diol}OC(=O)c1ccc(cc1)C(*)=O" for diol in ("CC", "CCCC"))
SAN = f"{STYRENE}.{NITRILE}|0.6|0.4"
UNITS = [
    *(STYRENE, NITRILE, ETHYLENE, PET, PBT, "*CC(*)(C)C(=O)OC", "*CC(*)(F)F", "*C/C=C(/C)C*"),
    *("*OCC*", "*OCC(*)C", "*O[C@@H](C)C(*)=O", "*OCCCCCC(*)=O", "*NCCCCCC(*)=O", "*C[C@H](*)C"),
    *("*O[Si](*)(C)C", "*c1ccc(*)s1", "*c1cc(C)c(*)s1", "*c1ccc(*)nc1", "*C1C(=O)OC(=O)C1*"),
]


def key(text):
    return read_material(text).material_id


@pytest.mark.parametrize("seed", range(3))
def test_order_and_spelling_of_the_components_change_nothing(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        units = rng.choice(UNITS, rng.integers(2, 5), replace=False)
        parts = rng.multinomial(1000 - len(units), rng.dirichlet(np.ones(len(units)))) + 1
        tail = rng.choice(["", "|block", "|blend"])
        material = read_material("|".join([".".join(units), *map(str, parts / 1000)]) + tail)
        order = rng.permutation(len(units))
        respelled = [
            Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(unit, sanitize=False), 1, seed + 1)[0]
            if "@" not in unit and "/" not in unit
            else unit
            for unit in units[order]
        ]
        again = "|".join([".".join(respelled), *map(str, parts[order] / 10)]) + tail
        assert key(again) == key(material.smiles) == material.material_id
        assert read_material(again).smiles == material.smiles
        assert sorted(material.parts) == sorted(parts)
        assert sum(share for _, share in material.chains) == pytest.approx(1)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (f"{STYRENE}.{NITRILE}|1|0", STYRENE),
        (f"{STYRENE}.C|100|0", STYRENE),
        (f"{STYRENE}.{NITRILE}|0.9996|0.0004", STYRENE),
        (f"{STYRENE}.*C(c1ccccc1)C*|0.3|0.7|block", STYRENE),
        (f"{STYRENE}.{NITRILE}|0.5|0.5|alternating", "*CC(c1ccccc1)CC(*)C#N"),
        (f"{ETHYLENE}.*C(*)=O|alternating", "*CCC(*)=O"),
        ("*OCCO*.*C(=O)CCC(*)=O|0.5|0.5", "*OCCOC(=O)CCC(*)=O"),
        ("*NCCCCCCN*.*C(=O)CCCCC(*)=O", "*NCCCCCCNC(=O)CCCCC(*)=O"),
        (f"*OCCO*.*OCCCCO*.{TEREPHTHALOYL}|20|30|50", f"{PET}.{PBT}|0.4|0.6"),
        (f"{STYRENE}.{NITRILE}|0.60004|0.39996|Statistical", SAN),
        (f"{STYRENE}.{NITRILE}.{STYRENE}|0.3|0.4|0.3", SAN),
        # 104.15 and 53.06 g/mol.
        (f"{STYRENE}.{NITRILE}|74.65 wt%|25.35 wt%", SAN),
        ("*C*.PS|50 wt%|50 wt%|blend", "PE.PS|50 wt%|50 wt%|blend"),
        ("*OC(C)C(=O)OC(C)C(*)=O.PEO|25|75|block", "PLA.PEO|40|60|block"),
        # All cuts moved alike.
        ("*C(C)C(=O)O*.*CC(=O)O*|.5|.5", "*OC(C)C(*)=O.*OCC(*)=O|.5|.5"),
        ("*CC(=O)OC(C)*.*CC(=O)OCCCC*|.5|.5", "*OC(C)CC(*)=O.*OCCCCCC(*)=O|.5|.5"),
        (f"*OCC*.{STYRENE}|.5|.5|block", f"*COC*.{STYRENE}|.5|.5|block"),
    ],
)
def test_the_same_material(written, meant):
    assert key(written) == key(meant)


def test_different_materials():
    texts = [
        *(SAN, f"{SAN}|block", f"{SAN}|blend", f"{STYRENE}.{NITRILE}|0.4|0.6"),
        *(f"{STYRENE}.{NITRILE}|0.601|0.399", f"*OCC*.{STYRENE}|.5|.5", f"*COC*.{STYRENE}|.5|.5"),
        *(f"*CC*.{STYRENE}|.5|.5", f"*C*.{STYRENE}|.5|.5"),
    ]
    assert len(set(map(key, texts))) == len(texts)
    assert [read_material(text).kind for text in texts[:3]] == ["copolymer", "copolymer", "blend"]


def test_ids_are_stored_and_so_never_change():
    assert [key(SAN), key(f"{SAN}|blend")] == ["C-3a97442870c5bf3e1cdf", "B-b191d955a7380462b6ab"]


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        (f"*OCCO*.*OCCCCO*.{TEREPHTHALOYL}.*C(=O)CCC(*)=O|.2|.3|.1|.4", "OO"),
        ("*OCC*.*C(C)CO*|.5|.5", "OO"),
        ("*OCC(*)=O.*C(=O)C(C)O*|.5|.5", "C(=O)C(=O)"),
        ("*NCCCCCC(*)=O.*C(=O)CCCCCCCCCCN*|.5|.5", "NN"),
        (f"{STYRENE}.*C(C#N)C*|.5|.5", "[CH2][CH2]"),
    ],
)
def test_units_join_head_to_tail_whichever_way_they_are_written(text, absent):
    assert not has_pattern(read_material(text), Chem.MolFromSmarts(absent))


def test_a_pattern_may_span_a_junction():
    across = Chem.MolFromSmarts("N#CCCCc")
    assert has_pattern(read_material(SAN), across)
    assert not has_pattern(read_material(f"{SAN}|blend"), across)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{STYRENE}.{NITRILE}|0.6|0.3", "add up to 0.9"),
        (f"{STYRENE}.{NITRILE}|0.5|0.49", "add up to 0.99"),
        (f"{STYRENE}.{NITRILE}|0.6", "one for each"),
        (f"{STYRENE}.{NITRILE}", "need their mole fractions"),
        (f"{STYRENE}.{NITRILE}|1.2|-0.2", "fraction 2"),
        (f"{STYRENE}.{NITRILE}|nan|0.5|random", "fraction 1"),
        (f"{STYRENE}.{NITRILE}|nan|nan|random", "fraction 1"),
        (f"{STYRENE}.{NITRILE}|60 wt%|40 mol%", "by mass and some by mole"),
        (f"{SAN}|alternating", "equal fractions"),
        (f"{SAN}|graft", "a graft"),
        (f"{SAN}|star", "a star"),
        (f"{SAN}|crosslinked", "a network"),
        (f"{SAN}|gradient", "no architecture"),
        (f"{STYRENE}.CCO|.5|.5", "unit 2 has no ends"),
        (f"{STYRENE}.*C(C*|.5|.5", "unit 2: not a valid SMILES"),
        ("*OCCO*.*C(=O)CCC(*)=O|0.7|0.3", "make these equal"),
        ("*OCCO*.*OCCCO*|0.7|0.3", "make these equal"),
        ("*OC(C)C(*)=O.*CC(=O)O*|.5|.5", "anhydride"),
        ("*=CC=*.*CC(*)C|.5|.5", "bond orders"),
        (".".join([STYRENE] * 21), "limit of 20"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_material(text)


def test_components_in_columns(tmp_path):
    (path := tmp_path / "lab.csv").write_text(
        "Series 4\n"
        "SMILES 1;Fraction 1 (mol%);smiles_2;fraction_2 (mol%);weight_fraction_1;weight_fraction_2;Architecture\n"
        f"{STYRENE};60;{NITRILE};40;;;\n"
        f"{NITRILE};;{STYRENE};;25,35;74,65;Block\n"
        f"{STYRENE};100;;0;;;homopolymer\n"
        f"{STYRENE};;-;;;;\n"
        f"{STYRENE};;{NITRILE};;;;alternating\n"
        f"{STYRENE};60;;40;;;\n"
        f"{STYRENE};60;{NITRILE};;;;\n"
    )
    found = polyscout.identify(path)
    meant = [SAN, f"{SAN}|block", STYRENE, STYRENE, "*CC(c1ccccc1)CC(*)C#N"]
    assert found["material_id"].to_list() == [*map(key, meant), None, None]
    assert found["error"][5].startswith("row 8: unit 2")
    assert found["error"][6].startswith("row 9: ")


def test_other_headings_serve_only_where_no_column_holds_smiles():
    found = polyscout.identify(pl.DataFrame({"Name": ["lot 7"], "Polymer": [SAN]}))
    assert found["material_id"][0] == key(SAN)
    with pytest.raises(PolyscoutError, match="--smiles-column"):
        polyscout.identify(pl.DataFrame({"Name": ["CO"], "my smiles": [SAN]}))


def test_descriptors_meet_the_homopolymers_at_the_ends():
    texts = [STYRENE, f"{STYRENE}.{NITRILE}|0.999|0.001", SAN, NITRILE]
    x = SETS["periodic"].of_materials([read_material(text) for text in texts]).values
    assert np.abs(x[1] - x[0]).sum() < 0.02 * np.abs(x[3] - x[0]).sum()
    polar = x[:, [column.name for column in SETS["periodic"].columns].index("polar_fraction")]
    assert polar[0] < polar[1] < polar[2] < polar[3]


def test_all_compositions_of_a_set_of_monomers_are_one_family():
    same = [SAN, f"{SAN}|block", f"{NITRILE}.{STYRENE}|.9|.1", f"{STYRENE}.{NITRILE}|alternating"]
    keys = families(polyscout.identify([*same, STYRENE, f"{STYRENE}.{ETHYLENE}|.6|.4"]))
    assert keys[:4].n_unique() == 1
    assert keys.n_unique() == 3


def test_names_stand_wherever_a_repeat_unit_does():
    cells = ["PS", "PS.PAN|60|40", "Nylon 6.6.PA6|.2|.8|block", "CO", "[PH2]S", "PI", "polystyrine"]
    found = polyscout.identify([*cells, "PS.PMAA2x|.5|.5|blend"])
    assert found["material_id"][:2].to_list() == [key(STYRENE), key(SAN)]
    assert found["kind"][:5].to_list() == ["polymer"] + ["copolymer"] * 2 + ["molecule"] * 2
    assert found["known_as"][:4].to_list() == [
        "polystyrene",
        "poly(styrene-co-acrylonitrile) 60/40 mol%",
        "nylon 6-block-nylon 6,6 80/20 mol%",
        None,
    ]
    assert key(found["canonical_smiles"][4]) == found["material_id"][4]
    assert "polyisoprene" in found["error"][5]
    assert "did you mean polystyrene" in found["error"][6]
    assert "'PMAA2x' is neither" in found["error"][7]


def test_named_poly_ether_ketones_join_as_ethers():
    assert not has_pattern(read_material("PEEK.PEKK|.5|.5"), Chem.MolFromSmarts("C(=O)O"))


def test_each_unit_of_a_copolymer_is_typed():
    found = polyscout.forcefield(["PE.PVC|.5|.5", "PVC", "*CC(*)Cl"])["atom_types"]
    units = [sorted(each.split()) for each in found[0].split(" . ")]
    assert sorted(units) == sorted([["c3", "c3", *["hc"] * 4], sorted(found[1].split())])
    assert sorted(found[1].split()) == sorted(found[2].split())


def test_abbreviations_that_format_1_took_for_molecules_are_mended():
    spelled = ["PS", "PI", "CCBr", "CO"]
    then = [Structure.from_smiles(text) for text in spelled]
    ids = [each.material_id for each in then]
    materials = pl.DataFrame({"material_id": ids, "kind": "molecule"})
    rows = pl.DataFrame({"material_id": ids, "smiles": spelled})
    tables = with_todays_structures(
        {
            "materials": materials.with_columns(
                canonical_smiles=pl.Series([each.smiles for each in then])
            ),
            "records": rows.with_columns(property=pl.lit("tg"), measurement_id="smiles"),
            "picks": rows.clear(),
        }
    )
    assert tables["records"]["material_id"].to_list() == [key(STYRENE), *ids[1:]]
    assert set(tables["materials"]["material_id"]) == set(tables["records"]["material_id"])
    # The ambiguous one stands until it is corrected, and so must still be readable.
    assert stored_material(then[1].smiles).material_id == ids[1]


@pytest.mark.slow
def test_copolymers_go_through_every_command(workspace, tmp_path):
    known = {"PS": 100, "PAN": 97, "PMMA": 105, "PVAc": 30, "PVC": 81, "PMA": 10, "PIB": -70}
    known |= {"PEMA": 65, "PnBA": -54, "P4VP": 142, "PVDF": -40, "PAA": 106}

    def fox(text):
        material = read_material(text)
        own = [kelvin[each.material_id] for each in material.components]
        return 1 / (material.mass_fractions / own).sum() - 273.15

    kelvin = {key(name): value + 273.15 for name, value in known.items()}
    texts = [f"{a}.{b}|{x}|{100 - x}" for a, b in combinations(known, 2) for x in (30, 70)]
    measured, library = [*known, *texts[::5]], [*texts, "PS.PMMA|.5|.5|blend"]
    table = pl.DataFrame({"Polymer": measured, "Tg (°C)": list(map(fox, measured))})
    polyscout.ingest(table)
    assert polyscout.export("Tg")["known_as"][0] == "polystyrene"
    polyscout.train("Tg")
    assert "poly(" in polyscout.card("Tg").read_text()
    hits = polyscout.screen("Tg", library, top=5, unit="degC", filters={"exclude": "C#N"}).hits
    assert not hits["known_as"].str.contains("acrylonitrile").any()
    assert hits["prediction"].to_list() == pytest.approx(list(map(fox, hits["smiles"])), abs=12)
    blend = polyscout.screen("Tg", library[-1:]).hits
    assert "one phase" in blend["caveat"][0]
    explained = polyscout.explain("Tg", [SAN, "PS"])
    assert (explained.folder / "atoms-1.png").exists()

    pl.DataFrame({"smiles": library}).write_csv(tmp_path / "library.csv")
    (file := tmp_path / "hot.yaml").write_text(
        "property: Tg\nlibrary: library.csv\nbudget: 3\nrounds: 1\n"
    )
    sheet = polyscout.campaign(file).waiting_for
    picked = pl.read_csv(sheet)
    column = next(name for name in picked.columns if name.startswith("glass"))
    values = [f"{fox(text):.1f} °C" for text in picked["smiles"]]
    picked.with_columns(pl.Series(column, values)).write_csv(sheet)
    assert polyscout.campaign(file).progress.picks["verified"].count() == 3
    assert len(polyscout.lineage("Tg", read_material(picked["smiles"][0]).smiles))


@pytest.mark.parametrize(
    ("header", "row", "meant"),
    [
        ("smiles,architecture", "PS.PAN|60|40,block", f"{SAN}|block"),
        ("smiles,architecture", "PS.PAN|60|40|block,Block", f"{SAN}|block"),
        ("smiles,architecture", "PS.PAN|60|40|block,blend", "both blend and block"),
        ("smiles,architecture", "PS,bottle 7", STYRENE),
        ("smiles,fraction_1,smiles_2,fraction_2", "PS,60,PAN,40", SAN),
        ("smiles,fraction_1,smiles_2,fraction_2", "PS,,,", STYRENE),
        ("smiles,fraction_1,fraction_2", "PS.PAN,0.6,0.4", SAN),
        ("smiles,fraction_1", "PS,0.3", STYRENE),  # Of a filler, say.
        ("Polymer 1,wt% 1,Polymer 2,wt% 2", "PS,74.65,PAN,25.35", SAN),
        ("smiles_1,fraction_1,smiles_2,fraction_2,basis", "PS,74.65,PAN,25.35,wt%", SAN),
        ("smiles_1,fraction_1,smiles_2,fraction_2,basis", "PS,60%,PAN,40%,mol%", SAN),
        ("smiles_1,fraction_1 (vol%),smiles_2,fraction_2 (vol%)", "PS,60,PAN,40", "by volume"),
        ("smiles_1,smiles_2", "PS,PAN", "need their mole fractions"),
        ("Polymer,Comonomer (wt%)", "PE,28", "gives a comonomer"),
        ("Polymer,Comonomer (wt%)", "PS,0", STYRENE),
        ("Polymer", "PS 200k", "did you mean polystyrene"),
    ],
)
def test_no_column_that_defines_the_material_is_ignored(tmp_path, header, row, meant):
    (path := tmp_path / "lab.csv").write_text(f"{header}\n{row}\n")
    found = polyscout.identify(path).row(0, named=True)
    assert found["material_id"] == key(meant) if "*" in meant else meant in found["error"]
    assert found[header.split(",")[0]] == row.split(",")[0]


def test_a_name_is_given_only_to_the_junctions_that_it_means():
    odd_cut = "*COC(=O)c1ccc(cc1)C(=O)OC*.PEN|50|50"
    names = polyscout.identify(["PET.PEN|50|50", odd_cut])["known_as"]
    assert names.is_null().to_list() == [False, True]


def test_a_name_beside_another_polymers_structure_gets_a_notice(caplog):
    names = pl.Series(["iPP", "lot 7", "PI", "PMMA"])
    note_other_names(names, pl.Series(["*CC(*)C", "*CC*", "*CC*", "*CC(*)C(=O)OC"]))
    assert caplog.text.count("1 name(s) disagree") == caplog.text.count("PMMA is") == 1


@pytest.mark.parametrize(
    ("unit", "cell", "fits"),
    [
        ("K", "185", "°C"),
        ("°C", "458", "K"),
        ("K", "185 K", None),
        ("K", "185 °C", None),
        ("K", "300", None),
    ],
)
def test_a_sheet_with_the_wrong_temperature_scale_is_refused(tmp_path, unit, cell, fits):
    (path := tmp_path / "round.csv").write_text(f"smiles,Tg ({unit})\nPSU,{cell}\n")
    sheet = read_sheet(path, BUILT_IN["glass_transition"], "experiment", "Tg")
    picks = pl.DataFrame({"material_id": [key("PSU")], "lower": 439.0, "upper": 482.0})
    refusal = pytest.raises(PolyscoutError, match=f"row 2: .* would fit in {fits}")
    with refusal if fits else nullcontext():
        sheet.check_scale(picks)
