"""The steps of screening a library."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from polyscout.campaigns.filters import sieves, sift
from polyscout.campaigns.settings import ScreenSettings
from polyscout.data.materials import names_of
from polyscout.data.output import with_results
from polyscout.data.table import ERROR, ROW
from polyscout.models.assumptions import caveats_of
from polyscout.models.predictor import Predictor
from polyscout.models.trained import PREDICTION_COLUMNS, load_model
from polyscout.parallel import parallel_map
from polyscout.screening.shortlist import keep_best, sa_scores
from polyscout.store.models import champion
from polyscout.store.screens import publish_screen, stage_chunk
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import step

_ADDED = (
    "rank",
    "material_id",
    "smiles",
    *PREDICTION_COLUMNS,
    "sa_score",
    "has_data",
    "known_as",
    "caveat",
)


@dataclass(frozen=True)
class Screen:
    screen_id: str
    source: str
    predictor: Predictor
    smiles_column: str | None  # None for candidates without structures.
    settings: ScreenSettings


@dataclass(frozen=True)
class Scored:
    rows: int
    outside: int  # Rows outside the model's domain.
    best: pl.DataFrame
    rejected: pl.DataFrame  # `row` and `reason`.


@step
def score_chunk(
    screen: Screen, folder: Path, scratch: Path, rows: pl.DataFrame, pool: Executor | None
) -> Scored:
    """The predictions are staged in `folder`. If there are filters, the rows wait in `scratch`."""
    predicted = pool.submit(screen.predictor, rows).result() if pool else screen.predictor(rows)
    smiles = rows[screen.smiles_column] if screen.smiles_column else pl.lit(None)
    predicted = predicted.with_columns(smiles=smiles.cast(pl.String))
    stage_chunk(folder, screen.screen_id, screen.source, rows, predicted)
    others = rows.drop(screen.smiles_column or [])
    joined = with_results(others, predicted.with_columns(rows[ROW]), reserved=_ADDED)
    bad = pl.col(ERROR).is_not_null()
    settings = screen.settings
    candidates = joined.filter(~bad & (pl.col("passes") if settings.passing else True))
    if settings.filters.departures():
        candidates.write_parquet(scratch / f"{rows[ROW][0]}.parquet")
    return Scored(
        rows=len(rows),
        outside=len(joined.filter(~bad & ~pl.col("in_domain"))),
        best=keep_best(candidates, settings.top, settings.minimize),
        rejected=joined.filter(bad).select(row=ROW, reason=ERROR),
    )


@step
def filter_candidates(
    workspace: Workspace, settings: ScreenSettings, scratch: Path
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The best of all chunks that pass the filters, and the funnel."""
    chunks = pl.concat(
        (pl.scan_parquet(path, glob=False) for path in scratch.iterdir()), how="diagonal"
    )
    candidates = chunks.select(ROW, "material_id", "smiles", "prediction", "in_domain").collect()
    ranked = keep_best(candidates, len(candidates), settings.minimize)
    models = {name: load_model(champion(workspace, name)) for name in settings.filters.limits}
    passed, funnel = sift(ranked, sieves(settings.filters, models, at=settings.at), settings.top)
    whole_rows = chunks.filter(pl.col(ROW).is_in(passed[ROW].implode())).collect()
    return keep_best(whole_rows, settings.top, settings.minimize), funnel


store_predictions = step(publish_screen)


@step
def annotate_hits(
    workspace: Workspace, name: str, screen: Screen, best: pl.DataFrame
) -> pl.DataFrame:
    sql = "SELECT DISTINCT material_id FROM measurements WHERE property = ? AND usable"
    measured = select(workspace, sql, name).to_series().implode()
    scores: list[float | None] = [None] * len(best)
    if screen.smiles_column:
        parts = (part["smiles"].to_list() for part in best.iter_slices(1000))
        scores = [score for part in parallel_map(sa_scores, parts) for score in part]
    info = load_model(screen.predictor.folder).info
    hits = best.drop(ROW, ERROR).with_columns(
        rank=pl.int_range(1, len(best) + 1),
        sa_score=pl.Series(scores, dtype=pl.Float64),
        has_data=pl.col("material_id").is_in(measured),
        known_as=names_of(best["material_id"], best["smiles"]),
        caveat=caveats_of(info.prop, info.fidelity, best),
    )
    return hits.select(*_ADDED, pl.exclude(_ADDED))
