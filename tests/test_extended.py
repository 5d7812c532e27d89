import numpy as np
import pytest
from support import VARIED_UNITS, respell

from polyscout.chem.identity import Structure
from polyscout.descriptors import extended, periodic

RESONANCE_EV = 2.7
ODD_ONES = ["[He]", "O", "[H][H]", "*=C=*", "*N=S*", "*N=P(*)(Cl)Cl", "COC=P(C)(C)C", "CN=C=O"]


def features(smiles):
    values = extended.describe(Structure.from_smiles(smiles))
    return dict(zip((column.name for column in extended.COLUMNS), values, strict=True))


@pytest.mark.parametrize("smiles", VARIED_UNITS)
def test_it_begins_with_the_periodic_values_and_ignores_spelling(smiles):
    rng, expected = np.random.default_rng(1), features(smiles)
    plain = periodic.describe(Structure.from_smiles(smiles))
    assert list(expected.values())[: len(plain)] == list(plain)
    assert all(features(respell(smiles, rng)) == expected for _ in range(3))


@pytest.mark.parametrize("smiles", [*VARIED_UNITS, *ODD_ONES])
def test_every_value_is_finite_and_no_gap_is_negative(smiles):
    found = features(smiles)
    assert np.isfinite(list(found.values())).all()
    assert found["pi_ionisation"] >= found["pi_affinity"]


@pytest.mark.parametrize(
    ("smiles", "name", "expected"),
    [
        ("c1ccccc1", "pi_gap", 2 * RESONANCE_EV),  # The textbook's Hückel levels.
        ("c1ccccc1", "pi_bond_energy", 8 * RESONANCE_EV / 12),
        ("c1ccc2ccccc2c1", "pi_gap", 1.236 * RESONANCE_EV),
        ("*CC(*)c1ccccc1", "pi_gap", 2 * RESONANCE_EV),
        ("*C=C*", "pi_gap", 2 * (1.1 - 0.85) * RESONANCE_EV),  # Su, Schrieffer and Heeger's chain.
        ("*C=C*", "valence_band_width", 2 * 0.85 * RESONANCE_EV),
        ("*C=C*", "conjugation", 1),
        ("*Cc1ccc(*)cc1", "valence_band_width", 0),
        ("*CS(*)(=O)=O", "conjugated_atoms", 0),
        ("*CC*", "hydrogen_share", 2 / 3),
        ("*C([2H])([2H])*", "hydrogen_share", 2 / 3),
        ("*CC*", "atomisation_energy", (3.6 + 2 * (4.05 + 0.35**2)) / 3),
        ("*CNO*", "weak_bonds", 1 / 6),
    ],
)
def test_known_values(smiles, name, expected):
    assert features(smiles)[name] == pytest.approx(expected, rel=1e-3)


def test_the_gap_closes_as_conjugation_grows():
    units = ["*CC*", "*Cc1ccc(*)cc1", "*c1ccc(*)cc1", "*C=Cc1ccc(*)cc1", "*C=C*"]
    assert (np.diff([features(unit)["pi_gap"] for unit in units]) < 0).all()
