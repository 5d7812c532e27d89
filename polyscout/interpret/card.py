"""The model card: one HTML file that holds all its pictures."""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from polyscout import pages, plotting
from polyscout.chem.drawing import material_svg
from polyscout.chem.notation import stored_material
from polyscout.data.output import replacing
from polyscout.data.shown import Shown
from polyscout.errors import PolyscoutError
from polyscout.interpret.classes import classes_of
from polyscout.interpret.explanation import SHOWN, explain_training
from polyscout.interpret.explanation_plots import beeswarm_plot
from polyscout.models.caveats import caveats, keep_command, retract_command, suspect_lines
from polyscout.models.plots import calibration_plot, parity_plot
from polyscout.models.skill import no_skill_notice
from polyscout.models.trained import Model
from polyscout.models.training_set import TrainingSet

_EVALUATIONS = 16_000
_MOST_CLASSIFIED, _MISSES = 5000, 8
_MISS = pl.col("prediction") - pl.col("observed")
_EXACT = pl.when(pl.col("bound").is_null()).then("value")


def _errors_by(table: pl.DataFrame, column: str, shown: Shown) -> pl.DataFrame:
    miss, unit = shown.scaled_spread(_MISS), shown.scale_suffix
    covered = pl.col("observed").is_between("lower", "upper")
    return (
        table.group_by(column)
        .agg(rows=pl.len(), RMSE=(miss**2).mean().sqrt(), bias=miss.mean(), coverage=covered.mean())
        .with_columns(coverage=pl.format("{}%", (100 * pl.col("coverage")).round().cast(int)))
        .sort("rows", column, descending=[True, False])
        .rename({"RMSE": f"RMSE{unit}", "bias": f"bias{unit}"})
    )


def write_card(
    folder: Path,
    model: Model,
    training: TrainingSet,
    table: pl.DataFrame,
    credits: pl.DataFrame,
    shown: Shown,
) -> None:
    """The parity and calibration plots, and then `card.html`."""
    figures = {
        "parity": parity_plot(table, model.info, shown),
        "calibration": calibration_plot(table, shown),
    }
    plotting.save_all(figures, folder)
    page = model_card(model, training, table, credits, figures, shown)
    if notice := no_skill_notice(model.info, table):
        page = pages.with_warnings(page, [notice])
    with replacing(folder / "card.html") as draft:
        draft.write_text(page, "utf-8")


def _lenders(model: Model, lent: pl.DataFrame, credits: pl.DataFrame) -> pl.DataFrame:
    """Each lender of another property, with the sources of its rows."""
    loans = pl.DataFrame(
        {"property": loan.name, "fidelity": loan.level, "weight": f"{loan.weight:.0%}"}
        for loan in model.info.borrowed
    )
    sources = (
        lent.join(credits, "source_id", "left")
        .group_by("property", "fidelity", "source", "credit")
        .agg(measurements=pl.len())
        .sort("source")
    )
    return loans.join(sources, ["property", "fidelity"], maintain_order="left_right")


def model_card(
    model: Model,
    training: TrainingSet,
    table: pl.DataFrame,
    credits: pl.DataFrame,
    figures: dict[str, Figure],
    shown: Shown,
) -> str:
    """`table` has the out-of-fold predictions, and `credits` each `source_id` with its `credit`."""
    by_class = None
    if model.sets:
        some = table.sample(min(len(table), _MOST_CLASSIFIED), seed=0)
        by_class = _errors_by(
            some.with_columns(pl.Series("class", classes_of(some["smiles"].to_list()))),
            "class",
            shown,
        )
    worst = table.sort(_MISS.abs(), descending=True).head(_MISSES)
    numbers = ("observed", "prediction", "lower", "upper")
    worst = worst.with_columns(
        pl.Series(name, shown.unscaled(worst[name].to_numpy())) for name in numbers
    )
    sources = (
        training.rows.join(credits, "source_id", "left")
        .group_by("source", "fidelity", "credit")
        .agg(
            measurements=pl.len(),
            bounds=pl.col("bound").count(),
            lowest=_EXACT.min(),
            highest=_EXACT.max(),
        )
        .sort("measurements", "source", descending=True)
    )
    ends = ("lowest", "highest")
    sources = shown.converted(sources, ends).rename({end: end + shown.suffix for end in ends})
    where = pl.when("in_domain").then(pl.lit("inside")).otherwise(pl.lit("outside"))
    explained: dict[str, object] = {}
    try:
        found = explain_training(model, training, _EVALUATIONS)
        top = found.ranked[:SHOWN]
        rows = [
            (found.glossary[column], shown.scaled_spread(found.importance[column]))
            for column in top
        ]
        explained = {"rows": len(found.prediction), "top": rows}
        figures = figures | ({"beeswarm": beeswarm_plot(found, shown)} if len(top) else {})
    except PolyscoutError as error:
        explained = {"error": str(error)}
    return pages.render(
        "card.html",
        info=model.info,
        shown=shown,
        recipe=model.info.recipe.model_dump_json(indent=2, exclude_none=True),
        descriptors=int(np.size(model.fitted.used(model.names))),
        caveats=caveats(model.info, shown),
        suspects=suspect_lines(training.suspects, shown),
        retract=retract_command(training.suspects),
        keep=keep_command(shown.prop),
        sources=sources,
        lenders=None if training.lent is None else _lenders(model, training.lent, credits),
        by_class=by_class,
        by_domain=_errors_by(table.with_columns(domain=where), "domain", shown),
        worst=[
            (row, row["smiles"] and material_svg(stored_material(row["smiles"])))
            for row in worst.to_dicts()
        ],
        explained=explained,
        figures=figures,
    )
