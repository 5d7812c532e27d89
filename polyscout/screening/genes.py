"""Each gene's effect on a property over a library, after Xu et al., J. Mater. Inf. (2024)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import NDArray

from polyscout.data.shown import Shown
from polyscout.models.dataset import Vector
from polyscout.plotting import BLUE, GREY, PALETTE, RED, SKY, axis_label, plain
from polyscout.screening.enumeration import site_kind

BEST_SHARE = 0.2
MOST_GENES = 200  # Of one kind. A column with more distinct values holds no genes.
_MOST_DRAWN = 24


def kinds_of(columns: Sequence[str]) -> dict[str, list[str]]:
    kinds = defaultdict(list)
    for column in columns:
        kinds[site_kind(column)].append(column)
    return kinds


def _carriers(genes: pl.DataFrame) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each gene of these sites, and the rows that have it at any of them."""
    for gene in pl.concat(genes.get_columns()).drop_nulls().unique().sort():
        yield (
            gene,
            genes.select(pl.any_horizontal(pl.all().eq_missing(gene))).to_series().to_numpy(),
        )


def gene_effects(
    genes: pl.DataFrame, values: Vector, in_domain: Vector, minimize: bool
) -> pl.DataFrame:
    """`area` is the signed area between the overall cumulative distribution and the gene's, which
    equals the shift of the mean. It is positive for a gene that raises the property."""
    order = np.argsort(values if minimize else -values, kind="stable")
    best = np.zeros(len(values), np.bool_)
    best[order[: max(round(BEST_SHARE * len(values)), 1)]] = True
    rows = [
        {
            "kind": kind,
            "gene": gene,
            "structures": int(has.sum()),
            "in_best": int((has & best).sum()),
            "frequency": has[best].mean(),
            "enrichment": has[best].mean() / has.mean(),
            "mean": values[has].mean(),
            "area": values[has].mean() - values.mean(),
            "in_domain": in_domain[has].mean(),
        }
        for kind, columns in kinds_of(genes.columns).items()
        for gene, has in _carriers(genes[columns])
    ]
    return pl.DataFrame(rows).fill_nan(None).sort("kind", "area", descending=[False, not minimize])


def gene_plot(effects: pl.DataFrame, genes: pl.DataFrame, values: Vector, shown: Shown) -> Figure:
    """For one kind of gene: the rose diagram, the cumulative distributions and the areas.

    `effects` and `values` are in the shown unit.
    """
    if len(effects) > _MOST_DRAWN:
        effects = pl.concat([effects.head(_MOST_DRAWN // 2), effects.tail(_MOST_DRAWN // 2)])
    figure = Figure(figsize=(10.5, 8.4), layout="constrained")
    panels = figure.subplot_mosaic(
        "ra;cc", per_subplot_kw={"r": {"projection": "polar"}}, height_ratios=(1.25, 1)
    )
    rose, areas, curves = panels["r"], panels["a"], panels["c"]
    names = [plain(name[:28]) for name in effects["gene"]]
    shares = 100 * effects["frequency"].to_numpy()

    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    # The share is the area.
    rose.bar(angles, np.sqrt(shares), 0.95 * 2 * np.pi / len(names), color=SKY)
    rose.set_xticks(
        angles, [f"{name}\n{share:.0f}%" for name, share in zip(names, shares, strict=True)], size=8
    )
    for label, angle in zip(rose.get_xticklabels(), angles, strict=True):
        label.set_horizontalalignment(
            ("right", "center", "left")[1 + round(np.clip(2 * np.cos(angle), -1, 1))]
        )
    rose.set_yticks([])
    rose.set_title(f"Share of the best {BEST_SHARE:.0%} that has the gene", size=10, pad=14)

    areas.barh(
        range(len(names)), effects["area"], color=[RED if a > 0 else BLUE for a in effects["area"]]
    )
    areas.set_yticks(range(len(names)), names, size=9)
    areas.axvline(0, color=GREY, lw=0.8)
    areas.set(
        xlabel=plain(f"Signed area{shown.suffix}; positive raises"), ylim=(len(names) - 0.4, -0.6)
    )

    steps, carriers = np.linspace(0.002, 0.998, 200), dict(_carriers(genes))
    for number, (gene, name) in enumerate(zip(effects["gene"], names, strict=True)):
        turn, colour = divmod(number, len(PALETTE) - 1)
        style: dict[str, Any] = {
            "color": PALETTE[colour],
            "ls": ("-", "--", ":", "-.")[turn % 4],
            "lw": 1.2,
        }
        curves.plot(np.quantile(values[carriers[gene]], steps), steps, label=name, **style)
    curves.plot(np.quantile(values, steps), steps, "k", lw=2.2, label="all")
    curves.set(xlabel=axis_label(shown.label), ylabel="Cumulative share")
    curves.legend(
        frameon=False,
        fontsize=8,
        ncols=1 + len(names) // 13,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for axes in (areas, curves):
        axes.spines[["top", "right"]].set_visible(False)
    return figure
