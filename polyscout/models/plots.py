"""Figures of how well a model does."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from polyscout.data.shown import Shown
from polyscout.models.calibration import COVERAGE
from polyscout.models.trained import ModelInfo
from polyscout.plotting import BLUE, GREY, ORANGE, axis_label, grid, new_axes, plain, property_axis

_MOST_BARS = 150


def parity_plot(table: pl.DataFrame, info: ModelInfo, shown: Shown) -> Figure:
    """Out-of-fold predictions against the measurements, with some of their intervals."""
    figure, axes = new_axes(5.2, 5.2)
    observed, predicted, lower, upper = (
        shown.unscaled(table[name].to_numpy())
        for name in ("observed", "prediction", "lower", "upper")
    )
    some = np.random.default_rng(0).permutation(len(table))[:_MOST_BARS]
    label = "90% interval" + " (a sample)" * (len(table) > _MOST_BARS)
    axes.vlines(observed[some], lower[some], upper[some], "0.8", lw=0.6, zorder=1, label=label)
    inside = table["in_domain"].to_numpy()
    size = 9 if len(table) > 300 else 22
    for rows, colour, marker, name in (
        (inside, BLUE, "o", "in"),
        (~inside, ORANGE, "^", "outside"),
    ):
        label = f"{name} the domain"
        axes.scatter(
            observed[rows],
            predicted[rows],
            size,
            colour,
            marker=marker,
            alpha=0.65,
            lw=0,
            label=label,
        )
    for which in "xy":
        property_axis(axes, which, shown.axis_scale)
    limits = (
        min(axes.get_xlim()[0], axes.get_ylim()[0]),
        max(axes.get_xlim()[1], axes.get_ylim()[1]),
    )
    axes.plot(limits, limits, color=GREY, lw=0.8, ls="--")
    scores = info.scores
    axes.set(
        xlim=limits,
        ylim=limits,
        xlabel=axis_label(f"{shown.label}, level {info.fidelity}"),
        ylabel=plain(f"Predicted out of fold{shown.suffix}"),
    )
    rmse = plain(shown.scaled_spread_text(scores.rmse))
    axes.set_title(
        f"R² {scores.r2:.2f}, RMSE {rmse}, coverage {scores.coverage:.0%}"
        + " (optimistic)" * info.optimistic,
        size=10,
    )
    axes.legend(frameon=False, loc="upper left", fontsize=9)
    return figure


def calibration_plot(table: pl.DataFrame, shown: Shown) -> Figure:
    """Do the intervals hold, and are the errors larger where they are wider?"""
    table = shown.out_of_fold(table)
    ranked = table.with_columns(half=(pl.col("upper") - pl.col("lower")) / 2).sort("half")
    count = min(max(len(table) // 20, 1), 6)
    bins = ranked.group_by(pl.int_range(pl.len()) * count // pl.len(), maintain_order=True).agg(
        pl.col("half").mean(),
        rows=pl.len(),
        coverage=100 * pl.col("observed").is_between("lower", "upper").mean(),
        miss=(pl.col("observed") - pl.col("prediction")).abs().quantile(COVERAGE, "linear"),
    )
    figure, (top, bottom) = grid(2, 1, 5.2, 2.6)
    chance = 100 * np.sqrt(COVERAGE * (1 - COVERAGE) / bins["rows"].to_numpy())
    top.errorbar(bins["half"], bins["coverage"], chance, fmt="o", color=BLUE)
    top.axhline(100 * COVERAGE, color=GREY, lw=0.8, ls="--")
    top.set(ylabel="Coverage (%)", ylim=(min(70, top.get_ylim()[0]), 102))
    title = f"{shown.title}\nHeld-out rows, binned by the width of their interval"
    top.set_title(plain(title), size=10)
    bottom.plot(bins["half"], bins["miss"], "o", color=BLUE)
    bottom.plot(bins["half"], bins["half"], color=GREY, lw=0.8, ls="--")
    unit = plain(shown.scale_suffix)
    bottom.set(
        xlabel=f"Half width of the interval{unit}", ylabel=f"90th percentile of\nthe error{unit}"
    )
    return figure


def comparison_plot(table: pl.DataFrame, info: ModelInfo, shown: Shown) -> Figure:
    """Each recipe's error, and its paired difference from the best, from a table in the shown unit."""
    figure = Figure(figsize=(8.4, 1.5 + 0.32 * len(table)), layout="constrained")
    unit = plain(shown.scale_suffix)
    places = np.arange(len(table))
    for axes, (value, low, high), label in zip(
        figure.subplots(1, 2, sharey=True),
        (("rmse", "rmse_low", "rmse_high"), ("rmse_gap", "gap_low", "gap_high")),
        (f"RMSE{unit}", f"RMSE above the best, paired{unit}"),
        strict=True,
    ):
        axes.hlines(places, table[low], table[high], GREY, lw=1.2)
        axes.plot(table[value], places, "o", color=BLUE)
        axes.set_yticks(places, [plain(name) for name in table["recipe"]])
        axes.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    axes.axvline(0, color=GREY, lw=0.8, ls="--")
    title = f"{shown.title}; {info.recipe.validation.scheme} validation, with 95% intervals"
    figure.suptitle(plain(title) + " (optimistic)" * info.optimistic, size=10)
    return figure
