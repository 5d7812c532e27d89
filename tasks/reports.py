"""A report's folder and its MLflow run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from polyscout.data.shown import Shown
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id


def run_tags(shown: Shown) -> dict[str, str]:
    """Metrics are in the stored unit, whatever the user prefers."""
    return {"prefect_flow_run_id": flow_run_id(), **replace(shown, unit=shown.prop.unit).facts}


@contextmanager
def tracked_report(
    workspace: Workspace, shown: Shown, name: str
) -> Iterator[tuple[Tracker, str, Path]]:
    """The tracker, the run's id, and a folder whose files become its artifacts."""
    tracker = Tracker(workspace)
    with tracker.run(shown.prop.name, name, run_tags(shown)) as run_id:
        folder = workspace.folder("reports", run_id)
        yield tracker, run_id, folder
        tracker.client.log_artifacts(run_id, str(folder))
