"""The temperature profile of a run."""

import numpy as np
from matplotlib.figure import Figure

from polyscout.md.nemd.analysis import Replicas
from polyscout.md.protocol import Outcome
from polyscout.md.statistics import pooled_error
from polyscout.plotting import BLUE, GREY, RED, SKY, new_axes


def profile_plot(found: Replicas, outcome: Outcome) -> Figure:
    figure, axes = new_axes(5.6, 4.0)
    first, details = found.flows[0], outcome.details
    x, mean = (first.x_a - first.x_a[0]) / 10, found.profile_k
    by_slab = zip(*(flow.temperatures_k.T for flow in found.flows), strict=True)
    errors = np.array([pooled_error(series) for series in by_slab])
    inner = np.arange(len(x))[first.fitted]
    replicas = [
        axes.plot(x, flow.temperatures_k.mean(axis=0), c=GREY, lw=0.4) for flow in found.flows
    ]
    replicas[0][0].set_label("single replicas")
    for slabs, colour, marker, label in (
        ([0], RED, "s", "source"),
        ([-1], SKY, "s", "sink"),
        (inner, BLUE, "o", "fitted slabs"),
        (np.setdiff1d(np.arange(1, len(x) - 1), inner), GREY, "x", "left out"),
    ):
        axes.errorbar(
            x[slabs],
            mean[slabs],
            errors[slabs],
            fmt=marker,
            color=colour,
            ms=4,
            lw=0.8,
            label=label,
        )
    axes.plot(x[inner], np.polyval(np.polyfit(x[inner], mean[inner], 1), x[inner]), "k", lw=1)
    axes.set(xlabel="Distance from the source (nm)", ylabel="Temperature (K)")
    axes.set_title(
        f"{outcome.headline('W/m/K')}; {details['heat_rate_ev_ps']:.2g} eV/ps for {details['averaged_ps']:.0f} ps",
        size=10,
    )
    axes.legend(frameon=False, fontsize=9)
    return figure
