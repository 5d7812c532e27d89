"""How a campaign stands: its tables, figures and page."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from polyscout import pages
from polyscout.campaigns.settings import Campaign
from polyscout.chem.drawing import structure_svg
from polyscout.chem.identity import Structure
from polyscout.data.properties import Property
from polyscout.plotting import BLUE, GREY, PALETTE, RED, grid, new_axes, plain, property_axis

_DRAWN = 24


@dataclass(frozen=True)
class Progress:
    campaign: Campaign
    prop: Property
    rounds: pl.DataFrame  # Each with its model, screen, funnel, target, snapshot and `done`.
    picks: pl.DataFrame  # Best first, with `verified`, `verified_stderr`, `hit` and `status`.
    bulk: pl.DataFrame  # The hits that are followed up as amorphous cells.

    @property
    def listing(self) -> pl.DataFrame:
        numbers = ("prediction", "lower", "upper", "verified", "verified_stderr", "sa_score")
        return self.picks.select("round", "smiles", *numbers, "status")

    @property
    def by_round(self) -> pl.DataFrame:
        best = (
            pl.col("verified").min()
            if self.campaign.goal == "minimize"
            else pl.col("verified").max()
        )
        covered = pl.col("verified").is_between("lower", "upper")
        counts = self.picks.group_by("round").agg(
            picked=pl.len(), verified=pl.col("verified").count(), hits=pl.col("hit").sum(),
            hit_rate=pl.col("hit").mean(), in_interval=covered.sum(), best=best,
        )  # fmt: skip
        facts = self.rounds.select("round", "model_version", "done", "snapshot")
        return counts.join(facts, "round").sort("round")

    @property
    def funnel(self) -> pl.DataFrame:
        """A row for each step, and a column for each round."""
        outcomes = self.by_round.select("picked", "verified", "hits").to_dicts()
        rows = [
            {"round": f"round {number}", "step": step, "count": count}
            for (number, funnel), outcome in zip(
                self.rounds["round", "funnel"].rows(), outcomes, strict=True
            )
            for step, count in (json.loads(funnel) | outcome).items()
        ]
        return pl.DataFrame(rows).pivot("round", index="step") if rows else pl.DataFrame()

    @property
    def front(self) -> pl.DataFrame:
        """The verified picks that no other beats on both the property and accessibility."""
        gain = pl.col("verified") * (-1 if self.campaign.goal == "minimize" else 1)
        ranked = self.picks.drop_nulls("verified").sort("sa_score", -gain)
        return ranked.filter((gain > gain.cum_max().shift()).fill_null(True))

    def figures(self) -> dict[str, Figure]:
        plots = [funnel_plot] if len(self.picks) else []
        plots += (
            [verified_plot, hit_rate_plot, pareto_plot] if self.picks["verified"].count() else []
        )
        plots += [bulk_plot] if len(self.bulk) and self.bulk["amorphous_tc"].count() else []
        return {plot.__name__.removesuffix("_plot"): plot(self) for plot in plots}

    def page(self) -> str:
        drawn = [
            (row, structure_svg(Structure.from_smiles(row["smiles"])))
            for row in self.picks.head(_DRAWN).to_dicts()
        ]
        return pages.render(
            "campaign.html",
            it=self,
            figures=self.figures(),
            drawn=drawn,
            listed=self.listing,
        )


def funnel_plot(it: Progress) -> Figure:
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


def verified_plot(it: Progress) -> Figure:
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
    span = picks["verified", "lower", "upper"].to_numpy()
    axes.plot([span.min(), span.max()], [span.min(), span.max()], "--", color=GREY, lw=0.8)
    for which in "xy":
        property_axis(axes, which, it.prop.scale)
    axes.set(
        xlabel=plain(f"Verified: {it.prop.label}"),
        ylabel=plain("Predicted, with 90% interval"),
    )
    axes.legend(frameon=False, fontsize=9)
    return figure


def hit_rate_plot(it: Progress) -> Figure:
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


def pareto_plot(it: Progress) -> Figure:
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
    axes.axhline(it.rounds["target"][-1], color=GREY, lw=0.8, ls="--", label="target")
    axes.set(xlabel="Synthetic accessibility (1 is easy, 10 hard)", ylabel=plain(it.prop.label))
    axes.legend(frameon=False, fontsize=9)
    return figure


def bulk_plot(it: Progress) -> Figure:
    figure, panels = grid(2, 2, 3.6, 3.6)
    labels = {
        "chain_tc": "Chain conductivity (W/m/K)",
        "radius_of_gyration": "Radius of gyration (Å)",
    }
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
        axes.set(xlabel=label, ylabel="Amorphous conductivity (W/m/K)")
    panels[0].legend(frameon=False, fontsize=9)
    return figure
