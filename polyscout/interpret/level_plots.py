"""Figures of a property's fidelity levels, and of what a model gains from them."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from polyscout.data.shown import Shown
from polyscout.models.dataset import Vector
from polyscout.pages import short_number
from polyscout.plotting import BLUE, GREY, ORANGE, axis_label, grid, new_axes, plain


def scores_plot(splits: pl.DataFrame, shown: Shown) -> Figure:
    """Each split's error, with mean and standard deviation."""
    rmse = shown.scaled_spread(pl.col("rmse"))
    groups = splits.group_by("model", "multi_fidelity", maintain_order=True).agg(rmse)
    figure, axes = new_axes(6.4, 1.3 + 0.45 * len(groups))
    for place, (_, multi, errors) in enumerate(groups.iter_rows()):
        axes.plot(errors, [place + 0.2] * len(errors), "|", color=GREY)
        axes.errorbar(
            np.mean(errors),
            place,
            xerr=np.std(errors, ddof=1),
            fmt="o",
            color=BLUE if multi else ORANGE,
        )
    axes.set_yticks(range(len(groups)), [plain(name) for name in groups["model"]])
    unit = shown.scale_suffix
    axes.set(xlabel=plain(f"RMSE on held-out materials{unit}"), ylim=(len(groups) - 0.4, -0.6))
    axes.set_title(plain(shown.title), size=10)
    return figure


def agreement_plot(pairs: Mapping[tuple[str, str], tuple[Vector, Vector]], shown: Shown) -> Figure:
    """For each pair of names, the second's values against the first's, on the model scale."""
    figure, panels = grid(len(pairs), 3, 4.4, 4.4)
    for axes, (names, pair) in zip(panels, pairs.items(), strict=True):
        x, y = map(shown.scaled_value, pair)
        axes.scatter(x, y, 16 if len(x) < 300 else 5, BLUE, alpha=0.6, lw=0)
        limits = [min(x.min(), y.min()), max(x.max(), y.max())]
        axes.plot(limits, limits, "--", color=GREY, lw=0.8, label="equal")
        if x.std() and y.std():
            label = f"fitted line, r = {np.corrcoef(x, y)[0, 1]:.2f}, n = {len(x):,}"
            axes.plot(
                np.sort(x),
                np.polyval(np.polyfit(x, y, 1), np.sort(x)),
                color=ORANGE,
                lw=1.2,
                label=label,
            )
        axes.set(
            xlabel=plain(f"{names[0]}\n{shown.scale_label}"),
            ylabel=plain(f"{names[1]}\n{shown.scale_label}"),
        )
        axes.legend(frameon=False, fontsize=8, loc="upper left")
    return figure


def residual_plot(predictions: pl.DataFrame, shown: Shown) -> Figure:
    predictions = shown.scaled_table(predictions, ["observed", "prediction"])
    parts = predictions.partition_by("model")
    figure, panels = grid(len(parts), 2, 4.6, 3.4)
    reach = (
        1.05 * np.abs((predictions["prediction"] - predictions["observed"]).to_numpy()).max() or 1
    )
    for axes, part in zip(panels, parts, strict=True):
        residuals = part["prediction"] - part["observed"]
        axes.scatter(part["observed"], residuals, 10, BLUE, alpha=0.5, lw=0)
        axes.axhline(0, color=GREY, lw=0.8)
        axes.set(
            xlabel=axis_label(shown.scale_label),
            ylabel=plain(f"Predicted less observed{shown.scale_suffix}"),
            ylim=(-reach, reach),
        )
        axes.set_title(plain(part["model"][0]), size=10)
        side = axes.inset_axes((1.01, 0, 0.15, 1), sharey=axes)
        side.hist(residuals, 25, range=(-reach, reach), orientation="horizontal", color=BLUE)
        side.set_axis_off()
    return figure


def violin_plot(levels: Mapping[str, Vector], shown: Shown) -> Figure:
    """The values are on the model scale."""
    if shown.prop.scale == "linear":
        levels = {name: shown.value(values) for name, values in levels.items()}
    figure, axes = new_axes(2.4 + 1.3 * len(levels), 4.2)
    rng = np.random.default_rng(0)
    axes.violinplot(list(levels.values()), showextrema=False, showmedians=True)
    for place, values in enumerate(levels.values(), start=1):
        some = rng.permutation(values)[:500]
        axes.scatter(place + rng.uniform(-0.08, 0.08, len(some)), some, 5, BLUE, alpha=0.5, lw=0)
    labels = (
        f"{name}, {len(values):,} rows".replace(", ", "\n") for name, values in levels.items()
    )
    axes.set_xticks(range(1, len(levels) + 1), list(map(plain, labels)))
    axes.set_ylabel(axis_label(shown.label))
    if shown.prop.scale == "log2":
        axes.yaxis.set_major_formatter(lambda place, _: short_number(shown.unscaled(place)))
    return figure
