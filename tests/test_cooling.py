from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import TINY_CELL

import polyscout
from polyscout.md.cooling.kink import find_kink

TEMPERATURES = np.linspace(750, 150, 20)
ERRORS = np.full(20, 0.003)


def noisy(densities, seed):
    return densities + np.random.default_rng(seed).normal(0, ERRORS)


def test_a_kink_is_found_and_its_error_is_honest():
    above = TEMPERATURES - 430
    curve = 1.1 - above * np.where(above < 0, 2e-4, 6e-4)
    assert find_kink(TEMPERATURES, curve, 0 * ERRORS).temperature_k == pytest.approx(430, abs=1)
    kinks = [find_kink(TEMPERATURES, noisy(curve, seed), ERRORS) for seed in range(40)]
    assert not any(kink.problems for kink in kinks)
    misses = [(kink.temperature_k - 430) / kink.stderr_k for kink in kinks]
    assert 0.55 < np.sqrt(np.mean(np.square(misses))) < 1.15


@pytest.mark.parametrize(
    "curve",
    [
        1.3 - 4e-4 * TEMPERATURES,
        1.3 - 2e-6 * TEMPERATURES**2,
        1.1 - (TEMPERATURES - 430) * np.where(TEMPERATURES < 430, 6e-4, 2e-4),
    ],
    ids=["straight", "smooth", "bent the wrong way"],
)
def test_no_clear_kink_is_not_converged(curve):
    assert all(find_kink(TEMPERATURES, noisy(curve, seed), ERRORS).problems for seed in range(10))


def test_miniatures_are_stored_as_low_levels_of_the_right_property(workspace):
    settings = TINY_CELL | {"temperatures": 8, "melt_ps": 3, "hold_ps": 2}
    rows = polyscout.simulate(
        "cooling", ["Oc1ccccc1", "*O[Si](*)(C)C", "C[Sn](C)(C)C"], preset="quick", settings=settings
    )
    assert rows["error"][:2].to_list() == [None, None]
    assert "Sn" in rows["error"][2]
    for name, row in zip(("melting_point", "glass_transition"), rows.to_dicts(), strict=False):
        stored = polyscout.export(name).row(0, named=True)
        assert (stored["value"], stored["usable"]) == (
            row["transition_temperature"],
            row["converged"],
        )
        assert stored["fidelity"].startswith("cooling-quick")
        densities = pl.read_csv(Path(row["folder"]) / "cooling.csv")["density"]
        assert 0.55 < densities[0] < densities[-1] < 1.3
        assert (Path(row["folder"]) / "cooling.png").exists()
