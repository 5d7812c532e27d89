"""Saved models, and which one `predict` and `screen` use."""

import re
from pathlib import Path

import polars as pl

from polyscout.data.properties import name_key
from polyscout.errors import PolyscoutError
from polyscout.models.trained import ModelInfo
from polyscout.store.parts import WRITER, append, now
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


def model_folder(workspace: Workspace, model_id: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]+", model_id):
        raise PolyscoutError(f"{model_id!r} is no model id. Train the model again.")
    return workspace.folder("models") / model_id


def champion(workspace: Workspace, name: str) -> Path:
    champions = select(workspace, "SELECT property, model_id FROM champions")
    for prop, model_id in champions.iter_rows():
        if name_key(prop) == name_key(name):
            return model_folder(workspace, model_id)
    others = f", only of {', '.join(champions['property'])}" if len(champions) else ""
    raise PolyscoutError(
        f"The workspace {workspace.root} has no model of {name!r}{others}. "
        f"Ingest or fetch measurements, then run: polyscout train {name}"
    )


def add_champion(
    workspace: Workspace, model_id: str, info: ModelInfo, **lineage: str | int | None
) -> None:
    row = {"model_id": model_id, "property": info.prop.name, "created": now()}
    facts = {"fidelity": info.fidelity, "recipe": info.recipe.name, "materials": info.materials}
    with workspace.lock(WRITER):
        sequence = select(workspace, "SELECT count(*) + 1 FROM promotions").item()
        append(
            workspace,
            models=pl.DataFrame([row | facts | info.scores.model_dump() | lineage]),
            promotions=pl.DataFrame([row | {"sequence": sequence}]),
        )
