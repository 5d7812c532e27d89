"""Predictions for pasted or uploaded candidates."""

from pathlib import Path

import polars as pl
import streamlit as st

import polyscout
from polyscout.dashboard import widgets
from polyscout.data.conditions import assignments

_DRAWN, _LISTED = 12, 5000


def show() -> None:
    st.title("Predict")
    if not (name := widgets.modelled_property()):
        return
    widgets.warn_of_model(name)
    with st.form("candidates"):
        left, right = st.columns(2)
        text = left.text_area(
            "Names or SMILES, one on each line; a repeat unit has two *",
            placeholder="PEEK\n*CC(*)c1ccccc1",
        )
        upload = right.file_uploader("Or a table", widgets.TABLE_TYPES)
        conditions = st.text_input(
            "Conditions, if the model has any; by default typical ones",
            placeholder="temperature=25C; method=DSC",
        )
        asked = st.form_submit_button("Predict", type="primary")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if asked and bool(upload) == bool(lines):
        st.warning("Give either structures or a table.")
    elif asked and upload:
        with widgets.on_disk(upload) as path:
            _results(name, path, conditions)
    elif asked:
        _results(name, lines, conditions)


def _results(name: str, source: Path | list[str], conditions: str) -> None:
    at = assignments(filter(str.strip, conditions.split(";")))
    with st.spinner("Predicting"):
        rows = polyscout.predict(name, source, at=at)
    if len(failed := rows["error"].drop_nulls()):
        st.warning(f"{len(failed):,} of {len(rows):,} rows cannot be predicted.")
        st.text("\n".join(failed.head(10)))
    widgets.table(rows.head(_LISTED))
    widgets.downloads(lambda: rows, "predictions")
    if structures := [column for column in rows.columns if column.lower() in ("smiles", "psmiles")]:
        good = rows.filter(pl.col("error").is_null()).head(_DRAWN)
        widgets.cards(
            good.select("prediction", "lower", "upper", "basis", "in_domain", smiles=structures[0]),
            name,
        )
