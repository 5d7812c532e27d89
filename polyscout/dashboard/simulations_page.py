"""The simulations: waiting, running and ended."""

import polars as pl
import streamlit as st

from polyscout.api import browse
from polyscout.dashboard import widgets


def show() -> None:
    st.title("Simulations")
    rows = browse.simulations()
    if rows.is_empty():
        st.info(
            "Nothing has been simulated yet. Start with `polyscout demo`, "
            "or `polyscout simulate chain-tc -s '*CC*' --preset quick`."
        )
        return
    failed = rows.filter(pl.col("status").is_in(["failed", "timed out"]))
    counts = {
        status.capitalize(): (rows["status"] == status).sum()
        for status in ("queued", "running", "done")
    }
    counts |= {"Failed": len(failed), "CPU minutes": round(rows["cpu_s"].sum() / 60)}
    for column, (label, value) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(label, value)
    st.button("Refresh")
    widgets.table(rows.drop("simulation_id"))
    if len(failed):
        st.subheader("Failures")
        at = st.selectbox(
            "Simulation",
            range(len(failed)),
            format_func=lambda at: f"{failed['smiles'][at]} ({failed['fidelity'][at]})",
        )
        st.text(failed["error"][at])
        st.code(browse.simulation_log(failed["simulation_id"][at]), None, height=400)
