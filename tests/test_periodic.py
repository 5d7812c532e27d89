import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.Descriptors import MolWt
from support import VARIED_UNITS, respell

from polyscout.chem.identity import Structure
from polyscout.descriptors.periodic import COLUMNS, describe


def features(smiles):
    values = describe(Structure.from_smiles(smiles))
    return dict(zip((column.name for column in COLUMNS), values, strict=True))


@pytest.mark.parametrize("smiles", VARIED_UNITS)
def test_spelling_changes_nothing(smiles):
    rng, expected = np.random.default_rng(1), features(smiles)
    assert np.isfinite(list(expected.values())).all()
    assert all(features(respell(smiles, rng)) == expected for _ in range(5))


@pytest.mark.parametrize("smiles", ["*CC(*)c1ccccc1", "*N=P(*)(Cl)Cl", "CC(=O)O", "[He]", "O"])
def test_mass_agrees_with_rdkit(smiles):
    assert features(smiles)["unit_mass"] == pytest.approx(MolWt(Chem.MolFromSmiles(smiles)))
    assert np.isfinite(list(features(smiles).values())).all()


@pytest.mark.parametrize(
    ("smiles", "name", "expected"),
    [
        ("*CC*", "unit_volume", 17.3),
        ("*CC*", "cross_section", 13.5),
        ("*CC*", "rise", 2.55 / 2),  # The crystals' repeat distances.
        ("*c1ccc(*)cc1", "rise", 4.27 / 4),
        ("*C/C=C/C*", "rise", 4.85 / 4),
        ("*C/C=C\\C*", "rise", 8.6 / 8),
        ("c1ccccc1", "unit_volume", 81.17),  # As Zhao et al. work it out.
        ("*CC(*)c1ccccc1", "side_aromatic", 3),
        ("*CC(*)c1ccccc1", "backbone_mass_fraction", 27.05 / 104.15),
        ("*CC1(C*)COC1", "side_O", 1 / 3),
        ("*c1ccc(*)s1", "backbone_aromatic", 5 / 3),
        ("*NCCCCCC(*)=O", "joint_amide", 1 / 7),
    ],
)
def test_known_values(smiles, name, expected):
    assert features(smiles)[name] == pytest.approx(expected, rel=0.03)
