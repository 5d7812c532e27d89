"""The workspace folder, its format version and its locks."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from polyscout.data.output import replacing
from polyscout.errors import NO_SPACE, PolyscoutError

FORMAT = 2
AT_WORK = "at-work"  # The lock that running flows share.
_MARKER = "workspace.json"
_FULL_BYTES = 2_000_000
type Location = str | PathLike[str] | Workspace | None


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, location: Location = None) -> "Workspace":
        """Where it is or would be. Nothing is made."""
        if isinstance(location, Workspace):
            return location
        named = location or os.environ.get("POLYSCOUT_WORKSPACE") or "polyscout-workspace"
        return cls(Path(named).expanduser().resolve())

    @property
    def exists(self) -> bool:
        return (self.root / _MARKER).exists()

    @classmethod
    def open(cls, location: Location = None) -> "Workspace":
        """Open the folder, making it on first use and migrating it from an older format."""
        if isinstance(location, Workspace):
            return location
        workspace = cls.at(location)
        try:
            if not workspace.exists:
                workspace.root.mkdir(parents=True, exist_ok=True)
                workspace.mark_format()
            version = workspace.stored_format()
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise PolyscoutError(
                f"{workspace.root} cannot be used as a workspace ({error}). "
                "Name another folder with --workspace."
            ) from None
        if version > FORMAT:
            raise PolyscoutError(
                f"{workspace.root} has format {version}, and this polyscout reads up to format "
                f"{FORMAT}. Update polyscout."
            )
        if version < FORMAT:
            from polyscout.store.migration import migrate

            migrate(workspace)
        return workspace

    def stored_format(self) -> int:
        marker = json.loads((self.root / _MARKER).read_bytes())
        return int(marker["migrating_from" if "migrating_from" in marker else "format"])

    def mark_format(self, migrating_from: int | None = None) -> None:
        """An older polyscout refuses the workspace from the moment that its migration begins."""
        under_way = {"migrating_from": migrating_from} if migrating_from else {}
        with replacing(self.root / _MARKER) as temporary:
            temporary.write_text(json.dumps({"format": FORMAT} | under_way))

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def lock(self, name: str, shared: bool = False, wait: bool = True) -> Iterator[int]:
        """Hold a lock that the system releases if the process dies.

        Without `wait`, raises BlockingIOError where another holds it.
        """
        path = self.folder("locks") / name
        with path.open("r" if shared and path.exists() else "a") as handle:  # It may be read-only.
            mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            fcntl.flock(handle, mode if wait else mode | fcntl.LOCK_NB)
            yield handle.fileno()

    def at_work(self) -> AbstractContextManager[int]:
        """Run flows inside this, so that cleaning spares what they have yet to record."""
        return self.lock(AT_WORK, shared=True)

    @contextmanager
    def exclusive(self, name: str, doing: str) -> Iterator[None]:
        """Hold a lock, or refuse because another command is `doing` the same."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self.lock(name, wait=False))
            except BlockingIOError:
                raise PolyscoutError(f"Another command is {doing}. Let it end first.") from None
            yield

    @contextmanager
    def minding_the_disk(self) -> Iterator[None]:
        """Each library reports a full disk in its own way, and some only as a failure of their own."""
        try:
            yield
        except Exception as error:
            if shutil.disk_usage(self.root).free > _FULL_BYTES and NO_SPACE not in str(error):
                raise
            raise PolyscoutError(
                f"The disk of {self.root} has no space left. Free some, and run this again; what was stored is kept."
            ) from error

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name, wait=False):
                return False
        except BlockingIOError:
            return True
