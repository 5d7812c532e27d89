"""The fidelity levels that a workspace holds, and the one to train on."""

from collections.abc import Iterable

import polars as pl

from polyscout.data.levels import Level, best_first, named_level, says_nothing
from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS, Property, level_name
from polyscout.errors import PolyscoutError
from polyscout.store.parts import append, now
from polyscout.store.schema import TABLES
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

# The user may correct a level's basis, which adds a row.
RECORDS = """(FROM levels QUALIFY 1 = row_number() OVER (
                 PARTITION BY property, fidelity ORDER BY stated DESC NULLS LAST))"""
FEW_WILL_DO = (
    f"{MIN_ANCHORED} with exact values are enough to correct the model of another level: for that, "
    "train with the default recipe and validation, and without --single-fidelity."
)


def _recorded(workspace: Workspace, prop: Property) -> dict[str, Level]:
    sql = f"""SELECT fidelity AS name, basis, method, method_revision, rank
              FROM {RECORDS} WHERE property = ?"""
    rows = select(workspace, sql, prop.name).iter_rows(named=True)
    return {row["name"]: Level(**row) for row in rows}


def with_basis(workspace: Workspace, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of any `property`, with the `basis` of their `fidelity` after it."""
    sql = f"SELECT property, fidelity, basis FROM {RECORDS}"
    recorded = {(prop, level): basis for prop, level, basis in select(workspace, sql).rows()}
    bases = (
        recorded.get(key) or named_level(key[1]).basis
        for key in rows["property", "fidelity"].rows()
    )
    after = rows.get_column_index("fidelity") + 1
    return rows.clone().insert_column(after, pl.Series("basis", bases, pl.String))


def is_guessed(workspace: Workspace, prop: Property, name: str) -> bool:
    """Whether neither the level's name nor the user has said what its basis is."""
    sql = "FROM levels WHERE property = ? AND fidelity = ? AND stated IS NOT NULL"
    return says_nothing(name) and select(workspace, sql, prop.name, name).is_empty()


def state_basis(workspace: Workspace, prop: Property, levels: Iterable[Level]) -> None:
    """Record what the user says of these levels. Hold the `WRITER` lock."""
    if changed := [
        (prop.name, level)
        for level in levels
        if level != find_level(workspace, prop, level.name)
        or is_guessed(workspace, prop, level.name)
    ]:
        append(workspace, levels=level_rows(changed).with_columns(stated=now()))


def find_level(workspace: Workspace, prop: Property, name: str) -> Level:
    """The level's record, whose `basis` says whether it is measured or simulated."""
    return _recorded(workspace, prop).get(name) or named_level(name)


def level_rows(levels: Iterable[tuple[str, Level]]) -> pl.DataFrame:
    """Each level is given with the name of its property."""
    rows = [
        level.model_dump() | {"property": prop, "fidelity": level.name} for prop, level in levels
    ]
    return pl.DataFrame(rows, TABLES["levels"])


def new_levels(
    workspace: Workspace, records: pl.DataFrame, level: Level | None = None
) -> pl.DataFrame:
    """What the `levels` table lacks for these measurements. Hold the `WRITER` lock.

    Unless their `level` is given, it follows from its name.
    """
    sql = "SELECT property, fidelity FROM given ANTI JOIN levels USING (property, fidelity) ORDER BY ALL"
    lacking = select(workspace, sql, given=records.select("property", "fidelity").unique())
    return level_rows((prop, level or named_level(name)) for prop, name in lacking.iter_rows())


def level_sizes(workspace: Workspace, prop: Property) -> dict[str, int]:
    """The number of materials at each level, best level first."""
    sql = """SELECT fidelity, count(DISTINCT material_id) FROM measurements
             WHERE property = ? AND usable GROUP BY fidelity"""
    recorded = _recorded(workspace, prop)
    sizes = {
        recorded.get(name) or named_level(name): size
        for name, size in select(workspace, sql, prop.name).iter_rows()
    }
    return {level.name: sizes[level] for level in best_first(sizes)}


def current_name(workspace: Workspace, fidelity: str) -> str:
    """A level's name, given that or one that it had in an earlier format of the workspace."""
    name = level_name(fidelity)
    sql = "SELECT fidelity FROM levels WHERE list_contains(former_names, ?)"
    return next(iter(select(workspace, sql, name).to_series()), name)


def trainable_levels(
    workspace: Workspace, prop: Property, can_anchor: bool = False, asked: str | None = None
) -> list[str]:
    """Best first. If the recipe `can_anchor`, a few exact values over a level with enough materials
    do too: those of a measured level, or of the level that was `asked` for."""
    sizes = level_sizes(workspace, prop)
    enough = [name for name, size in sizes.items() if size >= MIN_MATERIALS]
    if not (can_anchor and enough):
        return enough
    sql = """SELECT fidelity FROM measurements WHERE property = ? AND usable AND bound IS NULL
             GROUP BY fidelity HAVING count(DISTINCT material_id) >= ?"""
    few = [
        name
        for name in select(workspace, sql, prop.name, MIN_ANCHORED).to_series()
        if name == asked or find_level(workspace, prop, name).basis == "measured"
    ]
    return [name for name in sizes if name in enough or name in few]


def training_level(
    workspace: Workspace, prop: Property, fidelity: str | None, can_anchor: bool = False
) -> str:
    """The level asked for, or else the best one that can be trained."""
    asked = current_name(workspace, fidelity) if fidelity else None
    for level in trainable_levels(workspace, prop, can_anchor, asked):
        if asked in (None, level):
            return level
    sizes = level_sizes(workspace, prop)
    held = ", ".join(f"{size} at level {level}" for level, size in sizes.items()) or "none"
    hint = f" {FEW_WILL_DO}" if asked in sizes and has_enough(workspace, prop) else ""
    raise PolyscoutError(
        f"Training needs {MIN_MATERIALS} materials at {f'level {fidelity}' if fidelity else 'one level'}"
        f", and {prop.name} has {held}. Ingest more{', or choose another level' * bool(fidelity)}."
        + hint
    )


def passed_over_notice(workspace: Workspace, prop: Property, level: str) -> str | None:
    """What to say if better measurements are too few for the model to predict their level."""
    for name, size in level_sizes(workspace, prop).items():
        if name == level:
            break
        if find_level(workspace, prop, name).basis == "measured":
            return (
                f"Level {name} has only {size} material(s), so this model predicts level {level}. "
                f"A level needs {MIN_MATERIALS} to stand alone. {FEW_WILL_DO}"
            )
    return None


def has_enough(workspace: Workspace, prop: Property) -> bool:
    return max(level_sizes(workspace, prop).values(), default=0) >= MIN_MATERIALS
