"""Verbs that map chemical space and sample it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polyscout import plotting, progress
from polyscout.api.frames import like
from polyscout.api.rows import open_structures
from polyscout.api.screening import screen
from polyscout.chem.material import Material
from polyscout.chem.notation import read_materials, stored_material
from polyscout.data.materials import note_ends
from polyscout.data.output import with_results, write_table
from polyscout.data.sampling import random_rows
from polyscout.data.shown import showing
from polyscout.data.table import Source
from polyscout.descriptors.sets import DEFAULT, SETS, column_names
from polyscout.errors import PolyscoutError
from polyscout.interpret import maps
from polyscout.interpret.classes import polymer_class
from polyscout.models.dataset import Vector
from polyscout.models.recipe import Recipe
from polyscout.screening.diversity import spread_evenly
from polyscout.settings import digest
from polyscout.store.datasets import find_target, load_dataset
from polyscout.store.sql import select
from polyscout.store.workspace import Location, Workspace

MAX_SAMPLE = 2000
_POOL, _SHOWN_POOL, _MOST_HITS = 20_000, 2000, 500


@dataclass(frozen=True)
class Mapped:
    table: Any
    folder: Path  # Holds the plots, and `points.csv`.


def _coordinates(structures: list[Material]) -> Vector:
    return maps.coordinates(
        SETS[DEFAULT].of_materials(structures).values, column_names([SETS[DEFAULT]])
    )


def chemical_map(
    name: str,
    library: Source | None = None,
    *,
    unit: str | None = None,
    top: int = 50,
    minimize: bool = False,
    fidelity: str | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Mapped:
    """A UMAP of a property's materials and, with a library, of its hits and a sample of the rest.

    It is drawn by property, by source and by polymer class.
    """
    opened = Workspace.open(workspace)
    target = find_target(opened, name, fidelity)
    prop, data = target.prop, load_dataset(opened, target, Recipe(single_fidelity=True))
    plain = showing(prop, unit)
    data = data.where(lambda level: level.side == 0)  # A bound has no place on a colour scale.
    known = (
        data.rows.with_row_index("at")
        .group_by("material_id", maintain_order=True)
        .agg(pl.col("at", "smiles", "source").first(), pl.col("value").mean(), predicted=False)
    )
    known = known.with_columns(basis=pl.lit(target.basis), level=pl.lit(target.fidelity))
    points = known.sample(
        min(len(known), maps.MOST_POINTS // (1 if library is None else 2)), seed=0
    )
    if library is not None:
        if prop.features or not 0 < top <= _MOST_HITS:
            raise PolyscoutError(
                f"A library is mapped by its structures, with 1 to {_MOST_HITS} hits."
            )
        options: dict[str, Any] = {
            "smiles_column": smiles_column,
            "sheet": sheet,
            "workspace": opened,
        }
        report = screen(name, library, unit=prop.unit, top=top, minimize=minimize, **options)
        sql = """SELECT material_id, min(smiles) AS smiles, min(prediction) AS value FROM predictions
                 WHERE screen_id = ? GROUP BY material_id ORDER BY material_id LIMIT ?"""
        rest = select(opened, sql, report.screen_id, maps.MOST_POINTS - len(points) - top)
        hits = pl.DataFrame(report.hits).select("material_id", "smiles", value="prediction")
        parts = {"library": rest.join(hits, "material_id", "anti"), "hits": hits}
        of_model = {"basis": pl.lit(report.shown.basis), "level": pl.lit(report.shown.level)}
        more = [
            rows.with_columns(source=pl.lit(key), predicted=True, **of_model)
            for key, rows in parts.items()
        ]
        points = pl.concat([points, *more], how="diagonal")
    progress.report("Mapping")
    if prop.features:
        structures, coordinates = (
            [],
            maps.coordinates(data.encoding.without(data.x)[points["at"]], prop.features),
        )
    else:
        structures = [stored_material(text) for text in points["smiles"]]
        coordinates = _coordinates(structures)
        points = points.with_columns(pl.Series("class", map(polymer_class, structures)))
    points = plain.table(points.drop("at"), ["value"]).hstack(maps.embed(coordinates, "UMAP"))
    shown = target.shown(unit=unit)
    figures = {
        "by-property": maps.property_map(points, shown),
        "by-source": maps.category_map(points, "source"),
    }
    if not prop.features:
        figures["by-class"] = maps.category_map(points, "class")
        figures["classes"] = maps.class_distribution(points.filter(~pl.col("predicted")), shown)
    folder = opened.folder("reports", f"map-{digest(prop.name)}")
    (folder / "map.html").write_text(maps.map_page(points, structures, shown), encoding="utf-8")
    return _saved(folder, points, figures, points)


def _saved(folder: Path, points: pl.DataFrame, figures: dict[str, Any], table: Any) -> Mapped:
    for stale in (*folder.glob("*.png"), *folder.glob("*.svg")):
        stale.unlink()
    plotting.save_all(figures, folder)
    write_table([points], folder / "points.csv")
    return Mapped(table, folder)


def sample(
    source: Source,
    count: int,
    *,
    seed: int = 0,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Mapped:
    """Rows that cover a library evenly, with a t-SNE map of the coverage."""
    if not 0 < count <= MAX_SAMPLE or seed < 0:
        raise PolyscoutError(f"Ask for 1 to {MAX_SAMPLE:,} candidates, with a seed from 0 up.")
    table, column = open_structures(source, smiles_column, sheet)
    rows = random_rows(table, _POOL, seed)
    note_ends(rows[column])
    structures, errors = read_materials(rows[column].cast(pl.String))
    distinct = {
        each.material_id: (at, each) for at, each in reversed(list(enumerate(structures))) if each
    }
    if failed := [error for error in errors if error]:
        progress.log.warning(f"{len(failed):,} row(s) are left out; the first because {failed[0]}.")
    if len(distinct) < max(count, 4):
        raise PolyscoutError(
            f"{table.name} gives {len(distinct):,} distinct structures. Ask for fewer, from at least 4."
        )
    progress.report("Sampling")
    coordinates = _coordinates([each for _, each in distinct.values()])
    picked = spread_evenly(coordinates, count, seed)
    shown = np.union1d(picked, np.random.default_rng(seed).permutation(len(distinct))[:_SHOWN_POOL])
    rows = rows[[at for at, _ in distinct.values()]]
    points = maps.embed(coordinates[shown], "t-SNE").with_columns(
        smiles=rows[column][shown], source=np.where(np.isin(shown, picked), "picked", "library")
    )
    chosen = with_results(
        rows[picked], pl.DataFrame({"material_id": np.array(list(distinct))[picked]})
    )
    folder = Workspace.open(workspace).folder(
        "reports", f"sample-{digest(chosen['material_id'].to_list())}"
    )
    return _saved(
        folder,
        points,
        {"coverage": maps.category_map(points, "source", "t-SNE")},
        like(source, chosen),
    )
