"""The campaign flow. All its state is in the store, so it resumes wherever it was stopped."""

from pathlib import Path

import polars as pl

from polyscout import progress
from polyscout.campaigns.conditions import campaign_conditions
from polyscout.campaigns.origin import Enrolment
from polyscout.campaigns.progress import Progress
from polyscout.campaigns.settings import Campaign, CampaignSource, ScreenSettings
from polyscout.chem.notation import stored_material
from polyscout.data.condition_columns import check_known
from polyscout.data.table import Source
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.flows.retrain import retrain_property
from polyscout.flows.screen import run_screen
from polyscout.flows.simulate import run_simulations
from polyscout.flows.train import train_flow, usable_champion
from polyscout.md.engine import Engine
from polyscout.md.protocol import Protocol
from polyscout.md.runner import Run
from polyscout.models.encoding import Encoding
from polyscout.models.recipe import load_recipe
from polyscout.models.trained import read_info
from polyscout.screening.enumeration import BUILT_IN, load_library, structures
from polyscout.settings import digest
from polyscout.store.campaigns import (
    check_units,
    conditions_of,
    end_round,
    enrol,
    has_begun,
    progress_of,
)
from polyscout.store.datasets import find_target, suited
from polyscout.store.levels import current_name
from polyscout.store.models import champion_or_none
from polyscout.store.properties import require, resolve
from polyscout.store.simulations import Simulation, announce, outstanding
from polyscout.store.workspace import Workspace
from polyscout.tasks.campaign import (
    CampaignReport,
    pick_batch,
    snapshot_round,
    write_report,
)
from polyscout.tasks.campaign_target import follow_target
from polyscout.tasks.lab import ask_the_lab, reread_sheets


def run_campaign(
    workspace: Workspace, campaign: Campaign, source: CampaignSource
) -> CampaignReport:
    """`source` is where the settings came from."""
    name = campaign.name
    check_units(workspace, campaign)
    if has_begun(workspace, name) and not resolve(workspace, campaign.property)[1]:
        require(workspace, campaign.property, withdrawn=True)
        progress.log.warning(
            f"{campaign.property} has been withdrawn or renamed, so the campaign only writes its "
            "report. To go on, undo that, or put the new name into the campaign's file."
        )
        flow = report_flow
    else:
        _check(workspace, campaign)
        flow = campaign_flow
    with workspace.exclusive(f"campaign-{digest(name)}", f"running the campaign {name}"):
        enrol(workspace, Enrolment.of(campaign, source, workspace.root))
        return flow(workspace, campaign)


def _check(workspace: Workspace, campaign: Campaign) -> None:
    recipe = load_recipe(campaign.recipe or "default")
    prop = find_target(workspace, campaign.property, campaign.fidelity, recipe).prop
    recipe.check_units(prop)
    limited = [read_info(usable_champion(workspace, name)).prop for name in campaign.filters.limits]
    if any(each.features for each in (prop, *limited)):
        raise PolyscoutError(
            "A campaign needs properties that have structures. Use screen for the others."
        )
    check_known(campaign.at, [prop, *limited])
    campaign_conditions(campaign, prop, Encoding())
    if prop.positive and campaign.target and campaign.target.of(prop) <= 0:
        raise PolyscoutError(f"The target must be above 0, as {prop.label} is.")


@pipeline
def report_flow(workspace: Workspace, campaign: Campaign) -> CampaignReport:
    """Write the report of a campaign that cannot go on."""
    return write_report(workspace, campaign.name)


@pipeline
def campaign_flow(workspace: Workspace, campaign: Campaign) -> CampaignReport:
    """Screen, pick, verify and retrain, round after round."""
    _follow_corrections(workspace, campaign)
    library, said = None, list[str]()
    while True:
        it = progress_of(workspace, campaign.name)
        for text in it.warnings:
            if text not in said:
                progress.log.warning(text)
        said = it.warnings
        if it.rounds["done"].all():
            for snapshot in it.rounds["snapshot"].tail(1):
                snapshot_round(workspace, snapshot)
            if len(it.rounds) >= campaign.rounds or len(it.picks) >= campaign.budget:
                break
            library = _library(campaign) if library is None else library
            if not _begin_round(workspace, it, library):
                progress.log.warning("The library has no more candidates that pass the filters.")
                break
            continue
        picks = it.picks.filter(round=len(it.rounds))
        if protocol := campaign.verify.protocol:
            _verify(workspace, protocol, campaign.verify.level, picks)
        elif sheet := ask_the_lab(workspace, it, picks):
            return write_report(workspace, campaign.name, sheet)
        follow_target(workspace, campaign.name, _current_model(workspace, campaign))
        end_round(workspace, campaign, len(it.rounds))
        write_report(workspace, campaign.name)
    if campaign.follow_up:
        protocol, level = campaign.follow_up.simulation
        _simulate(workspace, protocol, level, it.bulk["smiles"])
    return write_report(workspace, campaign.name)


def _library(campaign: Campaign) -> Source:
    if campaign.library.lower() in BUILT_IN or campaign.library.lower().endswith((".yaml", ".yml")):
        return pl.concat(structures(load_library(campaign.library))).select("smiles")
    return Path(campaign.library)


def _current_model(workspace: Workspace, campaign: Campaign) -> Path:
    """The model in use, after training or retraining as the campaign needs."""
    folder = champion_or_none(workspace, campaign.property)
    info = folder and read_info(folder)
    wanted = load_recipe(campaign.recipe or (info.recipe if info else "default"))
    target = find_target(workspace, campaign.property, campaign.fidelity, wanted)
    recipe = suited(workspace, target, wanted)
    # A model that is free to move would leave the campaign's level for a better one.
    other_level = (
        campaign.fidelity
        and info
        and (
            current_name(workspace, info.fidelity) != target.fidelity
            or (info.best_level and not target.best_level)
        )
    )
    is_other = not info or other_level or suited(workspace, target, info.recipe) != recipe
    if not (is_other and train_flow(workspace, target, recipe, accept=False).promoted):
        _retrain(workspace, target.prop.name)
    return usable_champion(workspace, campaign.property)


def _retrain(workspace: Workspace, name: str) -> None:
    for decision in retrain_property(workspace, name):
        progress.log.info(f"{decision['property']}: {decision['reason']}")


def _follow_corrections(workspace: Workspace, campaign: Campaign) -> None:
    """Bring the data, the model and the target up to what has changed since the last run."""
    it = progress_of(workspace, campaign.name)
    if it.rounds.is_empty():
        return
    if not campaign.verify.protocol:
        reread_sheets(workspace, it)
    if champion_or_none(workspace, it.prop.name) and not campaign.fidelity:
        _retrain(workspace, it.prop.name)
    else:  # The property has been renamed, or the model must stay at its level.
        _current_model(workspace, campaign)
    follow_target(workspace, campaign.name, usable_champion(workspace, it.prop.name))


def _begin_round(workspace: Workspace, it: Progress, library: Source) -> bool:
    campaign = it.campaign
    progress.log.info(f"Round {len(it.rounds) + 1} of {campaign.rounds}")
    folder, name = _current_model(workspace, campaign), Path(campaign.library).name
    at = dict(conditions_of(workspace, it, folder))
    settings = ScreenSettings(top=1, at=at, smiles_column=campaign.smiles_column)
    screened = run_screen(workspace, folder, library, settings, name)
    funnel = {"in the library": screened.rows, "valid and distinct": screened.materials}
    return pick_batch(workspace, it, folder, screened.screen_id, funnel)


def _simulate(workspace: Workspace, protocol: Protocol, level: str, smiles: pl.Series) -> list[Run]:
    plans = [Simulation(protocol, level, stored_material(text), text) for text in smiles]
    announce(plans, *outstanding(workspace, plans))
    return list(run_simulations(workspace, plans, Engine.find()).values())


def _verify(workspace: Workspace, protocol: Protocol, level: str, picks: pl.DataFrame) -> None:
    """If no simulation even starts, the set-up may be at fault, so the budget is not spent at once."""
    runs = _simulate(workspace, protocol, level, picks["smiles"])
    first_try = picks["status"].is_in(["waiting", "interrupted"]).all()
    if first_try and not any(run.stages for run in runs):
        raise PolyscoutError(
            f"Every simulation of this round failed at its start: {runs[0].error}. Mend that and run "
            "this again. If they fail again, the campaign goes on without them."
        )
