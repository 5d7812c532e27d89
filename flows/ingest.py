"""The ingest flow."""

from polyscout import progress
from polyscout.data.layout import Layout
from polyscout.data.table import Table
from polyscout.flows.common import pipeline
from polyscout.store.measurements import IngestReport
from polyscout.store.revisions import Intent
from polyscout.store.workspace import Workspace
from polyscout.tasks.ingest import read_table, store_measurements


@pipeline
def ingest_flow(
    workspace: Workspace,
    table: Table,
    measured: list[tuple[str, Layout]],
    intent: Intent,
) -> list[IngestReport]:
    """Store one or more properties from a table, all or none."""
    progress.report("Reading measurements")
    batches = [read_table(workspace, table, name, layout) for name, layout in measured]
    return store_measurements(workspace, batches, None, intent)
