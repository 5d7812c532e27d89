"""What a model made of its data, in words: for `train` and for the model card."""

import math
import shlex

import polars as pl

from polyscout.data.levels import is_public
from polyscout.data.properties import Property
from polyscout.data.shown import Shown
from polyscout.models.trained import ModelInfo


def caveats(info: ModelInfo, shown: Shown) -> list[str]:
    """The conditions, the lenders, the scale, and which rows the scores leave out."""
    notes = [f"Condition {part.summary}." for part in info.encoding.parts]
    notes += _of_anchor(info, shown)
    if others := [loan.summary for loan in info.borrowed if loan.model_id]:
        notes.append(
            f"It borrows from {', '.join(others)}. The scores are for materials that those have not "
            "seen either. To do without them, train with --no-borrow."
        )
    if info.prop.scale == "log2":
        notes.append("The model fits the logarithm: R² and RMSE are those of log2 of the values.")
    if info.bounds:
        zeros = ", or zeros, which have no logarithm" * (info.prop.scale == "log2")
        notes.append(
            f"{info.bounds:,} measurement(s) are bounds{zeros}. The model learns from a likely "
            "value beyond each, and the scores leave them out."
        )
    if info.suspects:
        notes.append(f"The scores leave out {info.suspects:,} suspect measurement(s).")
    return notes


def _of_anchor(info: ModelInfo, shown: Shown) -> list[str]:
    if not (anchor := info.anchor):
        return []
    text = shown.scaled_spread_text
    notes = [
        f"The {info.materials} materials correct a model of level {anchor.level}, which by itself "
        f"misses them with an RMSE of {text(anchor.uncorrected_rmse)}. On its own level, it has "
        f"R² {anchor.scores.r2:.2f} and an RMSE of {text(anchor.scores.rmse)}."
    ]
    if info.is_leave_one_out:
        notes.append(
            "The scores are leave-one-out on so few materials that they are rough. "
            "The intervals allow for that, and narrow as you measure more."
        )
    return notes


def suspect_lines(suspects: pl.DataFrame, shown: Shown) -> list[str]:
    lines = []
    for row in suspects.iter_rows(named=True):
        where = row["source"] + (f", row {row['row']}" if row["row"] else "")
        value = (row["bound"] or "") + shown.text(row["value"], 6)
        typed = row["as_written"]
        if typed is not None and not math.isclose(typed, shown.value(row["value"]), abs_tol=1e-9):
            value += f" ({typed:.6g} in the table)"
        expected = shown.text(row["expected"])
        lines.append(
            f"{where}: {row['smiles'] or row['material_id']} has {value} at level "
            f"{row['fidelity']}, where about {expected} was expected"
        )
    return lines


def retract_command(suspects: pl.DataFrame) -> str:
    """For the user's own rows, if any: a typo of theirs is no reason to withdraw a public value."""
    own = suspects.filter(~pl.Series(map(is_public, suspects["fidelity"]), dtype=pl.Boolean))
    chosen = own if len(own) else suspects
    options = (f"--measurement {shlex.quote(each)}" for each in chosen["measurement_id"])
    return " ".join(["polyscout retract", *options])


def keep_command(prop: Property) -> str:
    return f"polyscout train {shlex.quote(prop.name)} --keep-suspects"
