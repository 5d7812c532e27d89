"""Maps of chemical space, and a property's distribution by class. Values are in the shown unit."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.decomposition import PCA

from polyscout import pages
from polyscout.chem.captions import caption
from polyscout.chem.drawing import sketch
from polyscout.chem.material import Material
from polyscout.data.shown import Shown
from polyscout.models.dataset import Vector
from polyscout.models.neighbours import is_environment
from polyscout.plotting import BLUE, PALETTE, RED, SKY, axis_label, new_axes, plain, property_axis

MOST_POINTS = 4000  # Up to here UMAP finds the neighbours exactly.
_DIMENSIONS = 40
_HOVER = "{how}{number} {symbol}, {basis}\n{name}\n{kind}\nFrom {source}"
_MARKERS = "os^D"


def coordinates(x: NDArray[Any], names: Sequence[str]) -> Vector:
    """A few coordinates in which distance is chemical dissimilarity: from the substructures that
    two materials share or, where there are none, from the ranks of their descriptors."""
    sparse = is_environment(names)
    if sparse.any():
        points = np.sqrt(x[:, sparse])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    else:
        points = rankdata(np.nan_to_num(x), axis=0)
    with np.errstate(all="ignore"):
        reducer = PCA(min(_DIMENSIONS, *points.shape), svd_solver="randomized", random_state=0)
        return np.asarray(reducer.fit_transform(points), np.float64)


def embed(points: Vector, method: Literal["UMAP", "t-SNE"]) -> pl.DataFrame:
    if method == "t-SNE":
        from sklearn.manifold import TSNE

        mapper = TSNE(
            perplexity=min(30, (len(points) - 1) / 3), max_iter=500, init="random", random_state=0
        )
        return pl.DataFrame(mapper.fit_transform(points), ["x", "y"], orient="row")
    from scipy.spatial.distance import cdist

    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        mapper = UMAP(
            min(20, len(points) - 1),
            metric="precomputed",
            min_dist=0.4,
            init="random",
            random_state=0,
        )
        return pl.DataFrame(mapper.fit_transform(cdist(points, points)), ["x", "y"], orient="row")


def _map_axes(method: str, width: float = 7.0) -> tuple[Figure, Axes]:
    figure, axes = new_axes(width, 5.2)
    axes.set(xlabel=f"{method} 1", ylabel=f"{method} 2", xticks=[], yticks=[])
    return figure, axes


def category_map(points: pl.DataFrame, column: str, method: str = "UMAP") -> Figure:
    """Colour and marker together tell the categories apart. Hits and picks are stars on top."""
    figure, axes = _map_axes(method, 7.6)
    counts = points[column].value_counts().sort("count", column, descending=[True, False])
    for number, (name, count) in enumerate(counts.iter_rows()):
        part, label = points.filter(pl.col(column) == name), plain(f"{name[:40]} ({count:,})")
        if name in ("hits", "picked"):
            axes.scatter(
                part["x"],
                part["y"],
                60,
                RED,
                marker="*",
                lw=0.3,
                edgecolors="k",
                zorder=3,
                label=label,
            )
        else:
            colour = SKY if name == "library" else PALETTE[number % len(PALETTE)]
            marker = _MARKERS[number // len(PALETTE) % len(_MARKERS)]
            axes.scatter(
                part["x"], part["y"], 10, colour, marker=marker, lw=0, alpha=0.75, label=label
            )
    figure.legend(loc="outside right upper", frameon=False, fontsize=8, markerscale=1.5)
    return figure


def property_map(points: pl.DataFrame, shown: Shown) -> Figure:
    figure, axes = _map_axes("UMAP")
    points = points.drop_nulls("value").sort("value")
    norm = LogNorm() if shown.axis_scale == "log2" else None
    drawn = axes.scatter(points["x"], points["y"], 10, points["value"], norm=norm, lw=0)
    label = shown.label
    for basis in points.filter("predicted")["basis"].unique():
        label += ", predicted for candidates" + f" as {basis}" * (basis != shown.basis)
    bar = figure.colorbar(
        drawn, label=axis_label(label), format=FormatStrFormatter("%g"), aspect=30
    )
    if norm:
        property_axis(bar.ax, "y", shown.axis_scale)
    return figure


def class_distribution(points: pl.DataFrame, shown: Shown) -> Figure:
    groups = points.group_by("class").agg("value").sort(pl.col("value").list.median(), "class")
    figure, axes = new_axes(6.4, 1.3 + 0.27 * len(groups))
    rng = np.random.default_rng(0)
    for place, values in enumerate(groups["value"], start=1):
        axes.scatter(
            values, place + rng.uniform(-0.25, 0.25, len(values)), 5, BLUE, alpha=0.4, lw=0
        )
    labels = [f"{name} ({len(values)})" for name, values in groups.iter_rows()]
    style = {"color": RED, "lw": 1.5}
    axes.boxplot(
        groups["value"].to_list(),
        orientation="horizontal",
        tick_labels=labels,
        showfliers=False,
        widths=0.7,
        medianprops=style,
    )
    property_axis(axes, "x", shown.axis_scale)
    axes.set_xlabel(axis_label(shown.label))
    return figure


def map_page(points: pl.DataFrame, materials: list[Material], shown: Shown) -> str:
    """The map as HTML, which draws a structure when it is pointed at."""
    values = points["value"].to_numpy()
    scaled = np.log2(values) if shown.axis_scale == "log2" else values
    colours = map(to_hex, colormaps["viridis"]((scaled - scaled.min()) / (np.ptp(scaled) or 1)))
    placed = points.with_columns(
        (
            (pl.col(axis) - pl.col(axis).min()) / (pl.col(axis).max() - pl.col(axis).min()) * span
        ).round()
        for axis, span in (("x", 1000), ("y", 800))
    )
    sketches = [sketch(each) for each in materials] or [{"atoms": [], "bonds": []}] * len(points)
    rows = [
        {key: row[key] for key in ("x", "y", "source")}
        | {
            "colour": colour,
            **drawn,
            "text": _HOVER.format(
                number=pages.short_number(row["value"]),
                symbol=shown.symbol,
                name=caption(row["smiles"]) or row["material_id"],
                kind=row.get("class", ""),
                how="Predicted " * row["predicted"],
                **row,
            ),
        }
        for row, colour, drawn in zip(placed.to_dicts(), colours, sketches, strict=True)
    ]
    scale = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, 8))]
    return pages.render(
        "map.html",
        points=rows,
        shown=shown,
        colours=scale,
        low=points["value"].min(),
        high=points["value"].max(),
    )
