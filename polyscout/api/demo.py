"""The main job from end to end, on the data that ship with the package."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from polyscout import progress
from polyscout.api.data import ingest
from polyscout.api.models import screen, train
from polyscout.api.session import session
from polyscout.api.simulations import simulate
from polyscout.data.bundled import CANDIDATES, QUICK_CHAINS
from polyscout.store.measurements import IngestReport
from polyscout.store.sql import select
from polyscout.store.workspace import Location, Workspace

if TYPE_CHECKING:
    from polyscout.flows.screen import ScreenReport
    from polyscout.tasks.train import TrainReport


@dataclass(frozen=True)
class Demo:
    ingested: IngestReport
    trained: "TrainReport"
    screened: "ScreenReport"
    verified: pl.DataFrame  # The best new candidate, with its prediction and its simulation.


def _apart_from_real_work(workspace: Workspace) -> Workspace:
    sql = """FROM measurements WHERE property = 'chain_tc'
             AND NOT (fidelity = 'quick' AND source IN (?, 'simulate chain-tc')) LIMIT 1"""
    if select(workspace, sql, QUICK_CHAINS.name).is_empty():
        return workspace
    progress.log.info(f"To leave your chain_tc data alone, the demo uses {workspace.root / 'demo'}")
    return Workspace.open(workspace.root / "demo")


def demo(*, workspace: Location = None) -> Demo:
    """Ingest our simulated chains, train, screen some candidates and simulate the best one."""
    with session(_apart_from_real_work(Workspace.open(workspace))) as opened:
        ingested = ingest(QUICK_CHAINS, "chain_tc", fidelity="quick", workspace=opened)
        trained = train("chain_tc", workspace=opened)
        screened = screen("chain_tc", CANDIDATES, top=10, workspace=opened)
        best = screened.hits.sort("has_data", "rank").head(1)
        chosen = best.select("name", "smiles", "prediction", "lower", "upper")
        verified = simulate("chain-tc", chosen, preset="quick", workspace=opened)
    return Demo(ingested, trained, screened, verified)
