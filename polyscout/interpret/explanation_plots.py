"""Figures of an explanation."""

import textwrap
from io import BytesIO

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.patches import Patch
from scipy.stats import rankdata

from polyscout.chem.drawing import material_png
from polyscout.chem.material import Material
from polyscout.data.shown import Shown
from polyscout.interpret.explanation import SHOWN, Explanation
from polyscout.models.dataset import Vector
from polyscout.pages import short_number
from polyscout.plotting import BLUE, GREY, RED, axis_label, grid, new_axes, plain


def _effect(shown: Shown) -> str:
    return plain(f"SHAP value{shown.scale_suffix}")


def _name(figure: Figure, shown: Shown) -> None:
    figure.suptitle(plain(shown.title), size=10)


def _signed(effect: float) -> str:
    return "+" * int(effect > 0) + short_number(effect, 2)


def _wrapped(text: str, width: int = 36) -> str:
    return plain(textwrap.fill(text, width, max_lines=2))


def importance_plot(found: Explanation, shown: Shown) -> Figure:
    top = found.ranked[:SHOWN]
    figure, axes = new_axes(6.4, 1.2 + 0.32 * len(top))
    axes.barh(range(len(top)), shown.scaled_spread(found.importance[top]), color=BLUE)
    axes.set_yticks(range(len(top)), [_wrapped(found.glossary[c].name) for c in top], size=9)
    axes.set(xlabel=f"Mean absolute {_effect(shown)}", ylim=(len(top) - 0.4, -0.6))
    _name(figure, shown)
    return figure


def beeswarm_plot(found: Explanation, shown: Shown) -> Figure:
    top, rng = found.ranked[:SHOWN], np.random.default_rng(0)
    figure, axes = new_axes(7.2, 1.4 + 0.32 * len(top))
    for place, column in enumerate(top):
        effects = shown.scaled_spread(found.attributions[:, column])
        heights, edges = np.histogram(effects, 40)
        crowd = np.sqrt(heights / heights.max())[np.digitize(effects, edges[1:-1])]
        rank = rankdata(found.values[:, column], "dense", nan_policy="omit")
        shade = (rank - 1) / max(np.nanmax(rank, initial=1) - 1, 1)
        y = place + crowd * rng.uniform(-0.38, 0.38, len(effects))
        axes.scatter(effects, y, 7, shade, vmin=0, vmax=1, lw=0, rasterized=len(y) > 300)
    axes.axvline(0, color=GREY, lw=0.6, zorder=0)
    axes.set_yticks(range(len(top)), [_wrapped(found.glossary[c].name) for c in top], size=9)
    axes.set(xlabel=_effect(shown), ylim=(len(top) - 0.4, -0.6))
    bar = figure.colorbar(ScalarMappable(), ax=axes, label="Descriptor's value, by rank", aspect=35)
    bar.set_ticks([0, 1], labels=["low", "high"])
    _name(figure, shown)
    return figure


def dependence_plot(found: Explanation, shown: Shown) -> Figure:
    top = found.ranked[:6]
    figure, panels = grid(len(top), 3)
    for number, (axes, column) in enumerate(zip(panels, top, strict=True)):
        effects = shown.scaled_spread(found.attributions[:, column])
        axes.scatter(found.values[:, column], effects, 8, BLUE, alpha=0.5, lw=0)
        axes.axhline(0, color=GREY, lw=0.6)
        axes.set(
            xlabel=_wrapped(found.glossary[column].label), ylabel=_effect(shown) * (number % 3 == 0)
        )
    _name(figure, shown)
    return figure


def fragments_plot(found: Explanation, shown: Shown) -> Figure | None:
    """The most important substructures, with their mean effect where they occur."""
    drawn = [(c, fragment) for c in found.ranked if (fragment := found.glossary[c].fragment)][:8]
    if not drawn:
        return None
    figure, panels = grid(len(drawn), 4, 2.2, 2.2)
    for axes, (column, fragment) in zip(panels, drawn, strict=True):
        effect = shown.scaled_spread(found.attributions[found.values[:, column] > 0, column].mean())
        axes.imshow(imread(BytesIO(fragment.png())))
        axes.set_title(plain(f"{fragment.smiles}\n{_signed(effect)} {shown.scale_symbol}"), size=9)
        axes.set_axis_off()
    title = f"{shown.title}: mean SHAP value where the fragment occurs. Its centre is blue."
    figure.suptitle(plain(title), size=10, wrap=True)
    return figure


def waterfall_plot(found: Explanation, row: int, shown: Shown, title: str) -> Figure:
    shares = shown.scaled_spread(found.attributions[row])
    top = np.argsort(-np.abs(shares), kind="stable")[: min(12, np.count_nonzero(shares))]
    labels = [
        f"{found.glossary[c].name} = {found.values[row, c]:.3g} {found.glossary[c].unit}"
        for c in top
    ]
    steps = shares[top]
    if rest := np.count_nonzero(shares) - len(top):
        labels, steps = [*labels, f"{rest} others"], np.r_[steps, shares.sum() - steps.sum()]
    figure, axes = new_axes(8, 1.9 + 0.32 * len(steps))
    starts = shown.scaled_value(found.prediction[row]) - np.cumsum(steps)
    axes.use_sticky_edges = False
    bars = axes.barh(
        range(len(steps)), steps, left=starts, color=[RED if s > 0 else BLUE for s in steps]
    )
    axes.bar_label(bars, [_signed(step) for step in steps], padding=3, size=8)
    for name, value, style in (
        ("base value", found.base, ":"),
        ("prediction", found.prediction[row], "--"),
    ):
        label = plain(f"{name}, {shown.text(float(shown.prop.from_scale(np.array(value))))}")
        axes.axvline(shown.scaled_value(value), color=GREY, lw=0.9, ls=style, zorder=0, label=label)
    axes.set_yticks(range(len(steps)), [_wrapped(label, 55) for label in labels], size=9)
    axes.set(xlabel=axis_label(shown.scale_label), ylim=(max(len(steps), 1) - 0.4, -0.6))
    axes.margins(x=0.15)
    keys = [*axes.get_lines(), Patch(color=RED, label="raises"), Patch(color=BLUE, label="lowers")]
    figure.legend(handles=keys, frameon=False, fontsize=9, loc="outside lower center", ncols=4)
    figure.suptitle(plain(title[:80]), size=10)
    return figure


def atoms_plot(material: Material, shares: Vector, shown: Shown) -> Figure:
    shares = shown.scaled_spread(shares)
    reach = 1.4 * np.abs(shares).max() or 1  # Pale enough for the drawing to show.
    scale = ScalarMappable(Normalize(-reach, reach), colormaps["RdBu_r"])
    figure, axes = new_axes(6.4, 3.9)
    axes.imshow(
        imread(BytesIO(material_png(material, [tuple(c) for c in scale.to_rgba(shares).tolist()])))
    )
    axes.set_axis_off()
    figure.colorbar(
        scale, ax=axes, label=f"Each atom's {_effect(shown)}", location="bottom", shrink=0.6
    )
    _name(figure, shown)
    return figure


def overview_plots(found: Explanation, shown: Shown) -> dict[str, Figure]:
    plots = (importance_plot, beeswarm_plot, dependence_plot, fragments_plot)
    made = {
        plot.__name__.removesuffix("_plot"): plot(found, shown)
        for plot in plots
        if len(found.ranked)
    }
    return {name: figure for name, figure in made.items() if figure}
