"""The verb that ranks a library."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from polyscout import progress
from polyscout.api.frames import as_table, like
from polyscout.api.upkeep import model_in_use
from polyscout.campaigns.filters import simulated_limits
from polyscout.campaigns.settings import Filters, ScreenSettings
from polyscout.data.condition_columns import At, check_known
from polyscout.data.output import with_results
from polyscout.data.table import Source
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.models.trained import load_model, read_info
from polyscout.settings import validated
from polyscout.store.models import champion
from polyscout.store.workspace import Location, Workspace

if TYPE_CHECKING:
    from polyscout.flows.screen import ScreenReport


def screen(
    name: str,
    source: Source,
    *,
    unit: str | None = None,
    at: At | None = None,
    top: int = 100,
    minimize: bool = False,
    passing: bool = False,
    filters: Filters | Mapping[str, Any] | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> "ScreenReport":
    """Rank a library. The report's `hits` are the best `top` distinct materials, best first.

    `filters` has the keys of a campaign's filters. The hits are then the best that pass.
    Conditions come from the library's columns, else from `at`.
    """
    if top < 1:
        raise PolyscoutError(f"--top is {top}; ask for at least one candidate.")
    opened = Workspace.open(workspace)
    settings = ScreenSettings(
        top=top,
        minimize=minimize,
        passing=passing,
        filters=validated(Filters, filters or {}, "The filters"),
        at=dict(at or {}),
        smiles_column=smiles_column,
        sheet=sheet,
    )
    _check_filters(opened, name, settings.filters)
    folder = model_in_use(opened, name)
    for limited in settings.filters.limits:
        if champion(opened, limited) != folder:
            model_in_use(opened, limited)
    model = load_model(folder)
    limiting = [read_info(champion(opened, each)) for each in settings.filters.limits]
    check_known(settings.at, [info.prop for info in (model.info, *limiting)])
    for notice in simulated_limits(limiting):
        progress.log.warning(notice)
    shown, source = model.info.shown(unit), as_table(source)
    if passing and not model.info.recipe.vote:
        raise PolyscoutError("--passing needs a model whose recipe has a vote, such as huang2023.")
    # A bad file is refused before the server starts.
    model.info.encoding.sources(model.open_candidates(source, smiles_column, sheet), at)
    with orchestrated(opened):
        from polyscout.flows.screen import run_screen

        report = run_screen(opened, folder, source, settings)
    hits = with_results(report.hits, pl.DataFrame(), reserved=["unit", "basis", "level"])
    return replace(report, hits=like(source, shown.predictions(hits)), shown=shown)


def _check_filters(workspace: Workspace, name: str, filters: Filters) -> None:
    if not filters.need_structures:
        return
    props = {each: read_info(champion(workspace, each)).prop for each in (name, *filters.limits)}
    if plain := [prop.name for prop in props.values() if prop.features]:
        raise PolyscoutError(
            f"The materials of {plain[0]} have no structures, which every filter but "
            "--in-domain needs."
        )
    for limited, limit in filters.limits.items():
        limit.check(props[limited], partial(_inequality, limited))


def _inequality(name: str, end: str, value: str) -> str:
    return f"'{name}{'>=' if end == 'min' else '<='}{value}'"
