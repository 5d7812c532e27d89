"""Verbs that explain a model. They start no server."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polyscout import plotting, progress
from polyscout.api.frames import as_table
from polyscout.api.upkeep import model_in_use
from polyscout.chem.captions import caption
from polyscout.data.condition_columns import At, check_known
from polyscout.data.conditions import as_json
from polyscout.data.materials import note_ends
from polyscout.data.output import write_table
from polyscout.data.shown import Shown
from polyscout.data.table import ROW, Source, Table
from polyscout.errors import PolyscoutError
from polyscout.interpret import explanation_plots as plots
from polyscout.interpret.atoms import atom_attributions
from polyscout.interpret.explanation import Explanation, explain_rows, explain_training
from polyscout.models.encoding import PREFIX
from polyscout.models.predictor import Predictor
from polyscout.models.trained import Model, load_model
from polyscout.models.training_set import Nearest, TrainingSet
from polyscout.settings import digest
from polyscout.store.workspace import Location, Workspace

MAX_EXPLAINED = 2000
_DRAWN, _NEAREST = 10, 5
_EVALUATIONS = 20_000  # For the drawings of a model that borrows.


@dataclass(frozen=True)
class Explained:
    importance: pl.DataFrame  # One row for each descriptor that matters, most important first.
    attributions: pl.DataFrame  # One row for each material and descriptor, on the model's scale.
    materials: pl.DataFrame  # Those explained; if given, with their nearest training materials.
    folder: Path  # Holds these tables and the plots.


def explain(
    name: str,
    source: Source | None = None,
    *,
    unit: str | None = None,
    at: At | None = None,
    smiles_column: str | None = None,
    sheet: str | None = None,
    workspace: Location = None,
) -> Explained:
    """SHAP values of the model in use, for its training materials or else for those given.

    The first ten that are given get a waterfall and a drawing with coloured atoms.
    """
    opened = Workspace.open(workspace)
    home = model_in_use(opened, name)
    model, training = load_model(home), TrainingSet.load(home)
    shown = model.info.shown(unit)
    check_known(at or {}, [model.info.prop])
    conditions = pl.DataFrame()
    if source is None:
        if at:
            raise PolyscoutError("--at is for given materials. Add a FILE or -s SMILES.")
        found = explain_training(model, training)
        materials = training.materials.head(len(found.prediction)).select("material_id", "smiles")
        listed, figures = materials, {}
    else:
        table = model.open_candidates(as_table(source), smiles_column, sheet)
        predictor = Predictor.for_table(home, table, smiles_column, at)
        found, materials, conditions = _explain_given(predictor, training, table)
        listed = materials.hstack(model.predict_matrix(found.x, found.materials))
        listed = listed.with_columns(conditions.get_columns())
        listed = listed.hstack(Nearest(model.fitted, training).columns(found.x, _NEAREST))
        listed = shown.predictions(listed)
        figures = _single_plots(model, training, found, materials, shown)
    if len(materials) > _DRAWN or source is None:
        figures |= plots.overview_plots(found, shown)
    elif fragments := plots.fragments_plot(found, shown):
        figures["fragments"] = fragments
    key = digest(home.name, materials.rows(), shown.unit, *conditions.rows())
    folder = opened.folder("reports", f"explain-{key}")
    result = Explained(
        found.importance_table(shown), found.attribution_table(materials, shown), listed, folder
    )
    plotting.save_all(figures, folder)
    for part in ("importance", "attributions", "materials"):
        write_table([getattr(result, part)], folder / f"{part}.csv")
    return result


def _explain_given(
    predictor: Predictor, training: TrainingSet, table: Table
) -> tuple[Explanation, pl.DataFrame, pl.DataFrame]:
    """Also the materials that could be read, and any column of their conditions."""
    model, columns = load_model(predictor.folder), predictor.columns
    rows = next(table.chunks(MAX_EXPLAINED + 1))
    if len(rows) > MAX_EXPLAINED:
        raise PolyscoutError(f"The limit is {MAX_EXPLAINED:,} materials at once. Screen first.")
    if not model.info.prop.features:
        note_ends(rows[columns[0]])
    inputs = predictor.inputs(rows)
    good = np.flatnonzero(inputs.errors.is_null())
    failures = [
        f"Row {row}: {error}." for row, error in zip(rows[ROW], inputs.errors, strict=True) if error
    ]
    if not len(good):
        raise PolyscoutError(f"No row can be explained. {failures[0]}")
    if failures:
        progress.log.warning(f"{len(failures):,} row(s) are left out. {failures[0]}")
    read = [each for at in good for each in inputs.materials[at : at + 1] if each]
    smiles = rows[columns[0]] if read else pl.lit(None, pl.String)
    materials = rows.select(row=ROW, material_id=inputs.ids, smiles=smiles)[good]
    conditions = [] if inputs.conditions is None else [as_json(inputs.conditions[good])]
    return explain_rows(model, training, inputs.x[good], read), materials, pl.DataFrame(conditions)


def _single_plots(
    model: Model, training: TrainingSet, found: Explanation, materials: pl.DataFrame, shown: Shown
) -> dict[str, Any]:
    figures, of_atoms = {}, found
    if model.info.borrowed:  # No atom is behind a lender's output, but atoms are behind its inputs.
        drawn = found.x[:_DRAWN], found.materials[:_DRAWN]
        of_atoms = explain_rows(model, training, *drawn, _EVALUATIONS, name_lenders=False)
    for at, (row, _, smiles) in enumerate(materials.head(_DRAWN).iter_rows()):
        figures[f"waterfall-{at + 1}"] = plots.waterfall_plot(
            found, at, shown, caption(smiles) or f"Row {row}"
        )
        if smiles and (model.info.recipe.family == "network" or model.sets[0].occurrences_at):
            # No atom has a share in the effect of a condition.
            own = [not each.descriptor.startswith(PREFIX) for each in of_atoms.glossary]
            shares = atom_attributions(
                model, found.materials[at], of_atoms.glossary, of_atoms.by_component(at) * own
            )
            figures[f"atoms-{at + 1}"] = plots.atoms_plot(found.materials[at], shares, shown)
    return figures
