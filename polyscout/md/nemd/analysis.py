"""From temperature profiles to a conductivity, its error bar, and the reasons to doubt it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from polyscout.chains.torsions import dihedrals
from polyscout.md.engine import SimulationError
from polyscout.md.nemd.layout import Layout
from polyscout.md.nemd.scripts import KCAL_MOL_PER_EV
from polyscout.md.statistics import standard_error

Array = NDArray[np.float64]
_BOLTZMANN = 1.987204e-3  # kcal/mol/K
_WATT_PER_EV_PS = 1.602177e-7
_CONTACT_SHARE = 0.06  # Of the slabs: left out next to each reservoir, where the profile jumps.
_LEAST_LINEARITY = 0.8
_MOST_DRIFT = 0.1
_STEADY_SIGMAS = 3.0
_STEADY_SHARE = 0.25


@dataclass(frozen=True)
class Flow:
    """Samples of a chain at one heat rate. The fixed ends are left out."""

    rate_ev_ps: float
    sample_ps: float
    x_a: Array  # Each slab's mean position.
    temperatures_k: Array  # Samples by slabs.
    energies: Array  # The total, in kcal/mol.

    def after(self, settle_ps: float) -> "Flow":
        first = round(settle_ps / self.sample_ps)
        return replace(
            self, temperatures_k=self.temperatures_k[first:], energies=self.energies[first:]
        )

    @property
    def duration_ps(self) -> float:
        return len(self.energies) * self.sample_ps

    @property
    def fitted(self) -> slice:
        skipped = 1 + max(round(_CONTACT_SHARE * len(self.x_a)), 1)
        return slice(skipped, -skipped)

    @property
    def gradients(self) -> Array:
        """For each sample, the fall of temperature in K/Å."""
        return np.asarray(
            -np.polyfit(self.x_a[self.fitted], self.temperatures_k.T[self.fitted], 1)[0]
        )

    @property
    def relative_error(self) -> float:
        gradients = self.gradients
        return standard_error(gradients) / gradients.mean() if gradients.mean() > 0 else np.inf

    @property
    def linearity(self) -> float:
        """R² of a straight line through the mean profile."""
        profile = self.temperatures_k.mean(axis=0)
        return float(np.corrcoef(self.x_a[self.fitted], profile[self.fitted])[0, 1] ** 2)

    @property
    def drift(self) -> float:
        """The change of total energy as a share of the heat moved."""
        per_sample = np.polyfit(np.arange(len(self.energies)), self.energies, 1)[0]
        return float(per_sample / self.sample_ps / (self.rate_ev_ps * KCAL_MOL_PER_EV))

    def conductivity(self, area_a2: float) -> float:
        watts, square_m = self.rate_ev_ps * _WATT_PER_EV_PS, area_a2 * 1e-20
        return float(watts / square_m / (self.gradients.mean() * 1e10))

    def problems(self, allowed_error: float) -> list[str]:
        gradients = self.gradients
        early, late = np.array_split(gradients, 2)
        change = abs(early.mean() - late.mean())
        noise = np.hypot(standard_error(early), standard_error(late))
        failed = {
            f"the relative error is {self.relative_error:.0%}": self.relative_error > allowed_error,
            "the profile is not steady": (
                change > max(_STEADY_SIGMAS * noise, _STEADY_SHARE * gradients.mean())
            ),
            f"the profile is not linear (R² {self.linearity:.2f})": self.linearity
            < _LEAST_LINEARITY,
            f"the energy drifts by {self.drift:.0%} of the heat moved": abs(self.drift)
            > _MOST_DRIFT,
        }
        return [problem for problem, applies in failed.items() if applies]


def stage_rate(folder: Path, stage: str) -> float:
    """The heat rate in eV/ps, from the script that ran."""
    found = re.search(r"source ehex \d+ (\S+)", (folder / f"{stage}.in").read_text())
    if not found:
        raise SimulationError(f"{folder / stage}.in sets no heat rate")
    return float(found[1]) * 1000 / KCAL_MOL_PER_EV


def _numbers(path: Path, width: int) -> Array:
    """The lines that are `width` numbers."""
    rows = (line.split() for line in path.read_text().splitlines())
    table = np.array([row for row in rows if len(row) == width and row[0].isdigit()], float)
    if not table.size or not np.isfinite(table).all():
        raise SimulationError(f"{path} is empty or holds values that are not finite")
    return table


def read_flow(folder: Path, stages: list[str], layout: Layout, sample_ps: float) -> Flow:
    rows = np.concatenate([_numbers(folder / f"{stage}.profile", 4) for stage in stages])
    _, atoms, x, kinetic = rows.reshape(-1, len(layout.slab_atoms), 4)[:, 1:-1].transpose(2, 0, 1)
    temperatures = 2 * kinetic * atoms / (_BOLTZMANN * np.array(layout.slab_freedom[1:-1]))
    steps = np.concatenate([_numbers(folder / f"{stage}.energy", 2) for stage in stages])
    energies = steps[steps[:, 0] > 0, 1]
    return Flow(stage_rate(folder, stages[-1]), sample_ps, x.mean(axis=0), temperatures, energies)


def read_backbone(folder: Path, stages: list[str], layout: Layout) -> Array:
    """Frames by backbone atoms by x, y and z."""
    rows = np.concatenate([_numbers(folder / f"{stage}.dump", 4) for stage in stages])
    frames = rows[:, 1:].reshape(-1, len(layout.backbone), 3)
    return frames[:, np.argsort(np.argsort(layout.backbone))]


def orientation_order(backbone: Array) -> float:
    """P2 of the chords over two bonds against the axis: 1 if aligned, 0 if random."""
    chords = backbone[:, 2:] - backbone[:, :-2]
    return float(np.mean(1.5 * chords[..., 0] ** 2 / (chords**2).sum(axis=-1) - 0.5))


def backbone_rotation(backbone: Array, rotatable: list[bool]) -> float:
    """The mean turn out of plane about the rotatable backbone bonds, from 0 to 90 degrees."""
    bonds = np.diff(backbone, axis=1)
    bonds /= np.linalg.norm(bonds, axis=-1, keepdims=True)
    bent = (bonds[:, 1:] * bonds[:, :-1]).sum(axis=-1).mean(axis=0) < 0.9  # Else it has no plane.
    turns = np.abs(np.sin(dihedrals(backbone)))[:, rotatable[1:-1] & bent[1:] & bent[:-1]]
    return float(np.degrees(np.arcsin(turns)).mean()) if turns.size else 0.0
