from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polyscout
from polyscout.chains.periodic import periodic_chain
from polyscout.chem.identity import Structure
from polyscout.md.phonons.spectra import Lattice, energy_density, normal_modes

CELLS, SPACING, MASS, SPRING = 40, 2.5, 14.0, 30.0
TINY = {"length_nm": 5, "nvt_ps": 1, "nve_ps": 12, "window_ps": 6, "replicas": 2, "max_replicas": 2}


def spring_chain():
    """Equal masses on springs: along the axis, and a quarter and a ninth as stiff across it."""
    positions = np.zeros((CELLS, 1, 3))
    positions[:, 0, 0] = SPACING * np.arange(CELLS)
    ring = 2 * np.eye(CELLS) - np.roll(np.eye(CELLS), 1, 0) - np.roll(np.eye(CELLS), -1, 0)
    matrix = np.kron(ring, np.diag([1, 1 / 4, 1 / 9])) * SPRING / MASS
    return Lattice(CELLS * SPACING, positions, *[np.full((CELLS, 1), MASS)] * 2), matrix


def test_both_methods_give_a_harmonic_chains_dispersion():
    lattice, matrix = spring_chain()
    sound = SPACING * 1e-10 * (SPRING * 4184 / 1e-20 / (MASS / 1000)) ** 0.5
    exact_thz = sound / (np.pi * SPACING * 100) * np.sin(lattice.wavenumbers[1:] * SPACING / 2)
    values, vectors = np.linalg.eigh(matrix)
    rng, times_fs = np.random.default_rng(0), 6.0 * np.arange(10_000)[:, None]
    view = np.repeat(np.eye(CELLS), 2, axis=0)
    omega = (4.184e-4 * values.clip(0)) ** 0.5
    windows = (
        np.cos(omega * times_fs + rng.uniform(0, 7, len(omega)))
        @ vectors.T
        @ np.kron(view, np.eye(3)).T
        for _ in range(2)
    )
    for spectrum, tolerance in (
        (normal_modes(lattice, matrix, view, 25), 1e-4),
        (energy_density(lattice, windows, 6.0, 25), 5e-3),
    ):
        assert spectrum.branches()[:, 0] == pytest.approx(exact_thz, rel=tolerance)
        centre, highest = lattice.speeds(spectrum)
        assert sorted(centre[:3]) == pytest.approx([sound / 3, sound / 2, sound], rel=0.02)
        assert highest[0] == pytest.approx(2 / np.pi * sound, rel=0.06)
        assert np.isnan(centre[3])  # A line of atoms cannot twist.


@pytest.mark.parametrize("smiles", ["*CC*", "*C=C*", "*CC(*)Cl", "*Oc1ccc(*)cc1"])
def test_a_periodic_chain_has_no_end_and_no_seam(smiles):
    chain = periodic_chain(Structure.from_smiles(smiles), 4, 4, 0, "2.11", "syndiotactic")
    topology, size = chain.topology, len(chain.positions) // chain.units
    for terms in topology.groups.values():
        uses = np.bincount(terms.atoms.ravel(), minlength=len(chain.positions)).reshape(-1, size)
        assert (uses == uses[0]).all()
    spans = np.diff(chain.positions[topology.bonds.atoms], axis=1)[:, 0]
    spans[:, 0] -= chain.length_a * np.round(spans[:, 0] / chain.length_a)
    assert np.linalg.norm(spans, axis=1) == pytest.approx(topology.bonds.values()[:, 1], abs=0.5)
    assert topology.charges.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.slow
def test_polyethylene_has_the_sound_of_its_stiffness(workspace):
    def simulate():
        return polyscout.simulate("phonons", ["*CC*", "CCO"], preset="quick", settings=TINY)

    row, molecule = simulate().to_dicts()
    assert "molecule" in molecule["error"]
    assert row["group_velocity"] == pytest.approx(13_700, rel=0.1)
    assert row["group_velocity"] == pytest.approx(row["harmonic_velocity"], rel=0.02)
    assert row["mean_free_path_nm"] is None
    folder = Path(row["folder"])
    assert (folder / "dispersion.png").exists()
    assert not list(folder.glob("*.velocities"))

    assert row["harmonic_velocity"] == pytest.approx(row["static_velocity"], rel=0.02)

    for name, value in {"chain_tc": 40.0, "classical_cv": 4000.0, "density": 0.8}.items():
        polyscout.ingest(pl.DataFrame({"smiles": ["*C*"], name: [value]}), name)
    path_m = 40 / (row["mean_group_velocity"] * 4000 * 800)
    assert simulate()["mean_free_path_nm"][0] == pytest.approx(1e9 * path_m)


@pytest.mark.slow
def test_heavy_side_groups_do_not_pass_for_sound(workspace):
    row = polyscout.simulate("phonons", ["*C(F)(F)*"], preset="quick", settings=TINY).row(
        0, named=True
    )
    assert row["group_velocity"] == pytest.approx(row["static_velocity"], rel=0.2)
    assert 5000 < row["group_velocity"] < 11_000
