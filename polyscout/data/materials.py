"""The material in each of a table's rows."""

import polars as pl

from polyscout.chem.identity import read_structures
from polyscout.data.table import CHUNK_ROWS
from polyscout.parallel import parallel_map
from polyscout.settings import digest


def _identify(smiles: list[str | None]) -> pl.DataFrame:
    structures, errors = read_structures(smiles)
    columns = {
        "smiles": smiles,
        "material_id": [s and s.material_id for s in structures],
        "kind": [s and s.kind for s in structures],
        "canonical_smiles": [s and s.smiles for s in structures],
        "material_error": errors,
    }
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def identify_all(smiles: pl.Series) -> pl.DataFrame:
    """`material_id`, `kind`, `canonical_smiles` and `material_error` for each SMILES."""
    given = smiles.cast(pl.String).fill_null("").to_frame("smiles")
    parts = (part["smiles"].to_list() for part in given.unique().iter_slices(CHUNK_ROWS))
    known = pl.concat(parallel_map(_identify, parts))
    return given.join(known, on="smiles", how="left", maintain_order="left").drop("smiles")


def row_ids(features: tuple[str, ...], values: pl.DataFrame) -> pl.Series:
    """Ids for materials that are known by their descriptors alone."""
    order = sorted(range(len(features)), key=features.__getitem__)
    names = digest([features[at] for at in order])
    ids = (
        digest(names, [None if row[at] is None else f"{row[at] + 0.0:.12g}" for at in order])
        for row in values.iter_rows()
    )
    return ("T-" + pl.Series(ids, dtype=pl.String)).alias("material_id")
