"""Keeping an older workspace usable."""

from pathlib import Path

from polyscout.flows.engine import orchestrated
from polyscout.models.trained import read_info
from polyscout.store.models import champion
from polyscout.store.workspace import Workspace


def model_in_use(workspace: Workspace, name: str) -> Path:
    """The champion's folder. One that today's libraries cannot use is rebuilt first."""
    folder = champion(workspace, name)
    if not read_info(folder).outdated:
        return folder
    with orchestrated(workspace):
        from polyscout.flows.train import usable_champion

        return usable_champion(workspace, name)
