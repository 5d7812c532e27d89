"""A registered model as MLflow calls it. No pickle is involved.

It must import nothing else of the store, since a served model has only this file of it.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from polyscout.data.properties import Condition
from polyscout.data.table import ERROR
from polyscout.data.units import is_temperature
from polyscout.errors import PolyscoutError
from polyscout.models.predictor import Predictor
from polyscout.models.trained import ModelInfo, load_model

_STRUCTURES = "smiles"
_TYPES = {"prediction": "double", "lower": "double", "upper": "double", "in_domain": "boolean"}
_TYPES |= {"votes": "long", "passes": "boolean"}


class RequestError(PolyscoutError, MlflowException):
    """MLflow's server passes on the message of its own exceptions only."""


def _in_order(info: ModelInfo) -> list[str]:
    """What the columns of an input without names are."""
    conditions = (each.label for each in info.encoding.conditions)
    return [*(info.prop.features or [_STRUCTURES]), *conditions]


def _headings(condition: Condition) -> list[str]:
    units = ("°C", "K") if is_temperature(condition.unit) else ()
    return [condition.name, condition.label, *(f"{condition.name} ({unit})" for unit in units)]


def _answered(info: ModelInfo) -> list[str]:
    names = ["material_id", "prediction", "lower", "upper", "unit", "basis", "level", "in_domain"]
    names += ["votes", "passes"] * bool(info.recipe.vote) + ["conditions"] * bool(info.encoding)
    return [*names, "caveat", "error"]


def signature(info: ModelInfo) -> ModelSignature:
    """MLflow drops every column that is not named here, and numbers those of a list or an array.
    So each input is here under its place and under its name, and none is required."""
    places, conditions = range(len(_in_order(info))), info.encoding.conditions
    headings = (name for each in conditions for name in _headings(each))
    names = dict.fromkeys([*places, *(info.prop.features or [_STRUCTURES]), *headings])
    # A number may come with its unit, and a faulty one must fail its row and not the request.
    inputs = [
        ColSpec("string" if name == _STRUCTURES else AnyType(), name, required=False)
        for name in names
    ]
    outputs = [
        ColSpec(_TYPES.get(name, "string"), name, required=False) for name in _answered(info)
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))


def example(info: ModelInfo) -> pd.DataFrame:
    """It is made up, and shows only the form."""
    if features := info.prop.features:
        return pd.DataFrame([dict.fromkeys(features, 1.0)])
    return pd.DataFrame({_STRUCTURES: ["*CC(*)c1ccccc1"]})


def _as_frame(given: Any, info: ModelInfo) -> pd.DataFrame:
    if isinstance(given, pl.DataFrame):
        given = given.to_pandas()
    frame = pd.DataFrame([given] if isinstance(given, str) else given)
    if len(frame) == 1 and any(isinstance(cell, list) for cell in frame.iloc[0]):
        # MLflow makes one row of a dict of lists of strings.
        try:
            frame = pd.DataFrame(frame.iloc[0].to_dict())
        except ValueError:
            raise PolyscoutError(
                "The columns differ in length. Give each a value for each row."
            ) from None
    names = _in_order(info)
    if frame.empty:
        raise PolyscoutError(f"The input has no rows, or none of the columns {', '.join(names)}.")
    return frame.rename(columns=dict(enumerate(names)))


class RegisteredModel:
    def __init__(self, folder: Path) -> None:
        self.folder, self.model = folder, load_model(folder)

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """A row for each input row, in the property's own `unit`, whatever the process prefers."""
        info = self.model.info
        try:
            table = self.model.open_candidates(_as_frame(model_input, info))
            predictor = Predictor.for_table(self.folder, table, None)
            rows = pl.concat(map(replace(predictor, notes=True), table.chunks()))
        except PolyscoutError as error:
            raise RequestError(str(error), INVALID_PARAMETER_VALUE) from None
        rows = rows.with_columns(caveat=_caveats(rows, predictor), error=ERROR)
        # Arrow's types have a null, where NumPy's would put a NaN into the JSON.
        rows = info.as_stored.predictions(rows).select(_answered(info))
        return rows.to_pandas(use_pyarrow_extension_array=True)


def _caveats(rows: pl.DataFrame, predictor: Predictor) -> pl.Expr:
    """A client sees no warnings, and may not know that MLflow has dropped a column."""
    notes = [pl.col("caveat") if "caveat" in rows else pl.lit(None, pl.String)]
    notes += [
        pl.lit(f"got no column '{each.condition.label}', so its typical value is used")
        for each in predictor.conditions
        if each.is_typical
    ]
    joined = pl.concat_str(notes, separator="; ", ignore_nulls=True)
    return pl.when(pl.col(ERROR).is_null() & (joined != "")).then(joined)


def _load_pyfunc(data_path: str) -> RegisteredModel:
    return RegisteredModel(Path(data_path))
