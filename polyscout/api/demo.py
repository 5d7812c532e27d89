"""The main job from end to end."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from polyscout.api.data import Fetched, fetch
from polyscout.api.models import screen, train
from polyscout.api.session import session
from polyscout.store.workspace import Location

if TYPE_CHECKING:
    from polyscout.flows.screen import ScreenReport
    from polyscout.tasks.train import TrainReport


@dataclass(frozen=True)
class Demo:
    fetched: Fetched
    trained: "TrainReport"
    screened: "ScreenReport"


def demo(*, mirror: str | None = None, workspace: Location = None) -> Demo:
    """Fetch the published chains, train on them and screen the SMiPoly library."""
    with session(workspace) as opened:
        fetched = fetch("chain-tc", mirror=mirror, workspace=opened)
        trained = train("chain_tc", workspace=opened)
        library = fetch("smipoly", mirror=mirror).table
        return Demo(fetched, trained, screen("chain_tc", library, top=10, workspace=opened))
