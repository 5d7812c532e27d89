"""From the store to a training set."""

import numpy as np

from polyscout.data.properties import Property
from polyscout.descriptors.sets import descriptor_set
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, link_groups
from polyscout.models.recipe import Recipe
from polyscout.store.features import ensure_features, feature_matrix, given_set
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

MAX_TRAINING_ROWS = 200_000


def descriptor_keys(prop: Property, recipe: Recipe) -> tuple[str, ...]:
    if prop.features:
        return (given_set(prop),)
    return tuple(descriptor_set(name).key for name in recipe.descriptors)


def load_dataset(workspace: Workspace, prop: Property, fidelity: str, recipe: Recipe) -> Dataset:
    """Rows come in an order that does not depend on how they were spelled or ingested."""
    sql = """SELECT measurements.*, canonical_smiles FROM measurements JOIN materials USING (material_id)
             WHERE property = ? AND fidelity = ? AND usable ORDER BY material_id, value, group_label"""
    rows = select(workspace, sql, prop.name, fidelity)
    if len(rows) > MAX_TRAINING_ROWS:
        raise PolyscoutError(
            f"{prop.name} has {len(rows):,} measurements at level {fidelity}; the limit for "
            f"training is {MAX_TRAINING_ROWS:,}. Ingest a sample as a level of its own."
        )
    if rows["value"].n_unique() == 1:
        raise PolyscoutError(f"All values of {prop.name} are equal. Was the right column ingested?")
    names = prop.features
    for descriptors in map(descriptor_set, () if prop.features else recipe.descriptors):
        ensure_features(workspace, descriptors, rows)
        names += tuple(column.name for column in descriptors.columns)
    keys = descriptor_keys(prop, recipe)
    x = np.hstack([feature_matrix(workspace, key, rows["material_id"]) for key in keys])
    groups = link_groups(rows["material_id"], rows["group_label"])
    return Dataset(rows, names, x, prop.to_scale(rows["value"].to_numpy()), groups)
