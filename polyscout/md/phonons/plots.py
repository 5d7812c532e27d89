"""The dispersion: the spectral energy density as a map, under the harmonic modes."""

import numpy as np
from matplotlib.figure import Figure

from polyscout.md.phonons.spectra import Lattice, Spectrum
from polyscout.md.protocol import Outcome
from polyscout.plotting import ORANGE, RED, new_axes

_DECADES = 3.5
_ROWS = 320
_LEAST_SHARE = 0.3  # Of a mode's motion at one wavenumber, for it to be drawn there.


def dispersion_plot(
    lattice: Lattice, measured: Spectrum, modes: Spectrum, outcome: Outcome
) -> Figure:
    figure, axes = new_axes(5.8, 5.0)
    q, top = 10 * lattice.wavenumbers, measured.frequencies_thz[-1]
    starts = np.arange(0, len(measured.power), max(len(measured.power) // _ROWS, 1))
    energy = np.add.reduceat(measured.power[..., -1], starts)
    level = np.log10(np.maximum(energy / np.quantile(energy, 0.995), 10**-_DECADES))
    heights = measured.frequencies_thz[starts] + top / len(starts) / 2
    mesh = axes.pcolormesh(q, heights, level, cmap="Blues", vmin=-_DECADES, vmax=0, rasterized=True)
    figure.colorbar(mesh, label="Spectral energy density (log10, relative)", shrink=0.8)
    mode, wave = np.nonzero(
        modes.power[..., -1] > _LEAST_SHARE * modes.power[..., -1].sum(axis=1, keepdims=True)
    )
    axes.plot(
        q[wave], modes.frequencies_thz[mode], ".", color=ORANGE, ms=2.5, label="harmonic modes"
    )
    axes.plot(
        q, outcome.value * q / (2000 * np.pi), "--", color=RED, lw=0.9, label="longitudinal sound"
    )
    axes.set(
        xlabel="Wavenumber (1/nm)",
        ylabel="Frequency (THz)",
        xlim=(-q[1] / 2, q[-1] + q[1] / 2),
        ylim=(0, top),
    )
    axes.set_title(
        f"{outcome.headline('m/s')}; harmonic {outcome.details['harmonic_velocity']:,.0f}", size=10
    )
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9, markerscale=3)
    return figure
