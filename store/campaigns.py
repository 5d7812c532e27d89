"""Campaigns in the store. A round is stored once it has its picks, and again once it is done."""

import json
from contextlib import suppress
from pathlib import Path

import polars as pl

from polyscout.campaigns.progress import Progress
from polyscout.campaigns.settings import Campaign, FollowUp
from polyscout.chem.identity import Structure
from polyscout.data.properties import name_key
from polyscout.errors import PolyscoutError
from polyscout.store.parts import WRITER, append, now
from polyscout.store.properties import require
from polyscout.store.simulations import Simulation, finished_runs
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

_LATEST = "SELECT settings FROM campaigns WHERE campaign = ? ORDER BY created DESC LIMIT 1"
_ROUNDS = """
    SELECT round, model_id, version AS model_version, fidelity AS model_fidelity, screen_id, target,
           funnel, snapshot, rounds.flow_run_id,
           round IN (SELECT round FROM round_ends WHERE campaign = $1) AS done
    FROM rounds JOIN models USING (model_id) WHERE campaign = $1 ORDER BY round"""
_PICKS = """
    WITH found AS (
        SELECT material_id, avg(value) AS verified, sqrt(sum(uncertainty ^ 2)) / count(*) AS verified_stderr
        FROM measurements WHERE property = $2 AND fidelity = $3 AND usable GROUP BY ALL),
    tried AS (
        SELECT material_id, arg_max(if(status = 'done', 'not converged', status), created) AS status
        FROM simulations WHERE fidelity = $3 AND protocol = $5 GROUP BY ALL)
    SELECT picks.* EXCLUDE (campaign), verified, verified_stderr, $4 * verified >= $4 * target AS hit,
           CASE WHEN verified IS NOT NULL THEN if(hit, 'hit', 'missed the target')
                WHEN tried.status IS NOT NULL THEN tried.status
                WHEN round IN (SELECT round FROM round_ends WHERE campaign = $1) THEN 'skipped'
                ELSE 'waiting' END AS status
    FROM picks JOIN rounds USING (campaign, round) LEFT JOIN found USING (material_id)
    LEFT JOIN tried USING (material_id)
    WHERE campaign = $1 ORDER BY $4 * verified DESC NULLS LAST, expected_improvement DESC"""


def campaign_folder(workspace: Workspace, campaign: Campaign) -> Path:
    return workspace.folder("campaigns", campaign.name)


def campaign_names(workspace: Workspace) -> list[str]:
    """The latest first."""
    sql = "SELECT campaign FROM campaigns GROUP BY ALL ORDER BY max(created) DESC"
    return select(workspace, sql).to_series().to_list()


def enrol(workspace: Workspace, campaign: Campaign) -> None:
    """Store the settings. Those that make the rounds comparable cannot change."""

    def fixed(each: Campaign) -> tuple[str, ...]:
        return name_key(each.property), each.goal, each.verify.level

    with workspace.lock(WRITER):
        stored = [
            Campaign.model_validate_json(t)
            for t in select(workspace, _LATEST, campaign.name).to_series()
        ]
        begun = len(select(workspace, "FROM rounds WHERE campaign = ?", campaign.name))
        if begun and fixed(stored[0]) != fixed(campaign):
            raise PolyscoutError(
                f"The campaign {campaign.name} began with another property, goal or verification. "
                "Give this one another name."
            )
        if stored != [campaign]:
            row = {
                "campaign": campaign.name,
                "settings": campaign.model_dump_json(),
                "created": now(),
            }
            append(workspace, campaigns=pl.DataFrame([row]))


def add_round(
    workspace: Workspace,
    campaign: Campaign,
    number: int,
    picks: pl.DataFrame,
    funnel: dict[str, int],
    **facts: object,
) -> None:
    key = pl.DataFrame({"campaign": campaign.name, "round": number})
    row = pl.DataFrame([facts | {"funnel": json.dumps(funnel), "created": now()}])
    with workspace.lock(WRITER):
        append(workspace, rounds=key.hstack(row), picks=key.join(picks, how="cross"))


def end_round(workspace: Workspace, campaign: Campaign, number: int) -> None:
    with workspace.lock(WRITER):
        append(
            workspace,
            round_ends=pl.DataFrame({"campaign": campaign.name, "round": number, "created": now()}),
        )


def progress_of(workspace: Workspace, name: str) -> Progress:
    settings = select(workspace, _LATEST, name)
    if settings.is_empty():
        held = ", ".join(campaign_names(workspace)) or "none"
        raise PolyscoutError(f"There is no campaign {name!r}. The workspace has: {held}.")
    campaign = Campaign.model_validate_json(settings.item())
    prop, sign = require(workspace, campaign.property), -1 if campaign.goal == "minimize" else 1
    rounds = select(workspace, _ROUNDS, name)
    picks = select(
        workspace, _PICKS, name, prop.name, campaign.verify.level, sign, campaign.verify.by
    )
    picks = picks.join(rounds, "round", "semi", maintain_order="left")
    return Progress(campaign, prop, rounds, picks, _bulk(workspace, campaign.follow_up, picks))


def _bulk(workspace: Workspace, follow_up: FollowUp | None, picks: pl.DataFrame) -> pl.DataFrame:
    """The hits that are followed up, with what their cells have given so far."""
    if not follow_up:
        return pl.DataFrame()
    protocol, level = follow_up.simulation
    hits = picks.filter("hit").select(
        "smiles", chain_tc="verified", chain_tc_stderr="verified_stderr"
    )
    plans = {}
    for row, text in enumerate(hits["smiles"]):
        with suppress(ValueError):  # A charged unit makes a chain, but no cell.
            protocol.cost(structure := Structure.from_smiles(text))
            plans[row] = Simulation(protocol, level, structure, text).simulation_id
    rows = list(plans)[: follow_up.top]
    runs = finished_runs(workspace, [plans[row] for row in rows])
    outcomes = [run.outcome if (run := runs.get(plans[row])) else None for row in rows]
    found = [
        protocol.results(each) | {"converged": each.converged} if each else {} for each in outcomes
    ]
    schema = {
        name + end: float
        for name in ("amorphous_tc", "radius_of_gyration", "density")
        for end in ("", "_stderr")
    }
    return hits[rows].hstack(pl.DataFrame(found, schema | {"converged": bool}))
