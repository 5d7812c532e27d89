"""What a selection found: a table and figures for each stage."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from polyscout.plotting import BLUE, GREY, ORANGE, new_axes, plain
from polyscout.selection.stages import FittedStage

_SHOWN = 40
_MAIN_SCORE = {
    "variance": ("variance", "Variance"),
    "correlation": ("pearson", "Pearson correlation with the property"),
    "vote": ("dcor", "Distance correlation with the property"),
    "sequential": ("frequency", "Share of the runs that keep the descriptor"),
    "pca": ("explained", "Share of the descriptor's variance in the components"),
    "tree": ("tree_importance", "Importance in a decision tree"),
    "dtuv": ("tree_importance", "Importance in a decision tree"),
    "ftest": ("f_value", "F value"),
}


def stage_table(stage: FittedStage) -> pl.DataFrame:
    """A row for each descriptor that the stage was offered. PCA keeps a part of all of them."""
    if stage.method == "pca":
        pca = stage.transformer[-1]
        rows = pca.n_samples_
        explained = pca.explained_variance_ @ pca.components_**2 * (rows - 1) / rows
        scores = {"selected": explained > 1e-12, "explained": explained}
    else:
        scores = {"selected": stage.transformer.support_, **stage.transformer.scores_}
    return pl.DataFrame({"descriptor": stage.offered, **scores}, nan_to_null=True)


def summary_table(stages: Sequence[FittedStage]) -> pl.DataFrame:
    """Every descriptor, with the scores of the stages that it reached."""
    tables = [stage_table(stage) for stage in stages]
    summary = tables[0].select("descriptor")
    for stage, table in zip(stages, tables, strict=True):
        scores = table.drop("selected")
        summary = summary.join(
            scores, "descriptor", "left", suffix=f"_{stage.method}", maintain_order="left"
        )
    chosen = tables[-1].filter("selected")["descriptor"].implode()
    if "votes" in summary.columns:
        summary = summary.with_columns(pl.col("votes").fill_null(0))
    return summary.insert_column(1, pl.col("descriptor").is_in(chosen).alias("selected"))


def stage_figures(stage: FittedStage) -> dict[str, Figure]:
    table = stage_table(stage)
    figures = {"scores": _score_bars(stage.method, table), "correlation": _correlation(stage)}
    if stage.method == "dtuv":
        figures["venn"] = _venn(table)
    if stage.method == "pca":
        figures["components"] = _components(stage.transformer[-1].explained_variance_ratio_)
    return figures


def _labels(names: Sequence[str]) -> list[str]:
    return [plain(name[:32]) for name in names]


def _score_bars(method: str, table: pl.DataFrame) -> Figure:
    column, label = _MAIN_SCORE[method]
    best = table.drop_nulls(column).sort(pl.col(column).abs(), descending=True).head(_SHOWN)
    figure, axes = new_axes(6.2, 1.4 + 0.17 * len(best))
    for selected, colour, name in ((True, BLUE, "kept"), (False, "0.75", "dropped")):
        places = np.flatnonzero(best["selected"] == selected)
        if len(places):
            axes.barh(places, best[column].gather(places), color=colour, label=name)
    axes.set_yticks(range(len(best)), _labels(best["descriptor"].to_list()), fontsize=8)
    axes.set(xlabel=label, ylim=(len(best) - 0.4, -0.6))
    if method == "variance" and best[column].min():
        axes.set_xscale("log")
    kept = table["selected"].sum()
    axes.set_title(
        f"{method}: {kept} of {len(table)} kept"
        + f"; the highest {_SHOWN}" * (len(table) > _SHOWN),
        size=10,
    )
    axes.legend(frameon=False, loc="lower right", fontsize=9)
    return figure


def _correlation(stage: FittedStage) -> Figure:
    with np.errstate(all="ignore"):
        matrix = np.atleast_2d(np.corrcoef(stage.x, rowvar=False))
    figure, axes = new_axes(7.2, 6.2)
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    figure.colorbar(image, label="Pearson correlation", shrink=0.8)
    if len(matrix) <= 60:
        size = 8 if len(matrix) <= 30 else 6
        axes.set_xticks(range(len(matrix)), _labels(stage.survivors), rotation=90, fontsize=size)
        axes.set_yticks(range(len(matrix)), _labels(stage.survivors), fontsize=size)
    else:
        axes.set(xlabel="Survivor", ylabel="Survivor")
    axes.set_title(f"The {len(matrix)} survivors of {stage.method}", size=10)
    return figure


def _venn(table: pl.DataFrame) -> Figure:
    figure, axes = new_axes(7.0, 4.8)
    for x, colour, title in ((-0.5, BLUE, "Decision tree"), (0.5, ORANGE, "F-test")):
        axes.add_patch(Circle((x, 0), 1, color=colour, alpha=0.2))
        axes.text(1.4 * x, 1.05, title, ha="center", weight="bold")
    for x, by_tree, by_test in ((-0.97, True, False), (0, True, True), (0.97, False, True)):
        names = table.filter(by_tree=by_tree, by_ftest=by_test)["descriptor"].to_list()
        lines = [f"({len(names)})", *_labels(names[:18]), *["..."] * (len(names) > 18)]
        axes.text(x, 0, "\n".join(lines), ha="center", va="center", fontsize=7.5)
    neither = len(table.filter(by_tree=False, by_ftest=False))
    axes.text(0, -1.12, f"Chosen by neither: {neither}", ha="center", color=GREY, fontsize=9)
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.2, 1.2), aspect="equal")
    axes.axis("off")
    return figure


def _components(shares: Sequence[float]) -> Figure:
    figure, axes = new_axes()
    axes.plot(np.arange(1, len(shares) + 1), np.cumsum(shares), ".-", color=BLUE)
    axes.set(xlabel="Principal components", ylabel="Cumulative share of the variance", ylim=(0, 1))
    return figure
