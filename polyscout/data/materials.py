"""The material in each of a table's rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

import polars as pl

from polyscout import progress
from polyscout.chem.captions import known_as
from polyscout.chem.ends import MAY_HAVE_OTHER_ENDS, with_stars
from polyscout.chem.material import POLYMER, is_mixed_id
from polyscout.chem.names import look_up, name_of
from polyscout.chem.notation import read_material, stored_material
from polyscout.data.table import CHUNK_ROWS
from polyscout.errors import row_reason
from polyscout.parallel import parallel_map
from polyscout.settings import digest

_COLUMNS = ("smiles", "material_id", "kind", "canonical_smiles", "material_error")


@lru_cache(CHUNK_ROWS)  # A table with several properties is read once for each.
def _identity(smiles: str) -> tuple[str, str, str]:
    """A material is later rebuilt from its canonical SMILES, so that must read back."""
    material = read_material(smiles)
    material_id, canonical = material.material_id, material.smiles
    if stored_material(canonical).material_id != material_id:
        raise RuntimeError(f"its canonical SMILES {canonical} reads as another material")
    return material_id, material.kind, canonical


def _material(smiles: str) -> tuple[str | None, ...]:
    """A failure is not remembered, since its cause may pass."""
    try:
        return smiles, *_identity(smiles), None
    except Exception as error:
        return smiles, None, None, None, row_reason(error)


def _identify(smiles: list[str]) -> pl.DataFrame:
    rows = [_material(text) for text in smiles]
    return pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")


def identify_all(smiles: pl.Series) -> pl.DataFrame:
    """`material_id`, `kind`, `canonical_smiles` and `material_error` for each SMILES."""
    given = smiles.cast(pl.String).fill_null("").to_frame("smiles")
    parts = (part["smiles"].to_list() for part in given.unique().iter_slices(CHUNK_ROWS))
    known = pl.concat(parallel_map(_identify, parts))
    return given.join(known, on="smiles", how="left", maintain_order="left").drop("smiles")


def names_of(ids: pl.Series, smiles: pl.Series) -> pl.Series:
    """The column `known_as`: null but for the materials that have a name."""
    keys = ids.to_list()
    names = [key and name_of(key) for key in keys]
    for row in (row for row, key in enumerate(keys) if key and is_mixed_id(key)):
        names[row] = known_as(stored_material(smiles[row]))
    return pl.Series("known_as", names, pl.String)


def flat_id(smiles: str) -> str:
    """The id of the same chain with its stereo left open."""
    return stored_material(re.sub(r"[@/\\]", "", smiles)).material_id


def note_other_names(names: pl.Series, structures: pl.Series) -> None:
    """A notice of homopolymers whose name, in another column, is that of a different chain."""
    pairs = pl.DataFrame({"name": names, "smiles": structures}).cast(pl.String).drop_nulls()
    differing = []
    for name, smiles in pairs.unique(maintain_order=True).iter_rows():
        with suppress(ValueError):  # A name that is unclear, or a structure that is refused.
            if (unit := look_up(name)) and (written := read_material(smiles)).kind == POLYMER:
                differing += [(name, unit, smiles)] * (flat_id(unit) != flat_id(written.smiles))
    if differing:
        name, unit, smiles = differing[0]
        progress.log.warning(
            f"{len(differing):,} name(s) disagree with the structure beside them, which is what counts: "
            f"{name[:60]} is {unit}, but its row has {smiles[:100]}"
        )


def _with_other_ends(smiles: pl.Series) -> list[str]:
    texts = smiles.cast(pl.String).str.strip_chars()
    possible = texts.filter(texts.str.contains(MAY_HAVE_OTHER_ENDS))
    return [text for text in possible if with_stars(text) != text]


def noting_ends(chunks: Iterable[pl.DataFrame], column: str | None) -> Iterator[pl.DataFrame]:
    """The chunks; and after the last, one notice of the rows whose ends are not written as `*`."""
    count, example = 0, ""
    for chunk in chunks:
        if column and (found := _with_other_ends(chunk[column])):
            count, example = count + len(found), example or found[0]
        yield chunk
    if count:
        progress.log.warning(
            f"Chain ends that are not written as * were read as ends in {count:,} "
            f"row{'s' * (count > 1)}: {example[:100]} is taken as {with_stars(example)[:100]}"
        )


def note_ends(smiles: pl.Series) -> None:
    """The same notice, for a whole column."""
    list(noting_ends([smiles.to_frame("smiles")], "smiles"))


def row_ids(features: tuple[str, ...], values: pl.DataFrame) -> pl.Series:
    """Ids for materials that are known by their descriptors alone."""
    order = sorted(range(len(features)), key=features.__getitem__)
    names = digest([features[at] for at in order])
    ids = (
        digest(names, [None if row[at] is None else f"{row[at] + 0.0:.12g}" for at in order])
        for row in values.iter_rows()
    )
    return ("T-" + pl.Series(ids, dtype=pl.String)).alias("material_id")
