"""Models of the public data, for a workspace that has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import polars as pl

from polyscout import progress
from polyscout.api.labels import with_model_facts
from polyscout.data.properties import proper_key
from polyscout.data.published import SETS
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated
from polyscout.store.sql import select
from polyscout.store.starter import chosen_properties, has_current_model, is_stored, sets_of
from polyscout.store.workspace import Location, Workspace


@dataclass(frozen=True)
class Starter:
    sets: pl.DataFrame  # Each `set` in use, with its `credit` and `licence`.
    models: pl.DataFrame  # The one in use for each property, and whether it is `new`.
    failed: dict[str, str]  # Sets and properties, each with the reason.


def starter(
    properties: str | Sequence[str] = (),
    *,
    mirror: str | PathLike[str] | None = None,
    workspace: Location = None,
) -> Starter:
    """Fetch the public sets, and train a model for each of their properties or for those named.

    It does only what is still to do, and a model that exists changes only through the retraining gate.
    """
    names = chosen_properties([properties] if isinstance(properties, str) else properties)
    opened, sets = Workspace.open(workspace), sets_of(names)
    with opened.exclusive("starter", "running starter in this workspace"):
        before = _models(opened, names)["model_id"]
        lacking = [name for name in sets if not is_stored(opened, name)]
        tables, unavailable = _download(lacking, None if mirror is None else str(mirror))
        if len(unavailable) == len(sets):
            raise PolyscoutError(unavailable[sets[0]])
        failed = {}
        if tables or not all(has_current_model(opened, name) for name in names):
            with orchestrated(opened):
                from polyscout.flows.starter import starter_flow

                failed = starter_flow(opened, tables, names)
    credits = [(n, SETS[n].credit, SETS[n].licence) for n in sets if n not in unavailable]
    models = with_model_facts(opened, _models(opened, names))
    return Starter(
        pl.DataFrame(credits, ["set", "credit", "licence"], orient="row"),
        models.with_columns(new=~pl.col("model_id").is_in(before.implode())).drop("model_id"),
        unavailable | failed,
    )


def _download(
    names: Sequence[str], mirror: str | None
) -> tuple[dict[str, pl.DataFrame], dict[str, str]]:
    """The table of each set, or else why it cannot be had."""
    tables, unavailable = {}, {}
    for done, name in enumerate(names, start=1):
        try:
            tables[name] = SETS[name].download(mirror)
        except PolyscoutError as error:
            unavailable[name] = str(error)
        progress.report("Fetching the public sets", done, len(names))
    return tables, unavailable


def _models(workspace: Workspace, names: Sequence[str]) -> pl.DataFrame:
    sql = """SELECT property, fidelity, materials, r2, rmse, coverage, model_id
             FROM champions ORDER BY property"""
    models = select(workspace, sql)
    return models.filter(
        pl.Series([proper_key(n) in names for n in models["property"]], dtype=pl.Boolean)
    )
