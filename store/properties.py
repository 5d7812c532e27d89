"""The properties that a workspace knows, and their fidelity levels."""

from polyscout.data.properties import (
    BUILT_IN,
    MIN_MATERIALS,
    Property,
    checked_name,
    level_name,
    name_key,
    rank_levels,
)
from polyscout.errors import PolyscoutError
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


def stored_properties(workspace: Workspace) -> dict[str, Property]:
    rows = select(workspace, "SELECT * RENAME (property AS name) FROM properties")
    return {name_key(row["name"]): Property(**row) for row in rows.iter_rows(named=True)}


def resolve(workspace: Workspace, name: str) -> tuple[Property, bool]:
    """The stored, built-in or new property of this name, and whether it is stored."""
    name = checked_name(name, "property")
    if stored := stored_properties(workspace).get(name_key(name)):
        return stored, True
    return BUILT_IN.get(name_key(name)) or Property(name=name), False


def require(workspace: Workspace, name: str) -> Property:
    prop, stored = resolve(workspace, name)
    if not stored:
        held = ", ".join(other.name for other in stored_properties(workspace).values())
        raise PolyscoutError(
            f"The workspace {workspace.root} has no measurements of {name!r}"
            f"{f', only of {held}' if held else ''}. Add some with ingest or fetch."
        )
    return prop


def level_sizes(workspace: Workspace, prop: Property) -> dict[str, int]:
    """The number of materials at each level, best level first."""
    sql = """SELECT fidelity, count(DISTINCT material_id) FROM measurements
             WHERE property = ? AND usable GROUP BY fidelity"""
    sizes = dict(select(workspace, sql, prop.name).iter_rows())
    return {level: sizes[level] for level in rank_levels(sizes)}


def training_level(workspace: Workspace, prop: Property, fidelity: str | None) -> str:
    """The level asked for, or else the best one that has enough materials."""
    sizes = level_sizes(workspace, prop)
    for level in [level_name(fidelity)] if fidelity else sizes:
        if sizes.get(level, 0) >= MIN_MATERIALS:
            return level
    held = ", ".join(f"{size} at level {level}" for level, size in sizes.items()) or "none"
    raise PolyscoutError(
        f"Training needs {MIN_MATERIALS} materials at {f'level {fidelity}' if fidelity else 'one level'}"
        f", and {prop.name} has {held}. Ingest more{', or choose another level' * bool(fidelity)}."
    )


def has_enough(workspace: Workspace, prop: Property) -> bool:
    return max(level_sizes(workspace, prop).values(), default=0) >= MIN_MATERIALS
