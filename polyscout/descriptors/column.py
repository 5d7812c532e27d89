"""What a descriptor means."""

from typing import NamedTuple


class Column(NamedTuple):
    name: str
    unit: str
    meaning: str
