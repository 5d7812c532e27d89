"""The steps of ingesting a table."""

from polyscout.data.measurements import Batch
from polyscout.store.measurements import IngestReport, add_batches
from polyscout.store.published import read_published
from polyscout.store.readings import read_batch
from polyscout.store.revisions import Intent
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step

read_table = step(read_batch)


read_published_table = step(read_published)


@step
def store_measurements(
    workspace: Workspace, batches: list[Batch], credit: str | None, intent: Intent
) -> list[IngestReport]:
    return add_batches(workspace, batches, credit, flow_run_id(), intent)
