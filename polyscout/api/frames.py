"""Answering in the caller's kind of frame."""

import sys
from typing import Any

import polars as pl


def like(source: object, result: pl.DataFrame, same_rows: bool = False) -> Any:
    """A pandas frame for pandas input, with its index if the rows are the same; else Polars."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(source, pandas.DataFrame | pandas.Series):
        return result
    converted = result.to_pandas()
    return converted.set_axis(source.index) if same_rows else converted
