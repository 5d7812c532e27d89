"""Parts that several pages show."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import streamlit as st

import polyscout
from polyscout.api import browse
from polyscout.data.shown import symbol

TABLE_TYPES = ["csv", "tsv", "txt", "smi", "gz", "xlsx", "parquet"]


def inert(text: str) -> str:
    """Users' text where Streamlit would read Markdown."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
    # The joiner keeps addresses from becoming links.
    return re.sub(r"(?i)[:@]|www", "\\g<0>\u2060", escaped)


def first_steps() -> None:
    st.info(
        "This workspace is empty. To start, add your measurements on the **Data** page. Or in a "
        "terminal, run `polyscout starter` for models of common properties from public data, or "
        "`polyscout demo` for a small campaign on the data that ship with polyscout."
    )


def choose(label: str, options: Sequence[str], key: str) -> str:
    """A choice that the page's address can preset."""
    asked = st.query_params.get(key)
    return st.selectbox(label, options, options.index(asked) if asked in options else 0, width=360)


def table(rows: pl.DataFrame, **columns: Any) -> None:
    floats = {
        name: st.column_config.NumberColumn(format="%.4g")
        for name, kind in rows.schema.items()
        if kind.is_float()
    }
    units = [name for name in rows.columns if re.fullmatch(r"(?!input_)(\w+_)?unit", name)]
    rows = rows.with_columns(pl.col(units).cast(pl.String).map_elements(symbol, pl.String))
    st.dataframe(rows, hide_index=True, column_config=floats | columns, placeholder="")


def warn_of_model(name: str, folder: Path | None = None) -> list[str]:
    for notice in (notices := browse.warnings(name, folder)):
        st.warning(inert(notice))
    return notices


def cards(rows: pl.DataFrame, name: str) -> None:
    st.html(browse.cards(rows, name))


def downloads(rows: Callable[[], pl.DataFrame], stem: str) -> None:
    """The file is made when it is asked for."""
    with st.container(horizontal=True):
        for label, suffix in (("CSV", ".csv"), ("xlsx", ".xlsx")):

            def content(suffix: str = suffix) -> bytes:
                return browse.file_content(rows(), suffix)

            st.download_button(
                f"Download {label}", content, stem + suffix, on_click="ignore", key=stem + suffix
            )


@contextmanager
def on_disk(upload: Any) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / Path(upload.name).name
        path.write_bytes(upload.getvalue())
        yield path


def modelled_property() -> str | None:
    """Let the user choose among the properties that have a model, or say how to get one."""
    held = polyscout.status()
    if len(held.models):
        return choose("Property", held.models["property"].to_list(), "property")
    if held.data.is_empty():
        first_steps()
    else:
        st.info(
            "There is no model yet. Train one on the **Data** page; it takes 20 materials. Or run "
            "`polyscout starter` in a terminal for models of common properties from public data."
        )
    return None
