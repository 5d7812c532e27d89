"""The one runner for all protocols: write, run stage by stage, analyse."""

import re
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from polyscout.chem.identity import Structure
from polyscout.data.output import replacing, sync
from polyscout.md.engine import Engine, SimulationError, TimedOutError
from polyscout.md.protocol import Outcome, Protocol


class Run(BaseModel):
    """A simulation's state, kept in its folder as `run.json`."""

    smiles: str
    settings: dict[str, object]
    status: Literal["running", "done", "failed", "timed out"] = "running"
    stages: list[Annotated[str, Field(pattern=r"^\d+-[a-z]+$")]] = []  # They go into scripts.
    steps: int = 0
    cpu_s: float = 0.0
    versions: dict[str, str] = {}
    outcome: Outcome | None = None
    error: str | None = None

    def save(self, folder: Path) -> None:
        with replacing(folder / "run.json") as temporary:
            temporary.write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Run | None":
        path = folder / "run.json"
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None


def run_simulation(
    protocol: Protocol,
    structure: Structure,
    folder: Path,
    engine: Engine,
    time_limit_s: float = float("inf"),
    stop: Event | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Run:
    """Start or resume the simulation in `folder`. A failure is returned, not raised."""
    run = Run.load(folder) or Run(smiles=structure.smiles, settings=protocol.model_dump())
    if run.status == "done":
        return run
    folder.mkdir(parents=True, exist_ok=True)
    deadline, stop = time.monotonic() + time_limit_s, stop or Event()
    run.status, run.error = "running", None
    try:
        if not run.stages:
            run.versions = {name: version(name) for name in ("polyscout", "rdkit")}
            for name, text in protocol.write(structure).items():
                (folder / name).write_text(text, encoding="utf-8")
        while stage := protocol.next_stage(folder, run.stages):
            script = folder / f"{stage.name}.in"
            script.write_text(stage.script, encoding="utf-8")
            run.cpu_s += engine.run(
                script,
                deadline,
                stop,
                lambda step: on_progress(min((run.steps + step) / protocol.least_steps(), 0.95)),
            )
            run.versions["lammps"] = _checked_version(script.with_suffix(".log"))
            protocol.condense(folder, stage.name)
            run.stages.append(stage.name)
            run.steps += stage.steps
            for path in folder.glob(f"{stage.name}.*"):
                sync(path)
            run.save(folder)
        run.status, run.outcome = "done", protocol.analyse(folder, run.stages)
    except (SimulationError, ValueError, RuntimeError, FileNotFoundError) as error:
        run.status = "timed out" if isinstance(error, TimedOutError) else "failed"
        run.error = str(error)
    run.save(folder)
    return run


def _checked_version(log: Path) -> str:
    text = log.read_text(errors="replace")
    if re.search(r"^ +\d+ .*\b(nan|inf)\b", text, re.MULTILINE):
        raise SimulationError(f"the energy is not finite; see {log}")
    if not (found := re.match(r"LAMMPS \((.+)\)", text)):
        raise SimulationError(f"{log} is no LAMMPS log")
    return found[1]
