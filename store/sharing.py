"""A workspace's model as others get it."""

from pathlib import Path

import polars as pl

from polyscout import pages
from polyscout.models.caveats import caveats
from polyscout.models.shareable import copy_shareable
from polyscout.models.skill import skill_notice
from polyscout.models.trained import read_info
from polyscout.models.training_set import lent_rows, training_rows
from polyscout.store.changes import source_credits
from polyscout.store.stale import lost_rows
from polyscout.store.workspace import Workspace


def shared_notices(workspace: Workspace, folder: Path) -> list[str]:
    """What its recipient must know. They have no workspace in which to mend it."""
    notices = [notice] if (notice := skill_notice(folder)) else []
    if lost := len(lost_rows(workspace, folder)):
        notices.append(
            f"This model of {read_info(folder).prop.name} is stale: {lost:,} of the measurements "
            "that it learned from had been corrected or withdrawn when it was handed over."
        )
    return notices


def private_lenders(workspace: Workspace, folder: Path) -> list[str]:
    """The other properties of which the model carries more than public data have taught."""
    if (lent := lent_rows(folder)) is None:
        return []
    private = lent.join(source_credits(workspace).drop_nulls("credit"), "source_id", "anti")
    return sorted(set(private["property"]) - {read_info(folder).prop.name})


def write_shared(workspace: Workspace, folder: Path, target: Path) -> None:
    """Into an empty folder: the model without its rows, and a card that names none."""
    info = copy_shareable(folder, target)
    learned = (rows for rows in (training_rows(folder), lent_rows(folder)) if rows is not None)
    sources = pl.concat(rows.select("source_id") for rows in learned).unique()
    credits = source_credits(workspace).join(sources, "source_id")["credit"]
    page = pages.render(
        "shared_card.html",
        info=info,
        shown=info.as_stored,
        notices=shared_notices(workspace, folder),
        caveats=caveats(info, info.as_stored),
        credits=credits.drop_nulls().unique().sort().to_list(),
        recipe=info.recipe.model_dump_json(indent=2, exclude_none=True),
    )
    (target / "card.html").write_text(page, "utf-8")
