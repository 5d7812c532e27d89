"""Motion as plane waves: the same projection serves a trajectory and the normal modes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal.windows import hann

from polyscout.md.outputs import Array

BRANCHES = ("longitudinal", "transverse 1", "transverse 2", "twisting")
_THZ = 1000 * 4.184e-4**0.5 / (2 * np.pi)  # From the root of kcal/mol/Å²/u.
_BAND = 2.0  # A branch takes in what lies within this factor of its median frequency.
_STEEPEST = 1.25
_LEAST_LEVER_A = 0.05


@dataclass(frozen=True)
class Spectrum:
    frequencies_thz: Array
    # By frequency and wavenumber 2πn/L: the energy in each of the `BRANCHES`, and then in all motion.
    power: Array

    def save(self, path: Path) -> None:
        np.savez(path, frequencies_thz=self.frequencies_thz, power=self.power.astype(np.float32))

    @classmethod
    def load(cls, path: Path) -> "Spectrum":
        with np.load(path) as stored:
            return cls(stored["frequencies_thz"], stored["power"].astype(float))

    def branches(self) -> Array:
        """Frequencies by wavenumber, from n = 1, and by branch; NaN where a branch has no motion."""
        order = np.argsort(self.frequencies_thz)
        order = order[self.frequencies_thz[order] > 0]
        frequencies, power = self.frequencies_thz[order], self.power[order, 1:, : len(BRANCHES)]
        slow = power.copy()
        # The backbone also twists against its side groups, far faster.
        slow[..., -1] /= frequencies[:, None]
        medians = frequencies[(slow.cumsum(axis=0) < slow.sum(axis=0) / 2).sum(axis=0)]
        logs = np.log(frequencies)[:, None, None]
        weights = power * (np.abs(logs - np.log(medians)) < np.log(_BAND))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.exp((weights * logs).sum(axis=0) / weights.sum(axis=0)))


@dataclass(frozen=True)
class Lattice:
    """The backbone, by cell and atom. A site is such an atom with all that hangs from it.

    Motion has six coordinates for each: the atom's velocity, and that of the site's centre of mass.
    """

    length_a: float
    positions: Array
    masses: Array
    site_masses: Array

    @property
    def wavenumbers(self) -> Array:
        """In 1/Å, from the zone's centre to its boundary."""
        return 2 * np.pi / self.length_a * np.arange(len(self.positions) // 2 + 1, dtype=float)

    def _rigid_motions(self) -> Array:
        """Momenta along the axis, across it in the backbone's two principal directions, and around it."""
        across = self.positions[..., 1:] - self.positions[..., 1:].mean(axis=(0, 1))
        motions = np.zeros((len(BRANCHES), *self.masses.shape, 6))
        motions[0, ..., 3] = 1
        motions[1:3, ..., 4:] = np.linalg.svd(across.reshape(-1, 2), full_matrices=False)[2][
            :, None, None
        ]
        if np.abs(across).max() > _LEAST_LEVER_A:
            motions[3, ..., 1:3] = across[..., ::-1] * (-1, 1)
        return motions * self.site_masses[..., None]

    def amplitudes(self, velocities: Array) -> NDArray[np.complex128]:
        """By sample and wavenumber: one for each branch, then one for each coordinate of a cell."""
        samples, cells = len(velocities), len(self.positions)
        phases = np.exp(-1j * self.wavenumbers[:, None, None] * self.positions[..., 0])
        waves = phases[:, None, ..., None] * self._rigid_motions()
        flat = waves.reshape(-1, velocities.shape[1]).T
        branches = velocities @ flat.real + 1j * (velocities @ flat.imag)
        weighted = (
            velocities.reshape(samples, cells, -1, 6)[..., :3] * self.masses[..., None] ** 0.5
        )
        coordinates = np.fft.rfft(weighted.reshape(samples, cells, -1), axis=1)
        return np.concatenate([branches.reshape(samples, -1, len(BRANCHES)), coordinates], axis=2)

    def speeds(self, spectrum: Spectrum) -> tuple[Array, Array]:
        """Each branch's slope in m/s from the origin: to its first point, and to its highest."""
        frequencies = spectrum.branches()
        # No branch is steeper than sound, so such a step is a jump to an optical one.
        steps = np.diff(frequencies, axis=0, prepend=0)
        frequencies[~np.cumprod(steps < _STEEPEST * frequencies[0, 0], axis=0, dtype=bool)] = np.nan
        slopes = 200 * np.pi * frequencies / self.wavenumbers[1:, None]
        highest = np.nan_to_num(frequencies).argmax(axis=0)
        return slopes[0], slopes[highest, np.arange(len(BRANCHES))]


def _power(amplitudes: NDArray[np.complex128]) -> Array:
    own, rest = np.split(np.abs(amplitudes) ** 2, [len(BRANCHES)], axis=2)
    return np.concatenate([own, rest.sum(axis=2, keepdims=True)], axis=2)


def energy_density(
    lattice: Lattice, windows: Iterable[Array], sample_fs: float, highest_thz: float
) -> Spectrum:
    """The mean over windows of frames by coordinates, of which one is in memory at a time."""
    total, count = np.zeros(()), 0
    for window in windows:
        frequencies = 1000 * np.fft.rfftfreq(len(window), sample_fs)
        frequencies = frequencies[frequencies <= highest_thz]
        swings = np.fft.rfft(window * hann(len(window), sym=False)[:, None], axis=0)[
            : len(frequencies)
        ]
        # Waves to the right and to the left together.
        total = (
            total
            + _power(lattice.amplitudes(swings.real))
            + _power(lattice.amplitudes(swings.imag))
        )
        count += 1
    return Spectrum(frequencies, total / count)


def normal_modes(lattice: Lattice, matrix: Array, view: Array, highest_thz: float) -> Spectrum:
    """From the whole chain's dynamical matrix. An unstable mode has a negative frequency.

    `view` takes the atoms' mass-weighted velocities to those of each backbone atom and of its site.
    """
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    frequencies = _THZ * np.sign(values) * np.abs(values) ** 0.5
    kept = frequencies <= highest_thz
    velocities = view @ vectors[:, kept].reshape(view.shape[1], -1)
    return Spectrum(
        frequencies[kept], _power(lattice.amplitudes(velocities.reshape(-1, kept.sum()).T))
    )
