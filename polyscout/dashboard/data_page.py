"""What the store holds, and adding to it."""

from typing import Any

import streamlit as st

import polyscout
from polyscout.api import browse
from polyscout.dashboard import widgets
from polyscout.data.shown import showing
from polyscout.pages import confined


def show() -> None:
    st.title("Data")
    if message := st.session_state.pop("message", None):
        st.success(widgets.inert(message))
    if message := st.session_state.pop("warning", None):
        st.warning(widgets.inert(message))
    held = polyscout.status()
    names = held.data["property"].unique(maintain_order=True).to_list()
    if names:
        widgets.table(held.data)
    else:
        widgets.first_steps()
    with st.expander("Add measurements", expanded=not names):
        _upload(names)
    if names:
        _property(widgets.choose("Property", names, "property"))


def _done(message: str, is_good: bool = True) -> None:
    st.session_state["message" if is_good else "warning"] = message
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    st.rerun()


def _upload(names: list[str]) -> None:
    upload = st.file_uploader(
        "A table with a smiles column and a column of values",
        widgets.TABLE_TYPES,
        key=f"file{st.session_state.get('uploads')}",
    )
    first, *rest = st.columns(4)
    name = first.text_input("Property name", names[0] if names else "", placeholder="melting_point")
    fields = {
        "column": "Value column, if named otherwise",
        "unit": "Unit, if not in the header",
        "fidelity": "Level, if not experiment",
    }
    options: dict[str, Any] = {
        key: place.text_input(label) or None
        for place, (key, label) in zip(rest, fields.items(), strict=True)
    }
    if options["fidelity"]:
        options["basis"] = st.radio(
            "Its values are", ("measured", "simulated"), None, horizontal=True
        )
    if not (upload and name):
        return
    options |= _version_of(name) | {"source_name": upload.name}
    with widgets.on_disk(upload) as path:
        try:
            planned = polyscout.ingest(path, name, dry_run=True, **options)
        except polyscout.PolyscoutError as error:
            st.error(widgets.inert(str(error)))
            return
        readable = (
            planned.added + planned.changed + planned.already_stored + planned.still_retracted
        )
        st.text(
            f"{readable:,} measurements of {planned.prop.label} can be read; "
            f"{len(planned.rejected):,} rows cannot. {planned.added:,} would be added, "
            f"{planned.changed:,} changed and {planned.withdrawn:,} withdrawn."
        )
        if planned.guessed:
            st.warning(widgets.inert(f"Taken as simulated: level {', '.join(planned.guessed)}."))
        if planned.polymers and planned.molecules:
            st.warning(f"{planned.molecules:,} row(s) have no * and are read as molecules.")
        shown = ("change", "row", "smiles", "bound", "value", "uncertainty", "old_value")
        changes = planned.changes.select(shown).head(200)
        widgets.table(showing(planned.prop).table(changes, ["value", "old_value"], ["uncertainty"]))
        if len(planned.rejected):
            st.warning("These rows would be left out.")
            widgets.table(planned.rejected.head(200))
        if st.button("Ingest", type="primary"):
            with st.spinner("Ingesting"):
                report = polyscout.ingest(path, name, **options)
            _done(
                f"Added {report.added:,} measurements, changed {report.changed:,} and withdrew "
                f"{report.withdrawn:,}; {report.already_stored:,} were already stored."
            )


def _version_of(name: str) -> dict[str, Any]:
    """The user's word on whether the file replaces a source."""
    choices: dict[str, dict[str, Any]] = {"As its rows show": {}, "New data (--add)": {"add": True}}
    for source in browse.sources(name):
        choices[f"A new version of {source} (--replace)"] = {"replace": source}
    return choices[st.selectbox("This file is", list(choices))] if len(choices) > 2 else {}


def _property(name: str) -> None:
    found = browse.data_of(name)
    left, right = st.columns(2)
    left.image(found.distribution)
    with right:
        st.subheader("Sources")
        widgets.table(found.sources)
        if st.button("Train a model on these data"):
            with st.spinner("Training"):
                report = polyscout.train(name)
            verdict = "" if report.has_skill else ": it has no skill"
            verdict += "" if report.promoted else ", so the model in use stays"
            _done(
                f"Version {report.version} has R² {report.info.scores.r2:.2f} out of sample"
                f"{verdict}. See the Models page.",
                is_good=report.has_skill,
            )
    for title, rows in (
        ("Repeats that conflict", found.conflicts),
        ("Rejected rows", found.rejected),
    ):
        with st.expander(f"{title} ({len(rows):,})"):
            widgets.table(rows)
    st.subheader("Chemical map")
    if st.button(
        "Draw the map again" if found.map_page else "Draw the map", help="It takes about a minute."
    ):
        with st.spinner("Mapping"):
            polyscout.chemical_map(name)
        _done("The map is drawn.")
    if found.map_page:
        st.iframe(confined(found.map_page), height=620)
