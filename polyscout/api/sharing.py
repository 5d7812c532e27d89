"""Handing a model over as one file, and using such a file in place of a property."""

import os
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from polyscout import progress
from polyscout.api.upkeep import model_in_use
from polyscout.errors import PolyscoutError
from polyscout.models.packed import SUFFIX, is_packed, open_packed, write_packed
from polyscout.models.shareable import check_packable
from polyscout.models.trained import load_model, read_info
from polyscout.store.models import champion, champion_or_none
from polyscout.store.sharing import private_lenders, shared_notices, write_shared
from polyscout.store.workspace import Location, Workspace

type ModelName = str | PathLike[str]  # A property, or a packed file.
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w{1,11}$")


def pack(name: str, output: str | PathLike[str], *, workspace: Location = None) -> Path:
    """Write the model in use as one file, with its card and without its training rows.

    `predict` takes the file in place of the property. The card says what it still gives away.
    """
    path, opened = Path(output).expanduser(), Workspace.open(workspace)
    if not path.parent.is_dir() or path.is_dir():
        raise PolyscoutError(f"Cannot write {path}: give a file in a folder that exists.")
    if path.exists() and path.suffix != SUFFIX and not is_packed(path):
        raise PolyscoutError(f"{path} exists and is no packed model. Write to another file.")
    check_packable(read_info(champion(opened, name)))
    folder = model_in_use(opened, name)
    with TemporaryDirectory() as scratch:
        write_shared(opened, folder, Path(scratch))
        write_packed(Path(scratch), shared_notices(opened, folder), path)
    if others := private_lenders(opened, folder):
        progress.log.warning(
            f"The file also holds what the model has borrowed from your data on {', '.join(others)}, "
            "and can be made to predict those. To keep them out, train with --no-borrow and pack again."
        )
    if tied := [each for each in load_model(folder).sets if each.libraries]:
        progress.log.warning(
            f"The {tied[0].name} descriptors come from {' and '.join(tied[0].libraries)}, so this "
            "file opens only with today's version of that. The default descriptors need none."
        )
    return path


def packed_file(name: ModelName, workspace: Location) -> Path | None:
    """None if the name is a property's. One that has a model goes before a file of that name."""
    if not isinstance(name, str):
        return Path(name).expanduser()
    # Path.is_file would raise for a name that is too long to be a file's.
    if not (_FILE_ENDING.search(name) or os.path.isfile(name)):  # noqa: PTH113
        return None
    may_be_property = not name.endswith(SUFFIX) and Workspace.at(workspace).exists
    if may_be_property and champion_or_none(Workspace.open(workspace), name):
        return None
    return Path(name).expanduser()


def models_named(
    names: Sequence[ModelName], workspace: Location
) -> tuple[list[Path], Workspace | None]:
    """Their folders, and the workspace unless all are files. Any notices are given as warnings."""
    folders, opened = [], None
    for name in names:
        if path := packed_file(name, workspace):
            folder, notices = open_packed(path)
            for notice in notices:
                progress.log.warning(notice)
        else:
            opened = Workspace.open(workspace)
            folder = model_in_use(opened, str(name))
        folders.append(folder)
    return folders, opened
