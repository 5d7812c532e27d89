"""Keeping the workspace's server up between calls."""

from collections.abc import Iterator
from contextlib import contextmanager

from polyscout.flows.server import prefect_server
from polyscout.store.workspace import Location, Workspace


@contextmanager
def session(workspace: Location = None) -> Iterator[Workspace]:
    """Inside this, `ingest`, `train` and `screen` share one server and save its start-up."""
    opened = Workspace.open(workspace)
    with prefect_server(opened):
        yield opened
