"""Simulations in the store: every attempt's end, and each result as a measurement."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout.chem.identity import Structure
from polyscout.md.protocol import Protocol
from polyscout.md.runner import Run
from polyscout.store.measurements import definitions
from polyscout.store.parts import WRITER, append, now
from polyscout.store.properties import resolve
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


@dataclass(frozen=True)
class Simulation:
    protocol: Protocol
    fidelity: str
    structure: Structure
    smiles: str  # As the user wrote it.

    @property
    def simulation_id(self) -> str:
        return f"{self.structure.material_id}-{self.protocol.key}"

    def folder(self, workspace: Workspace) -> Path:
        return workspace.root / "simulations" / self.simulation_id


def finished_runs(workspace: Workspace, ids: list[str]) -> dict[str, Run]:
    sql = """SELECT simulation_id, run FROM simulations
             WHERE status = 'done' AND simulation_id IN (SELECT unnest(?::VARCHAR[]))"""
    return {
        key: Run.model_validate_json(run) for key, run in select(workspace, sql, ids).iter_rows()
    }


def add_run(workspace: Workspace, simulation: Simulation, run: Run, **lineage: str) -> None:
    """An unconverged result is stored too, marked so that it stays out of training."""
    outcome, structure = run.outcome, simulation.structure
    source = f"simulate {simulation.protocol.name}"
    row = {
        "simulation_id": simulation.simulation_id,
        "protocol": simulation.protocol.name,
        "fidelity": simulation.fidelity,
        "material_id": structure.material_id,
        "smiles": simulation.smiles,
        "value": outcome and outcome.value,
        "stderr": outcome and outcome.stderr,
        "converged": outcome and outcome.converged,
        "run": run.model_dump_json(),
        "created": now(),
    }
    rows = pl.DataFrame([row | run.model_dump(include={"status", "error", "cpu_s"}) | lineage])
    with workspace.lock(WRITER):
        tables = {"simulations": rows}
        if outcome:
            prop = resolve(workspace, simulation.protocol.measures)[0]
            rows = rows.with_columns(
                kind=pl.lit("polymer" if structure.is_polymer else "molecule"),
                canonical_smiles=pl.lit(run.smiles),
                property=pl.lit(prop.name),
                unit=pl.lit(prop.unit),
                uncertainty="stderr",
                usable="converged",
                source=pl.lit(source),
                source_id="simulation_id",
            )
            tables |= definitions(workspace, prop, rows) | {"measurements": rows, "sources": rows}
        append(workspace, **tables)
