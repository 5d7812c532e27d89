"""Verbs that type, build and simulate chains."""

from collections.abc import Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from polyscout.api.frames import like
from polyscout.api.rows import joined, map_rows, open_structures
from polyscout.chains.builder import Chain, build_chain, chain_of_length
from polyscout.chem.identity import Structure
from polyscout.data.output import replacing
from polyscout.data.table import ERROR, Source
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.gaff.parameters import VERSION
from polyscout.gaff.unit import unit_types
from polyscout.md.engine import Engine
from polyscout.md.phonons.protocol import Phonons, mean_free_paths
from polyscout.md.presets import configure
from polyscout.md.protocol import Protocol
from polyscout.md.runner import Run
from polyscout.md.system import to_data_file
from polyscout.store.simulations import Simulation, announce, best_known, outstanding
from polyscout.store.workspace import Location, Workspace

MAX_SIMULATIONS = 20_000


def _forcefield(column: str, rows: pl.DataFrame) -> pl.DataFrame:
    results: list[tuple[str | None, ...]] = []
    for smiles in rows[column].cast(pl.String):
        try:
            Structure.from_smiles(smiles)
            types, analogies = unit_types(smiles)
            results.append((" ".join(types), "; ".join(analogies) or None, VERSION, None))
        except ValueError as error:
            results.append((None, None, None, str(error)))
    schema = dict.fromkeys(("atom_types", "analogies", "gaff_version", ERROR), pl.String)
    return pl.DataFrame(results, schema, orient="row")


def forcefield_chunks(
    source: Source, *, smiles_column: str | None = None, sheet: str | None = None
) -> Iterator[pl.DataFrame]:
    table, column = open_structures(source, smiles_column, sheet)
    return map_rows(table, partial(_forcefield, column), 256)


def forcefield(
    source: Source, *, smiles_column: str | None = None, sheet: str | None = None
) -> Any:
    """Add the GAFF2 `atom_types`, and the `analogies` that fill the terms which GAFF2 lacks."""
    chunks = forcefield_chunks(source, smiles_column=smiles_column, sheet=sheet)
    return like(source, pl.concat(chunks), same_rows=True)


def build(
    smiles: str,
    output: str | PathLike[str] | None = None,
    *,
    units: int | None = None,
    length_nm: float = 50.0,
    seed: int = 0,
) -> Chain:
    """An extended chain of `units` smallest units, or else of a length; also as a data file."""
    try:
        structure = Structure.from_smiles(smiles)
        chain = (
            build_chain(structure, units, seed)
            if units
            else chain_of_length(structure, length_nm, seed)
        )
    except ValueError as error:
        raise PolyscoutError(f"Cannot build {smiles[:100]}: {error}.") from None
    if output:
        with replacing(Path(output)) as temporary:
            to_data_file(chain.topology, chain.positions).write(temporary)
    return chain


def simulate(
    name: str,
    source: Source,
    *,
    preset: str = "standard",
    settings: Mapping[str, Any] | None = None,
    lammps: str | None = None,
    time_limit_s: float | None = None,
    jobs: int | None = None,
    dry_run: bool = False,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Any:
    """Simulate each row's material, and store the results as measurements.

    What has finished before is read from the store, and what was interrupted is resumed.
    With `dry_run`, the cost is logged and nothing is run.
    """
    protocol, fidelity = configure(name, preset, settings or {})
    engine, opened = Engine.find(lammps), Workspace.open(workspace)
    table, column = open_structures(source, smiles_column, sheet)
    rows = next(table.chunks(MAX_SIMULATIONS + 1))
    if len(rows) > MAX_SIMULATIONS:
        raise PolyscoutError(f"The limit is {MAX_SIMULATIONS:,} simulations at once. Screen first.")
    texts = rows.select(pl.when(pl.col(ERROR).is_null()).then(pl.col(column).cast(pl.String)))
    plans = [_plan(protocol, fidelity, smiles) for smiles in texts.to_series()]
    possible = [plan for plan in plans if isinstance(plan, Simulation)]
    runs, todo = outstanding(opened, possible)
    announce(possible, runs, todo)
    if todo and not dry_run:
        with orchestrated(opened):
            from polyscout.flows.simulate import run_simulations

            runs |= run_simulations(opened, todo, engine, time_limit_s, jobs)
    results = _results(opened, protocol, plans, runs)
    return like(source, joined(lambda _: results, rows), same_rows=True)


def _plan(protocol: Protocol, fidelity: str, smiles: str | None) -> Simulation | str:
    """The simulation, or why there can be none."""
    try:
        structure = Structure.from_smiles(smiles)
        protocol.cost(structure)
    except ValueError as error:
        return str(error)
    return Simulation(protocol, fidelity, structure, str(smiles))


def _results(
    workspace: Workspace, protocol: Protocol, plans: list[Simulation | str], runs: dict[str, Run]
) -> pl.DataFrame:
    schema = {
        protocol.column: float,
        f"{protocol.column}_stderr": float,
        "converged": bool,
        "doubts": str,
        **protocol.reported,
    }
    schema |= {"cpu_s": float, "folder": str, ERROR: str}
    rows: list[dict[str, Any]] = []
    for plan in plans:
        rows.append({ERROR: plan} if isinstance(plan, str) else {})
        if isinstance(plan, Simulation) and (run := runs.get(plan.simulation_id)):
            rows[-1] = {ERROR: run.error, "cpu_s": run.cpu_s, "folder": str(plan.folder(workspace))}
            if outcome := run.outcome:
                rows[-1] |= protocol.results(outcome)
                rows[-1] |= {
                    "converged": outcome.converged,
                    "doubts": "; ".join(outcome.problems) or None,
                }
    results = pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema)
    if isinstance(protocol, Phonons):
        ids = [plan.structure.material_id if isinstance(plan, Simulation) else "" for plan in plans]
        known = [
            best_known(workspace, name, ids) for name in ("chain_tc", "classical_cv", "density")
        ]
        for column in mean_free_paths(results, *known):
            results.insert_column(results.get_column_index("replicas"), column)
    return results
