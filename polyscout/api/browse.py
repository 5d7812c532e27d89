"""Quick views of a workspace, for the dashboard and for notebooks."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from polyscout import pages
from polyscout.api.labels import shown_property, with_model_facts
from polyscout.api.lineage import material_id
from polyscout.api.rows import predict
from polyscout.campaigns.filters import sieves, sift
from polyscout.campaigns.plots import figures
from polyscout.campaigns.progress import ShownProgress
from polyscout.campaigns.settings import Filters
from polyscout.chem.captions import known_as
from polyscout.chem.drawing import material_svg
from polyscout.chem.notation import read_materials, stored_material
from polyscout.data.conditions import in_words
from polyscout.data.output import write_table
from polyscout.data.properties import BUILT_IN, named
from polyscout.data.shown import Shown, in_preferred_units, showing
from polyscout.errors import PolyscoutError
from polyscout.interpret.level_plots import violin_plot
from polyscout.md.columns import UNITS
from polyscout.md.presets import PROTOCOLS
from polyscout.models.skill import has_skill
from polyscout.models.trained import read_info
from polyscout.screening.shortlist import sa_scores
from polyscout.settings import Settings, digest, validated
from polyscout.store import campaigns as stored_campaigns
from polyscout.store.batches import under_way
from polyscout.store.changes import source_names
from polyscout.store.levels import find_level, with_basis
from polyscout.store.lineage import trace
from polyscout.store.models import champion, champion_or_none, model_folder, safe_name
from polyscout.store.properties import require, stored_properties
from polyscout.store.skill import model_notices
from polyscout.store.sql import select
from polyscout.store.stale import are_stale
from polyscout.store.workspace import Location, Workspace

MOST_DOWNLOADED = 500
_MOST_LISTED, _NEAREST, _LOG_CHARACTERS = 2000, 4, 6000


class View(Settings):
    """Which candidates to show. The value is the verified one where there is one, as it is shown."""

    low: float | None = None
    high: float | None = None
    max_sa_score: float | None = None
    substructure: str = ""
    in_domain: bool = False


@dataclass(frozen=True)
class MaterialPage:
    material_id: str
    smiles: str | None
    name: str | None
    drawing: str | None
    shown: Shown
    prediction: dict[str, Any] | None
    neighbours: pl.DataFrame
    measurements: pl.DataFrame  # Of every property.
    plots: dict[str, Path]
    lineage: pl.DataFrame


@dataclass(frozen=True)
class PropertyData:
    distribution: str  # A picture.
    sources: pl.DataFrame
    conflicts: pl.DataFrame
    rejected: pl.DataFrame
    map_page: str | None  # The HTML of the last map drawn.


def warm_up() -> None:
    """Load what the first view would otherwise wait for."""
    sa_scores(["*CC*"])
    for name in select(Workspace.open(), "SELECT property FROM champions").to_series():
        with suppress(PolyscoutError):
            material("*CC*", name)
    _picture(violin_plot({"": np.array([1.0, 2.0])}, showing(BUILT_IN["density"])), 6, 3.6)


def _picture(figure: Figure, width: float, height: float) -> str:
    figure.set_size_inches(width, height)
    return pages.data_uri(figure)


def file_content(rows: pl.DataFrame, suffix: str) -> bytes:
    with TemporaryDirectory() as folder:
        write_table([rows], path := Path(folder) / f"table{suffix}")
        return path.read_bytes()


def cards(rows: pl.DataFrame, name: str, *, workspace: Location = None) -> str:
    """HTML with a drawing and the values of each row, which are in the shown unit."""
    drawings = [each and material_svg(each, 300, 130) for each in read_materials(rows["smiles"])[0]]
    listed = [
        row | {"drawing": drawing} for row, drawing in zip(rows.to_dicts(), drawings, strict=True)
    ]
    return pages.render("cards.html", rows=listed, shown=shown_property(name, workspace=workspace))


def campaigns(*, workspace: Location = None) -> list[str]:
    return stored_campaigns.campaign_names(Workspace.open(workspace))


def campaign_progress(name: str, *, workspace: Location = None) -> ShownProgress:
    return stored_campaigns.progress_of(Workspace.open(workspace), name).for_reading()


def campaign_pictures(name: str, *, workspace: Location = None) -> list[str]:
    drawn = figures(campaign_progress(name, workspace=workspace))
    return [_picture(each, 7.4 if key == "bulk" else 3.7, 3.3) for key, each in drawn.items()]


def screens(*, workspace: Location = None) -> pl.DataFrame:
    """Those that belong to no campaign, the latest first."""
    sql = "FROM screens ANTI JOIN rounds USING (screen_id) ORDER BY created DESC LIMIT 100"
    return select(Workspace.open(workspace), sql)


def candidates(
    screen_id: str,
    view: View,
    count: int,
    *,
    minimize: bool = False,
    picks: pl.DataFrame | None = None,
    patience: int = 600,
    workspace: Location = None,
) -> tuple[pl.DataFrame, int]:
    """The best of a screen, or of a campaign's `picks`, that pass; and how many were examined.

    The filters on structure look at no more than the best `patience`.
    """
    low = -math.inf if view.low is None else view.low
    high = math.inf if view.high is None else view.high
    if picks is None:
        sql = f"""SELECT material_id, smiles, prediction, lower, upper, in_domain FROM predictions
                  WHERE screen_id = ? AND prediction BETWEEN ? AND ? AND (in_domain OR NOT ?)
                  ORDER BY prediction {"ASC" if minimize else "DESC"}, row LIMIT ?"""
        opened = Workspace.open(workspace)
        screened = select(opened, "SELECT model_id FROM screens WHERE screen_id = ?", screen_id)
        shown = read_info(model_folder(opened, screened["model_id"][0])).shown()
        limits = shown.stored(low), shown.stored(high)
        rows = select(opened, sql, screen_id, *limits, view.in_domain, patience)
        rows = shown.predictions(rows.unique("material_id", keep="first", maintain_order=True))
    else:
        rows = picks.filter(pl.coalesce("verified", "prediction").is_between(low, high))
    if rows["smiles"].has_nulls():
        return rows.head(count), len(rows)
    wanted = {
        "in_domain": view.in_domain,
        "require": view.substructure.split(),
        "max_sa_score": view.max_sa_score,
    }
    passed, counts = sift(rows, sieves(validated(Filters, wanted, "The filter")), count)
    scores = pl.Series(sa_scores(passed["smiles"].head(count).to_list()), dtype=pl.Float64)
    return passed.head(count).with_columns(sa_score=scores), next(iter(counts.values()))


def _with_readable_conditions(workspace: Workspace, rows: pl.DataFrame) -> pl.DataFrame:
    """Of several properties. The column goes if it is empty."""
    if not rows["conditions"].count():
        return rows.drop("conditions")
    return pl.concat(
        part.with_columns(in_words(part["conditions"], require(workspace, str(name)).conditions))
        for (name,), part in rows.group_by("property", maintain_order=True)
    )


def material(text: str, name: str, *, workspace: Location = None) -> MaterialPage:
    """`text` is a SMILES or a material id."""
    opened, key = Workspace.open(workspace), material_id(text)
    sql = """SELECT canonical_smiles FROM materials WHERE material_id = $1
             UNION ALL SELECT smiles FROM predictions WHERE material_id = $1 LIMIT 1"""
    written = (
        next(iter(select(opened, sql, key).to_series()), None) if key == text.strip() else text
    )
    structure, prop = stored_material(written) if written else None, require(opened, name)
    prediction, neighbours = None, []
    if written and not prop.features and champion_or_none(opened, name):
        row = predict(name, [written], neighbours=_NEAREST, workspace=opened).row(0, named=True)
        prediction = None if row["error"] else row
        neighbours = [
            {
                "smiles": row[f"neighbour_{n}"],
                "bound": row.get(f"neighbour_{n}_bound"),
                "conditions": row.get(f"neighbour_{n}_conditions"),
                **{k: row[f"neighbour_{n}_{k}"] for k in ("value", "fidelity", "similarity")},
            }
            for n in range(1, 1 + _NEAREST * bool(prediction))
        ]
        for each in neighbours:
            each["basis"] = find_level(opened, prop, each["fidelity"]).basis
    sql = """SELECT property, bound, value, uncertainty, unit, fidelity, usable, source, row, conditions
             FROM measurements WHERE material_id = ? ORDER BY ALL"""
    measurements = in_preferred_units(select(opened, sql, key), ["value"], ["uncertainty"])
    measurements = _with_readable_conditions(opened, with_basis(opened, measurements))
    sql = "SELECT DISTINCT simulation_id, protocol, fidelity FROM simulations WHERE material_id = ? ORDER BY ALL"
    plots = {
        f"{protocol} at level {level}: {path.stem} ({run[-4:]})": path
        for run, protocol, level in select(opened, sql, key).rows()
        for path in sorted(_simulation_folder(opened, run).glob("*.png"))
    }
    return MaterialPage(
        key,
        structure.smiles if structure else None,
        known_as(structure) if structure else None,
        material_svg(structure, 520, 200) if structure else None,
        showing(prop),
        prediction,
        pl.DataFrame(neighbours),
        measurements,
        plots,
        trace(opened, showing(prop), key),
    )


def model_history(
    name: str, servers: Mapping[str, str] = {}, *, workspace: Location = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The models and the retraining decisions, the latest first; with links if the `servers` are known."""
    opened = Workspace.open(workspace)
    sql = """SELECT version, model_id IN (SELECT model_id FROM champions) AS champion, recipe, fidelity,
                    materials, r2, rmse, coverage, created, model_id, flow_run_id
             FROM models WHERE property = ? ORDER BY created DESC"""
    rows = with_model_facts(opened, select(opened, sql, name))
    pages_of = {
        "MLflow": f"/#/models/{quote(safe_name(name))}/versions/"
        + pl.col("version").cast(pl.String),
        "Prefect": "/runs/flow-run/" + pl.col("flow_run_id"),
    }
    links = {
        key: servers[key.lower()] + page for key, page in pages_of.items() if key.lower() in servers
    }
    folders = pl.Series(
        "folder", [str(model_folder(opened, each)) for each in rows["model_id"]], pl.String
    )
    sql = """SELECT created, reason, new_rows, drift, new_coverage, new_outside, new_bias FROM decisions
             WHERE property = ? ORDER BY created DESC"""
    rows = rows.insert_column(2, are_stale(opened, rows["model_id"]))
    skilled = [has_skill(Path(each)) for each in folders]
    rows = rows.insert_column(3, pl.Series("has_skill", skilled, pl.Boolean))
    shown = shown_property(name, workspace=opened)
    decisions = shown.table(select(opened, sql, name), [], ["new_bias"])
    return rows.with_columns(folders, **links).drop("model_id", "flow_run_id"), decisions


def model_in_use_id(name: str, *, workspace: Location = None) -> str:
    return champion(Workspace.open(workspace), name).name


def sources(name: str, *, workspace: Location = None) -> list[str]:
    """The latest sources of a property; none if it is not stored."""
    opened = Workspace.open(workspace)
    prop = named(stored_properties(opened), name)
    return source_names(opened, prop)[:_MOST_LISTED] if prop else []


def folder_of(model_id: str, *, workspace: Location = None) -> Path:
    return model_folder(Workspace.open(workspace), model_id)


def warnings(name: str, folder: Path | None = None, *, workspace: Location = None) -> list[str]:
    """What to say if the model in `folder`, or else the champion, is stale or has no skill."""
    opened = Workspace.open(workspace)
    folder = folder or champion_or_none(opened, name)
    return model_notices(opened, folder) if folder else []


def data_of(name: str, *, workspace: Location = None) -> PropertyData:
    opened = Workspace.open(workspace)
    prop = require(opened, name)
    sql = """SELECT fidelity, list(value) FROM (FROM measurements WHERE property = ? AND bound IS NULL
             QUALIFY row_number() OVER (PARTITION BY fidelity ORDER BY material_id) <= 2000)
             GROUP BY ALL ORDER BY count(*) DESC LIMIT 8"""
    levels = {
        f"{level}, {find_level(opened, prop, level).basis}": prop.to_scale(np.array(values))
        for level, values in select(opened, sql, prop.name).rows()
    }
    queries = (
        """SELECT measurements.source, fidelity, count(*) AS measurements, any_value(credit) AS credit
           FROM measurements JOIN sources USING (source_id)
           WHERE measurements.property = ? GROUP BY ALL ORDER BY 3 DESC""",
        "SELECT * EXCLUDE (property, material_id) FROM conflicts WHERE property = ? ORDER BY highest - lowest DESC",
        """SELECT source, row, reason, cells FROM rejected
           WHERE source_id IN (SELECT source_id FROM measurements WHERE property = ?) ORDER BY source, row""",
    )
    sources, conflicts, rejected = (
        select(opened, f"{sql} LIMIT {_MOST_LISTED}", prop.name) for sql in queries
    )
    page = opened.root / "reports" / f"map-{digest(prop.name)}" / "map.html"
    drawn = page.read_text("utf-8") if page.exists() else None
    shown = showing(prop)
    conflicts = shown.table(conflicts, ["lowest", "highest"])
    words = in_words(conflicts["conditions"], prop.conditions)
    conflicts = conflicts.with_columns(words) if prop.conditions else conflicts.drop(words.name)
    return PropertyData(
        _picture(violin_plot(levels, shown), 6, 3.6), sources, conflicts, rejected, drawn
    )


def simulations(*, workspace: Location = None) -> pl.DataFrame:
    """Each simulation's latest state: queued, running, done, failed or timed out."""
    opened = Workspace.open(workspace)
    sql = """SELECT simulation_id, status, smiles, protocol, fidelity, value, stderr, converged, cpu_s,
                    created AS ended, error
             FROM simulations QUALIFY created = max(created) OVER (PARTITION BY simulation_id) ORDER BY created DESC"""
    ended = select(opened, sql)
    quantities = {name: kind.column for name, (kind, _) in PROTOCOLS.items()}
    quantity = ended["protocol"].replace_strict(quantities, default=None, return_dtype=pl.String)
    at = ended.get_column_index("value")
    ended.insert_column(at, quantity.alias("quantity"))
    ended.insert_column(at + 3, quantity.replace(UNITS).alias("unit"))
    ended = in_preferred_units(ended, ["value"], ["stderr"])
    active = under_way(opened, dict(ended["simulation_id", "ended"].rows()))
    rows = pl.concat([ended.clear(), active, ended], how="diagonal_relaxed")
    return rows.unique("simulation_id", keep="first", maintain_order=True)


def _simulation_folder(workspace: Workspace, simulation_id: str) -> Path:
    return workspace.root / "simulations" / Path(simulation_id).name


def simulation_log(simulation_id: str, *, workspace: Location = None) -> str:
    """The end of what LAMMPS wrote last."""
    folder = _simulation_folder(Workspace.open(workspace), simulation_id)
    logs = sorted(
        [*folder.glob("*.log"), *folder.glob("*.out")],
        key=lambda path: (path.stem, path.stat().st_size),
    )
    return (
        logs[-1].read_text(errors="replace")[-_LOG_CHARACTERS:] if logs else "LAMMPS wrote no log."
    )
