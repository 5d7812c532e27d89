"""A report's folder and its MLflow run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id


@contextmanager
def tracked_report(
    workspace: Workspace, experiment: str, name: str
) -> Iterator[tuple[Tracker, str, Path]]:
    """The tracker, the run's id, and a folder whose files become its artifacts."""
    tracker = Tracker(workspace)
    with tracker.run(experiment, name, {"prefect_flow_run_id": flow_run_id()}) as run_id:
        folder = workspace.folder("reports", run_id)
        yield tracker, run_id, folder
        tracker.client.log_artifacts(run_id, str(folder))
