"""Predictions against a condition or a composition, with their intervals and what was measured."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polyscout import plotting, progress
from polyscout.data.conditions import said
from polyscout.data.shown import INTERVAL, Shown
from polyscout.interpret.curve_axes import Abscissa, ByCondition, Cases, beside
from polyscout.models.encoding import Encoded

_LINE, _LONGEST, _TICK = 72, 200, 30  # Characters.
_MOST_MARKED = 25
_MEASURED: dict[bool, dict[str, Any]] = {
    True: {"label": "{}", "marker": "D", "markersize": 5, "markeredgecolor": "black"},
    False: {"label": "{} at other conditions", "marker": "x", "markersize": 6},
}


class Results(NamedTuple):
    cases: Cases
    values: pl.DataFrame  # For each: a model's results, or the `value` that was measured.


def curves_plot(
    abscissa: Abscissa,
    parts: Sequence[Encoded],
    predicted: Results,
    measured: Results,
    shown: Shown,
    asked: Sequence[float] = (),
) -> Figure:
    """`asked` are places on the axis to mark."""
    others, conditions = beside(abscissa, parts), predicted.cases.conditions
    held = [part for part in others if conditions[part.condition.name].n_unique() == 1]
    points = _points(abscissa, predicted, others, shown, INTERVAL)
    differing = _words(predicted.cases, [part for part in others if part not in held])
    points = points.with_columns(differing=differing[points["row"]])
    points = points.unique(["subject", "differing", "x", "prediction"], maintain_order=True)
    curves = points.partition_by("subject", "differing")
    if len(curves) > len(plotting.PALETTE):
        progress.log.warning(
            f"The plot shows the first {len(plotting.PALETTE)} of {len(curves):,} curves."
        )
    figure, axes = plotting.new_axes()
    drawn = list(zip(curves, plotting.PALETTE, strict=False))
    for curve, colour in drawn:
        _draw(axes, curve.sort("x"), colour)
    _draw_measured(axes, _points(abscissa, measured, others, shown, ["value"]), drawn, shown)
    if not points["in_domain"].all():
        _key(axes, label="outside the model's domain", marker="o", markerfacecolor="white")
    for number, place in enumerate(asked):
        label = "_" if number else "as asked"
        axes.axvline(place, color=plotting.GREY, linestyle=":", linewidth=1, label=label)

    title = "Prediction and 90% interval"
    title += f"\n{_wrapped('at ' + _words(predicted.cases, held)[0])}" if held else ""
    axes.set_title(title, fontsize="medium")
    axes.set(xlabel=_wrapped(abscissa.label), ylabel=plotting.axis_label(shown.label))
    is_wide = isinstance(abscissa, ByCondition) and abscissa.part.is_logarithmic
    plotting.property_axis(axes, "x", "log2" if is_wide and (points["x"] > 0).all() else "linear")
    plotting.property_axis(axes, "y", shown.axis_scale)
    if points["x"].dtype == pl.String:
        figure.autofmt_xdate()
    legend = figure.legend(loc="outside lower center", frameon=False, fontsize="small")
    lines = sum(each.get_text().count("\n") + 1 for each in legend.get_texts())
    figure.set_size_inches(6, 4.2 + 0.18 * lines)
    return figure


def _words(cases: Cases, parts: Sequence[Encoded]) -> pl.Series:
    if not parts:
        return pl.repeat("", len(cases.names), eager=True)
    conditions = [part.condition for part in parts]
    return pl.Series(
        [said(row, conditions) for row in cases.conditions.to_dicts()], dtype=pl.String
    )


def _points(
    abscissa: Abscissa, results: Results, others: list[Encoded], shown: Shown, names: Sequence[str]
) -> pl.DataFrame:
    """With their values, and as `setting` those other conditions that matter to the model."""
    points = abscissa.place(results.cases)
    setting = _words(results.cases, [part for part in others if part.has_effect])
    return points.hstack(
        shown.converted(results.values, names).with_columns(setting=setting)[points["row"]]
    )


def _short(text: str, length: int) -> str:
    """The middle goes, since the end of a structure has its fractions and its architecture."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def _wrapped(text: str) -> str:
    return plotting.plain(textwrap.fill(_short(text, _LONGEST), _LINE))


def _places(x: pl.Series) -> list[Any]:
    if x.dtype == pl.String:
        return [plotting.plain(_short(each, _TICK)) for each in x]
    return x.to_list()


def _key(axes: Axes, **style: Any) -> None:
    """An entry of the legend that holds for all colours."""
    axes.plot([], [], linestyle="", color=plotting.GREY, **style)


def _draw(axes: Axes, curve: pl.DataFrame, colour: str) -> None:
    """A line in a band; or bars, if the points are categories or do not follow each other."""
    x, (y, lower, upper) = _places(curve["x"]), (curve[name].to_numpy() for name in INTERVAL)
    label = _wrapped(", ".join(filter(None, curve["subject", "differing"].row(0))))
    if is_line := curve["x"].dtype != pl.String and len(curve) == curve["x"].n_unique() > 1:
        axes.fill_between(x, lower, upper, color=colour, alpha=0.15, linewidth=0)
        axes.plot(x, y, color=colour, label=label)
    else:
        axes.errorbar(
            x, y, [y - lower, upper - y], fmt="none", color=colour, capsize=3, label=label
        )
    inside = curve["in_domain"].to_list()
    marked = [
        at for at, fine in enumerate(inside) if not (fine and is_line and len(x) > _MOST_MARKED)
    ]
    faces = [colour if inside[at] else "white" for at in marked]
    axes.scatter([x[at] for at in marked], y[marked], 16, faces, edgecolors=colour, zorder=3)


def _draw_measured(
    axes: Axes, points: pl.DataFrame, drawn: Sequence[tuple[pl.DataFrame, str]], shown: Shown
) -> None:
    """Each goes with the curve of its subject and setting, or else with the first of its subject."""
    colours, kinds = dict[tuple[str, ...], str](), set[bool]()
    for curve, colour in drawn:
        subject, setting = curve["subject", "setting"].row(0)
        colours.setdefault((subject, setting), colour)
        colours.setdefault((subject,), colour)
    for (subject, setting), some in points.group_by("subject", "setting", maintain_order=True):
        if (subject,) in colours:
            kinds.add(fits := (subject, setting) in colours)
            colour = colours[(subject, setting) if fits else (subject,)]
            style: dict[str, Any] = _MEASURED[fits] | {"label": "_", "color": colour}
            axes.plot(_places(some["x"]), some["value"], linestyle="", zorder=4, **style)
    for fits in sorted(kinds, reverse=True):
        label = _MEASURED[fits]["label"].format(shown.basis or "measured")
        _key(axes, **_MEASURED[fits] | {"label": label})
