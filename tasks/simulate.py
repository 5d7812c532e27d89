"""The task of one simulation."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Event

from polyscout.md.engine import Engine, StoppedError
from polyscout.md.runner import Run, run_simulation
from polyscout.store.simulations import Simulation, add_run, finished_runs
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step


@dataclass(frozen=True)
class Controls:
    engine: Engine
    time_limit_s: float
    stop: Event
    on_progress: Callable[[str, float], None]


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
    tracker, protocol, folder = (
        Tracker(workspace),
        simulation.protocol,
        simulation.folder(workspace),
    )
    tags = {
        "simulation_id": simulation.simulation_id,
        "prefect_flow_run_id": flow_run_id(),
        "error": (run.error or "")[:4000],
    }
    params = {"smiles": run.smiles, "fidelity": simulation.fidelity, "versions": run.versions}
    metrics = {"cpu_s": run.cpu_s}
    if outcome := run.outcome:
        metrics |= {
            key: value for key, value in outcome.details.items() if not isinstance(value, str)
        }
        metrics |= {protocol.measures: outcome.value, f"{protocol.measures}_stderr": outcome.stderr}
        metrics["converged"] = float(outcome.converged)
    experiment, name = f"simulate {protocol.name}", run.smiles[:200]
    with tracker.run(experiment, name, tags, succeeded=outcome is not None) as run_id:
        tracker.log(run_id, params | run.settings, metrics)
        last_log = [] if outcome else sorted(folder.glob("*.log"))[-1:]
        for path in [folder / "run.json", *folder.glob("*.png"), *last_log]:
            tracker.client.log_artifact(run_id, str(path))
    return run_id


@step
def simulate_one(workspace: Workspace, simulation: Simulation, controls: Controls) -> Run:
    key = simulation.simulation_id
    with _alone_with(workspace, key, controls.stop):
        if finished := finished_runs(workspace, [key]):
            return finished[key]
        run = run_simulation(
            simulation.protocol,
            simulation.structure,
            simulation.folder(workspace),
            controls.engine,
            controls.time_limit_s,
            controls.stop,
            lambda share: controls.on_progress(key, share),
        )
        run_id = _track(workspace, simulation, run)
        add_run(workspace, simulation, run, mlflow_run_id=run_id, flow_run_id=flow_run_id())
    return run
