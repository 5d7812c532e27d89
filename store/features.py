"""Descriptors, kept by material and by the version of their set."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl
from numpy.typing import NDArray

from polyscout.chem.identity import read_structures
from polyscout.data.properties import Property
from polyscout.descriptors.sets import DescriptorSet, describe_rows
from polyscout.parallel import parallel_map
from polyscout.settings import digest
from polyscout.store.parts import WRITER, append
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace


def given_set(prop: Property) -> str:
    """The key under which a table's own descriptor columns are kept."""
    return f"given@{digest(prop.features)}"


def _lacking(workspace: Workspace, key: str, materials: pl.DataFrame) -> pl.DataFrame:
    known = select(workspace, "SELECT material_id FROM features WHERE descriptor_set = ?", key)
    return materials.join(known, "material_id", "anti").unique("material_id")


def new_feature_rows(
    workspace: Workspace, key: str, names: Sequence[str], features: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The rows to add for `material_id` and `descriptors`, under the `WRITER` lock."""
    named = select(workspace, "FROM descriptor_names WHERE descriptor_set = ? LIMIT 1", key)
    listing = pl.DataFrame({"descriptor": [] if len(named) else names}, {"descriptor": pl.String})
    tables = {
        "features": _lacking(workspace, key, features),
        "descriptor_names": listing.with_row_index("position", offset=1),
    }
    return {name: rows.with_columns(descriptor_set=pl.lit(key)) for name, rows in tables.items()}


def _described(descriptors: DescriptorSet, materials: pl.DataFrame) -> pl.DataFrame:
    values = describe_rows([descriptors], read_structures(materials["canonical_smiles"])[0])
    return materials.select("material_id").with_columns(descriptors=pl.Series(values))


def ensure_features(
    workspace: Workspace, descriptors: DescriptorSet, materials: pl.DataFrame
) -> None:
    """Compute and store what these materials (`material_id`, `canonical_smiles`) still lack."""
    names = [column.name for column in descriptors.columns]
    chunks = _lacking(workspace, descriptors.key, materials).iter_slices(4096)
    for features in parallel_map(partial(_described, descriptors), chunks):
        with workspace.lock(WRITER):
            append(workspace, **new_feature_rows(workspace, descriptors.key, names, features))


def feature_matrix(
    workspace: Workspace, key: str, material_ids: pl.Series, exact: bool = False
) -> NDArray[Any]:
    """A row for each id, in single precision unless `exact`."""
    sql = f"""SELECT material_id, descriptors::{"DOUBLE" if exact else "FLOAT"}[] AS descriptors
              FROM features WHERE descriptor_set = ? AND material_id IN (SELECT unnest(?))"""
    stored = select(workspace, sql, key, material_ids.unique().to_list())
    ordered = material_ids.to_frame().join(stored, "material_id", "left", maintain_order="left")
    return ordered["descriptors"].explode().to_numpy(writable=True).reshape(len(ordered), -1)
