"""The task of one simulation."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Event

from polyscout.md.columns import UNITS
from polyscout.md.engine import Engine, StoppedError
from polyscout.md.runner import Run, run_simulation
from polyscout.store.simulations import Simulation, add_run, finished_runs
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step


@dataclass(frozen=True)
class Controls:
    engine: Engine
    cores_each: int
    time_limit_s: float
    batch: str  # The lock that the flow holds.
    on_progress: Callable[[str, float], None] | None


class _FlowHasEnded(Event):
    """It is read from the workspace, so it reaches a task on any machine, however the flow ends."""

    def __init__(self, workspace: Workspace, batch: str) -> None:
        self.workspace, self.batch = workspace, batch

    def is_set(self) -> bool:
        return not (
            (self.workspace.root / "locks" / self.batch).exists()
            and self.workspace.is_locked(self.batch)
        )

    def wait(self, timeout: float | None = None) -> bool:
        time.sleep(timeout or 0)
        return self.is_set()


@contextmanager
def _alone_with(workspace: Workspace, name: str, stop: Event) -> Iterator[None]:
    """Wait while another command runs the same simulation."""
    with ExitStack() as stack:
        while not stop.is_set():
            try:
                stack.enter_context(workspace.lock(name, wait=False))
            except BlockingIOError:
                stop.wait(0.5)
            else:
                yield
                return
        raise StoppedError


def _track(workspace: Workspace, simulation: Simulation, run: Run) -> str:
    tracker = Tracker(workspace)
    protocol = simulation.protocol
    folder = simulation.folder(workspace)
    tags = {
        "simulation_id": simulation.simulation_id,
        "prefect_flow_run_id": flow_run_id(),
        "error": (run.error or "")[:4000],
    }
    params = {"smiles": run.smiles, "fidelity": simulation.fidelity, "versions": run.versions}
    metrics = {"cpu_s": run.cpu_s}
    if outcome := run.outcome:
        metrics |= {
            key: value
            for key, value in protocol.results(outcome).items()
            if not isinstance(value, str)
        }
        metrics["converged"] = float(outcome.converged)
    tags |= {"basis": "simulated"} | {
        f"{key}_unit": UNITS[key] for key in metrics if UNITS.get(key)
    }
    experiment, name = f"simulate {protocol.name}", run.smiles[:200]
    with tracker.run(experiment, name, tags, succeeded=outcome is not None) as run_id:
        tracker.log(run_id, params | run.settings, metrics)
        last_log = [] if outcome else sorted(folder.glob("*.log"))[-1:]
        for path in [folder / "run.json", *folder.glob("*.png"), *last_log]:
            tracker.client.log_artifact(run_id, str(path))
    return run_id


@step
def simulate_one(workspace: Workspace, simulation: Simulation, controls: Controls) -> Run:
    """Works in the simulation's folder alone, so a worker needs neither the store nor MLflow."""
    key, stop = simulation.simulation_id, _FlowHasEnded(workspace, controls.batch)
    with _alone_with(workspace, key, stop):
        return run_simulation(
            simulation.protocol,
            simulation.material,
            simulation.folder(workspace),
            controls.engine.over(
                min(controls.cores_each, simulation.protocol.useful_ranks(simulation.material))
            ),
            controls.time_limit_s,
            stop,
            lambda share: controls.on_progress(key, share) if controls.on_progress else None,
            simulation.relatives(workspace),
        )


def record(workspace: Workspace, simulation: Simulation, run: Run) -> Run:
    """Unless another command has just recorded the same result."""
    with workspace.lock("simulations"):
        stored = finished_runs(workspace, [simulation.simulation_id]).get(simulation.simulation_id)
        if not (stored and stored.satisfies(simulation.protocol)):
            run_id = _track(workspace, simulation, run)
            add_run(workspace, simulation, run, mlflow_run_id=run_id, flow_run_id=flow_run_id())
    return run
