"""The steps of ingesting a table."""

from polyscout.data.layout import Layout
from polyscout.data.measurements import Batch, read_measurements
from polyscout.data.table import Table
from polyscout.store.measurements import IngestReport, add_batches
from polyscout.store.properties import resolve
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step


@step
def read_table(workspace: Workspace, table: Table, name: str, layout: Layout) -> Batch:
    return read_measurements(table, layout, *resolve(workspace, name))


@step
def store_measurements(
    workspace: Workspace, batches: list[Batch], credit: str | None
) -> list[IngestReport]:
    return add_batches(workspace, batches, credit, flow_run_id())
