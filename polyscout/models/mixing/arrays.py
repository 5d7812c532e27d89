"""Saving nested records of arrays and numbers as one file that holds no code."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))


def _flat(value: Any, name: str) -> dict[str, Any]:
    if not _is_record(type(value)):
        return {name: value}
    found = {name: type(value).__name__}
    for field in get_type_hints(type(value)):
        found |= _flat(getattr(value, field), f"{name}.{field}")
    return found


def _rebuilt(hint: Any, name: str, arrays: dict[str, Any]) -> Any:
    """A file can choose only among the classes that the annotation names."""
    records = {kind.__name__: kind for kind in (hint, *get_args(hint)) if _is_record(kind)}
    if not records:
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    kind = records[str(arrays[name])]
    # A field that is newer than the file keeps its default.
    hints = [each for each in get_type_hints(kind).items() if f"{name}.{each[0]}" in arrays]
    return kind(**{field: _rebuilt(own, f"{name}.{field}", arrays) for field, own in hints})


def save_record(record: Any, path: Path) -> None:
    np.savez_compressed(path, allow_pickle=False, **_flat(record, "record"))


def load_record(kind: Any, path: Path) -> Any:
    with np.load(path, allow_pickle=False) as file:
        return _rebuilt(kind, "record", dict(file))
