"""One look for all figures. They are drawn without pyplot, so any thread may make one."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    *("#0072B2", "#E69F00", "#009E73"),
    *("#D55E00", "#CC79A7", "#56B4E9"),
)
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "#000000")
_LEAST_TICKS, _MOST_TICKS = 3, 5
_LABEL_WIDTH = 40  # Characters.


def new_axes(width: float = 5.2, height: float = 4.2) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def grid(
    count: int, columns: int, width: float = 3.3, height: float = 2.8
) -> tuple[Figure, list[Axes]]:
    """Panels of this size, up to `columns` in a row."""
    columns, rows = min(count, columns), -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


class _RoundTicks(LogLocator):
    """Powers of ten, with 2 and 5 where they are too few, or else evenly spaced values."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = sorted((vmin, vmax))
        powers = LogLocator(numticks=_MOST_TICKS).tick_values(low, high)
        finer = [multiple * power for power in powers for multiple in (1, 2, 5)]
        for ticks in (powers, finer):
            if sum(low <= tick <= high for tick in ticks) >= _LEAST_TICKS:
                return ticks
        return MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high)


def property_axis(axes: Axes, which: str, scale: str) -> None:
    """Give the `x` or `y` axis the scale on which a property is modelled."""
    if scale == "log2":
        getattr(axes, f"set_{which}scale")("log")
        axis = getattr(axes, f"{which}axis")
        axis.set_major_locator(_RoundTicks())
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())


def plain(text: str) -> str:
    """Keep users' text from being read as mathematics."""
    return text.replace("$", r"\$")


def axis_label(text: str) -> str:
    """A property's label, broken so that no axis cuts off its basis or its unit."""
    return plain(textwrap.fill(text, _LABEL_WIDTH, break_on_hyphens=False))


def save(figure: Figure, stem: Path) -> None:
    figure.savefig(stem.with_suffix(".png"), dpi=200)
    figure.set_layout_engine(None)  # Laying it out again would cost more than drawing it.
    figure.savefig(stem.with_suffix(".svg"), dpi=200)


def save_all(figures: Mapping[str, Figure], folder: Path) -> None:
    for name, figure in figures.items():
        save(figure, folder / name)
