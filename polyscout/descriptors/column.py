"""What a descriptor means."""

from typing import NamedTuple


class Column(NamedTuple):
    name: str
    unit: str
    meaning: str


class Occurrence(NamedTuple):
    """One place in a structure that a substructure column counts."""

    column: int
    atom: int
    radius: int
    bare: bool = False  # Only the backbone counts.
