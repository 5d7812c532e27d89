"""All that is known of one material."""

import streamlit as st

import polyscout
from polyscout.api import browse
from polyscout.dashboard import widgets
from polyscout.data.shown import INTERVAL
from polyscout.pages import short_number


def show() -> None:
    st.title("Material")
    held = polyscout.status()
    if held.data.is_empty():
        widgets.first_steps()
        return
    left, right = st.columns(2)
    text = left.text_input(
        "SMILES or material id", st.query_params.get("material", ""), placeholder="*CC*"
    )
    with right:
        name = widgets.choose(
            "Property", held.data["property"].unique(maintain_order=True).to_list(), "property"
        )
    if not text.strip():
        st.info("Type a structure, or click one on another page.")
        return
    found = browse.material(text, name)
    widgets.warn_of_model(name)
    left, right = st.columns(2)
    with left:
        if found.drawing:
            st.image(found.drawing)
        st.text("\n".join(filter(None, (found.name, found.smiles, found.material_id))))
    with right:
        if row := found.prediction:
            value, lower, upper = (short_number(row[key]) for key in INTERVAL)
            unit = widgets.inert(f" {found.shown.symbol}".rstrip())
            st.metric(f"Predicted: {widgets.inert(found.shown.prop.title)}", f"{value}{unit}")
            st.text(found.shown.at_level(row["level"], row["basis"]).meaning)
            where = "inside" if row["in_domain"] else "**outside**"
            st.write(f"90% interval {lower} to {upper}{unit}; {where} the model's domain.")
            if row.get("conditions"):
                st.text(f"At typical conditions: {row['conditions']}")
        else:
            st.info(
                "There is no prediction: it needs a structure, and a model that can describe it. "
                "For models of common properties, run `polyscout starter` in a terminal."
            )
    st.subheader("Measurements")
    if len(found.measurements):
        widgets.table(found.measurements)
    else:
        st.write("None yet.")
    why = st.container()
    if len(found.neighbours):
        st.subheader("Nearest training materials")
        widgets.cards(found.neighbours, name)
    if found.plots:
        st.subheader("Simulations")
        for caption, path in found.plots.items():
            st.image(str(path), widgets.inert(caption), 560)
    if len(found.lineage):
        st.subheader("Lineage")
        widgets.table(found.lineage)
    if found.prediction and found.smiles:
        with why:
            st.subheader("Why the model predicts this")
            for column, picture in zip(
                st.columns((3, 2)),
                _explanation(name, found.smiles, browse.model_in_use_id(name)),
                strict=False,
            ):
                column.image(picture)


@st.cache_data(max_entries=200, show_spinner="Explaining")
def _explanation(name: str, smiles: str, model: str) -> list[bytes]:
    folder = polyscout.explain(name, [smiles]).folder
    return [
        path.read_bytes()
        for path in (folder / "waterfall-1.png", folder / "atoms-1.png")
        if path.exists()
    ]
