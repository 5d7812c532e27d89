"""Campaigns in the store. A round is stored once it has its picks, and again once it is done."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl

from polyscout.campaigns.acquisition import default_target
from polyscout.campaigns.conditions import campaign_conditions
from polyscout.campaigns.filters import simulated_limits
from polyscout.campaigns.origin import Enrolment, continued
from polyscout.campaigns.progress import Progress
from polyscout.campaigns.settings import Campaign, FollowUp
from polyscout.chem.notation import stored_material
from polyscout.data.condition_columns import At
from polyscout.data.properties import Property, name_key
from polyscout.errors import PolyscoutError
from polyscout.models.encoding import Encoding
from polyscout.models.skill import has_skill
from polyscout.models.trained import ModelInfo, read_info
from polyscout.models.training_set import training_rows
from polyscout.store.levels import current_name, find_level
from polyscout.store.models import champion_or_none, model_folder
from polyscout.store.parts import WRITER, append, now
from polyscout.store.properties import require, resolve
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.simulations import Simulation, finished_runs
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

_ROUNDS = """
    SELECT round, model_id, version AS model_version, fidelity AS model_fidelity, screen_id, target,
           funnel, snapshot, rounds.flow_run_id, settings,
           round IN (SELECT round FROM round_ends WHERE campaign = $1) AS done
    FROM rounds JOIN models USING (model_id)
    ASOF LEFT JOIN campaigns ON rounds.campaign = campaigns.campaign AND rounds.created >= campaigns.created
    WHERE rounds.campaign = $1 ORDER BY round"""
# Values at the conditions of the pick count; failing those, what the lab or the simulation gave.
# Where a material has no exact value, its latest bound counts.
_PICKS = """
    WITH relevant AS (
        SELECT m.*, p.conditions IS NULL OR p.conditions IS NOT DISTINCT FROM m.conditions AS as_asked
        FROM measurements m JOIN picks p USING (material_id)
        WHERE campaign = $1 AND property = $2 AND fidelity = $3 AND usable
        QUALIFY as_asked OR (row IS NULL OR starts_with(source, 'campaign ' || $1 || ','))
                            AND NOT bool_or(as_asked) OVER (PARTITION BY material_id)),
    standing AS (
        FROM relevant
        QUALIFY bound IS NULL OR bool_and(bound NOT NULL) OVER (PARTITION BY material_id)
                                 AND record = max(record) OVER (PARTITION BY material_id)),
    found AS (
        SELECT material_id, avg(value) AS verified, sqrt(sum(uncertainty ^ 2)) / count(*) AS verified_stderr,
               any_value(bound) AS verified_bound, $4 * verified >= $4 * $6::DOUBLE AS reaches,
               -- A bound settles it only if the true value lies further on the same side.
               if(verified_bound IS NULL OR reaches = (verified_bound = if($4 > 0, '>', '<')), reaches, NULL) AS hit
        FROM standing GROUP BY material_id),
    tried AS (
        SELECT material_id, arg_max(
            if(status = 'done', if(converged, 'withdrawn', 'not converged'), status), created) AS status
        FROM simulations WHERE fidelity = $3 AND protocol = $5 GROUP BY ALL)
    SELECT picks.* EXCLUDE (campaign), verified, verified_stderr, verified_bound, hit,
           CASE WHEN hit IS NOT NULL THEN if(hit, 'hit', 'missed the target')
                WHEN verified IS NOT NULL THEN if($6::DOUBLE IS NULL, 'not yet judged', 'may reach the target')
                WHEN tried.status IS NOT NULL THEN tried.status
                WHEN round IN (SELECT round FROM round_ends WHERE campaign = $1) THEN 'skipped'
                ELSE 'waiting' END AS status
    FROM picks LEFT JOIN found USING (material_id) LEFT JOIN tried USING (material_id)
    WHERE campaign = $1 ORDER BY $4 * verified DESC NULLS LAST, expected_improvement DESC"""
_UNPICKED = """
    SELECT material_id, min(smiles) AS smiles, avg(value) AS value FROM measurements
    WHERE property = $2 AND fidelity = $3 AND usable
    AND material_id NOT IN (SELECT material_id FROM picks WHERE campaign = $1 AND $3 = $4)
    GROUP BY ALL ORDER BY ALL"""


def campaign_folder(workspace: Workspace, campaign: Campaign) -> Path:
    return workspace.folder("campaigns", campaign.name)


def campaign_names(workspace: Workspace) -> list[str]:
    """The latest first."""
    sql = "SELECT campaign FROM campaigns GROUP BY ALL ORDER BY max(created) DESC"
    return select(workspace, sql).to_series().to_list()


def _enrolment(workspace: Workspace, name: str) -> Enrolment | None:
    sql = """SELECT settings, file, file_from_workspace FROM campaigns
             WHERE campaign = ? ORDER BY created DESC LIMIT 1"""
    for settings, *origin in select(workspace, sql, name).rows():
        return Enrolment(Campaign.model_validate_json(settings), *origin)
    return None


def _property(workspace: Workspace, campaign: Campaign) -> Property:
    """It may have been withdrawn or renamed. A new name is followed if the unit is the same."""
    if resolve(workspace, campaign.property)[1]:
        return require(workspace, campaign.property)
    old = require(workspace, campaign.property, withdrawn=True)
    sql = """SELECT property FROM measurements WHERE unit = $2 AND measurement_id IN (
                 SELECT measurement_id FROM records WHERE property = $1) LIMIT 1"""
    successor = select(workspace, sql, old.name, old.unit)
    return require(workspace, successor.item()) if len(successor) else old


def check_units(workspace: Workspace, campaign: Campaign) -> None:
    """Refuse a target or a limit that is unclear. Settings that are stored are not held to this."""
    prop = _property(workspace, campaign)
    if campaign.target:
        campaign.target.check(prop, "target: {}".format)
    for name, limit in campaign.filters.limits.items():
        limited = require(workspace, name, withdrawn=True)
        limit.check(limited, partial("{}: {{{}: {}}}".format, name))


def has_begun(workspace: Workspace, name: str) -> bool:
    return len(select(workspace, "FROM rounds WHERE campaign = ?", name)) > 0


def enrol(workspace: Workspace, given: Enrolment) -> None:
    """Store the settings. Those that make the rounds comparable cannot change."""

    def fixed(each: Campaign) -> tuple[object, ...]:
        return name_key(_property(workspace, each).name), each.goal, each.verify.level, each.at

    name = given.campaign.name
    with workspace.lock(WRITER):
        stored = _enrolment(workspace, name)
        if stored and has_begun(workspace, name):
            if fixed(stored.campaign) != fixed(given.campaign):
                raise PolyscoutError(
                    f"The campaign {name} began with another property, goal or verification, or at other conditions. "
                    "Give this one another name."
                )
            given = continued(stored, given, workspace.root)
        if stored != given:
            row = {
                "campaign": name,
                "settings": given.campaign.model_dump_json(),
                "file": given.file,
                "file_from_workspace": given.file_from_workspace,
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


def level_of_most(info: ModelInfo) -> str:
    """A model's level; but its anchor's if its own materials are too few to have a best tenth."""
    return info.anchor.level if info.anchor and info.is_leave_one_out else info.fidelity


def first_level(workspace: Workspace, rounds: pl.DataFrame) -> str:
    """That of the first data."""
    info = read_info(model_folder(workspace, rounds["model_id"][0]))
    return current_name(workspace, level_of_most(info))


def first_data(
    workspace: Workspace, campaign: Campaign, prop: Property, rounds: pl.DataFrame
) -> pl.DataFrame:
    """`smiles` and `value`, as they stand now, of the materials that the first round's model knew.

    If most of those have been withdrawn, the data that took their place count as the first.
    """
    folder, level = model_folder(workspace, rounds["model_id"][0]), first_level(workspace, rounds)
    known = training_rows(folder).filter(fidelity=level_of_most(read_info(folder)))["material_id"]
    standing = select(workspace, _UNPICKED, campaign.name, prop.name, level, campaign.verify.level)
    left = standing.filter(pl.col("material_id").is_in(known.implode()))
    return left if 2 * len(left) >= known.n_unique() else standing


def verified_values(workspace: Workspace, it: Progress) -> pl.DataFrame:
    """`smiles` and exact `value` at the verified level. Under conditions only the picks' count, since
    those are at the campaign's."""
    if it.prop.conditions:
        picks = it.picks.filter(pl.col("verified_bound").is_null()).drop_nulls("verified")
        return picks.select("smiles", value="verified")
    sql = """SELECT min(smiles) AS smiles, avg(value) AS value FROM measurements
             WHERE property = ? AND fidelity = ? AND usable AND bound IS NULL
             GROUP BY material_id ORDER BY material_id"""
    return select(workspace, sql, it.prop.name, it.campaign.verify.level)


def conditions_of(workspace: Workspace, it: Progress, folder: Path) -> At:
    """Those that were typical in the first round stay. `folder` has the model in use."""
    first = model_folder(workspace, it.rounds["model_id"][0]) if len(it.rounds) else None
    typical = read_info(first).encoding if first else Encoding()
    return campaign_conditions(it.campaign, read_info(folder).prop, typical)


def add_default_target(workspace: Workspace, name: str, level: str, target: float) -> None:
    """Remember it, since it may take a model to work it out."""
    sql = """SELECT fidelity, target FROM default_targets
             WHERE campaign = ? ORDER BY created DESC LIMIT 1"""
    row = {"campaign": name, "fidelity": level, "target": target, "created": now()}
    with workspace.lock(WRITER):
        if select(workspace, sql, name).rows() != [(level, target)]:
            append(workspace, default_targets=pl.DataFrame([row]))


def _target(
    workspace: Workspace, campaign: Campaign, prop: Property, rounds: pl.DataFrame
) -> tuple[float | None, str]:
    """And its level. That is the verified one, unless nothing yet tells where a default lies there."""
    verified = campaign.verify.level
    if campaign.target:
        return campaign.target.of(prop), verified
    if rounds.is_empty():
        return None, verified
    # Data at many conditions, or at another level, need a model to say what they imply.
    if not prop.conditions and first_level(workspace, rounds) == verified:
        values = first_data(workspace, campaign, prop, rounds)["value"].to_numpy()
        if len(values):
            return default_target(values, campaign.minimize), verified
    sql = """SELECT target, fidelity FROM default_targets WHERE campaign = ?
             ORDER BY fidelity = ? DESC, created DESC LIMIT 1"""
    stored = select(workspace, sql, campaign.name, verified)
    target, level = stored.row(0) if len(stored) else rounds["target", "model_fidelity"].row(-1)
    return target, current_name(workspace, level)


def progress_of(workspace: Workspace, name: str) -> Progress:
    if not (enrolment := _enrolment(workspace, name)):
        held = ", ".join(campaign_names(workspace)) or "none"
        raise PolyscoutError(f"There is no campaign {name!r}. The workspace has: {held}.")
    campaign = enrolment.campaign
    prop, sign = _property(workspace, campaign), -1 if campaign.minimize else 1
    rounds = select(workspace, _ROUNDS, name)
    rounds = rounds.with_columns(
        pl.col("settings").str.json_path_match(f"$.{key}").alias(key)
        for key in ("library", "property")
    )
    folders = [model_folder(workspace, each) for each in rounds["model_id"]]
    rounds = rounds.with_columns(
        model_scale=pl.Series([read_info(each).prop.scale for each in folders], dtype=pl.String),
        model_basis=pl.Series([read_info(each).basis for each in folders], dtype=pl.String),
        has_skill=pl.Series([has_skill(each) for each in folders], dtype=pl.Boolean),
    )
    limiting = {name: champion_or_none(workspace, name) for name in campaign.filters.limits}
    unskilled = tuple(name for name, each in limiting.items() if each and not has_skill(each))
    (target, level), verify = _target(workspace, campaign, prop, rounds), campaign.verify
    basis = "simulated" if verify.protocol else find_level(workspace, prop, verify.level).basis
    # Two sets of measurements share a scale. A simulation may be far from any other level.
    holds = level == verify.level or basis == find_level(workspace, prop, level).basis == "measured"
    judged_by = target if holds else None
    picks = select(workspace, _PICKS, name, prop.name, verify.level, sign, verify.by, judged_by)
    picks = picks.join(rounds, "round", "semi", maintain_order="left")
    bulk = _bulk(workspace, campaign.follow_up, picks)
    refused = set_aside_rows(workspace, prop.name).filter(fidelity=verify.level)
    notices = tuple(simulated_limits(read_info(each) for each in limiting.values() if each))
    rounds = rounds.drop("settings")
    return Progress(
        campaign,
        prop,
        target,
        rounds,
        picks,
        bulk,
        unskilled,
        refused,
        basis,
        notices,
        None if holds else level,
    )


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
            protocol.cost(material := stored_material(text))
            plans[row] = Simulation(protocol, level, material, text).simulation_id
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
