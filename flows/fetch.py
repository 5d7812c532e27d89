"""The fetch flow."""

import polars as pl

from polyscout import progress
from polyscout.data.published import SETS
from polyscout.data.table import open_table
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.store.measurements import IngestReport
from polyscout.store.revisions import Intent
from polyscout.store.workspace import Workspace
from polyscout.tasks.ingest import read_published_table, store_measurements


@pipeline
def fetch_flow(
    workspace: Workspace, name: str, frame: pl.DataFrame
) -> tuple[list[IngestReport], dict[str, str]]:
    """Store a published set's table. Also returns the properties that could not take it, and why."""
    published, table = SETS[name], open_table(frame, [], name=name)
    batches, refused = [], {}
    for done, (prop, layout) in enumerate(published.measured):
        progress.report(f"Reading {name}", done, len(published.measured))
        try:
            batches.append(
                read_published_table(workspace, table, prop, layout, published.copies_from)
            )
        except PolyscoutError as error:
            refused[prop] = str(error)
    progress.report(f"Reading {name}", 1, 1)
    credit = published.attribution
    return store_measurements(workspace, batches, credit, Intent()) if batches else [], refused
