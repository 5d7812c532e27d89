"""The screen flow."""

from contextlib import nullcontext
from dataclasses import dataclass

import polars as pl

from polyscout import progress
from polyscout.data.table import Table
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.parallel import in_order, process_pool, worth_sharing
from polyscout.screening.shortlist import keep_best
from polyscout.store.parts import staging
from polyscout.store.workspace import Workspace
from polyscout.tasks.screen import Screen, annotate_hits, score_chunk, store_predictions
from polyscout.tasks.step import flow_run_id

_REJECTIONS_SHOWN = 10


@dataclass(frozen=True)
class ScreenReport:
    screen_id: str
    hits: pl.DataFrame
    rows: int
    materials: int
    rejected: int
    first_rejected: pl.DataFrame  # `row` and `reason`; the store has them all.


@pipeline
def screen_flow(workspace: Workspace, name: str, screen: Screen, table: Table) -> ScreenReport:
    """Predict every candidate, store the predictions, and return the best."""
    share, chunks = worth_sharing(table.chunks())
    best, first_rejected, rows, rejected = pl.DataFrame(), pl.DataFrame(), 0, 0
    with staging(workspace) as folder:
        with process_pool() if share else nullcontext() as pool:
            for part in in_order(lambda c: score_chunk.submit(screen, folder, c, pool), chunks):
                both = pl.concat([best, part.best], how="diagonal")
                best = keep_best(both, screen.top, screen.minimize)
                both = pl.concat([first_rejected, part.rejected], how="diagonal")
                first_rejected = both.head(_REJECTIONS_SHOWN)
                rows, rejected = rows + part.rows, rejected + len(part.rejected)
                progress.report("Screening", rows)
        if rejected == rows:
            row, reason = first_rejected.row(0)
            raise PolyscoutError(f"No row of {table.name} can be used. Row {row}: {reason}.")
        materials = store_predictions(
            workspace,
            folder,
            screen.screen_id,
            property=name,
            model_id=screen.predictor.folder.name,
            source=table.name,
            flow_run_id=flow_run_id(),
        )
    hits = annotate_hits(workspace, name, screen, best)
    return ScreenReport(screen.screen_id, hits, rows, materials, rejected, first_rejected)
