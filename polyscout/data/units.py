"""Unit conversion through pint, for units as researchers write them."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from polyscout.errors import PolyscoutError

if TYPE_CHECKING:
    import pint

_MAX_LENGTH = 40
# pint would read these as coulomb, farad, millikelvin and so on.
_SPELLINGS = [
    (r"^(?:°|º|deg\.?|degrees?)?\s*(?i:c|celsius)$|^℃$", "degC"),
    (r"^(?:°|º|deg\.?|degrees?)?\s*(?i:f|fahrenheit)$", "degF"),
    (r"^(?i:k|kelvin)$", "K"),
    (r"(?i)^w\s*/\s*(?:m[\s.·*/-]?k|\(m[\s.·*-]?k\))$", "W/m/K"),
    (r"(?i)^g/cm\^?3$", "g/cm3"),
    (r"\N{MINUS SIGN}", "-"),
    (r"(?<=[A-Za-z])(?<!\d[eE])(-?\d)(?![\d.])", r"^\1 "),
    (r"²", "^2 "),
]


@cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint

    return pint.UnitRegistry()


def _parse(unit: str) -> Any:
    text = unit.strip()
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    # pint evaluates arithmetic, so a tower of powers would never finish.
    if len(unit) > _MAX_LENGTH or re.search(r"(?<![A-Za-z)])(\^|\*\*)|\d\)*\s*(\^|\*\*)", text):
        raise ValueError(unit)
    return _registry().Unit(text)


def is_unit(text: str) -> bool:
    try:
        _parse(text)
    except Exception:  # pint's parser raises many unrelated types.
        return False
    return True


def conversion(unit: str, target: str) -> tuple[float, float]:
    """The factor and the offset that take a value from `unit` to `target`."""
    if unit == target:
        return 1.0, 0.0
    if not target:
        raise PolyscoutError(
            f"The stored values have no unit, so {unit!r} cannot be converted to it. "
            "Leave the unit out, or use another property name."
        )
    if not (is_unit(unit) and is_unit(target) and _parse(unit).is_compatible_with(_parse(target))):
        raise PolyscoutError(
            f"Cannot convert {unit!r} to {target!r}. Give a matching unit with --unit, "
            "spelled like W/m/K, g/cm3, degC or kJ/mol."
        )
    zero, many = (_registry().convert(x, _parse(unit), _parse(target)) for x in (0.0, 1e6))
    return float(f"{(many - zero) / 1e6:.14g}"), float(zero)
