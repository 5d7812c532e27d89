"""The temperature profile of a run."""

import numpy as np
from matplotlib.figure import Figure

from polyscout.md.nemd.analysis import Flow
from polyscout.md.protocol import Outcome
from polyscout.md.statistics import standard_error
from polyscout.plotting import BLUE, GREY, RED, SKY, new_axes


def profile_plot(flow: Flow, outcome: Outcome) -> Figure:
    figure, axes = new_axes(5.6, 4.0)
    x, mean = (flow.x_a - flow.x_a[0]) / 10, flow.temperatures_k.mean(axis=0)
    errors = np.array([standard_error(slab) for slab in flow.temperatures_k.T])
    inner = np.arange(len(x))[flow.fitted]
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
        f"{outcome.value:.3g} ± {outcome.stderr:.2g} W/m/K{', not converged' * bool(outcome.problems)}"
        f"; {flow.rate_ev_ps:.2g} eV/ps for {flow.duration_ps:.0f} ps",
        size=10,
    )
    axes.legend(frameon=False, fontsize=9)
    return figure
