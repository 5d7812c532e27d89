"""The figures of a campaign."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from polyscout.campaigns.progress import ShownProgress
from polyscout.data.shown import symbol
from polyscout.plotting import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    axis_label,
    grid,
    new_axes,
    plain,
    property_axis,
)


def funnel_plot(it: ShownProgress) -> Figure:
    funnel = it.funnel.select("step", pl.last()).drop_nulls()
    steps, counts = funnel.get_columns()
    figure, axes = new_axes()
    axes.bar_label(
        axes.barh(range(len(steps)), counts, color=BLUE),
        [f"{n:,}" for n in counts],
        padding=3,
        size=9,
    )
    axes.set_yticks(range(len(steps)), [plain(step) for step in steps])
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(
        xlabel=f"In {counts.name}, log scale",
        ylim=(len(steps) - 0.4, -0.6),
        xlim=(0, 6 * counts[0]),
    )
    axes.tick_params(axis="x", which="both", bottom=False, labelbottom=False)
    axes.spines["bottom"].set_visible(False)
    return figure


def verified_plot(it: ShownProgress) -> Figure:
    figure, axes = new_axes()
    picks = it.picks.drop_nulls("verified")
    for (number,), part in picks.sort("round").group_by("round", maintain_order=True):
        bars = np.abs((part["lower", "upper"] - part["prediction"]).to_numpy().T)
        style: dict[str, Any] = {
            "color": PALETTE[(number - 1) % len(PALETTE)],
            "fmt": "os^D"[(number - 1) % 4],
            "ms": 5,
            "lw": 0.6,
        }
        axes.errorbar(
            part["verified"],
            part["prediction"],
            bars,
            part["verified_stderr"].fill_null(0),
            label=f"round {number}",
            **style,
        )
    axes.set_title(plain(it.prop.title), size=10)
    bases = " or ".join(picks["basis"].unique().sort())
    span = picks["verified", "lower", "upper"].to_numpy()
    axes.plot([span.min(), span.max()], [span.min(), span.max()], "--", color=GREY, lw=0.8)
    for which in "xy":
        property_axis(axes, which, it.shown.axis_scale)
    axes.set(
        xlabel=plain(f"Verified, {it.basis}{it.shown.suffix}"),
        ylabel=plain(f"Predicted as {bases}{it.shown.suffix},\nwith 90% interval"),
    )
    axes.legend(frameon=False, fontsize=9)
    return figure


def hit_rate_plot(it: ShownProgress) -> Figure:
    figure, axes = new_axes()
    rounds = it.by_round.drop_nulls("hit_rate")
    bars = axes.bar(rounds["round"], 100 * rounds["hit_rate"], 0.6, color=BLUE)
    axes.bar_label(
        bars, [f"{hits} of {count}" for hits, count in rounds["hits", "verified"].rows()], size=9
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(
        xlabel="Round",
        ylabel="Hits among the verified (%)",
        ylim=(0, 108),
        xlim=(0.3, it.campaign.rounds + 0.7),
    )
    return figure


def pareto_plot(it: ShownProgress) -> Figure:
    figure, axes = new_axes()
    axes.errorbar(
        it.picks["sa_score"],
        it.picks["verified"],
        it.picks["verified_stderr"].fill_null(0),
        fmt="o",
        color=BLUE,
        ms=5,
        lw=0.6,
        label="verified",
    )
    axes.step(
        it.front["sa_score"],
        it.front["verified"],
        "o-",
        where="post",
        color=RED,
        mfc="none",
        ms=11,
        lw=1,
        label="Pareto front",
    )
    if it.target is not None and not it.other_level:
        axes.axhline(it.target, color=GREY, lw=0.8, ls="--", label="target")
    axes.set(
        xlabel="Synthetic accessibility (1 is easy, 10 hard)", ylabel=axis_label(it.shown.label)
    )
    axes.legend(frameon=False, fontsize=9)
    return figure


def bulk_plot(it: ShownProgress) -> Figure:
    figure, panels = grid(2, 2, 3.6, 3.6)
    labels = {"chain_tc": "Chain conductivity", "radius_of_gyration": "Radius of gyration"}

    def suffix(name: str) -> str:
        return f" ({symbol(it.bulk[f'{name}_unit'].drop_nulls()[0])})"

    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        for converged, colour, legend in (
            (True, BLUE, "converged"),
            (False, GREY, "not converged"),
        ):
            if len(part := it.bulk.filter(converged=converged).fill_null(0)):
                bars = part["amorphous_tc_stderr"], part[f"{name}_stderr"]
                axes.errorbar(
                    part[name],
                    part["amorphous_tc"],
                    *bars,
                    fmt="o",
                    color=colour,
                    ms=5,
                    lw=0.6,
                    label=legend,
                )
        axes.set(
            xlabel=label + suffix(name),
            ylabel="Amorphous conductivity, simulated" + suffix("amorphous_tc"),
        )
    panels[0].legend(frameon=False, fontsize=9)
    return figure


def figures(it: ShownProgress) -> dict[str, Figure]:
    """Those for which there is something to draw yet."""
    plots = [funnel_plot] if len(it.picks) else []
    if it.picks["verified"].count():
        plots += [verified_plot, hit_rate_plot, pareto_plot]
    if len(it.bulk) and it.bulk["amorphous_tc"].count():
        plots += [bulk_plot]
    return {plot.__name__.removesuffix("_plot"): plot(it) for plot in plots}
