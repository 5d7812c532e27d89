"""Why a model predicts what it does: each descriptor's share of each prediction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.chem.material import Material
from polyscout.chem.notation import stored_material
from polyscout.data.shown import Shown
from polyscout.errors import PolyscoutError
from polyscout.interpret import atoms
from polyscout.interpret.glossary import Entry, entries, with_fragments
from polyscout.interpret.lenders import (
    borrower_in,
    lender_entries,
    lender_values,
    shapley_with_lenders,
)
from polyscout.interpret.shapley import differences, shapley_values
from polyscout.models.anchored import Anchored
from polyscout.models.dataset import Index, Vector
from polyscout.models.encoding import PREFIX, Encoding
from polyscout.models.mixing.model import Mixed
from polyscout.models.mixing.parts import Mixes
from polyscout.models.neighbours import column_medians, is_environment
from polyscout.models.trained import Model
from polyscout.models.training_set import TrainingSet

EVALUATIONS = 400_000  # Of the model, for explaining its training set.
SHOWN = 15
_MOST_ROWS, _MOST_PAIRS = 2000, 16
_UNIT = "property_unit"  # The column `unit` is the descriptor's.
_EXAMPLES, _DRAWN = 5, 40
_TOLERANCE = 1e-3  # Of the model's error: the round-off of single precision.
_OF_MIXTURES = (
    Entry(
        "known_units",
        "units with data of their own",
        "by mass",
        "what measurements say of the units, beyond what their descriptors imply",
    ),
    Entry(
        "mixing",
        "mixing in other units",
        "by mass",
        "how far the mixing rule and any learned departure lie from the units' mean by mass",
    ),
)


@dataclass(frozen=True)
class Explanation:
    """On the property's model scale, `base` plus a row of `attributions` is its `prediction`."""

    glossary: list[Entry]
    values: NDArray[Any]
    attributions: Vector
    base: float
    prediction: Vector
    x: NDArray[Any]  # The model's descriptors; for homopolymers and no network, `values`.
    materials: list[Material]  # Empty if the descriptors are given.
    # If the rows were taken apart: each unit's attributions, and each component's `known_units`.
    of_units: tuple[Mixes, Vector, Vector] | None = None

    def by_component(self, row: int) -> Vector:
        """A row's attributions, divided among its components. Each has its own homopolymer's,
        times its share of the mass, and that share of `mixing`."""
        count = len(self.materials[row].components)
        if not self.of_units or count == 1:
            return self.attributions[row : row + 1]
        mixes, shares, known = self.of_units
        mixing = np.full(count, self.attributions[row, -1])
        own = np.column_stack([shares[mixes.unit[row, :count]], known[row, :count], mixing])
        return np.asarray(mixes.mass[row, :count, None] * own)

    @property
    def importance(self) -> Vector:
        return np.asarray(np.abs(self.attributions).mean(axis=0))

    @property
    def ranked(self) -> Index:
        """The columns that matter at all, most important first."""
        return np.argsort(-self.importance, kind="stable")[: np.count_nonzero(self.importance)]

    def _described(self, columns: Index) -> pl.DataFrame:
        rows = [self.glossary[column][:4] for column in columns]
        return pl.DataFrame(rows, dict.fromkeys(Entry._fields[:4], pl.String), orient="row")

    def importance_table(self, shown: Shown) -> pl.DataFrame:
        table = self._described(self.ranked).with_columns(
            importance=self.importance[self.ranked],
            largest_effect=np.abs(self.attributions).max(axis=0)[self.ranked],
        )
        return shown.scaled_table(table, [], ["importance", "largest_effect"], _UNIT)

    def attribution_table(self, materials: pl.DataFrame, shown: Shown) -> pl.DataFrame:
        """A row for each material and each descriptor that has a share, the largest first."""
        row, column = np.nonzero(self.attributions)
        order = np.lexsort((-np.abs(self.attributions[row, column]), row))
        row, column = row[order], column[order]
        described = self._described(np.arange(len(self.glossary)))[column].select(
            "descriptor", "name", "unit"
        )
        table = (
            materials[row]
            .hstack(described)
            .with_columns(
                value=self.values[row, column].astype(np.float64),
                attribution=self.attributions[row, column],
                base_value=self.base,
                prediction=self.prediction[row],
            )
        )
        return shown.scaled_table(table, ["base_value", "prediction"], ["attribution"], _UNIT)


def _reference(model: Model, training: TrainingSet) -> NDArray[Any]:
    encoding = model.info.encoding
    medians = encoding.without(column_medians(training.x)[None])
    return np.asarray(encoding.beside(medians, encoding.typical)[0])


def _by_condition(found: Explanation, encoding: Encoding) -> Explanation:
    """The scales of a number become one column, in its unit. Each category keeps its own."""
    count = len(found.glossary)
    glossary, values, shares = (
        [*found.glossary],
        [found.x[:, :count]],
        [found.attributions[:, :count]],
    )
    for number, part in enumerate(encoding.parts):
        columns, names = count + np.flatnonzero(encoding.owners == number), part.names
        if not part.categories:
            scales, (name, unit) = (
                len(names) - part.marks_gaps,
                (part.condition.name, part.condition.unit),
            )
            glossary.append(Entry(PREFIX + name, name, unit, "a condition of the measurement"))
            values.append(part.numbers(found.x[:, columns])[:, None])
            shares.append(found.attributions[:, columns[:scales]].sum(axis=1, keepdims=True))
            columns, names = columns[scales:], names[scales:]
        glossary += [
            Entry(each, each.removeprefix(PREFIX), "", "1 if so, else 0") for each in names
        ]
        values.append(found.x[:, columns])
        shares.append(found.attributions[:, columns])
    return replace(
        found, glossary=glossary, values=np.hstack(values), attributions=np.hstack(shares)
    )


def _costs(model: Model, training: TrainingSet, x: NDArray[Any]) -> Index:
    """For each row, the evaluations that one pair of orders takes."""
    found = differences(x, _reference(model, training), model.fitted.used(model.names))
    return np.array([2 * len(columns) + 2 for columns in found])


def explain_rows(
    model: Model,
    training: TrainingSet,
    x: NDArray[Any],
    materials: list[Material],
    evaluations: int = EVALUATIONS,
    name_lenders: bool = True,
) -> Explanation:
    """Against a material that has the training set's median of every descriptor, at typical conditions.

    Without `name_lenders`, what a lender contributes goes to the descriptors that it has read.
    """
    fitted = model.fitted.base if isinstance(model.fitted, Anchored) else model.fitted
    if isinstance(fitted, Mixed) and fitted.takes_apart(materials):
        parts = fitted.parts(x, materials)
        units = [each for each in parts.homopolymers if each]
        of_units = _by_inner_model(model, training, parts.units.x, units, evaluations, name_lenders)
        prediction = model.fitted.estimate(x, materials).value
        values = fitted.component_values(parts, fitted.ends(parts).value)
        if fitted is not model.fitted:  # Each unit brings its correction.
            uncorrected = fitted.inner.estimate(parts.units.x, units).value
            values += (of_units.prediction - uncorrected)[parts.mixes.unit]
        found = _mixed(of_units, parts.mixes, values, prediction)
        found = replace(found, x=x, materials=materials)
    else:
        found = _by_inner_model(model, training, x, materials, evaluations, name_lenders)
    gap = np.abs(found.base + found.attributions.sum(axis=1) - found.prediction)
    if not (gap <= _TOLERANCE * model.info.baseline.rmse + 1e-6 * np.abs(found.prediction)).all():
        raise PolyscoutError(
            f"The attributions miss the prediction by {gap.max():.3g}, so none are given. "
            "The model is undefined between these rows and the training set; use another."
        )
    return found


def _mixed(of_units: Explanation, mixes: Mixes, values: Vector, prediction: Vector) -> Explanation:
    """Each row has the mean by mass of its units' shares, and two more: `_OF_MIXTURES`.

    `values` are what the components of each row bring to the mixing rule.
    """

    def mean(own: NDArray[Any]) -> Vector:
        columns = zip(mixes.mass.T, mixes.unit.T, strict=True)
        return np.asarray(sum((mass * own[unit].T).T for mass, unit in columns))

    known = values - of_units.prediction[mixes.unit]
    has_data, of_data, plain = (
        (mixes.mass * each).sum(axis=1) for each in (known != 0, known, values)
    )
    return replace(
        of_units,
        glossary=[*of_units.glossary, *_OF_MIXTURES],
        values=np.column_stack([mean(of_units.values), has_data, 1 - mixes.mass.max(axis=1)]),
        attributions=np.column_stack([mean(of_units.attributions), of_data, prediction - plain]),
        prediction=prediction,
        of_units=(mixes, of_units.attributions, known),
    )


def _by_inner_model(
    model: Model,
    training: TrainingSet,
    x: NDArray[Any],
    materials: list[Material],
    evaluations: int,
    name_lenders: bool,
) -> Explanation:
    inner = model.fitted.inner
    prediction = inner.estimate(x, materials).value
    pairs = int(np.clip(evaluations // _costs(model, training, x).sum(), 1, _MOST_PAIRS))
    if model.info.recipe.family == "network":
        with np.errstate(all="ignore"):  # A zero has no logarithm.
            values = model.info.prop.to_scale(training.materials["value"].to_numpy())
        base = float(values[np.isfinite(values)].mean())
        return Explanation(
            *atoms.by_kind(model, materials, base, pairs), base, prediction, x, materials
        )
    reference, encoding = _reference(model, training).astype(x.dtype), model.info.encoding

    def predict(rows: NDArray[Any], _: object = None) -> Vector:
        return np.asarray(inner.members(rows).mean(axis=1))

    used, borrower = inner.used(model.names), borrower_in(inner) if name_lenders else None
    if borrower:
        attributions = shapley_with_lenders(inner, x, reference, used, pairs)
    else:
        attributions = shapley_values(predict, x, reference, used, pairs)
    attributions, of_lenders = np.hsplit(attributions, [x.shape[1]])
    described = encoding.without(x).shape[1]
    glossary, base = (
        entries(model.names[:described], model.sets),
        float(predict(reference[None])[0]),
    )
    found = Explanation(glossary, x, attributions, base, prediction, x, materials)
    found = _by_condition(found, encoding) if encoding else found
    if borrower:
        found = replace(
            found,
            glossary=[*found.glossary, *lender_entries(borrower.loans)],
            values=np.hstack([found.values, lender_values(borrower, x)]),
            attributions=np.hstack([found.attributions, of_lenders]),
        )
    if not materials:
        return found
    ranked = found.ranked[found.ranked < described]
    drawn = np.union1d(ranked[:_DRAWN], ranked[is_environment(model.names)[ranked]][:SHOWN])
    having = ((c, np.flatnonzero(x[:, c] > 0)[:_EXAMPLES]) for c in drawn)
    wanted = ((int(c), [materials[row].structure for row in rows]) for c, rows in having)
    return replace(found, glossary=with_fragments(found.glossary, model.sets, wanted))


def explain_training(
    model: Model, training: TrainingSet, evaluations: int = EVALUATIONS
) -> Explanation:
    """The first of `training.materials`, which come in random order: as many as the budget allows."""
    costs = _costs(model, training, training.x[:_MOST_ROWS]).cumsum()
    count = max(int(np.searchsorted(costs, evaluations)), 2)
    texts = training.materials["canonical_smiles"][:count].drop_nulls()
    materials = [stored_material(text) for text in texts]
    return explain_rows(model, training, training.x[:count], materials, evaluations)
