"""The verb that traces a material."""

import re

import polars as pl

from polyscout.api.labels import shown_property
from polyscout.chem.notation import stored_material
from polyscout.errors import PolyscoutError
from polyscout.store.lineage import trace
from polyscout.store.workspace import Location, Workspace


def lineage(
    name: str, material: str, *, unit: str | None = None, workspace: Location = None
) -> pl.DataFrame:
    """All that the predictions and measurements of a SMILES or material id rest on."""
    opened = Workspace.open(workspace)
    found = trace(opened, shown_property(name, unit, workspace=opened), material_id(material))
    if found.is_empty():
        raise PolyscoutError(
            f"{material[:100]} has not been measured for {name}, which has no model. Train one first."
        )
    return found


def material_id(material: str) -> str:
    if re.fullmatch(r"[A-Z]-[0-9a-f]{16,}", material.strip()):
        return material.strip()
    try:
        return stored_material(material).material_id
    except ValueError as error:
        raise PolyscoutError(
            f"{material[:100]} is no material id, and as a structure: {error}."
        ) from None
