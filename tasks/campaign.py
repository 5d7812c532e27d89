"""The steps of a campaign's round."""

from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from polyscout.campaigns.acquisition import (
    choice_size,
    diverse_batch,
    expected_improvement,
)
from polyscout.campaigns.filters import funnel_text, sieves, sift
from polyscout.campaigns.progress import Progress, ShownProgress
from polyscout.campaigns.report import report_page
from polyscout.data.output import replacing
from polyscout.errors import PolyscoutError
from polyscout.models.trained import load_model
from polyscout.screening.shortlist import sa_scores
from polyscout.store.campaigns import (
    add_round,
    campaign_folder,
    conditions_of,
    progress_of,
)
from polyscout.store.models import champion
from polyscout.store.snapshots import former_names, snapshots, take_snapshot
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace
from polyscout.tasks.campaign_target import as_candidates, ranking_target
from polyscout.tasks.step import flow_run_id, step

_CANDIDATES = """
    SELECT material_id, smiles, prediction, lower, upper, in_domain, conditions
    FROM predictions WHERE screen_id = $1
    AND material_id NOT IN (SELECT material_id FROM measurements WHERE property = $2 AND fidelity = $3)
    AND material_id NOT IN (SELECT material_id FROM picks WHERE campaign = $4)
    QUALIFY row = min(row) OVER (PARTITION BY material_id, conditions)"""


@dataclass(frozen=True)
class CampaignReport:
    progress: ShownProgress
    page: Path  # The HTML report.
    waiting_for: Path | None  # The lab's sheet, if the campaign has stopped for it.


@step
def pick_batch(
    workspace: Workspace, it: Progress, folder: Path, screen_id: str, funnel: dict[str, int]
) -> bool:
    """Store the next round with its picks, unless no candidate is left."""
    campaign, model = it.campaign, load_model(folder)
    prop = model.info.prop  # Its intervals are symmetric on its own scale.
    number, minimize = len(it.rounds) + 1, campaign.minimize
    count = -((len(it.picks) - campaign.budget) // (campaign.rounds - len(it.rounds)))
    target = ranking_target(workspace, it, folder)

    rows = select(
        workspace, _CANDIDATES, screen_id, prop.name, campaign.verify.level, campaign.name
    )
    value, upper = (prop.to_scale(rows[name].to_numpy()) for name in ("prediction", "upper"))
    reachable = max(target, 1e-300) if prop.scale == "log2" else target
    worth = expected_improvement(
        value, upper - value, float(prop.to_scale(np.array(reachable))), minimize
    )
    ranked = (
        rows.with_columns(expected_improvement=worth)
        .sort("expected_improvement", "material_id", "conditions", descending=True)
        .unique("material_id", keep="first", maintain_order=True)
    )
    others = {name: load_model(champion(workspace, name)) for name in campaign.filters.limits}
    passed, counts = sift(
        ranked,
        sieves(
            campaign.filters, others, campaign.verify.protocol, conditions_of(workspace, it, folder)
        ),
        choice_size(count),
    )
    if passed.is_empty():
        steps = funnel_text({"not yet verified": len(ranked)} | counts)
        if number == 1:
            raise PolyscoutError(
                f"No candidate is left: {steps}. Loosen the filters, or give another library."
            )
        return False
    x = model.inputs(as_candidates(passed), ["smiles"], None).x
    picks = passed[diverse_batch(model.fitted, x, passed["expected_improvement"].to_numpy(), count)]
    add_round(
        workspace,
        campaign,
        number,
        picks.with_columns(sa_score=pl.Series(sa_scores(picks["smiles"].to_list()))),
        funnel | {"not yet verified": len(ranked)} | counts,
        model_id=folder.name,
        screen_id=screen_id,
        target=target,
        snapshot=f"{campaign.name}-{number}-{uuid4().hex[:6]}",
        flow_run_id=flow_run_id(),
    )
    return True


@step
def write_report(
    workspace: Workspace, name: str, waiting_for: Path | None = None
) -> CampaignReport:
    it = progress_of(workspace, name)
    page = campaign_folder(workspace, it.campaign) / "report.html"
    with replacing(page) as temporary:
        temporary.write_text(report_page(it), encoding="utf-8")
    return CampaignReport(it.for_reading(), page, waiting_for)


@step
def snapshot_round(workspace: Workspace, name: str) -> None:
    """Once only: one that was renamed or deleted is not taken again from later data."""
    if name not in snapshots(workspace) and name not in former_names(workspace):
        take_snapshot(workspace, name)
