"""Polymers by name."""

import csv
import itertools
import random
import re
from collections import Counter, defaultdict

import pytest
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from polyscout.chem.identity import Structure
from polyscout.chem.names import look_up, name_of, suggest, table
from polyscout.chem.names.meanings import Polymer
from polyscout.chem.names.nylons import nylon
from polyscout.chem.names.spelling import key_of
from polyscout.chem.notation import read_material

POLYMERS = table.rows("polymers")
PS, PMMA = "*C(c1ccccc1)C*", "*CC(C)(C(=O)OC)*"
NYLON_610 = "*C(=O)CCCCCCCCC(=O)NCCCCCCN*"


def id_of(smiles):
    return Structure.from_smiles(smiles).material_id


def refusal(text):
    with pytest.raises(ValueError) as caught:
        look_up(text)
    return str(caught.value)


def test_each_row_is_a_polymer_of_its_own_with_the_right_id():
    ids = [id_of(row["unit"]) for row in POLYMERS]
    assert len(set(ids)) == len(ids) >= 400
    for row, material_id in zip(POLYMERS, ids, strict=True):
        assert material_id.startswith("P-")
        assert row["material_id"] in ("", material_id), row["name"]
        assert name_of(material_id) == row["name"]
    assert name_of(id_of("*CC(*)CCCCCCCCCBr")) is None


def test_a_row_needs_no_id(monkeypatch):
    added = {"name": "poly(vinyl iodide)", "unit": "*CC(*)I", "material_id": ""}
    monkeypatch.setattr(table, "rows", lambda _: [added])
    assert table._names_by_id.__wrapped__() == {id_of("*C(I)C*"): "poly(vinyl iodide)"}


def test_no_two_meanings_share_a_spelling():
    by_key = defaultdict(set)
    for name, meaning in table.entries():
        by_key[key_of(name)].add(meaning)
    assert [key for key, meanings in by_key.items() if len(meanings) > 1] == ["pesu"]
    assert look_up("PESU") == look_up("polyethersulfone")
    assert look_up("PESu") == look_up("poly(ethylene succinate)")
    assert "ambiguous" in refusal("Pesu")


def test_every_name_is_read_in_any_case_and_spacing():
    rng = random.Random(0)
    for name, meaning in table.entries():
        if not isinstance(meaning, Polymer):
            assert name == "COC" or repr(name) in refusal(name)
            continue
        assert look_up(name) == meaning.unit, name
        if key_of(name) != "pesu":
            spaced = re.sub(r"[ ()-]", lambda _: rng.choice([" ", "-", "_", "\u2013"]), name)
            cased = rng.choice([str.upper, str.lower, str.title])(spaced)
            assert look_up(f" {cased}® ") == meaning.unit, cased


def test_a_form_has_the_bonds_of_its_general_polymer():
    forms = [row for row in POLYMERS if row["form_of"]]
    assert forms
    for row in forms:
        assert id_of(re.sub(r"[@/\\]", "", row["unit"])) == id_of(look_up(row["form_of"]))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("PE", "C2H4"),
        ("PTFE", "C2F4"),
        ("PEO", "C2H4O"),
        ("PET", "C10H8O4"),
        ("PC", "C16H14O3"),
        ("PEEK", "C19H12O3"),
        ("PPS", "C6H4S"),
        ("PBS", "C8H12O4"),
        ("Udel", "C27H22O4S"),
        ("Ultem", "C37H24N2O6"),
        ("Kapton", "C22H10N2O5"),
        ("Matrimid", "C35H24N2O5"),
        ("Kevlar", "C14H10N2O2"),
        ("PBI", "C20H12N4"),
        ("cellulose", "C6H10O5"),
    ],
)
def test_a_unit_is_as_large_as_its_monomers_make_it(name, formula):
    assert CalcMolFormula(Chem.MolFromSmiles(look_up(name))).replace("*2", "") == formula


def test_esters_and_amides_are_cut_at_the_acyl_bond():
    acyl_end, link = Chem.MolFromSmarts("[#0]C=O"), Chem.MolFromSmarts("[#0][O,N]")
    for name in ("PET", "PLA", "PCL", "PHB", "PC", "PBS", "PA6", "nylon 5,13", "Nomex"):
        unit = Chem.MolFromSmiles(look_up(name))
        assert unit.HasSubstructMatch(acyl_end) and unit.HasSubstructMatch(link), name


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        (PS, "PS; ps; Polystyrene (PS); PS (polystyrene); a-PS; polystyrene, atactic; neat PS"),
        (PMMA, "PMMA (atactic); Plexiglas™; poly-methyl-methacrylate; poly(MMA); Perspex(R)"),
        ("*C*", "HDPE; LDPE; polyethylene (UHMWPE); PE - polythene"),
        ("*C[C@H](C)*", "iPP; i-PP; isotactic polypropylene; PP (isotactic); PP (iPP)"),
        ("*C[C@H](C)C[C@@H](C)*", "sPP; syndiotactic PP"),
        ("*C[C@H](Cl)C[C@@H](Cl)*", "syndiotactic PVC"),
        ("*CC(*)O", "poly(vinyl alcohol) (PVA); PVA (PVOH)"),
        ("*CC(*)C(=O)OCCCC", "poly(n-butyl acrylate); polybutylacrylate; PnBA"),
        ("*CC(*)c1ccc(C)cc1", "poly(p-methyl styrene); poly(para-methylstyrene)"),
        ("*CC(*)(C)c1ccccc1", "poly(alpha-methylstyrene); poly(α-methyl styrene)"),
        ("*C/C=C(C)\\C*", "natural rubber; poly(1,4-cis-isoprene); polyisoprene (cis)"),
        ("*C/C=C(C)/C*", "gutta-percha; trans-polyisoprene"),
        ("*CCO*", "PEO/PEG; poly(oxyethylene)"),
        ("*c1ccc(S*)cc1", "PPS; polyphenylene sulphide; poly(1,4-phenylene sulfide)"),
        ("*CCCCCC(=O)O*", "PCL; PCl"),
        (
            NYLON_610,
            "nylon 6,10; nylon 610; Nylon 6/10; PA6.10; polyamide-6-10; PA 610 (nylon 6,10)",
        ),
        ("*C(=O)CCCCC(=O)NCc1cccc(CN*)c1", "MXD6; nylon MXD-6; PA-MXD6"),
        ("*C(=O)c1cccc(C(=O)NCCCCCCN*)c1", "PA6I; nylon 6,I; nylon 6/I"),
    ],
)
def test_spellings(unit, spellings):
    for text in spellings.split("; "):
        assert id_of(look_up(text)) == id_of(unit), text


@pytest.mark.parametrize(("name", "label"), [("PLLA", "S"), ("PDLA", "R"), ("(R)-PHB", "R")])
def test_a_chiral_unit_has_its_monomers_hand(name, label):
    acid = Chem.MolFromSmiles(look_up(name).removeprefix("*").replace("*", "O"))
    rdCIPLabeler.AssignCIPLabels(acid)
    assert [atom.GetProp("_CIPCode") for atom in acid.GetAtoms() if atom.HasProp("_CIPCode")] == [
        label
    ]


def test_nylons_follow_from_their_numbers():
    for diamine, diacid in itertools.product(range(2, 21), repeat=2):
        unit = look_up(f"nylon {diamine},{diacid}")
        assert re.fullmatch(rf"\*NC{{{diamine}}}NC\(=O\)C{{{diacid - 1}}}\(\*\)=O", unit)
        assert look_up(f"polyamide {diamine}{diacid}") == unit
    assert [look_up(f"PA{n}").count("C") for n in (6, 11, 12)] == [6, 11, 12]
    for row in POLYMERS:
        if by_rule := nylon(key_of(row["name"])):
            assert (by_rule.name, by_rule.unit) == (row["name"], row["unit"])
    assert [look_up(f"nylon {code}") for code in ("0", "1,2", "6,99", "666", "6 (2)")] == [None] * 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("PI", "polyisoprene or polyimide"),
        ("PVA", "poly(vinyl alcohol) or poly(vinyl acetate)"),
        ("PEI", "polyetherimide or polyethylenimine"),
        ("nylon", "nylon 6 or nylon 6,6"),
        ("PA3", "write nylon 3"),
        ("PA6-2", "write nylon 6,2"),
        ("nylon 6/12", "either write nylon 6,12"),
        ("nylon 6/66", "*NCCCCCC(*)=O.*NCCCCCCNC(=O)CCCCC(*)=O|x1|x2 "),
        ("SAN", "*CC(*)c1ccccc1.*CC(*)C#N|x1|x2 "),
        ("poly(styrene-co-acrylonitrile)", "*CC(*)c1ccccc1.*CC(*)C#N|x1|x2 "),
        ("P(S-co-AN)", "*CC(*)c1ccccc1.*CC(*)C#N|x1|x2 "),
        ("SBS", "*CC(*)c1ccccc1.*CC=CC*|x1|x2|block"),
        ("PS-b-PEO", "*CC(*)c1ccccc1.*OCC*|x1|x2|block"),
        ("PS/PP", "*CC(*)c1ccccc1.*CC(*)C|x1|x2|blend"),
        ("PLGA 50:50", "*OC(C)C(*)=O.*OCC(*)=O|x1|x2 "),
        ("PP copolymer", "*CC(*)C.UNIT2|x1|x2 "),
        ("PE-g-MA", "graft"),
        ("epoxy", "network"),
        ("Polystyrene (PP)", "polystyrene against polypropylene"),
        ("PLLA (PDLA)", "disagree"),
        ("PET (PVA)", "disagree"),
        ("iPP (atactic)", "keep one"),
        ("isotactic PEEK", "only for vinyl polymers"),
        ("PA6-GF30", "compound"),
        ("PS 30% glass", "compound"),
        ("PPS-CF", "compound"),
    ],
)
def test_what_does_not_fix_one_chain_is_refused_with_a_remedy(text, words):
    assert words in refusal(text)


def test_the_cell_that_a_family_offers_is_read_once_it_has_fractions():
    families = [row for row in table.rows("families") if row["kind"] not in ("ambiguous", "other")]
    assert len(families) > 40
    for row in families:
        cell = re.search(r"write (\S+)", refusal(row["names"].split(";")[-1]))[1]
        share = 1 / cell.count("|x")
        material = read_material(re.sub(r"x\d", f"{share:.6f}", cell))
        assert material.kind == ("blend" if row["kind"] == "blend" else "copolymer"), cell


def test_molecules_and_other_notations_are_left_alone():
    texts = (
        "C N O P B S CO CCO CN NO CS COC CP CCP Cl Br NBr CBr c1ccccc1 Pc1ccccc1 P(C)(C)C [PH2]S "
        "ClP(Cl)Cl OB(O)O CO.CC C/C=C/C *CC* COC(=O)C{[$][$]CC[$][$]}Br PS.PP|0.5|0.5"
    )
    for text in [*texts.split(), "", " ", " COC(C)=O ", "PS " * 500]:
        assert look_up(text) is None, text


def test_no_abbreviation_is_read_as_a_phosphorus_or_boron_molecule():
    for letters in itertools.product("PB", "BCNOPS", ["", *"BCFINOPS"]):
        text = "".join(letters)
        try:
            assert look_up(text).count("*") == 2
        except ValueError as error:
            molecule = str(error).rpartition("write ")[2]
            assert look_up(molecule) is None
            assert Chem.CanonSmiles(molecule) == Chem.CanonSmiles(text)


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("polystyrine", "polystyrene"),
        ("styrene", "polystyrene"),
        ("MMA", "poly(methyl methacrylate)"),
        ("PTEF", "PTFE"),
        ("nylonn 66", "nylon 6,6"),
        ("PEG400", "poly(ethylene oxide)"),
        ("Polystyrene (XYZ)", "polystyrene"),
    ],
)
def test_a_near_name_is_suggested_and_never_read(text, nearest):
    assert look_up(text) is None
    assert suggest(text)[0] == nearest


def test_nothing_is_suggested_for_what_is_far_from_any_name():
    assert [suggest(text) for text in ("", "n/a", "water", "*CC(*", "c1cccc")] == [[]] * 5


def test_polyarena_agrees(shared):
    lines = (
        next(shared.glob("mirror/microsoft/simpoly/**/data.csv")).read_text("utf-8").splitlines()
    )
    agree = Counter(
        id_of(unit) == id_of(row["smiles"]) or row["name"]
        for row in csv.DictReader(line for line in lines if not line.startswith("%"))
        if (unit := look_up(row["name"]))
    )
    assert agree.pop(True) >= 100
    assert list(agree) == ["Poly(1,4-butadiene)"]  # It is drawn cis, which the name does not say.


def test_no_published_molecule_is_lost(shared):
    for pattern in ("multifidelity/freesolv.csv", "mirror/connorcoley/**/Bradley*.csv"):
        with next(shared.glob(pattern)).open(encoding="utf-8", errors="replace") as file:
            assert {look_up(row["smiles"]) for row in csv.DictReader(file)} == {None}


def test_a_blend_says_which_of_its_parts_is_ambiguous():
    with pytest.raises(ValueError, match=r"PPO may be .*phenylene oxide.*leave out \|blend$"):
        look_up("PS/PPO")
