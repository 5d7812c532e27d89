import numpy as np
import polars as pl
import pytest
from rdkit import Chem
from rdkit.Chem.rdEnumerateStereoisomers import StereoEnumerationOptions, StereoisomerEnumerator
from support import VARIED_UNITS, respell

from polyscout.chem.identity import Structure
from polyscout.chem.notation import read_materials

read = Structure.from_smiles


def test_reference_pairs(shared):
    for a, b, same, why in pl.read_csv(shared / "identity/pairs.csv").iter_rows():
        assert (read(a).material_id == read(b).material_id) == same, why
        assert (read(a).smiles == read(b).smiles) == same, why


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("*C[C@H](C)*", "*C[C@@H](C)*", True),
        ("*C[C@H](C)*", "*CC(C)*", False),
        ("*C[C@](C)(C)*", "*CC(C)(C)*", True),
        ("*O[C@H](C)C(*)=O", "*O[C@@H](C)C(*)=O", False),
        ("*O[C@H]1CCC(*)CC1", "*OC1CCC(*)CC1", True),
        ("*=C/CC/C=*", "*C/C=C/C*", True),
        ("*C/C=C(/C)C*", "*CC=C(C)C*", False),
        ("*CC(*)/C=C(/C)C", "*CC(*)C=C(C)C", True),
        ("*CC(*)[S+]([O-])C", "*CC(*)S(C)=O", True),
        ("*=C1C=CC(=*)C=C1", "*c1ccc(*)cc1", False),
        ("CC1=C(C)C=CC=CC=C1", "CC1=CC=CC=CC=C1C", True),
        ("C[C@H]1C[C@@H](C)C[C@H](C)C1", "CC1CC(C)CC(C)C1", False),
        ("C1CCC2CCCCC2C1", "C1CCCC1C1CCCC1", False),
        ("*" + "C" * 600 + "*", "*C*", True),
        ("*C*", "C", False),
        ("*C=C/C=C/OC/C=C/*", "*/C=C/C=C/OC/C=C/*", False),
    ],
)
def test_own_pairs(a, b, same):
    assert (read(a).material_id == read(b).material_id) == same
    assert read(read(a).smiles).material_id == read(a).material_id


def test_ids_never_change():
    assert read("*CC*").material_id == "P-9b709612284bc9527519"
    assert read("*C[C@H](C)*").material_id == "P-e14cc526231546fe8f41"
    assert read("*/C=C\\*").material_id == "P-deafd4c8edf6f55d467a"
    assert read("*CCOC(=O)c1ccc(cc1)C(=O)O*").material_id == "P-e618bf0511d36e4064c6"
    assert read("CC(C)O").material_id == "M-48b02ecb24a42be13361"


@pytest.mark.parametrize("smiles", VARIED_UNITS)
def test_every_spelling_is_one_material(smiles):
    original, rng = read(smiles), np.random.default_rng(0)
    for spelling in [original.smiles, *(respell(smiles, rng) for _ in range(25))]:
        assert read(spelling).material_id == original.material_id, spelling
        assert read(spelling).smiles == original.smiles, spelling


@pytest.mark.slow
def test_published_polymers_survive_respelling(shared):
    rng = np.random.default_rng(0)
    for smiles in pl.read_csv(shared / "chain_tc/chain_tc.csv")["smiles"]:
        original = read(smiles)
        if smiles != "[*]C=C/C=C\\[*]":  # No SMILES can write its multiples.
            assert read(respell(smiles, rng)).material_id == original.material_id, smiles
        assert read(original.smiles).smiles == original.smiles


@pytest.mark.parametrize(
    "skeleton",
    [
        "OC1C(O)C(O)C(O)C(O)C1O",
        "OC(=O)C(O)C(O)C(O)C(=O)O",
        "CC1CC(C)CC(C)C1",
        "CC=CC(O)C=CC",
        "CC1C(C)C(C)C1C",
        "OC1CC2CCC1C2",
    ],
)
def test_stereoisomers_of_molecules_agree_with_inchi(skeleton):
    options = StereoEnumerationOptions()
    options.unique = False
    isomers = StereoisomerEnumerator(Chem.MolFromSmiles(skeleton), options)
    pairs = set()
    for isomer in iter(isomers.next, None):
        for spelling in Chem.MolToRandomSmilesVect(isomer, 4, randomSeed=1):
            inchi = Chem.MolToInchi(Chem.MolFromSmiles(spelling))
            pairs.add((read(spelling).material_id, inchi))
            assert Chem.MolToInchi(Chem.MolFromSmiles(read(spelling).smiles)) == inchi
    assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}) > 1


@pytest.mark.parametrize("rings", [63, 64, 65, 85, 86, 300])
def test_large_structures_are_read_whole(rings):
    smiles = "C1CC1" * rings + "O"
    assert Chem.CanonSmiles(read(smiles).smiles) == Chem.CanonSmiles(smiles)


def test_cage_whose_atoms_all_look_alike():
    cage = Chem.MolFromSmiles("C12C3C1C1C4C2C3C14")
    spellings = Chem.MolToRandomSmilesVect(cage, 30, randomSeed=1)
    assert len({read(spelling).material_id for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("", "empty"),
        ("*CC", "1 end found, 2 needed"),
        ("*CC(*)C(=O)OCCOC(=O)C(*)C*", "4 ends found, 2 needed"),
        ("*CC=*", "different bond orders"),
        ("*CC(*)C(=O)[O-].[Na+]", "salt"),
        ("*C(C)(C)(C)C*", "valence"),
        ("*CC(*", "not a valid SMILES"),
        ("**", "exactly one atom"),
        ("C*CC*", "exactly one atom"),
        ("*CC* O", "cannot stand"),
        ("CCOé", "cannot stand"),
        ("*" + "C" * 2000 + "*", "limit"),
        ("*=C1/C=C/C(=*)S1", "cis/trans"),
    ],
)
def test_refusals_name_the_reason(smiles, reason):
    with pytest.raises(ValueError, match=reason):
        read(smiles)


def test_random_edits_give_a_structure_or_a_reason():
    rng, alphabet, edited = np.random.default_rng(0), list("CNOScn*()[]=#/\\@12H+-.:"), []
    for smiles in rng.choice(VARIED_UNITS, 8000):
        at = rng.integers(len(smiles))
        edited.append(smiles[:at] + rng.choice(alphabet) + smiles[at + rng.integers(2) :])
    structures, errors = read_materials(edited)
    assert sum(map(bool, structures)) > 500
    for smiles, structure, error in zip(edited, structures, errors, strict=True):
        assert bool(structure) != bool(error)
        if structure:
            assert read(structure.smiles).material_id == structure.material_id, smiles
