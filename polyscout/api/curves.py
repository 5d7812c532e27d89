"""The figure of `predict --plot`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from polyscout.chem.notation import is_by_mass, stored_material
from polyscout.data.output import replacing
from polyscout.data.shown import Shown
from polyscout.data.table import ROW, Table
from polyscout.errors import PolyscoutError
from polyscout.interpret.curve_axes import Abscissa, ByComposition, ByCondition, Cases, steps
from polyscout.interpret.curves import Results, curves_plot
from polyscout.models.encoding import Encoded
from polyscout.models.predictor import Predictor
from polyscout.models.trained import load_model
from polyscout.models.training_set import has_rows, training_rows
from polyscout.plotting import PALETTE

_FORMATS = (".png", ".svg", ".pdf")
_MOST_ROWS, _SWEEP_STEPS = 2000, 40
_TEXTS = ("material_id", "canonical_smiles", "fidelity", "bound", "conditions")
_NO_ROWS = dict.fromkeys(_TEXTS, pl.String) | dict.fromkeys(("value", "expected"), pl.Float64)


def draw_curves(jobs: Sequence[tuple[Predictor, Shown]], table: Table, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS or not path.parent.is_dir():
        raise PolyscoutError(
            f"Cannot draw to {path}: give a folder that exists, and a name in {', '.join(_FORMATS)}."
        )
    rows = next(table.chunks(_MOST_ROWS + 1))
    if len(jobs) > 1 or len(rows) > _MOST_ROWS:
        raise PolyscoutError(f"A plot takes one property, and at most {_MOST_ROWS:,} rows.")
    figure = curves_figure(*jobs[0], rows)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=200)


def curves_figure(predictor: Predictor, shown: Shown, rows: pl.DataFrame) -> Figure:
    """Against what varies most in the rows. If nothing does, over the range of a condition."""
    model, inputs = load_model(predictor.folder), predictor.inputs(rows)
    encoding = model.info.encoding
    if not len(good := np.flatnonzero(inputs.errors.is_null())):
        raise PolyscoutError(f"No row can be drawn. Row {rows[ROW][0]}: {inputs.errors[0]}.")
    # A material goes by its first spelling.
    texts = (
        rows[predictor.structures] if predictor.structures else "row " + rows[ROW].cast(pl.String)
    )[good]
    ids, x = inputs.ids[good], inputs.x[good]
    spelled = dict(zip(ids[::-1], texts[::-1], strict=True))
    cases = Cases(
        ids.replace(spelled),
        [each for at in good for each in inputs.materials[at : at + 1] if each],
        pl.DataFrame() if inputs.conditions is None else inputs.conditions[good],
    )
    mixed = [text for text, each in zip(texts, cases.materials, strict=False) if each.is_mixed]
    by_mass = 2 * sum(map(is_by_mass, mixed)) > len(mixed)
    choices: list[Abscissa] = [
        *map(ByCondition, encoding.parts),
        ByComposition.of(cases.materials, by_mass),
    ]
    abscissa, asked = max(choices, key=lambda each: steps(each, cases, encoding.parts)), []
    if steps(abscissa, cases, encoding.parts) < 2:
        given = [each.condition.name for each in predictor.conditions if not each.is_typical]
        abscissa = ByCondition(part := _to_sweep(encoding.parts, given))
        name, row = part.condition.name, np.arange(min(len(good), len(PALETTE) + 1))
        if name in given:
            asked = cases.conditions[name][row].drop_nulls().unique().sort().to_list()
        sweep = _range(part, asked)
        cases, x = cases.take(row.repeat(len(sweep))), x[row.repeat(len(sweep))]
        swept = cases.conditions.with_columns(pl.Series(name, np.tile(sweep, len(row))))
        cases, x = cases._replace(conditions=swept), encoding.beside(encoding.without(x), swept)
    predicted = Results(cases, model.predict_matrix(x, cases.materials))
    measured = _measured(predictor.folder, abscissa, spelled)
    return curves_plot(abscissa, encoding.parts, predicted, measured, shown, asked)


def _measured(folder: Path, abscissa: Abscissa, spelled: dict[str, str]) -> Results:
    """The model's exact training rows of these materials, or of all compositions on the axis."""
    info, wanted = load_model(folder).info, pl.col("material_id").is_in(list(spelled))
    examples = abscissa.examples if isinstance(abscissa, ByComposition) else ()
    for example in examples:
        wanted |= pl.col("material_id").is_in([each.material_id for each in example.components])
        wanted |= pl.col("canonical_smiles").str.starts_with(example.smiles.split("|")[0] + "|")
    is_exact = pl.col("bound").is_null() & pl.col("expected").is_null()
    held = training_rows(folder) if has_rows(folder) else pl.DataFrame(schema=_NO_ROWS)
    rows = held.filter(wanted, is_exact, fidelity=info.fidelity)
    materials = list(map(stored_material, rows["canonical_smiles"])) if examples else []
    conditions = info.encoding.values(rows) if info.encoding else pl.DataFrame()
    return Results(
        Cases(rows["material_id"].replace(spelled), materials, conditions), rows.select("value")
    )


def _to_sweep(parts: Sequence[Encoded], given: Sequence[str]) -> Encoded:
    """One that has an effect; then one that is usually stated; then one that the user left open."""
    if not (numbers := [p for p in parts if not p.categories and len(set(p.known)) > 1]):
        raise PolyscoutError(
            "There is nothing to plot against. Give rows of one set of monomers at several "
            "fractions, or train a model with a numeric condition."
        )
    return max(
        numbers, key=lambda p: (p.has_effect, p.typical is not None, p.condition.name not in given)
    )


def _range(part: Encoded, asked: Sequence[float]) -> np.ndarray:
    """That of the training rows, and as far as what was asked."""
    ends = [*map(float, part.known), *asked]
    spaced = np.geomspace if part.is_logarithmic and min(ends) > 0 else np.linspace
    return np.asarray(spaced(min(ends), max(ends), _SWEEP_STEPS))
