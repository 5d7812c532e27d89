"""Versions of a workspace's data, kept by DVC in the folder `snapshots`.

Each version is a DVC output of its own. So all of them are pushed and pulled, with or without git.
"""

import json
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from polyscout.data.output import replacing
from polyscout.errors import PolyscoutError
from polyscout.settings import Settings
from polyscout.store.compaction import link_or_copy
from polyscout.store.parts import WRITER, now, publish, replace_store, store_folder
from polyscout.store.sql import select
from polyscout.store.workspace import FORMAT, Workspace

_NAME = r"^\w[\w .-]{0,99}$"
_BESIDE_STORE = ("models", "embeddings", "simulations", "campaigns")
_BULKY = shutil.ignore_patterns(".*", "*.restart", "*.dump")


class Snapshot(Settings):
    name: str = Field(pattern=_NAME)
    md5: str = Field(pattern=r"^[0-9a-f]{32}\.dir$")
    format: int
    created: datetime
    measurements: int
    models: tuple[str, ...]

    def pointer(self, workspace: Workspace) -> str:
        """Writes its DVC file."""
        path = workspace.folder("snapshots") / f"{self.name}.data.dvc"
        path.write_text(json.dumps({"outs": [{"md5": self.md5, "hash": "md5", "path": path.stem}]}))
        return str(path)

    def save(self, workspace: Workspace) -> None:
        with replacing(workspace.folder("snapshots") / f"{self.name}.json") as temporary:
            temporary.write_text(self.model_dump_json(indent=2), encoding="utf-8")


def snapshots(workspace: Workspace) -> dict[str, Snapshot]:
    """Oldest first."""
    files = (workspace.root / "snapshots").glob("[!.]*.json")
    found = (Snapshot.model_validate_json(path.read_bytes()) for path in files)
    return {each.name: each for each in sorted(found, key=lambda each: each.created)}


@contextmanager
def dvc_repository(workspace: Workspace) -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.fs import RemoteMissingDepsError
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    home = workspace.folder("snapshots", ".dvc")
    with workspace.minding_the_disk(), workspace.lock("snapshots"):
        if not (home / "config").exists():
            with replacing(home / "config") as temporary:
                temporary.write_text(
                    "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"
                )
        _tidy(home.parent)
        try:
            with Repo(
                str(home.parent), config={"core": {"site_cache_dir": str(home / "tmp")}}
            ) as repository:
                yield repository
        except (DvcException, RemoteMissingDepsError) as error:
            raise PolyscoutError(
                f"DVC failed: {str(error).rstrip('.')}. Check the remote, and run this again."
            ) from None
        finally:
            _tidy(home.parent)


def _tidy(root: Path) -> None:
    """The cache holds the data, so no working copy stays."""
    for folder in root.glob("*.data"):
        shutil.rmtree(folder)
    for path in root.glob("*.data.dvc"):
        if not path.with_suffix("").with_suffix(".json").exists():
            path.unlink()


def _take(workspace: Workspace, repository: Any, name: str) -> Snapshot:
    """Hold the `WRITER` lock."""
    copy = workspace.folder("snapshots", f"{name}.data")
    (copy / "workspace.json").write_text(json.dumps({"format": FORMAT}))
    with store_folder(workspace) as store:
        shutil.copytree(store, copy / "store", ignore=_BULKY, copy_function=link_or_copy)
    models = select(workspace, "SELECT model_id FROM models ORDER BY created").to_series().to_list()
    ended = select(
        workspace, "SELECT DISTINCT simulation_id FROM simulations WHERE status = 'done'"
    ).to_series()
    for folder in (
        *(f"models/{m}" for m in models),
        *(f"simulations/{s}" for s in ended),
        "embeddings",
        "campaigns",
    ):
        if ".." not in Path(folder).parts and (workspace.root / folder).is_dir():
            how = shutil.copy if folder == "campaigns" else link_or_copy
            shutil.copytree(
                workspace.root / folder, copy / folder, ignore=_BULKY, copy_function=how
            )
    (stage,) = repository.add(str(copy), relink=False)
    count = select(workspace, "SELECT count(*) FROM measurements").item()
    md5 = stage.outs[0].hash_info.value
    taken = Snapshot(
        name=name, md5=md5, format=FORMAT, created=now(), measurements=count, models=tuple(models)
    )
    taken.save(workspace)
    return taken


def take_snapshot(workspace: Workspace, name: str) -> Snapshot:
    if not re.fullmatch(_NAME, name):
        raise PolyscoutError(
            "Name a snapshot with up to 100 letters, digits, spaces, dots and hyphens."
        )
    with dvc_repository(workspace) as repository, workspace.lock(WRITER):
        if name.casefold() in map(str.casefold, snapshots(workspace)):
            raise PolyscoutError(
                f"There is a snapshot {name!r} already, and it never changes. Give another name."
            )
        return _take(workspace, repository, name)


def restore_snapshot(workspace: Workspace, name: str) -> Snapshot:
    """Returns the snapshot of the state before."""
    if not (wanted := snapshots(workspace).get(name)):
        held = ", ".join(list(snapshots(workspace))[-20:]) or "none; take or pull one"
        raise PolyscoutError(f"There is no snapshot {name!r}. The workspace has: {held}.")
    if wanted.format > FORMAT:
        raise PolyscoutError(f"{name} has the newer format {wanted.format}. Update polyscout.")
    with dvc_repository(workspace) as repository, workspace.lock(WRITER):
        repository.checkout([wanted.pointer(workspace)], force=True)
        before = _take(workspace, repository, f"before-restore-{now():%Y%m%d-%H%M%S-%f}")
        copy = workspace.folder("snapshots", f"{name}.data")
        for kind in _BESIDE_STORE:  # These only grow.
            for source in sorted((copy / kind).glob("*")):
                if not (target := workspace.folder(kind) / source.name).exists():
                    publish(source, target)
        (copy / "store").mkdir(exist_ok=True)
        replace_store(workspace, copy / "store")
    return before
