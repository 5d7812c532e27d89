"""Ends that are not written as stars, open valences, and rows that fail unexpectedly."""

import polars as pl
import pytest
from support import unpacked

import polyscout
from polyscout import progress
from polyscout.chem import identity
from polyscout.chem.identity import Structure, read_structure
from polyscout.data import materials
from polyscout.descriptors import extended, periodic


@pytest.fixture
def notices(monkeypatch):
    said = []
    monkeypatch.setattr(progress.log, "warning", said.append)
    return said


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((text, "*CC*") for text in ("[Ce]CC[Th]", "[Cu]CC[Au]", "[Au]CC[Au]", "C([Pt])C[Pt]")),
        *((text, "*CC*") for text in ("[R]CC[R]", "[R1]CC[R2]", "[R]CC[R']", "[At]CC[At]")),
        *((text, "*CC*") for text in ("(*)CC(*)", "([*])CC([*])", "([R])CC([R])", "[3H]CC[3H]")),
        ("([Ce])CC([Th])", "*CC*"),
        ("[140Ce]CC[232Th]", "*CC*"),
        ("[Ce]CC([Th])c1ccccc1Cl", "*CC(*)c1ccccc1Cl"),
        ("[Cu]C[C@H](C)[Au]", "*C[C@H](C)*"),
        ("[Ce]/C=C\\CC[Th]", "*/C=C\\CC*"),
        ("[Cu]O[Sn](C)(C)[Au]", "*O[Sn](C)(C)*"),
        ("[Cu]CC([Au])C(=O)O[Na]", "*CC(*)C(=O)O[Na]"),
    ],
)
def test_other_ends_are_read_as_stars(written, meant):
    assert read_structure(written).material_id == read_structure(meant).material_id
    assert Structure.from_smiles(written).material_id == read_structure(meant).material_id


@pytest.mark.parametrize(
    "smiles",
    [
        "[Li]CCCC[Li]",
        "[Na]OC(=O)C(=O)O[Na]",
        "[Ag]OC(=O)C(=O)O[Ag]",
        "[Cu]C#C[Cu]",
        "C[Sn](C)(C)CC[Sn](C)(C)C",
        "Br[Mg]CCCC[Mg]Br",
        "CC[Hg]Cl",
        "C[Cu]",
        "[SnH3]CC[SnH3]",
        "[2H]CC[2H]",
        "[Fe]O[Fe]",
        "[O][O]",
        "[N]=O",
        "[C-]#[O+]",
        "CC1(C)CCCC(C)(C)N1[O]",
        "CS(C)=O",
        "FS(F)(F)(F)(F)F",
        "C[N+](=O)[O-]",
        "OB(O)O",
        "c1cc[se]c1",
    ],
)
def test_a_real_molecule_stays_one(smiles):
    assert read_structure(smiles).kind == "molecule"


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        *((text, "open valence.*\\*CC\\*") for text in ("[CH2][CH2]", "[O]CC[O]", "*C[CH]*")),
        ("[c]1cc[c]cc1", "open valence"),
        ("*O[Si](C)*", "Si has an open valence"),
        ("-[CH2-CH2]-", "a \\* at each end"),
        ("[g]CC[e]", "no element"),
        ("*CC(*)[R]", "side group"),
        ("[Ce]CC([Th])C[Ce]", "3 ends"),
        ("[Ce]=CC[Th]", "different bond orders"),
        ("[#0]CC", "exactly one atom"),
    ],
)
def test_what_is_not_read_is_refused(smiles, reason):
    with pytest.raises(ValueError, match=reason):
        read_structure(smiles)


def test_each_command_counts_the_other_ends_once(copy_of_trained, notices):
    rows = pl.DataFrame({"smiles": ["[Ce]CC[Th]", "*CCO*", " [R]CCS[R]", "CCO"], "gap": range(4)})
    for verb in (
        polyscout.identify,
        polyscout.featurize,
        polyscout.forcefield,
        lambda rows: polyscout.predict("stiffness", rows),
        lambda rows: polyscout.screen("stiffness", rows),
        lambda rows: polyscout.ingest(rows, "gap", dry_run=True),
    ):
        notices.clear()
        verb(rows)
        (notice,) = (each for each in notices if "Chain ends" in each)
        assert "2 rows: [Ce]CC[Th] is taken as *CC*" in notice
    assert polyscout.identify(rows)["kind"].to_list() == ["polymer"] * 3 + ["molecule"]
    assert polyscout.forcefield(rows)["atom_types"][0] == "c3 c3 hc hc hc hc"


def failing_on_sulfur(function):
    def flawed(structure):
        if 16 in getattr(structure, "graph", structure)[:, 0]:
            raise KeyError("flaw")
        return function(structure)

    return flawed


@pytest.mark.parametrize(
    ("module", "name"),
    [(identity, "canonical_graph"), (identity, "to_mol"), (periodic, "describe")],
)
def test_an_unexpected_error_belongs_to_its_row(copy_of_trained, monkeypatch, module, name):
    monkeypatch.setattr(module, name, failing_on_sulfur(getattr(module, name)))
    materials._identity.cache_clear()
    if module is periodic:  # `featurize` takes this set, and models the extended one.
        monkeypatch.setattr(extended, name, failing_on_sulfur(getattr(extended, name)))
    rows = pl.DataFrame({"smiles": ["*CCO*", "*CCS*", "*CC*"], "gap": [1, 2, 3]})
    found = []
    if name != "describe":
        found.append(polyscout.identify(rows))
        assert polyscout.ingest(rows, "gap", dry_run=True).rejected["row"].to_list() == [2]
    if name != "to_mol":
        found += [polyscout.featurize(rows), polyscout.predict("stiffness", rows)]
        assert polyscout.screen("stiffness", rows).first_rejected["row"].to_list() == [2]
    for result in found:
        assert result["error"].is_null().to_list() == [True, False, True]
        assert "KeyError" in result["error"][1]
    monkeypatch.undo()
    assert polyscout.identify(rows)["error"].null_count() == 3


@pytest.mark.slow
def test_what_format_1_misread_is_mended_and_trains(workspace, notices):
    furan, chain = (read_structure(text) for text in ("*c1occc1*", "*CC(*)C#N"))
    misread = pl.DataFrame(
        {
            "material_id": [furan.material_id, "M-1", "M-2", "M-3"],
            "smiles": ["*c1occc1*", "[Ce]CC([Th])C#N", "[CH2][CH2]", "[Ce]=CC[Th]"],
            "canonical_smiles": [
                "*[C]1OC=CC1=*",
                "N#C[CH]([Th])[CH2][Ce]",
                "[CH2][CH2]",
                "[Ce]=[CH][CH2][Th]",
            ],
            "row": [101, 102, 103, 104],
        }
    )
    unpacked("format-1", workspace.root)
    for table in ("materials", "measurements"):
        path = min(workspace.root.glob(f"store/**/{table}*.parquet"))
        held = pl.read_parquet(path)
        added = pl.concat([held.head(1)] * len(misread)).update(misread)
        pl.concat([held, added]).write_parquet(path)
    sql = """SELECT material_id, canonical_smiles FROM measurements JOIN materials USING (material_id)
             WHERE row > 100 ORDER BY row"""
    assert polyscout.query(sql).rows() == [
        (furan.material_id, furan.smiles),
        (chain.material_id, chain.smiles),
        *misread["material_id", "canonical_smiles"].rows()[2:],
    ]
    assert "1 stored measurement(s), as of [Ce]CC([Th])C#N" in notices[0]
    assert "2 stored measurement(s), as of [CH2][CH2]" in notices[1]
    assert set(misread["smiles"]) <= set(polyscout.train("stiffness").out_of_fold["smiles"])
