"""The script that Streamlit runs for every view."""

import streamlit as st

from polyscout.dashboard import (
    campaigns_page,
    data_page,
    material_page,
    models_page,
    predict_page,
    simulations_page,
)
from polyscout.dashboard.widgets import inert
from polyscout.errors import PolyscoutError

PAGES = {
    "Campaigns": campaigns_page,
    "Material": material_page,
    "Models": models_page,
    "Data": data_page,
    "Predict": predict_page,
    "Simulations": simulations_page,
}

st.set_page_config("polyscout", layout="wide")
st.html("<style>.stMainBlockContainer { padding: 4rem 3rem 3rem; }</style>")
page = st.navigation(
    [st.Page(m.show, title=title, url_path=title.lower()) for title, m in PAGES.items()],
    position="top",
)
try:
    page.run()
except (PolyscoutError, OSError) as error:
    st.error(inert(str(error)))
