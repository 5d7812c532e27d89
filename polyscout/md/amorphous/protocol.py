"""The amorphous protocol: which stage comes next, and what the cells found."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from polyscout import plotting
from polyscout.chains.builder import checked_unit
from polyscout.chem.identity import Structure
from polyscout.gaff.topology import parameterise
from polyscout.md.amorphous import scripts
from polyscout.md.amorphous.conduction import TERMS, Conduction
from polyscout.md.amorphous.equilibrium import Equilibrium
from polyscout.md.amorphous.plots import cell_plot
from polyscout.md.amorphous.settings import AmorphousSettings
from polyscout.md.cells.contents import Cell, counts, fill
from polyscout.md.cells.scripts import relax
from polyscout.md.cells.settings import ATOMS_PER_RANK
from polyscout.md.engine import SimulationError
from polyscout.md.outputs import Array
from polyscout.md.protocol import Outcome, Protocol, Stage, by_replica, of_kind, stage_seed
from polyscout.md.statistics import pooled_error

_LEAST_NPT_STAGES = 3
_TYPICAL_W_M_K, _EXPECTED_RANGE = 0.25, (0.1, 1.5)
_FLUX_COST = 1.4  # Times that of a plain step.
_TOLERATED = 1.6  # Times the target error, once the cells are used up.
_MOST_DRIFT = 0.1
_MOST_IMBALANCE, _IMBALANCE_SIGMAS = 0.1, 3.0
_LEAST_FILLING = 0.45
_BESIDE = ("density", "radius_of_gyration", "classical_cp", "classical_cv")
_PARTS = (*(f"tc_{term}" for term in TERMS), "flux_balance")


def _estimate(name: str, cells: list[Array]) -> dict[str, float]:
    return {
        name: float(np.mean([each.mean() for each in cells])),
        f"{name}_stderr": pooled_error(cells),
    }


def _conductivity(flows: list[Conduction]) -> tuple[float, float]:
    """The value and its relative error."""
    resistivity, error = _estimate("", [flow.resistivities for flow in flows]).values()
    if not resistivity > 0:
        return np.inf, np.inf
    noise = math.hypot(*(flow.least_error for flow in flows)) / len(flows)
    return 1 / resistivity, max(error / resistivity, noise)


class Amorphous(AmorphousSettings, Protocol):
    name = "amorphous"
    column = "amorphous_tc"
    measures = (column, *_BESIDE)
    reported = {  # noqa: RUF012
        **{name + end: float for name in (*_BESIDE, *_PARTS) for end in ("", "_stderr")},
        "replicas": int,
        "atoms": int,
        "analogies": str,
    }

    def _steps_for(self, npt_stages: int) -> tuple[int, int]:
        """In one cell: to equilibrium, and under the flow of heat."""
        annealing_ps = sum(
            sum(scripts.cycle_ps(self, cycle)) for cycle in range(len(scripts.CYCLES))
        )
        return (
            self.long_steps(self.squeeze_ps + annealing_ps + npt_stages * self.npt_stage_ps),
            self.steps(self.settle_ps + self.flux_stages * self.flux_stage_ps),
        )

    def least_steps(self) -> int:
        return self.replicas * sum(self._steps_for(_LEAST_NPT_STAGES))

    def cost(self, structure: Structure) -> tuple[float, float]:
        checked_unit(structure)
        step_s = self.step_cost_s(counts(structure, self)[2])
        least, most = (
            cells * step_s * float(np.dot(self._steps_for(stages), (1, _FLUX_COST * self.copies)))
            for cells, stages in (
                (self.replicas, _LEAST_NPT_STAGES),
                (self.max_replicas, self.max_npt_stages),
            )
        )
        return least, most

    def useful_ranks(self, structure: Structure) -> int:
        return max(counts(structure, self)[2] // ATOMS_PER_RANK, 1)

    def write(self, structure: Structure) -> dict[str, str]:
        checked_unit(structure)
        return fill(
            structure, self, partial(parameterise, version=self.gaff_version), self.max_replicas
        )

    def next_stage(self, folder: Path, finished: list[str]) -> Stage | None:
        cell = Cell.load(folder)
        number = f"{len(finished) + 1:03}"
        seed = stage_seed(self.seed, finished)
        replicas = by_replica(finished)
        flows = [
            Conduction.read(folder, stages, self.timestep_fs)
            for each in replicas
            if len(stages := of_kind(each, "flux")) == self.flux_stages
        ]
        if len(flows) == len(replicas):
            if len(flows) < self.replicas or (
                len(flows) < self.max_replicas and _conductivity(flows)[1] > self.target_error
            ):
                return relax(self, cell, f"{number}-relax", len(flows) + 1, seed, self.anneal_k)
            return None
        current, last = replicas[-1], finished[-1]
        if (cycle := len(of_kind(current, "anneal"))) < len(scripts.CYCLES):
            return scripts.anneal(self, cell, f"{number}-anneal", last, seed, cycle)
        stages = of_kind(current, "npt")
        found = Equilibrium.read(folder, stages, cell) if len(stages) >= _LEAST_NPT_STAGES else None
        if not found or not (found.is_steady or len(stages) >= self.max_npt_stages):
            return scripts.equilibrate(self, cell, f"{number}-npt", last, seed)
        volume_a3 = float(found.volumes_a3.mean())
        expected = (
            float(np.clip(_conductivity(flows)[0], *_EXPECTED_RANGE)) if flows else _TYPICAL_W_M_K
        )
        if last.endswith("npt"):
            return scripts.settle(self, cell, f"{number}-settle", last, seed, volume_a3, expected)
        return scripts.flux(self, cell, f"{number}-flux", last, volume_a3, expected)

    def analyse(self, folder: Path, finished: list[str]) -> Outcome:
        cell, replicas = Cell.load(folder), by_replica(finished)
        states = [Equilibrium.read(folder, of_kind(each, "npt"), cell) for each in replicas]
        flows = [
            Conduction.read(folder, of_kind(each, "flux"), self.timestep_fs) for each in replicas
        ]
        value, relative_error = _conductivity(flows)
        if not np.isfinite(value):
            raise SimulationError(
                f"the temperature does not fall along the flux; see {folder / finished[-1]}.log"
            )
        radii = np.concatenate([state.radii_a for state in states])
        capacities = [state.heat_capacities(self.temperature_k) for state in states]
        found = {
            **_estimate("density", [state.densities for state in states]),
            "radius_of_gyration": float(radii.mean()),
            "radius_of_gyration_stderr": float(radii.std(ddof=1) / len(radii) ** 0.5),
            **_estimate("classical_cp", [cp for cp, _ in capacities]),
            **_estimate("classical_cv", [cv for _, cv in capacities]),
            **_estimate("flux_balance", [flow.shares.sum(axis=1) for flow in flows]),
            "energy_drift": float(np.mean([flow.drift for flow in flows])),
        }
        for at, term in enumerate(TERMS):
            part, error = _estimate("", [value * flow.shares[:, at] for flow in flows]).values()
            found |= {
                f"tc_{term}": part,
                f"tc_{term}_stderr": float(np.hypot(error, part * relative_error)),
            }
        imbalance = abs(found["flux_balance"] - 1)
        checks = {
            f"the error is {relative_error:.0%}": relative_error > _TOLERATED * self.target_error,
            "the density still drifts": 2 * sum(state.is_steady for state in states) <= len(states),
            "the cells have not closed up, and hold voids": any(
                cell.core_volume_a3 / state.volumes_a3.mean() < _LEAST_FILLING for state in states
            ),
            "the energy drifts": abs(found["energy_drift"]) > _MOST_DRIFT,
            f"the flux terms miss the imposed flux by {imbalance:.0%}": imbalance
            > max(_MOST_IMBALANCE, _IMBALANCE_SIGMAS * found["flux_balance_stderr"]),
        }
        built = {
            "replicas": len(replicas),
            "atoms": cell.atoms,
            "chains": cell.molecules,
            "units": cell.units,
        }
        outcome = Outcome(
            value=value,
            stderr=value * relative_error,
            problems=tuple(problem for problem, holds in checks.items() if holds),
            details=found | built | {"analogies": "; ".join(cell.analogies)},
        )
        plotting.save(cell_plot(states, flows, outcome), folder / "cells")
        return outcome
