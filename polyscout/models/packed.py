"""A model as one file: a zip archive of arrays, JSON and its card. Opening one runs no code."""

import json
import re
import zlib
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from polyscout.data.output import replacing
from polyscout.errors import PolyscoutError
from polyscout.models.shareable import check_packable
from polyscout.models.trained import load_model, read_info
from polyscout.settings import Settings

# Raise it whenever a release writes what the one before cannot use, and keep reading the older.
FORMAT = 1
SUFFIX = ".polyscout"
_MANIFEST = "polyscout-model.json"
_MEMBER = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}\.(npz|json|html)")
# The largest default model is about 50 MB once its arrays are expanded.
_MOST_BYTES, _MOST_EXPANDED_BYTES, _MOST_TEXT_BYTES = 300_000_000, 2_000_000_000, 10_000_000
_MOST_MEMBERS = 1000
_FAULTS = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError, OSError)
_FOREIGN = "is not a packed model. Make one with: polyscout pack PROPERTY -o FILE"


class Manifest(Settings):
    format: int
    files: dict[str, str]  # The SHA-256 of each.
    notices: tuple[str, ...]  # What a user must know before trusting the model.


class Unpacked(NamedTuple):
    folder: Path  # It lasts as long as the process.
    notices: tuple[str, ...]


class _Refusal(Exception):
    """It ends a sentence that begins with the file's name."""


_opened: dict[str, TemporaryDirectory[str]] = {}  # By content.


def write_packed(folder: Path, notices: list[str], path: Path) -> None:
    """The archive has no dates, owners or paths."""
    members = {each.name: each.read_bytes() for each in sorted(folder.iterdir())}
    digests = {name: sha256(data).hexdigest() for name, data in members.items()}
    manifest = Manifest(format=FORMAT, files=digests, notices=tuple(notices))
    members = {_MANIFEST: manifest.model_dump_json(indent=2).encode()} | members
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)


def is_packed(path: Path) -> bool:
    """Whether it claims to be."""
    try:
        with ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except BadZipFile:
        return False


def open_packed(path: Path) -> Unpacked:
    if not path.is_file():
        raise PolyscoutError(f"There is no packed model {path}. Check the path.")
    try:
        with path.open("rb") as stream:
            if stream.read(2) != b"PK":
                raise _Refusal(_FOREIGN)
        _check_size(path.stat().st_size, _MOST_BYTES)
        with ZipFile(path) as archive:
            return _unpacked(archive)
    except _Refusal as refusal:
        raise PolyscoutError(f"{path.name} {refusal}") from None
    except _FAULTS as error:
        if isinstance(error, OSError) and error.filename:  # Of this machine, not of the content.
            raise
        raise PolyscoutError(f"{path.name} is damaged. Ask for another copy.") from None


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise _Refusal("is far larger than any packed model, or expands to that.")


def _expanded_bytes(archive: ZipFile) -> int:
    """Other methods of compression can expand without limit before a size is checked."""
    if any(each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in archive.infolist()):
        raise BadZipFile
    return sum(each.file_size for each in archive.infolist())


def _manifest(archive: ZipFile) -> Manifest:
    if _MANIFEST not in archive.namelist():
        raise _Refusal(_FOREIGN)
    _check_size(len(members := archive.infolist()), _MOST_MEMBERS)
    _check_size(_expanded_bytes(archive), _MOST_BYTES)
    texts = (each for each in members if not each.filename.endswith(".npz"))
    _check_size(sum(each.file_size for each in texts), _MOST_TEXT_BYTES)
    values = json.loads(_read(archive, _MANIFEST))
    if values["format"] > FORMAT:
        raise _Refusal(
            f"has format {values['format']}, and this polyscout reads up to format {FORMAT}. "
            "Update polyscout."
        )
    manifest = Manifest.model_validate(values)
    if strays := [
        name for name in (*manifest.files, *archive.namelist()) if not _MEMBER.fullmatch(name)
    ]:
        raise _Refusal(f"holds {strays[0][:60]!r}, which is no part of a packed model.")
    return manifest


def _read(archive: ZipFile, name: str) -> bytes:
    """No more is expanded than the archive has declared."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _unpacked(archive: ZipFile) -> Unpacked:
    manifest, scratch = _manifest(archive), TemporaryDirectory(prefix="polyscout-model-")
    try:
        _extract(archive, manifest, Path(scratch.name))
        if (key := json.dumps(manifest.files)) not in _opened:
            _try_out(Path(scratch.name))
            _opened[key] = scratch
    finally:
        if scratch not in _opened.values():
            scratch.cleanup()
    return Unpacked(Path(_opened[key].name), manifest.notices)


def _extract(archive: ZipFile, manifest: Manifest, folder: Path) -> None:
    expanded = 0
    for name, digest in manifest.files.items():
        if sha256(data := _read(archive, name)).hexdigest() != digest:
            raise ValueError(name)
        (folder / name).write_bytes(data)
        if name.endswith(".npz"):
            with ZipFile(folder / name) as arrays:
                expanded += _expanded_bytes(arrays)
            _check_size(expanded, _MOST_EXPANDED_BYTES)


def _try_out(folder: Path) -> None:
    """The files are as they were written, so what fails here was written by something else."""
    try:
        check_packable(info := read_info(folder))
        if not (reason := info.outdated):
            model = load_model(folder)
            model.predict_matrix(np.zeros((1, len(model.names)), np.float32))
    except Exception:
        raise _Refusal(
            "holds no model that this polyscout can use. If a later one packed it, update polyscout."
        ) from None
    if reason:
        raise _Refusal(
            f"would not predict as it did, since {reason}. It needs {', '.join(info.descriptor_keys)}. "
            "Install those versions of the libraries, or ask for a new model."
        )
