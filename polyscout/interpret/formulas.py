"""A front of formulas as text, LaTeX and figures."""

import builtins
import keyword
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import sympy
from matplotlib.figure import Figure

from polyscout.data.properties import Property
from polyscout.data.shown import Shown
from polyscout.models.dataset import Dataset
from polyscout.models.formula.front import Found, Front
from polyscout.plotting import BLUE, ORANGE, RED, new_axes, plain


def symbol_names(names: Sequence[str]) -> list[str]:
    """Each name, or an alias if SymPy would not read it as a symbol."""
    reserved = {*sympy.__all__, *keyword.kwlist, *dir(builtins)}
    valid = {n for n in names if n.isascii() and n.isidentifier() and n not in reserved}
    taken, result = reserved | valid, []
    for name in names:
        alias = name
        if name not in valid:
            alias = re.sub(r"^(?=\d|$)", "x_", re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_"))
            while alias in taken:
                alias += "_"
            taken.add(alias)
        result.append(alias)
    return result


def _in_unit(expression: Any, shown: Shown) -> Any:
    if shown.prop.scale == "log2":
        expression = sympy.Pow(2, expression, evaluate=False)
    elif shown.prop.positive:
        expression = sympy.Max(0, expression, evaluate=False)
    if shown.factor != 1:
        expression = sympy.Mul(shown.factor, expression, evaluate=False)
    return sympy.Add(expression, shown.offset, evaluate=False) if shown.offset else expression


def _r2(found: Found, data: Dataset, prop: Property) -> float | None:
    with np.errstate(all="ignore"):
        predicted = prop.to_scale(prop.from_scale(found.predict(data.x)))
        r2 = 1 - np.mean((predicted - data.y) ** 2) / data.y.var()
    return float(r2) if np.isfinite(r2) else None


def _enclosed(text: str, brackets: str) -> str:
    """A spreadsheet would run a cell that starts with a minus sign."""
    return brackets[0] + text + brackets[1] if text.startswith("-") else text


def front_table(front: Front, training: Dataset, test: Dataset, shown: Shown) -> pl.DataFrame:
    names, rows = symbol_names(training.names), []
    for found in front.formulas:
        symbols = {
            old: sympy.Symbol(names[int(old.name[1:])]) for old in found.expression.free_symbols
        }
        expression = _in_unit(found.expression.xreplace(symbols), shown)
        upright = {s: rf"\mathrm{{{s.name}}}".replace("_", r"\_") for s in symbols.values()}
        latex = sympy.latex(expression, symbol_names=upright, mul_symbol=r"\,")
        aliases = [
            f"{names[c]} = {training.names[c]}"
            for c in found.columns
            if names[c] != training.names[c]
        ]
        rows.append(
            {
                "expression": _enclosed(sympy.sstr(expression, full_prec=False), "()"),
                "unit": shown.unit or None,
                "basis": shown.basis,
                "level": shown.level,
                "complexity": found.complexity,
                "test_r2": _r2(found, test, shown.prop),
                "train_r2": _r2(found, training, shown.prop),
                "suggested": found is front.suggested,
                "aliases": "; ".join(aliases) or None,
                "latex": _enclosed(latex, "{}"),
            }
        )
    return pl.DataFrame(
        rows, schema_overrides={"test_r2": pl.Float64, "unit": pl.String, "aliases": pl.String}
    )


def front_plot(
    front: Front, table: pl.DataFrame, variances: tuple[float, float], shown: Shown
) -> Figure:
    """`variances` are those of the training and the test rows."""
    figure, axes = new_axes(6.0, 4.2)
    for formulas, style in (
        (front.tried, {"ls": "", "marker": ".", "color": "0.75", "label": "other formulas"}),
        (
            front.formulas,
            {
                "marker": "o",
                "color": BLUE,
                "drawstyle": "steps-post",
                "label": "front, on training rows",
            },
        ),
        (
            [front.suggested],
            {"ls": "", "marker": "o", "ms": 13, "mfc": "none", "color": RED, "label": "suggested"},
        ),
    ):
        errors = [shown.scaled_spread(f.error**0.5) for f in formulas]
        axes.plot([f.complexity for f in formulas], errors, **style)
    tested = shown.scaled_spread(np.sqrt((1 - table["test_r2"].to_numpy()) * variances[1]))
    axes.plot(table["complexity"], tested, "^", color=ORANGE, label="front, on test rows")
    unit, highest = shown.scale_suffix, shown.scaled_spread(1.3 * max(variances) ** 0.5)
    axes.set_title(plain(shown.title), size=10)
    axes.set(xlabel="Complexity (operators, symbols and numbers)", ylabel=plain(f"RMSE{unit}"))
    axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], highest))
    axes.legend(frameon=False, fontsize=9)
    return figure


def frequency_plot(front: Front, names: Sequence[str]) -> Figure:
    columns = list(front.frequencies)[:15]
    figure, axes = new_axes(5.6, 1.2 + 0.27 * len(columns))
    axes.barh(range(len(columns)), [100 * front.frequencies[c] for c in columns], color=BLUE)
    axes.set_yticks(range(len(columns)), [plain(names[c]) for c in columns])
    axes.set(xlabel="Share of the good formulas that hold it (%)", ylim=(len(columns) - 0.4, -0.6))
    return figure
