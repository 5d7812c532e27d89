"""Figures of how well a model does."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from polyscout.models.trained import ModelInfo
from polyscout.plotting import BLUE, GREY, ORANGE, new_axes, plain

_MOST_BARS = 150


def parity_plot(table: pl.DataFrame, info: ModelInfo) -> Figure:
    """Out-of-fold predictions against the measurements, with some of their intervals."""
    figure, axes = new_axes(5.2, 5.2)
    observed, predicted, lower, upper = (
        info.prop.from_scale(table[name].to_numpy())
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
    if info.prop.scale == "log2":
        axes.set_xscale("log", base=2)
        axes.set_yscale("log", base=2)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FormatStrFormatter("%g"))
    limits = (
        min(axes.get_xlim()[0], axes.get_ylim()[0]),
        max(axes.get_xlim()[1], axes.get_ylim()[1]),
    )
    axes.plot(limits, limits, color=GREY, lw=0.8, ls="--")
    scores = info.scores
    axes.set(
        xlim=limits,
        ylim=limits,
        xlabel=plain(f"{info.prop.label}, level {info.fidelity}"),
        ylabel=plain(f"Predicted out of fold: {info.prop.label}"),
    )
    rmse = plain(f"{scores.rmse:.3g} {info.prop.scale_unit}".strip())
    axes.set_title(
        f"R² {scores.r2:.2f}, RMSE {rmse}, coverage {scores.coverage:.0%}"
        + " (optimistic)" * info.optimistic,
        size=10,
    )
    axes.legend(frameon=False, loc="upper left", fontsize=9)
    return figure


def comparison_plot(table: pl.DataFrame, info: ModelInfo) -> Figure:
    """Each recipe's error, and its paired difference from the best."""
    figure = Figure(figsize=(8.4, 1.5 + 0.32 * len(table)), layout="constrained")
    unit = plain(f" ({info.prop.scale_unit})") if info.prop.scale_unit else ""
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
    title = f"{info.prop.name}, {info.recipe.validation.scheme} validation, with 95% intervals"
    figure.suptitle(plain(title) + " (optimistic)" * info.optimistic, size=10)
    return figure
