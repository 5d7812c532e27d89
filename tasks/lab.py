"""A round's sheet for the lab, its results, and their corrections."""

import hashlib
from pathlib import Path

import polars as pl

from polyscout import progress
from polyscout.campaigns.progress import Progress
from polyscout.campaigns.sheets import SUFFIXES, VALUES, Sheet, read_sheet
from polyscout.data.conditions import as_columns
from polyscout.data.levels import stated_levels
from polyscout.data.materials import names_of
from polyscout.data.output import write_table
from polyscout.data.shown import INTERVAL, Shown, showing
from polyscout.models.assumptions import caveats_of
from polyscout.store.campaigns import campaign_folder
from polyscout.store.levels import is_guessed, state_basis
from polyscout.store.parts import WRITER
from polyscout.store.sheets import (
    Reading,
    add_reading,
    last_readings,
    other_columns,
    store_others,
    store_sheet,
    values_ever_stored,
)
from polyscout.store.workspace import Workspace
from polyscout.tasks.step import flow_run_id, step


@step
def ask_the_lab(workspace: Workspace, it: Progress, picks: pl.DataFrame) -> Path | None:
    """Write the round's sheet, or take its results in. Returns the sheet while some are missing."""
    number, name = len(it.rounds), it.campaign.name
    if number in last_readings(workspace, name):
        return None
    if not (files := _files(workspace, it, number)):
        _take_as_measured(workspace, it)
        shown = showing(it.prop).at_level(*it.rounds["model_fidelity", "model_basis"].row(-1))
        write_table([_blank_sheet(picks, shown)], path := _path(workspace, it, number, ".csv"))
        return path
    sheet = _filled_in(it, number, list(files))
    wanted = set(picks.filter(pl.col("verified").is_null())["material_id"])
    if wanted - (sheet.answered if sheet else set()):
        return sheet.path if sheet else next(iter(files))
    if sheet:
        _store(workspace, it, number, sheet, None)
    values = sheet.values if sheet else VALUES.to_frame()
    add_reading(workspace, name, number, Reading(list(files.values()), values))
    return None


def _take_as_measured(workspace: Workspace, it: Progress) -> None:
    """A lab measures, unless the user or the name of its level says otherwise."""
    level = it.campaign.verify.level
    with workspace.lock(WRITER):
        if is_guessed(workspace, it.prop, level):
            state_basis(workspace, it.prop, stated_levels([level], "measured"))


def _blank_sheet(picks: pl.DataFrame, shown: Shown) -> pl.DataFrame:
    """A column named `unit` would be read as that of the lab's values, so it has a longer name."""
    heading = shown.prop.model_copy(update={"unit": shown.unit}).label
    return shown.table(
        picks.select("smiles", *INTERVAL), INTERVAL, column="prediction_unit"
    ).select(
        "smiles",
        *as_columns(picks["conditions"], shown.prop.conditions),
        pl.lit(None, pl.String).alias(heading),
        pl.col(INTERVAL).round_sig_figs(4),
        "prediction_unit",
        "prediction_basis",
        names_of(picks["material_id"], picks["smiles"]),
        caveats_of(shown.prop, shown.level or "", picks),
    )


@step
def reread_sheets(workspace: Workspace, it: Progress) -> None:
    """Store what has changed in the sheets that have been taken in."""
    readings = last_readings(workspace, it.campaign.name)
    for number in sorted({*readings, *it.rounds.filter("done")["round"]}):
        files, last = _files(workspace, it, number), readings.get(number)
        edited = [path for path, key in files.items() if not last or key not in last.fingerprints]
        if not (sheet := _filled_in(it, number, edited)):
            continue
        before = last.values if last else values_ever_stored(workspace, it, number, sheet)
        if count := _store(workspace, it, number, sheet, before):
            progress.log.info(f"{sheet.path.name} has changed for {count:,} material(s).")
        add_reading(
            workspace, it.campaign.name, number, Reading(list(files.values()), sheet.values)
        )


def _store(
    workspace: Workspace, it: Progress, number: int, sheet: Sheet, before: pl.DataFrame | None
) -> int:
    """Nothing is stored unless every column can be read."""
    sheet.check_scale(it.picks)
    others = other_columns(workspace, it, number, sheet)
    count = store_sheet(workspace, it, number, sheet, before, flow_run_id())
    store_others(workspace, others, flow_run_id())
    return count


def _path(workspace: Workspace, it: Progress, number: int, suffix: str) -> Path:
    return campaign_folder(workspace, it.campaign) / (it.rounds["snapshot"][number - 1] + suffix)


def _files(workspace: Workspace, it: Progress, number: int) -> dict[Path, str]:
    """The fingerprint of each file of a round's sheet, the newest first."""
    paths = filter(Path.exists, (_path(workspace, it, number, suffix) for suffix in SUFFIXES))
    newest_first = sorted(paths, key=lambda path: -path.stat().st_mtime)
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in newest_first}


def _filled_in(it: Progress, number: int, paths: list[Path]) -> Sheet | None:
    """The first with any answer. The blank CSV stays beside a sheet that was saved as xlsx."""
    heading, level = it.rounds["property"][number - 1], it.campaign.verify.level
    sheets = (read_sheet(path, it.prop, level, heading) for path in paths)
    return next((sheet for sheet in sheets if sheet.answered), None)
