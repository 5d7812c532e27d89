"""The descriptors and the default model as scikit-learn estimators. They need no workspace.

`X` is a list, array, series or frame of structures: SMILES, polymers' names or copolymers.

>>> from sklearn.linear_model import Ridge
>>> from sklearn.pipeline import make_pipeline
>>> pipeline = make_pipeline(DescriptorTransformer(), Ridge()).fit(["PS", "*CC*"], [373, 195])
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from polyscout.chem.material import Material
from polyscout.chem.notation import read_materials
from polyscout.data.columns import STRUCTURE
from polyscout.data.properties import BUILT_IN, EXPERIMENT, Property, named
from polyscout.data.table import ERROR, open_table
from polyscout.descriptors.sets import (
    FOR_MODELS,
    DescriptorSet,
    column_names,
    descriptor_set,
    set_names,
    side_by_side,
)
from polyscout.errors import PolyscoutError
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Dataset, Matrix, Vector, families, link_groups
from polyscout.models.evaluation import calibrate, gather
from polyscout.models.fitting import examined, fit_and_predict, fit_recipe
from polyscout.models.kinds import learned_kinds
from polyscout.models.recipe import Recipe, RecipeSource, load_recipe
from polyscout.models.trained import calibrated
from polyscout.models.validation import make_folds

_LEAST_MATERIALS = 10  # Fewer than `train` asks for, since this may be one fold of its rows.


class InputError(PolyscoutError, ValueError):
    """scikit-learn expects a ValueError of an estimator that refuses its input."""


def _read(X: Any) -> tuple[list[Material | None], list[str | None]]:
    """Each row's material, or else why it has none. A frame of several columns is read as a file is."""
    if hasattr(X, "columns") and len(X.columns) > 1:
        try:
            table = open_table(X, [STRUCTURE])
            rows = table.collect()
        except PolyscoutError as error:
            raise InputError(str(error)) from None
        materials, reasons = read_materials(rows[table.column(STRUCTURE)].cast(pl.String))
        reasons = [first or second for first, second in zip(rows[ERROR], reasons, strict=True)]
        return [
            None if why else each for each, why in zip(materials, reasons, strict=True)
        ], reasons
    cells = np.asarray(X, dtype=object)
    if not cells.size or not cells.ndim or cells.shape[1:] not in ((), (1,)):
        raise InputError(f"X has the shape {cells.shape}. Give a list or one column of structures.")
    return read_materials([each if isinstance(each, str) else None for each in cells.ravel()])


def _sets(names: Sequence[str]) -> tuple[DescriptorSet, ...]:
    sets = tuple(dict.fromkeys(map(descriptor_set, names)))
    if any(each.name == "mol2vec" for each in sets):
        raise InputError("mol2vec learns from a workspace's library. Use polyscout.featurize.")
    return sets


def _described(
    X: Any, sets: Sequence[DescriptorSet], strict: bool = True
) -> tuple[Matrix, list[Material]]:
    """The descriptors of every row, and the materials of those that have one."""
    materials, reasons = _read(X)
    present = [each for each in materials if each]
    x, errors = side_by_side([each.of_materials(present) for each in sets], reasons)
    if strict and (failed := [row for row, reason in enumerate(errors) if reason]):
        raise InputError(
            f"{len(failed):,} row(s) of X cannot be used. X[{failed[0]}]: {errors[failed[0]]}"
        )
    return x, present


class _OfStructures(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


class DescriptorTransformer(TransformerMixin, _OfStructures):
    """The columns of `featurize`, by default those of the default model. A value that does not exist is NaN.

    `descriptors` names one or more sets, as in `periodic+morgan`. A row that cannot be read raises
    an error, or with `on_error="nan"` is NaN throughout.
    """

    def __init__(self, descriptors: str = FOR_MODELS, *, on_error: str = "raise") -> None:
        self.descriptors, self.on_error = descriptors, on_error

    def _chosen(self) -> tuple[DescriptorSet, ...]:
        if self.on_error not in ("raise", "nan"):
            raise InputError(f"on_error is {self.on_error!r}; give 'raise' or 'nan'.")
        return _sets(set_names(self.descriptors))

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """It learns nothing, and only checks the parameters."""
        self._chosen()
        return self

    def transform(self, X: Any) -> Matrix:
        return _described(X, self._chosen(), strict=self.on_error == "raise")[0]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        return np.array(column_names(self._chosen()), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags.preserves_dtype = False, []
        return tags


class PolymerRegressor(RegressorMixin, _OfStructures):
    """The model of `train`, with any of its recipes.

    `name` and `unit` say what `y` is. They choose how copolymers mix, as by Fox's equation for
    `name="Tg", unit="K"`. Calibrating the `intervals` takes five more fits, which a search can save.

    After fitting, `suspects_` has the places of the rows that were left out as likely typing errors.
    """

    def __init__(
        self,
        recipe: RecipeSource = "default",
        *,
        name: str = "y",
        unit: str = "",
        intervals: bool = True,
    ) -> None:
        self.recipe, self.name, self.unit, self.intervals = recipe, name, unit, intervals

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows with one label in `groups` are held out together, as those of one material always are."""
        recipe = load_recipe(self.recipe)
        if recipe.above is not None or recipe.below is not None:
            raise InputError(
                "The recipe has above or below. Leave those rows out of X and y instead."
            )
        prop = named(BUILT_IN, self.name)
        if not prop or prop.unit != self.unit:
            prop = Property(name=self.name, unit=self.unit)
        data = examined(recipe, _dataset(X, y, groups, recipe, prop))
        self.calibration_ = _calibration(recipe, data) if self.intervals else None
        self.fitted_ = fit_recipe(recipe, data)[0]
        self.sets_, self.property_ = data.sets, data.modelled
        self.kinds_ = learned_kinds(data.rows["material_id"])
        self.suspects_ = np.sort(data.rows["row"].to_numpy()[data.suspect])
        return self

    def predict(self, X: Any) -> Vector:
        check_is_fitted(self)
        return self.property_.from_scale(self.fitted_.estimate(*_described(X, self.sets_)).value)

    def predict_interval(self, X: Any) -> NDArray[np.float64]:
        """The lower and the upper end of each row's 90% interval, in two columns."""
        return self._calibrated(X).select("lower", "upper").to_numpy(writable=True)

    def in_domain(self, X: Any) -> NDArray[np.bool_]:
        """Outside the domain, the intervals may not hold."""
        return self._calibrated(X)["in_domain"].to_numpy()

    def _calibrated(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        if self.calibration_ is None:
            raise InputError("This model was fitted with intervals=False. Fit it again with True.")
        x, materials = _described(X, self.sets_)
        estimate = self.fitted_.estimate(x, materials)
        return calibrated(estimate, self.calibration_, self.property_, materials, self.kinds_)


def _dataset(
    X: Any, y: ArrayLike, groups: ArrayLike | None, recipe: Recipe, prop: Property
) -> Dataset:
    """In the order in which a workspace gives its rows, so that the model is the same."""
    values = check_array(
        column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y"
    )
    x, materials = _described(X, sets := _sets(recipe.descriptors))
    check_consistent_length(x, values, groups)
    labels = [None] * len(x) if groups is None else column_or_1d(groups).astype(str).tolist()
    texts = [(each.material_id, each.kind, each.smiles) for each in materials]
    rows = pl.DataFrame(texts, ["material_id", "kind", "canonical_smiles"], orient="row")
    rows = rows.with_columns(
        smiles="canonical_smiles",
        value=values,
        fidelity=pl.lit(EXPERIMENT),
        group_label=pl.Series(labels, dtype=pl.String),
        row=np.arange(len(x)),
    ).sort("material_id", "value", "group_label", "row")
    if (count := rows["material_id"].n_unique()) < _LEAST_MATERIALS:
        raise InputError(
            f"X has {len(x)} sample(s) of {count} material(s), and {_LEAST_MATERIALS} materials are needed."
        )
    linked, order = link_groups(families(rows), rows["group_label"]), rows["row"].to_numpy()
    return Dataset(rows, sets, column_names(sets), x[order], values[order], linked, prop=prop)


def _calibration(recipe: Recipe, data: Dataset) -> Calibration:
    folds = make_folds(data, recipe.validation)
    estimates = [
        fit_and_predict(
            folds.training_set(data, fold), recipe, data.take(np.flatnonzero(folds.of_row == fold))
        )
        for fold in range(folds.count)
    ]
    return calibrate(data, gather(folds, estimates))
