"""The simulate flow."""

from threading import Event

from threadpoolctl import threadpool_limits

from polyscout import progress
from polyscout.flows.common import pipeline
from polyscout.md.engine import Engine
from polyscout.md.runner import Run
from polyscout.store.simulations import Simulation
from polyscout.store.workspace import Workspace
from polyscout.tasks.simulate import Controls, simulate_one


@pipeline
def simulate_flow(
    workspace: Workspace, simulations: list[Simulation], engine: Engine, time_limit_s: float
) -> list[Run]:
    """Run each simulation as a task. Each stores its own result as soon as it ends."""
    shares: dict[str, float] = {}

    def on_progress(key: str, share: float) -> None:
        shares[key] = share
        progress.report("Simulating", sum(list(shares.values())), len(simulations))

    controls, runs = Controls(engine, time_limit_s, Event(), on_progress), []
    try:
        with threadpool_limits(1):
            pending = [simulate_one.submit(workspace, each, controls) for each in simulations]
            for simulation, future in zip(simulations, pending, strict=True):
                runs.append(future.result())
                on_progress(simulation.simulation_id, 1)
    finally:
        controls.stop.set()
    return runs
