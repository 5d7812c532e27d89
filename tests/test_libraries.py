import numpy as np
import polars as pl
import pytest
from rdkit import Chem
from support import toy_units

import polyscout
from polyscout import PolyscoutError

GENES = {
    "link": {
        "ether": "*O*",
        "none": "**",
        "ring": "[*:1]c1ccc([*:2])cc1",
        "chiral": "C[C@H](*)C(=O)N*",
        "cis": "*/C=C\\*",
    },
    "side": {"H": "*[H]", "phenyl": "c1ccccc1*", "nitrile": "N#C*"},
}


def ids(smiles):
    return polyscout.identify(list(smiles))["material_id"].to_list()


def test_text_assembly_equals_joining_the_molecules():
    rows = polyscout.enumerate({"templates": "FC1CC({side1})C{link}CC1{side2}", "genes": GENES})
    assert len(rows) == 45

    def joined(row):
        mol = Chem.RWMol(Chem.MolFromSmiles("FC1CC([*:1])C[*:3].[*:4]CC1[*:2]"))
        for first, gene in (
            (1, GENES["side"][row["side1"]]),
            (2, GENES["side"][row["side2"]]),
            (3, GENES["link"][row["link"]]),
        ):
            piece = Chem.MolFromSmiles(gene, sanitize=False)
            for number, end in enumerate(a for a in piece.GetAtoms() if not a.GetAtomicNum()):
                end.SetAtomMapNum(first + number)
            mol.InsertMol(piece)
        Chem.SanitizeMol(mol)
        Chem.AssignStereochemistry(mol)
        return Chem.MolToSmiles(Chem.molzip(mol))

    plain = rows.filter(~pl.col("link").is_in(["none", "cis"]))
    assert ids(map(joined, plain.to_dicts())) == plain["material_id"].to_list()


def test_equal_structures_come_once_and_invalid_ones_not_at_all():
    library = {"templates": ["*C{link1}C{link2}*", "*C(C)(C)({side})C*"], "genes": GENES}
    rows = polyscout.enumerate(library)
    assert rows["material_id"].is_unique().all()
    assert set(ids(["*CC*", "*CCO*", "*C/C=C\\C*"])) < set(rows["material_id"])
    assert rows.filter(link1="none", link2="ether").is_empty()
    assert rows.filter(side="phenyl").is_empty()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("C{other}", "no genes"),
        ("C{link}", "with 1 "),
        ("{side}C", "follow an atom"),
        ("C(C{side}", "No combination"),
    ],
)
def test_a_wrong_template_is_named(template, message):
    with pytest.raises(PolyscoutError, match=message):
        polyscout.enumerate({"templates": template, "genes": GENES})


def test_a_vast_library_is_refused_or_sampled():
    vast = {"templates": "F" + "".join(f"C({{side{n}}})" for n in range(45)) + "Cl", "genes": GENES}
    with pytest.raises(PolyscoutError, match="--sample"):
        polyscout.enumerate(vast)
    rows = polyscout.enumerate(vast, sample=20, seed=1)
    assert rows["material_id"].n_unique() == 20
    assert rows.equals(polyscout.enumerate(vast, sample=20, seed=1))


@pytest.mark.slow
def test_the_phthalonitrile_library_holds_the_measured_monomer():
    rows = polyscout.enumerate("phthalonitrile")
    assert rows["material_id"].n_unique() == len(rows) > 100_000
    bisphenol_a = "CC(C)(c1ccc(Oc2ccc(C#N)c(C#N)c2)cc1)c1ccc(Oc2ccc(C#N)c(C#N)c2)cc1"
    assert ids([bisphenol_a])[0] in rows["material_id"]


def test_planted_effects_are_recovered(workspace):
    rows = polyscout.enumerate("phthalonitrile", sample=3000)
    effect = 30 * pl.col("spacer1").eq_missing("sulfone") - 20 * pl.col("substituent2").eq_missing(
        "allyl"
    )
    rows = rows.with_columns(value=400 + effect + np.random.default_rng(0).normal(0, 5, 3000))
    report = polyscout.genes("melting_point", rows, column="value", minimize=True)
    spacers, sides = (report.table.filter(kind=kind) for kind in ("spacer", "substituent"))
    assert (spacers["gene"][-1], sides["gene"][0]) == ("sulfone", "allyl")
    assert spacers["enrichment"][-1] < 0.7 < 1.5 < sides["enrichment"][0]
    # The area between the two cumulative distributions, integrated as the paper does.
    has = rows.select(pl.any_horizontal(pl.col("^spacer.$").eq_missing("sulfone"))).to_series()
    grid = np.linspace(340, 470, 13001)
    overall, own = (
        np.searchsorted(v.sort(), grid) / len(v) for v in (rows["value"], rows["value"].filter(has))
    )
    assert spacers["area"][-1] == pytest.approx(np.trapezoid(overall - own, grid), abs=0.02)
    assert len(list(report.folder.glob("*.svg"))) == 3


def test_genes_by_a_model(trained):
    library = {
        "templates": "*C{link1}C{link2}C{link3}*",
        "genes": {"link": {"ring": "*c1ccc(*)cc1", "CH2": "*C*", "S": "*S*"}},
    }
    report = polyscout.genes("stiffness", polyscout.enumerate(library), workspace=trained[0])
    assert report.table["gene"][0] == "ring"
    assert 0 <= report.outside < report.structures
    with pytest.raises(PolyscoutError, match="--genes"):
        polyscout.genes("stiffness", ["*CC*"], workspace=trained[0])


def test_a_sample_reaches_the_rare_kinds(workspace):
    rare = ["*C(F)(F)C(F)(Cl)*", "*O[Si](C)(C)*"]
    picked = polyscout.sample([*(f"*{'C' * n}O*" for n in range(5, 80)), *rare, "bad"], 5)
    assert set(rare) < set(picked.table["smiles"])
    assert (picked.folder / "coverage.png").exists()


@pytest.mark.slow
def test_the_map_holds_training_set_library_and_hits(copy_of_trained):
    mapped = polyscout.chemical_map("stiffness", toy_units(200), top=5)
    assert mapped.table["source"].value_counts()["count"].sort().to_list() == [5, 120, 195]
    assert mapped.table["x"].is_finite().all()
    assert len(list(mapped.folder.glob("*.svg"))) == 4
