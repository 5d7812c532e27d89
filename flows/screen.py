"""The screen flow."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout import progress
from polyscout.campaigns.settings import ScreenSettings
from polyscout.data.materials import noting_ends
from polyscout.data.shown import Shown
from polyscout.data.table import Source, Table
from polyscout.errors import PolyscoutError
from polyscout.flows.cluster import dask_setting, spread
from polyscout.flows.common import pipeline
from polyscout.models.predictor import Predictor
from polyscout.models.skill import has_skill
from polyscout.models.trained import load_model
from polyscout.parallel import in_order, process_pool, worker_count, worth_sharing
from polyscout.screening.shortlist import keep_best
from polyscout.settings import digest
from polyscout.store.parts import staging
from polyscout.store.workspace import Workspace
from polyscout.tasks.screen import (
    Screen,
    annotate_hits,
    filter_candidates,
    score_chunk,
    store_predictions,
)
from polyscout.tasks.step import flow_run_id

_REJECTIONS_SHOWN = 10
_AHEAD_ON_DASK = 256  # Chunks; a cluster has more workers than this machine.


@dataclass(frozen=True)
class ScreenReport:
    screen_id: str
    hits: pl.DataFrame
    rows: int
    materials: int
    rejected: int
    first_rejected: pl.DataFrame  # `row` and `reason`; the store has them all.
    outside: int  # Rows of the library that are outside the model's domain.
    funnel: dict[str, int]  # How many were examined, and passed each filter. Empty without filters.
    has_skill: bool  # Of the model that ranked.
    shown: Shown  # The unit, the basis and the level of the hits' values.


def run_screen(
    workspace: Workspace,
    folder: Path,
    source: Source,
    settings: ScreenSettings,
    name: str | None = None,
) -> ScreenReport:
    """With the model in `folder`. `name` is the library's, if it is not a file."""
    model, smiles_column, sheet = load_model(folder), settings.smiles_column, settings.sheet
    table = model.open_candidates(source, smiles_column, sheet)
    table.name = name or table.name
    predictor = Predictor.for_table(folder, table, smiles_column, settings.at)
    conditions = (repr(each) for each in predictor.conditions)
    screen_id = digest(folder.name, table.fingerprint(), predictor.columns, sheet, *conditions)
    structures = None if model.info.prop.features else predictor.columns[0]
    job = Screen(screen_id, table.name, predictor, structures, settings)
    return spread(screen_flow, worker_count())(workspace, model.info.prop.name, job, table)


@pipeline
def screen_flow(workspace: Workspace, name: str, screen: Screen, table: Table) -> ScreenReport:
    """Predict every candidate, store the predictions, and return the best."""
    share, chunks = worth_sharing(noting_ends(table.chunks(), screen.smiles_column))
    best, first_rejected, rows, rejected = pl.DataFrame(), pl.DataFrame(), 0, 0
    settings, outside, funnel = screen.settings, 0, dict[str, int]()
    shown = load_model(screen.predictor.folder).info.as_stored
    with staging(workspace) as folder, staging(workspace) as scratch:
        with process_pool() if share and not dask_setting() else nullcontext() as pool:
            ahead = _AHEAD_ON_DASK if dask_setting() else None
            for part in in_order(
                lambda c: score_chunk.submit(screen, folder, scratch, c, pool), chunks, ahead
            ):
                both = pl.concat([best, part.best], how="diagonal")
                best = keep_best(both, settings.top, settings.minimize)
                both = pl.concat([first_rejected, part.rejected], how="diagonal")
                first_rejected = both.head(_REJECTIONS_SHOWN)
                rows, rejected = rows + part.rows, rejected + len(part.rejected)
                outside += part.outside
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
            **shown.facts,
            flow_run_id=flow_run_id(),
        )
        if settings.filters.departures():
            best, funnel = filter_candidates(workspace, settings, scratch)
    return ScreenReport(
        screen_id=screen.screen_id,
        hits=annotate_hits(workspace, name, screen, best),
        rows=rows,
        materials=materials,
        rejected=rejected,
        first_rejected=first_rejected,
        outside=outside,
        funnel=funnel,
        has_skill=has_skill(screen.predictor.folder),
        shown=shown,
    )
