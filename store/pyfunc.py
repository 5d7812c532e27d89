"""The loader that MLflow calls for a registered model. No pickle is involved."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from polyscout.data.table import ERROR
from polyscout.models.predictor import Predictor
from polyscout.models.trained import load_model


class RegisteredModel:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Takes SMILES, or a frame with a `smiles` column or with the model's features.

        It answers in the property's own `unit`, whatever the serving process prefers.
        """
        source = [model_input] if isinstance(model_input, str) else model_input
        model = load_model(self.folder)
        table = model.open_candidates(source)
        predictor = Predictor.for_table(self.folder, table, None)
        rows = pl.concat(map(predictor, table.chunks())).rename({ERROR: "error"})
        return model.info.as_stored.predictions(rows).to_pandas()


def _load_pyfunc(data_path: str) -> RegisteredModel:
    return RegisteredModel(Path(data_path))
