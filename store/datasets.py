"""From the store to a training set."""

import polars as pl

from polyscout import progress
from polyscout.data.properties import MIN_MATERIALS, Property
from polyscout.descriptors.sets import column_names, side_by_side
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, link_groups
from polyscout.models.recipe import Recipe
from polyscout.store.embeddings import ready_sets
from polyscout.store.features import cached_features, feature_matrix, given_set
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

MAX_TRAINING_ROWS = 200_000


def load_dataset(workspace: Workspace, prop: Property, fidelity: str, recipe: Recipe) -> Dataset:
    """Rows come in an order that does not depend on how they were spelled or ingested."""
    sql = """SELECT measurements.*, canonical_smiles FROM measurements JOIN materials USING (material_id)
             WHERE property = ? AND fidelity = ? AND usable
             ORDER BY material_id, value, group_label, source_id, row"""
    rows = select(workspace, sql, prop.name, fidelity)
    if len(rows) > MAX_TRAINING_ROWS:
        raise PolyscoutError(
            f"{prop.name} has {len(rows):,} measurements at level {fidelity}; the limit for "
            f"training is {MAX_TRAINING_ROWS:,}. Ingest a sample as a level of its own."
        )
    if rows["value"].n_unique() == 1:
        raise PolyscoutError(f"All values of {prop.name} are equal. Was the right column ingested?")
    if prop.features:
        sets, names = [], prop.features
        x = feature_matrix(workspace, given_set(prop), rows["material_id"], exact=True)
    else:
        sets = ready_sets(workspace, recipe.descriptors, recipe.mol2vec_library)
        parts = [cached_features(workspace, each, rows) for each in sets]
        names, (x, errors) = column_names(sets), side_by_side(parts, [None] * len(rows))
        usable = _described(rows, errors)
        rows, x = rows.filter(usable), x[usable]
    groups = link_groups(rows["material_id"], rows["group_label"])
    return Dataset(rows, tuple(sets), names, x, prop.to_scale(rows["value"].to_numpy()), groups)


def _described(rows: pl.DataFrame, errors: list[str | None]) -> list[bool]:
    """Which rows have descriptors. The others are left out, and the user is told."""
    usable = [error is None for error in errors]
    if not all(usable):
        first = usable.index(False)
        message = (
            f"{usable.count(False):,} measurement(s) have no descriptors and are left out. "
            f"The first is {rows['smiles'][first]}: {errors[first]}."
        )
        if rows.filter(usable)["material_id"].n_unique() < MIN_MATERIALS:
            raise PolyscoutError(f"{message} Too few remain; use other descriptors.")
        progress.log.warning(message)
    return usable
