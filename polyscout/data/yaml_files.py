"""Reading settings files."""

from pathlib import Path

from polyscout.errors import PolyscoutError

_MAX_BYTES = 1_000_000


def read_yaml(path: Path) -> object:
    """YAML 1.2, in which `1e-3` is a number and a key may stand only once."""
    from ruamel.yaml import YAML, YAMLError

    if path.stat().st_size > _MAX_BYTES:
        raise PolyscoutError(
            f"{path.name} is over the limit of {_MAX_BYTES:,} bytes for a settings file."
        )
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise PolyscoutError(f"{path.name} is not valid YAML. Correct it:\n{error}") from None
