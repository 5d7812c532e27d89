"""Writing to the store. A part is a folder of Parquet files that appears in one rename."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import polars as pl

from polyscout.data.output import sync
from polyscout.store.schema import conform
from polyscout.store.workspace import Workspace

WRITER = "store"  # The lock for a write that depends on what the store holds.


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@contextmanager
def staging(workspace: Workspace) -> Iterator[Path]:
    """A scratch folder on the workspace's file system. It is removed unless it was published."""
    _sweep(workspace)
    with workspace.lock("staging", shared=True):
        folder = workspace.folder("staging", uuid4().hex)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _sweep(workspace: Workspace) -> None:
    """Remove what killed processes left, unless someone is writing."""
    with suppress(BlockingIOError), workspace.lock("staging", wait=False):
        shutil.rmtree(workspace.root / "staging", ignore_errors=True)


def publish(folder: Path, target: Path) -> None:
    for path in (*folder.iterdir(), folder):
        sync(path)
    folder.rename(target)
    sync(target.parent)


def stage_table(folder: Path, table: str, frame: pl.DataFrame) -> None:
    if len(frame):
        conform(table, frame).write_parquet(folder / f"{table}.{_in_order()}.parquet")


def publish_part(workspace: Workspace, folder: Path) -> None:
    if any(folder.iterdir()):
        publish(folder, workspace.folder("store") / _in_order())


def append(workspace: Workspace, **tables: pl.DataFrame) -> None:
    """Add rows to several tables, all or none."""
    with staging(workspace) as folder:
        for table, frame in tables.items():
            stage_table(folder, table, frame)
        publish_part(workspace, folder)


def _in_order() -> str:
    return f"{time.time_ns():016x}{uuid4().hex[:6]}"
