"""Saved models, and which one `predict` and `screen` use."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from polyscout.data.properties import name_key, named, proper_key
from polyscout.errors import PolyscoutError
from polyscout.models.trained import ModelInfo, read_info
from polyscout.settings import digest
from polyscout.store.parts import WRITER, append, now
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


def safe_name(name: str) -> str:
    """MLflow forbids some characters in names; a hash keeps the changed names apart."""
    safe = re.sub(r"[^\w -]", "_", name)
    return name if safe == name else f"{safe}-{digest(name)[:6]}"


def model_folder(workspace: Workspace, model_id: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]+", model_id):
        raise PolyscoutError(f"{model_id!r} is no model id. Train the model again.")
    return workspace.folder("models") / model_id


def champions(workspace: Workspace) -> dict[str, Path]:
    """The folder of the model in use, for each property that has one."""
    rows = select(workspace, "SELECT property, model_id FROM champions ORDER BY property").rows()
    return {name: model_folder(workspace, model_id) for name, model_id in rows}


def champion_or_none(workspace: Workspace, name: str) -> Path | None:
    return named({name_key(prop): folder for prop, folder in champions(workspace).items()}, name)


def champion(workspace: Workspace, name: str) -> Path:
    if folder := champion_or_none(workspace, name):
        return folder
    held = champions(workspace)
    others = f", only of {', '.join(held)}" if held else ""
    raise PolyscoutError(
        f"The workspace {workspace.root} has no model of {name!r}{others}. "
        + how_to_get_one(name, has_any=bool(held))
    )


def how_to_get_one(name: str = "PROPERTY", has_any: bool = False) -> str:
    """Advice for a workspace that lacks a model of this property, and perhaps any."""
    from polyscout.store.starter import PROPERTIES  # It imports this module.

    train = f"measurements, then run: polyscout train {name}"
    if proper_key(name) in PROPERTIES:
        return f"For one from public data, run: polyscout starter. Or ingest your own {train}"
    if has_any:
        return f"Ingest or fetch {train}"
    return f"For models of common properties, run: polyscout starter. Or ingest your own {train}"


def add_model(
    workspace: Workspace,
    model_id: str,
    info: ModelInfo,
    promoted: bool,
    **lineage: str | int | None,
) -> None:
    row = {"model_id": model_id, "property": info.prop.name, "created": now()}
    facts = {"fidelity": info.fidelity, "recipe": info.recipe.name, "materials": info.materials}
    facts["basis"] = info.basis
    models = pl.DataFrame([row | facts | info.scores.model_dump() | lineage])
    if promoted:
        _promote(workspace, row, models=models)
    else:
        with workspace.lock(WRITER):
            append(workspace, models=models)


def _promote(workspace: Workspace, row: dict[str, Any], **tables: pl.DataFrame) -> None:
    with workspace.lock(WRITER):
        sequence = select(workspace, "SELECT count(*) + 1 FROM promotions").item()
        append(workspace, promotions=pl.DataFrame([row | {"sequence": sequence}]), **tables)


def add_decisions(workspace: Workspace, decisions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rows = [decision | {"created": now()} for decision in decisions]
    if rows:
        with workspace.lock(WRITER):
            append(workspace, decisions=pl.DataFrame(rows))
    return rows


def is_settled(workspace: Workspace, info: ModelInfo, data_state: str) -> bool:
    """Whether the last decision or rollback left this model, or its twin, with these very data."""
    sql = "SELECT data_state, model_id FROM decisions WHERE property = ? ORDER BY created DESC LIMIT 1"
    return any(
        # A model that was rebuilt for new libraries has a new id and the same data.
        state == data_state and read_info(model_folder(workspace, kept)).data_hash == info.data_hash
        for state, kept in select(workspace, sql, info.prop.name).rows()
    )


def roll_back(workspace: Workspace, data_state: str, name: str, version: int | None) -> int:
    """The decision holds until the data change again."""
    current = champion(workspace, name).name
    sql = """SELECT model_id, version, model_id IN (SELECT model_id FROM promotions) AS was_used
             FROM models WHERE property = ? ORDER BY created"""
    history = select(workspace, sql, name)
    earlier = history.head(history["model_id"].index_of(current) or 0).filter("was_used")
    choices = earlier if version is None else history.filter(version=version)
    if choices.is_empty():
        wanted = "earlier model" if version is None else f"version {version}"
        raise PolyscoutError(
            f"{name} has no {wanted}. Its versions are {history['version'].to_list()}."
        )
    model_id, number = choices["model_id", "version"].row(-1)
    row = {"model_id": model_id, "property": name, "created": now()}
    facts = {
        "promoted": False,
        "reason": f"rolled back to version {number}",
        "previous_model_id": current,
    }
    _promote(workspace, row, decisions=pl.DataFrame([row | facts | {"data_state": data_state}]))
    return int(number)
