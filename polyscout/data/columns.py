"""Finding a column under the spellings that people give it."""

import re
from collections.abc import Sequence

from polyscout.errors import PolyscoutError

# A column that a command needs, as the names that it may have.
Wanted = tuple[str, ...]

_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")


def structure_column(name: str | None) -> Wanted:
    return (name,) if name else ("smiles", "psmiles")


def split_unit(header: str) -> tuple[str, str | None]:
    """`Tm (°C)` gives `Tm` and `°C`."""
    match = _UNIT.fullmatch(header.strip())
    return (match[1], (match[2] or match[3] or "").strip() or None) if match else (header, None)


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def matches(header: Sequence[str], wanted: Wanted) -> list[int]:
    """The positions that fit best: as written, else in any case, else apart from a unit."""
    loose = {_loose(name) for name in wanted}
    return (
        [at for at, name in enumerate(header) if name in wanted]
        or [at for at, name in enumerate(header) if _loose(name) in loose]
        or [at for at, name in enumerate(header) if _loose(split_unit(name)[0]) in loose]
    )


def locate(header: Sequence[str], wanted: Wanted, table: str) -> int:
    found = matches(header, wanted)
    if len(found) > 1:
        names = " and ".join(f"{header[at]!r} (column {at + 1})" for at in found)
        raise PolyscoutError(f"{table} has {names}. Name the one to use, or rename the other.")
    if not found:
        listed = ", ".join(repr(name[:40]) for name in header[:12]) + ", ..." * (len(header) > 12)
        remedy = "Name the right one with --smiles-column" if "psmiles" in wanted else None
        raise PolyscoutError(
            f"{table} has no column {' or '.join(map(repr, wanted))}; it has {listed}. "
            f"{remedy or 'Correct the header, or name the column (--column, --features)'}."
        )
    return found[0]


def unique_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, written in enumerate(header, start=1):
        name = written or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
