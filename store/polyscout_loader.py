"""What MLflow imports first of a registered model. It is copied into each, beside `polyscout.zip`.

An installed polyscout is preferred: it has compiled its code already, and the copy, which is only a
part of it, must not hide it from the rest of a program.
"""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from zipfile import ZipFile


def _unpacked(archive: Path) -> Path:
    """In the user's cache if that can be written to, so that Numba compiles it only once."""
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "polyscout"
        cache.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(dir=cache)
    except (OSError, RuntimeError):
        scratch = TemporaryDirectory(dir=(cache := Path(mkdtemp())))
    folder = cache / sha256(archive.read_bytes()).hexdigest()[:16]
    with scratch, ZipFile(archive) as code:
        if not folder.exists():
            code.extractall(draft := Path(scratch.name, "code"))
            with suppress(OSError):  # Another worker was first.
                draft.rename(folder)
    return folder


def _load_pyfunc(data_path: str) -> Any:
    if is_copy := not any(distributions(name="polyscout")):
        sys.path.insert(0, str(_unpacked(Path(__file__).with_name("polyscout.zip"))))
    from polyscout.store.pyfunc import RegisteredModel

    model = RegisteredModel(Path(data_path))
    if is_copy and not model.model.info.prop.features:
        model.predict(["*CC(*)c1ccccc1.*CC*|0.5|0.5"])  # Compiling would time a request out.
    return model
