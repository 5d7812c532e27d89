"""A trained model: what it is, how it is kept, and how it turns table rows into predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from polyscout.chem.material import Material
from polyscout.data.columns import Wanted, structure_column
from polyscout.data.condition_columns import ConditionColumn, read_conditions
from polyscout.data.conditions import as_json
from polyscout.data.levels import Basis, named_level
from polyscout.data.materials import row_ids
from polyscout.data.numbers import read_features
from polyscout.data.properties import MIN_MATERIALS, Property
from polyscout.data.shown import Shown, showing
from polyscout.data.table import ERROR, Source, Table, open_table
from polyscout.descriptors.describer import Describer
from polyscout.descriptors.mol2vec import Embedding
from polyscout.descriptors.sets import DescriptorSet, column_names, descriptor_set
from polyscout.errors import PolyscoutError
from polyscout.models.anchored import Anchored
from polyscout.models.assumptions import caveats_for
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.model import Borrowing
from polyscout.models.calibration import Calibration
from polyscout.models.encoding import Encoding
from polyscout.models.evaluation import Scores
from polyscout.models.fitted import Estimate, Fitted, Materials
from polyscout.models.kinds import are_learned, learned_kinds
from polyscout.models.mixing.model import Mixed
from polyscout.models.mixing.rules import Rule
from polyscout.models.recipe import Recipe
from polyscout.models.training_set import training_rows
from polyscout.settings import Settings

PREDICTION_COLUMNS = ("prediction", "lower", "upper", "in_domain")
INFO, _EMBEDDING = "model.json", "mol2vec.npz"
_CLASSES = {
    "blend": "blend:Blend",
    "conditioned": "conditioned:Conditioned",
    "pipeline": "pipeline:PipelineModel",
    "network": "networks.model:Network",
    "formula": "formula.model:Formula",
}
_OWN_OBJECTS = {"scikit-learn": "sklearn", "xgboost": "xgboost"}
_BLOCK_ROWS = 1024
_UNDEFINED = "the model has no finite value here; use another model"


class AnchorInfo(Settings):
    """The model of a larger level, which a few materials correct."""

    level: str
    basis: Basis
    scores: Scores  # At its own level.
    baseline: Scores
    has_skill: bool
    uncorrected_rmse: float  # On the few materials, which it had not seen.
    conditioned: bool  # It reads conditions.


class ModelInfo(Settings):
    prop: Property
    fidelity: str
    level_basis: Basis | None = None  # As the workspace recorded it. Read `basis`.
    best_level: bool = True  # The level was the best one, so retraining may move to a better one.
    other_levels: dict[str, int] = Field(default_factory=dict)  # Their numbers of materials.
    anchor: AnchorInfo | None = None
    borrowed: tuple[Loan, ...] = ()  # From other properties; the most important first.
    data_state: str = ""  # Changes whenever the measurements of the property do.
    recipe: Recipe
    descriptor_keys: tuple[str, ...]
    encoding: Encoding = Encoding()  # Of its conditions.
    data_hash: str
    measurements: int
    materials: int
    groups: int
    bounds: int = 0  # Measurements at its level that the scores leave out,
    suspects: int = 0  # and those that the model leaves out too.
    optimistic: bool  # The validation divided a group between training and testing.
    scores: Scores
    baseline: Scores
    calibration: Calibration
    kinds: tuple[str, ...] = ()  # Its `learned_kinds`; a model of format 1 lacks them.
    versions: dict[str, str]

    @property
    def basis(self) -> Basis:
        """Whether it predicts a measurement or a simulation. An older model has only the name."""
        return self.level_basis or named_level(self.fidelity).basis

    def shown(self, unit: str | None = None) -> Shown:
        """How the user reads its values: in `unit` or a preferred one, and with their basis."""
        return showing(self.prop, unit).at_level(self.fidelity, self.basis)

    @property
    def as_stored(self) -> Shown:
        """The same in the property's own unit, for whatever is kept or served."""
        return Shown.as_stored(self.prop).at_level(self.fidelity, self.basis)

    @property
    def family(self) -> str:
        """As its recipe's, but the default model is of another class if it uses conditions."""
        family = self.recipe.family
        conditioned = self.anchor.conditioned if self.anchor else self.encoding.is_used
        return "conditioned" if family == "blend" and conditioned else family

    @property
    def is_leave_one_out(self) -> bool:
        return self.anchor is not None and self.materials < MIN_MATERIALS

    @property
    def outdated(self) -> str | None:
        """Why the saved model cannot be used with what is installed now."""
        names = () if self.prop.features else self.recipe.descriptors
        for name, key in zip(names, self.descriptor_keys, strict=True):
            # An embedding's hash may follow the key.
            if not f"{key}-".startswith(f"{descriptor_set(name).key}-"):
                return f"the {name} descriptors have changed"
        # Only these models are saved as their libraries' own objects.
        for library, module in _OWN_OBJECTS.items() if self.recipe.family == "pipeline" else ():
            if (then := self.versions[library]) != (today := import_module(module).__version__):
                return f"{library} has changed from {then} to {today}"
        return None


class Inputs(NamedTuple):
    """A table's rows as a model takes them."""

    ids: pl.Series
    x: NDArray[Any]
    materials: list[Material | None]  # Empty if the descriptors are given.
    errors: pl.Series
    conditions: pl.DataFrame | None = None  # Those that hold for each row, if the model has any.


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    fitted: Fitted
    sets: tuple[DescriptorSet, ...]
    kinds: frozenset[str] = frozenset()  # Those that can be in the domain; set by `load_model`.

    def save(self, folder: Path) -> None:
        (folder / INFO).write_text(self.info.model_dump_json(indent=2), encoding="utf-8")
        self.fitted.save(folder)
        for each in self.sets:
            if each.embedding:
                each.embedding.save(folder / _EMBEDDING)

    @property
    def names(self) -> tuple[str, ...]:
        return (*(self.info.prop.features or column_names(self.sets)), *self.info.encoding.names)

    def settled(self) -> "Model":
        """With `info` saying which conditions the fit has left out, and what it has borrowed."""
        names, inner = self.names, self.fitted.inner
        encoding = self.info.encoding.using({names[at] for at in self.fitted.used(names)})
        inner = inner.base if isinstance(inner, Anchored) else inner
        borrowed = inner.loans if isinstance(inner, Borrowing) else ()
        changes = {"encoding": encoding, "borrowed": borrowed}
        return replace(self, info=self.info.model_copy(update=changes))

    def wanted(self, smiles_column: str | None = None) -> list[Wanted]:
        """The columns that a table of candidates must have."""
        return [(name,) for name in self.info.prop.features] or [structure_column(smiles_column)]

    def open_candidates(
        self, source: Source, smiles_column: str | None = None, sheet: str | None = None
    ) -> Table:
        prop = self.info.prop
        if prop.features and isinstance(source, list | tuple):
            raise PolyscoutError(
                f"The model of {prop.name} takes no SMILES. "
                f"Give a table with the columns {', '.join(prop.features)}."
            )
        return open_table(source, self.wanted(smiles_column), sheet)

    def predict_matrix(self, x: NDArray[Any], materials: Materials = ()) -> pl.DataFrame:
        estimate, info = self.fitted.estimate(x, materials), self.info
        result = calibrated(estimate, info.calibration, info.prop, materials, self.kinds)
        result = result.with_columns(result["in_domain"] & pl.Series(info.encoding.covers(x)))
        if vote := self.info.recipe.vote:
            votes = (estimate.members > vote.thresholds).sum(axis=1)
            return result.with_columns(votes=votes, passes=votes >= vote.needed)
        return result

    def predict_rows(
        self,
        rows: pl.DataFrame,
        columns: list[str],
        separator: str | None = None,
        extra: Callable[[NDArray[Any]], pl.DataFrame] | None = None,
        notes: bool = False,
        conditions: Sequence[ConditionColumn] = (),
        describer: Describer | None = None,
    ) -> pl.DataFrame:
        """`material_id`, `PREDICTION_COLUMNS`, any `extra` ones and `ERROR` for each row of a chunk.

        With `notes`, a model of structures adds `caveat`: what the prediction takes for granted.
        A model with conditions adds `conditions`: those that it used, as the store has them.
        """
        results = []
        for block in rows.iter_slices(_BLOCK_ROWS):
            inputs = self.inputs(block, columns, separator, conditions, describer)
            result = self.predict_matrix(inputs.x, inputs.materials).insert_column(0, inputs.ids)
            undefined = pl.when(~result["upper"].is_finite()).then(pl.lit(_UNDEFINED))
            errors = pl.select(pl.coalesce(inputs.errors, undefined).alias(ERROR)).to_series()
            if inputs.conditions is not None:
                result = result.with_columns(as_json(inputs.conditions))
            if notes and self.sets:
                prop, level, molecules = (
                    self.info.prop,
                    self.info.fidelity,
                    "molecule" in self.kinds,
                )
                result = result.with_columns(caveats_for(prop, level, inputs.materials, molecules))
            result = result.hstack(extra(inputs.x)) if extra else result
            results.append(result.select(pl.when(errors.is_null()).then(pl.all()), errors))
        return pl.concat(results)

    def inputs(
        self,
        rows: pl.DataFrame,
        columns: list[str],
        separator: str | None,
        conditions: Sequence[ConditionColumn] = (),
        describer: Describer | None = None,
    ) -> Inputs:
        """Without a source of `conditions`, they are the typical ones."""
        found = self._described(rows, columns, separator, describer or Describer())
        if not (encoding := self.info.encoding):
            return found
        values, faults = read_conditions(conditions or encoding.sources(), rows, separator)
        values = encoding.completed(values)
        x, errors = encoding.beside(found.x, values), found.errors.fill_null(faults)
        return found._replace(x=x, errors=errors, conditions=values)

    def _described(
        self, rows: pl.DataFrame, columns: list[str], separator: str | None, describer: Describer
    ) -> Inputs:
        if features := self.info.prop.features:
            values, errors = read_features(rows, columns, separator, allow_empty=False)
            ids = row_ids(features, values)
            return Inputs(ids, values.to_numpy(order="c"), [], rows[ERROR].fill_null(errors))
        materials, (x, reasons) = describer(rows[columns[0]], self.sets)
        ids = pl.Series("material_id", [m and m.material_id for m in materials], pl.String)
        return Inputs(ids, x, materials, rows[ERROR].fill_null(pl.Series(reasons, dtype=pl.String)))


def calibrated(
    estimate: Estimate,
    calibration: Calibration,
    prop: Property,
    materials: Materials,
    learned: frozenset[str],
) -> pl.DataFrame:
    """`PREDICTION_COLUMNS`, in the property's unit. `learned` has the kinds in the domain."""
    half = calibration.half_widths(estimate)
    values = (prop.from_scale(estimate.value + sign * half) for sign in (0, -1, 1))
    result = pl.DataFrame([*values, calibration.in_domain(estimate)], PREDICTION_COLUMNS)
    if not materials:
        return result
    kinds = (each.kind if each else "" for each in materials)
    return result.with_columns(result["in_domain"] & are_learned(kinds, learned))


def read_info(folder: Path) -> ModelInfo:
    return ModelInfo.model_validate_json((folder / INFO).read_bytes())


@lru_cache(maxsize=64)  # More than `profile` uses at once.
def load_model(folder: Path) -> Model:
    """A model's folder never changes, so each process reads it once."""
    info = read_info(folder)
    if reason := info.outdated:
        raise PolyscoutError(
            f"This model of {info.prop.name} cannot be used, since {reason}. "
            "Use it once with predict or screen, which rebuild it."
        )
    sets = tuple(
        replace(each, embedding=Embedding.load(folder / _EMBEDDING))
        if each.name == "mol2vec"
        else each
        for each in map(descriptor_set, () if info.prop.features else info.recipe.descriptors)
    )
    kind = resolve_name(f"polyscout.models.{_CLASSES[info.family]}")
    fitted = kind.load(folder)
    if info.borrowed:
        fitted = Borrowing.around(fitted, info.borrowed, folder)
    if sets:
        spread = (info.anchor or info).baseline.rmse
        fitted = Mixed.around(fitted, sets, Rule.of(info.prop), spread, folder)
    if info.anchor:
        fitted = Anchored.around(fitted, folder)
    kinds = info.kinds or learned_kinds(training_rows(folder)["material_id"])
    return Model(info, fitted, sets, frozenset(kinds))
