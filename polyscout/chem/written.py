"""A copolymer or blend as it was written, and the form that holds it in one cell."""

import re
from typing import NamedTuple

RANDOM, ALTERNATING, BLOCK, BLEND = ARCHITECTURES = ("random", "alternating", "block", "blend")
_SPELLED = {name: name for name in ARCHITECTURES} | {
    **dict.fromkeys(
        ("", "linear", "homopolymer", "homo", "statistical", "stat", "ran", "co", "r"), RANDOM
    ),
    **dict.fromkeys(("alt", "alternate"), ALTERNATING),
    **dict.fromkeys(("diblock", "triblock", "multiblock"), BLOCK),
    "mixture": BLEND,
}
_NOT_LINEAR = {
    "graft|comb|brush": "a graft",
    "star": "a star",
    "network|cross.?link|thermoset|gel": "a network",
    "branch|dendri": "a branched polymer",
}
_FRACTION = re.compile(
    r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})? ?(mole?|wt\.?|weight|mass)? ?(%)?", re.IGNORECASE
)
_MEANT_AS_NUMBER = re.compile(r"\d|^[-+]?(nan|inf)$", re.IGNORECASE).search
# A dot before a digit belongs to a name, such as Nylon 6.6.
_BETWEEN_UNITS = re.compile(r"\.(?!\d)")


class Written(NamedTuple):
    units: tuple[str, ...]  # SMILES with two * each, in any direction, at the cut as written.
    fractions: tuple[float, ...] = ()  # Shares or percentages; empty if the text has none.
    architecture: str = RANDOM
    by_mass: bool = False


def split_units(text: str) -> tuple[str, ...]:
    return tuple(unit.strip() for unit in _BETWEEN_UNITS.split(text))


def with_amounts(written: Written, text: str) -> Written:
    """`text` is what follows the units in a cell, as in `0.6|0.4|block` or `60 wt%|40 wt%`."""
    fields = [field.strip() for field in text.rstrip("| ").split("|")]
    named = set[str]()  # A cell and a column may each name it.
    while fields and not _MEANT_AS_NUMBER(fields[-1]):
        named |= {_architecture(word) for word in [fields.pop()] if word}
    if len(named) > 1:
        raise ValueError(f"it is called both {' and '.join(sorted(named))}; keep one")
    if named:
        written = written._replace(architecture=named.pop())
    if not fields:
        return written
    found = [_fraction(field, place) for place, field in enumerate(fields, start=1)]
    bases = {by_mass for value, by_mass in found if value}
    if len(bases) > 1:
        raise ValueError("some fractions are by mass and some by mole; give all in one way")
    return written._replace(fractions=tuple(value for value, _ in found), by_mass=any(bases))


def _fraction(text: str, place: int) -> tuple[float, bool]:
    if not (found := _FRACTION.fullmatch(text)):
        if "vol" in text.lower():
            raise ValueError("fractions by volume are not read; convert them to wt% or mol%")
        cause = f"is {text[:20]!r}" if text else "is missing"
        raise ValueError(f"fraction {place} {cause}; give a number such as 0.6, 60 or 60 wt%")
    digits, exponent, basis, percent = found.groups("")
    value = float(digits.replace(",", ".") + exponent)
    return value / 100 if percent else value, bool(basis) and not basis.lower().startswith("mol")


def _architecture(text: str) -> str:
    word = re.sub(r"\s*copolymer$", "", text.lower()).strip("- ")
    if word in _SPELLED:
        return _SPELLED[word]
    choices = f"{', '.join(ARCHITECTURES[:-1])} or {ARCHITECTURES[-1]}"
    for pattern, name in _NOT_LINEAR.items():
        if re.search(pattern, word):
            raise ValueError(f"this is {name}, and only linear chains are read: {choices}")
    raise ValueError(f"{text[:20]!r} is no architecture; write {choices}")
