"""From the store to a training set."""

from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import polars as pl

from polyscout import progress
from polyscout.data.levels import Basis
from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS, Property
from polyscout.data.shown import Shown, showing
from polyscout.descriptors.sets import PERIODIC_FIRST, column_names, side_by_side
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, families, link_groups
from polyscout.models.encoding import Encoding
from polyscout.models.recipe import Recipe
from polyscout.models.trained import ModelInfo
from polyscout.store.embeddings import ready_sets
from polyscout.store.features import cached_features, feature_matrix, given_set
from polyscout.store.levels import find_level, level_sizes, trainable_levels, training_level
from polyscout.store.properties import require
from polyscout.store.records import data_state
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

MAX_TRAINING_ROWS = 200_000
_MOST_OF_OTHER_LEVEL = 4000  # Rows; those of materials that the target level has come first.
_LEAST_OF_OTHER_LEVEL = 5  # Materials.
_LEAST_EXACT = 10  # Rows that are no bounds: they alone can score a model.


@dataclass(frozen=True)
class Target:
    """What a model is to predict, and the state of the data when that was settled."""

    prop: Property
    fidelity: str
    best_level: bool
    other_levels: tuple[str, ...]
    data_state: str
    basis: Basis | None = None  # Of the level, as the workspace records it.

    def shown(self, prop: Property | None = None, unit: str | None = None) -> Shown:
        """`prop` is the property on the scale that a model fits."""
        return showing(prop or self.prop, unit).at_level(self.fidelity, self.basis)


def current_state(workspace: Workspace, name: str) -> str:
    sql = "SELECT measurement_id FROM measurements WHERE property = ? AND usable"
    return data_state(select(workspace, sql, name).to_series())


def find_target(
    workspace: Workspace, name: str, fidelity: str | None = None, recipe: Recipe | None = None
) -> Target:
    """Without a `recipe` that can anchor it, no level with only a few materials is taken."""
    prop, can_anchor = require(workspace, name), bool(recipe and recipe.can_anchor)
    level = training_level(workspace, prop, fidelity, can_anchor)
    sizes = level_sizes(workspace, prop)
    others = tuple(k for k, size in sizes.items() if k != level and size >= _LEAST_OF_OTHER_LEVEL)
    state = current_state(workspace, prop.name)
    is_best = level == training_level(workspace, prop, None, can_anchor)
    return Target(prop, level, is_best, others, state, find_level(workspace, prop, level).basis)


def target_like(workspace: Workspace, name: str, info: ModelInfo) -> Target:
    """Today's data at a model's level. If it was free to move to a better one, it stays so."""
    target = find_target(workspace, name, info.fidelity, info.recipe)
    return replace(target, best_level=info.best_level)


def better_targets(workspace: Workspace, target: Target, recipe: Recipe) -> list[Target]:
    """The levels that a model may move to, best first; none if its own was chosen on purpose."""
    if not target.best_level:
        return []
    levels = trainable_levels(workspace, target.prop, recipe.can_anchor, target.fidelity)
    return [
        replace(find_target(workspace, target.prop.name, level, recipe), best_level=True)
        for level in takewhile(lambda level: level != target.fidelity, levels)
    ]


def suited(workspace: Workspace, target: Target, recipe: Recipe) -> Recipe:
    """For molecules with several levels, the default recipe adds the `polarity` descriptors."""
    is_default = recipe.name == "default" and set(recipe.descriptors) <= set(PERIODIC_FIRST)
    if not is_default or not target.other_levels:
        return recipe
    sql = """SELECT bool_and(kind = 'molecule') FROM measurements JOIN materials USING (material_id)
             WHERE property = ?"""
    if not select(workspace, sql, target.prop.name).item():
        return recipe
    return recipe.model_copy(update={"descriptors": (*recipe.descriptors, "polarity")})


def load_dataset(
    workspace: Workspace, target: Target, recipe: Recipe, left_out: pl.Series | None = None
) -> Dataset:
    """Rows come in an order that does not depend on how they were spelled or ingested.

    `left_out` holds measurement ids.
    """
    prop, fidelity = target.prop, target.fidelity
    sql = """WITH own AS (FROM measurements ANTI JOIN left_out USING (measurement_id)
                          WHERE property = $1 AND usable)
             SELECT own.*, kind, canonical_smiles FROM own JOIN materials USING (material_id)
             WHERE fidelity = $2 OR fidelity IN (SELECT unnest($3::VARCHAR[]))
             QUALIFY fidelity = $2 OR $4 >= row_number() OVER (PARTITION BY fidelity ORDER BY
                 material_id NOT IN (SELECT material_id FROM own WHERE fidelity = $2), material_id, value)
             ORDER BY fidelity != $2, fidelity, material_id, value, conditions, group_label, source_id, row"""
    others = list(target.other_levels) if recipe.uses_levels else []
    unwanted = pl.Series("measurement_id", left_out, pl.String).to_frame()
    rows = select(
        workspace, sql, prop.name, fidelity, others, _MOST_OF_OTHER_LEVEL, left_out=unwanted
    )
    rows = _in_range(rows, recipe, target)
    values = rows.filter(fidelity=fidelity)["value"]
    if len(values) > MAX_TRAINING_ROWS:
        raise PolyscoutError(
            f"{prop.name} has {len(values):,} measurements at level {fidelity}; the limit for "
            f"training is {MAX_TRAINING_ROWS:,}. Ingest a sample as a level of its own."
        )
    is_few = _materials_at(rows, fidelity) < MIN_MATERIALS  # Then `examined` judges the values.
    exact = rows.filter(pl.col("bound").is_null(), fidelity=fidelity).height
    if exact < _LEAST_EXACT and not is_few:
        raise PolyscoutError(
            f"{prop.name} has only {exact} exact value(s) beside its bounds, and training needs "
            f"{_LEAST_EXACT}. Ingest more."
        )
    if values.n_unique() == 1 and not is_few:
        raise PolyscoutError(f"All values of {prop.name} are equal. Was the right column ingested?")
    if prop.features:
        sets, names = [], prop.features
        x = feature_matrix(workspace, given_set(prop), rows["material_id"], exact=True)
    else:
        sets = ready_sets(workspace, recipe.descriptors, recipe.mol2vec_library)
        parts = [cached_features(workspace, each, rows) for each in sets]
        names, (x, errors) = column_names(sets), side_by_side(parts, [None] * len(rows))
        usable = _described(rows, errors, recipe, fidelity)
        rows, x = rows.filter(usable), x[usable]
    groups = link_groups(families(rows), rows["group_label"])
    encoding = _encoding(workspace, prop, recipe)
    data = Dataset(
        rows,
        tuple(sets),
        (*names, *encoding.names),
        encoding.beside_stored(x, rows),
        rows["value"].to_numpy(),
        groups,
        prop=prop.model_copy(update={"conditions": tuple(encoding.conditions)}),
        encoding=encoding,
        recorded=tuple(find_level(workspace, prop, name) for name in others),
    )
    data = data.on_scale(prop.scale)
    own = (rows["fidelity"] == fidelity).to_numpy()
    if own.all():
        return data
    return replace(data.take(np.flatnonzero(own)), lower=data.take(np.flatnonzero(~own)))


def _encoding(workspace: Workspace, prop: Property, recipe: Recipe) -> Encoding:
    """From all the property's rows, so that any two sets of them have the same columns."""
    if not prop.conditions:
        return Encoding()
    sql = "SELECT material_id, conditions FROM measurements WHERE property = ? AND usable"
    encoding = Encoding.of(prop.conditions, select(workspace, sql, prop.name))
    if encoding and recipe.family == "network":
        raise PolyscoutError(
            f"{prop.name} has conditions, and the networks read structures alone. Use another recipe."
        )
    return encoding


def _materials_at(rows: pl.DataFrame, fidelity: str) -> int:
    return rows.filter(fidelity=fidelity)["material_id"].n_unique()


def _materials_needed(rows: pl.DataFrame, recipe: Recipe) -> int:
    """At the target level."""
    sizes = (_materials_at(rows, level) for level in rows["fidelity"].unique())
    has_anchor = recipe.can_anchor and max(sizes, default=0) >= MIN_MATERIALS
    return MIN_ANCHORED if has_anchor else MIN_MATERIALS


def _in_range(rows: pl.DataFrame, recipe: Recipe, target: Target) -> pl.DataFrame:
    """Other levels may have another scale, so all their rows stay."""
    (low, high), fidelity = recipe.value_range.of(target.prop), target.fidelity
    rows = rows.filter(
        pl.col("value").is_between(low, high, "none") | (pl.col("fidelity") != fidelity)
    )
    if (count := _materials_at(rows, fidelity)) < (needed := _materials_needed(rows, recipe)):
        where, remedy = (
            f"are between {low:g} and {high:g} {target.prop.unit}".strip(),
            "Widen the range",
        )
        if recipe.above is None and recipe.below is None:
            where, remedy = f"can be used at level {fidelity}", "Ingest more"
        raise PolyscoutError(f"Only {count} materials {where}, and {needed} are needed. {remedy}.")
    return rows


def _described(
    rows: pl.DataFrame, errors: list[str | None], recipe: Recipe, fidelity: str
) -> list[bool]:
    """Which rows have descriptors. The others are left out, and the user is told."""
    usable = [error is None for error in errors]
    if not all(usable):
        first = usable.index(False)
        message = (
            f"{usable.count(False):,} measurement(s) have no descriptors and are left out. "
            f"The first is {rows['smiles'][first]}: {errors[first]}."
        )
        kept = rows.filter(usable)
        if _materials_at(kept, fidelity) < _materials_needed(kept, recipe):
            raise PolyscoutError(f"{message} Too few remain; use other descriptors.")
        progress.log.warning(message)
    return usable
