"""From temperature profiles to a conductivity, its error bar, and the reasons to doubt it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polyscout.chains.torsions import dihedrals
from polyscout.md.constants import BOLTZMANN, KCAL_MOL_PER_EV
from polyscout.md.engine import SimulationError
from polyscout.md.nemd.layout import Layout
from polyscout.md.outputs import Array
from polyscout.md.statistics import pooled_error

_WATT_PER_EV_PS = 1.602177e-7
_CONTACT_SHARE = 0.06  # Of the slabs: left out next to each reservoir, where the profile jumps.
_LEAST_LINEARITY = 0.8
_MOST_DRIFT = 0.1
_STEADY_SIGMAS = 3.0
_STEADY_SHARE = 0.25


@dataclass(frozen=True)
class Flow:
    """Samples of one replica at one heat rate. The fixed ends are left out."""

    rate_ev_ps: float
    sample_ps: float
    x_a: Array  # Each slab's mean position.
    temperatures_k: Array  # Samples by slabs.
    energies: Array  # The total, in kcal/mol.
    freedom: Array  # Each slab's degrees of freedom.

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
    def passing(self) -> Array:
        """For each sample, the share of the heat rate that passes the fitted slabs.

        The rest warms or cools the slabs before them. Without this, a short run would lean
        towards the profile that it started from.
        """
        links = np.zeros(len(self.x_a))  # Each link's weight in the fitted gradient.
        links[self.fitted] = np.cumsum(self.x_a[self.fitted].mean() - self.x_a[self.fitted])
        upstream = links[::-1].cumsum()[::-1] / links.sum()
        upstream -= np.average(upstream, weights=self.freedom)
        stored_ev = self.temperatures_k @ (upstream * self.freedom) * BOLTZMANN / KCAL_MOL_PER_EV
        return np.asarray(1 - np.gradient(stored_ev, self.sample_ps) / self.rate_ev_ps)

    @property
    def drift(self) -> float:
        """The change of total energy as a share of the heat moved."""
        per_sample = np.polyfit(np.arange(len(self.energies)), self.energies, 1)[0]
        return float(per_sample / self.sample_ps / (self.rate_ev_ps * KCAL_MOL_PER_EV))


@dataclass(frozen=True)
class Replicas:
    """Independent flows through one chain. Their resistances are averaged."""

    flows: list[Flow]

    @property
    def slopes(self) -> list[Array]:
        """Each replica's series of gradient over heat rate."""
        return [flow.gradients / flow.rate_ev_ps for flow in self.flows]

    @property
    def _passing(self) -> float:
        return float(np.mean([flow.passing.mean() for flow in self.flows]))

    @property
    def resistance(self) -> float:
        return float(np.mean([series.mean() for series in self.slopes])) / self._passing

    @property
    def relative_error(self) -> float:
        if self.resistance <= 0 or self._passing <= 0:
            return np.inf
        pairs = zip(self.slopes, self.flows, strict=True)
        misses = [slope / self.resistance - flow.passing for slope, flow in pairs]
        return pooled_error(misses) / self._passing

    @property
    def profile_k(self) -> Array:
        return np.asarray(np.mean([flow.temperatures_k.mean(axis=0) for flow in self.flows], 0))

    @property
    def linearity(self) -> float:
        """R² of a straight line through the mean profile."""
        first = self.flows[0]
        return float(np.corrcoef(first.x_a[first.fitted], self.profile_k[first.fitted])[0, 1] ** 2)

    @property
    def drift(self) -> float:
        return float(np.mean([flow.drift for flow in self.flows]))

    def conductivity(self, area_a2: float) -> float:
        return _WATT_PER_EV_PS / (area_a2 * 1e-20) / (self.resistance * 1e10)

    def problems(self, allowed_error: float) -> list[str]:
        early, late = zip(*(np.array_split(series, 2) for series in self.slopes), strict=True)
        change = abs(np.concatenate(early).mean() - np.concatenate(late).mean())
        noise = np.hypot(pooled_error(early), pooled_error(late))
        failed = {
            f"the relative error is {self.relative_error:.0%}": self.relative_error > allowed_error,
            "the profile is not steady": (
                change > max(_STEADY_SIGMAS * noise, _STEADY_SHARE * self.resistance)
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
    freedom = np.array(layout.slab_freedom[1:-1], float)
    temperatures = 2 * kinetic * atoms / (BOLTZMANN * freedom)
    steps = np.concatenate([_numbers(folder / f"{stage}.energy", 2) for stage in stages])
    energies = steps[steps[:, 0] > 0, 1]
    rate = stage_rate(folder, stages[-1])
    return Flow(rate, sample_ps, x.mean(axis=0), temperatures, energies, freedom)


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
