"""How the campaigns stand, and the best candidates of any screen."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

import polyscout
from polyscout.api import browse
from polyscout.api.labels import shown_property
from polyscout.dashboard import widgets

_SHOWN = 12


def show() -> None:
    st.title("Campaigns")
    names, screens = browse.campaigns(), browse.screens()
    if not names and screens.is_empty():
        if polyscout.status().data.is_empty():
            widgets.first_steps()
        else:
            st.info(
                "Nothing has been screened yet. In a terminal, run `polyscout campaign FILE` "
                "or `polyscout screen PROPERTY FILE`."
            )
        return
    sources: dict[str, Any] = {f"Campaign {name}": name for name in names}
    sources |= {
        f"Screen of {row['source']} for {row['property']}, {row['created']:%d %b %H:%M:%S}": row
        for row in screens.to_dicts()
    }
    chosen = sources[widgets.choose("Campaign or screen", list(sources), "view")]
    if isinstance(chosen, str):
        _campaign(chosen)
    else:
        widgets.warn_of_model(chosen["property"], browse.folder_of(chosen["model_id"]))
        minimize = st.toggle("Lowest is best")
        _candidates(chosen["property"], chosen["screen_id"], minimize, None)


def _campaign(name: str) -> None:
    it = browse.campaign_progress(name)
    if it.picks.is_empty():
        st.info("The first round has no picks yet.")
        return
    for text in it.warnings:
        st.warning(widgets.inert(text))
    sign = "≤" if it.campaign.minimize else "≥"
    numbers = {
        "Rounds done": f"{it.rounds['done'].sum()} of {it.campaign.rounds}",
        "Verified": f"{it.picks['verified'].count()} of {it.campaign.budget}",
        "Hits": it.picks["hit"].sum(),
        f"Target: {it.shown.title}": f"{sign} {it.goal}",
    }
    for column, (label, value) in zip(st.columns(4), numbers.items(), strict=True):
        column.metric(widgets.inert(label), value)
    pictures = st.container()
    widgets.table(it.by_round)
    st.subheader("Hits and candidates")
    which = st.radio(
        "Show",
        ("The picks", "All screened candidates"),
        horizontal=True,
        label_visibility="collapsed",
    )
    picks = it.picks if which == "The picks" else None
    _candidates(it.prop.name, it.rounds["screen_id"][-1], it.campaign.minimize, picks)
    drawn = _figures(
        name, it.target, it.picks.write_json(), it.bulk.write_json(), it.campaign.rounds
    )
    for column, picture in zip(pictures.columns(4), drawn, strict=False):
        column.image(picture)
    if len(it.bulk):
        st.subheader("In the bulk, simulated")
        widgets.table(it.bulk)
        for picture in drawn[4:]:
            st.image(picture)


@st.cache_data(max_entries=20, show_spinner=False)
def _figures(name: str, *state: object) -> list[str]:
    return browse.campaign_pictures(name)


def _candidates(name: str, screen_id: str, minimize: bool, picks: pl.DataFrame | None) -> None:
    low, high, access, pattern, domain = st.columns(5, vertical_alignment="bottom")
    unit = widgets.inert(shown_property(name).suffix)
    filters = browse.View(
        low=low.number_input(f"Value from{unit}", value=None),
        high=high.number_input(f"Value up to{unit}", value=None),
        max_sa_score=access.number_input("Accessibility up to (1 is easy)", 1.0, 10.0, None, 0.5),
        substructure=pattern.text_input("Substructure (SMARTS)"),
        in_domain=domain.checkbox("In the domain only"),
    )
    find = partial(browse.candidates, screen_id, filters, minimize=minimize, picks=picks)
    rows, examined = find(_SHOWN)
    if rows.is_empty():
        st.info(f"None of the {examined:,} best passes these filters.")
        return
    widgets.cards(rows, name)
    most = browse.MOST_DOWNLOADED if picks is None else len(picks)
    st.caption(f"The best {len(rows)} that pass. A download has up to {most:,}.")
    widgets.downloads(lambda: find(most, patience=browse.MOST_DOWNLOADED * 10)[0], "hits")
