"""Unit conversion through pint, for units as researchers write them."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from polyscout.data.unit_spelling import (
    common_symbols,
    is_run_together,
    spelling,
    temperature_scale,
)
from polyscout.errors import PolyscoutError

if TYPE_CHECKING:
    import pint

# Each scale's degree in kelvin, and its zero. They spare predictions in °C the import of pint.
_TEMPERATURES = {"K": (1.0, 0.0), "degC": (1.0, 273.15), "degF": (5 / 9, 459.67 * 5 / 9)}


@cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint

    registry: pint.UnitRegistry[Any] = pint.UnitRegistry()
    # 1e-10 cm3(STP) cm/(cm2 s cmHg)
    registry.define("barrer = 3.348e-16 * mol / m / s / Pa = Barrer")
    return registry


def _symbols(word: str, in_compound: bool) -> list[str] | None:
    if not (in_compound and is_run_together(word)) and _registry().parse_unit_name(word):
        return [word]
    symbols = common_symbols(word)
    return symbols if symbols and (in_compound or len(symbols) == 1) else None


@lru_cache(maxsize=1024)
def _parse(unit: str) -> tuple[float, Any] | None:
    """Its scale, as in `10^-6/K`, and its pint unit."""
    if not (found := spelling(unit)):
        return None
    in_compound, powers = len(found.factors) > 1 or found.factors[0][1:] != (1, 1), []
    for word, sign, power in found.factors:
        if not (symbols := _symbols(word, in_compound)):
            return None
        powers += [(symbol, sign) for symbol in symbols[:-1]] + [(symbols[-1], sign * float(power))]
    product = _registry().Unit(powers[0][0]) ** powers[0][1]
    for symbol, exponent in powers[1:]:
        product *= _registry().Unit(symbol) ** exponent
    return found.scale, product


def is_unit(text: str) -> bool:
    return _parse(text) is not None


def is_temperature(unit: str) -> bool:
    return temperature_scale(unit) is not None


def convertible(unit: str, target: str) -> bool:
    if unit == target or (is_temperature(unit) and is_temperature(target)):
        return True
    given, wanted = _parse(unit), _parse(target)
    return bool(given and wanted and given[1].is_compatible_with(wanted[1]))


def conversion(unit: str, target: str) -> tuple[float, float]:
    """The factor and the offset that take a value from `unit` to `target`."""
    if unit == target:
        return 1.0, 0.0
    if (old := temperature_scale(unit)) and (new := temperature_scale(target)):
        (degree, zero), (new_degree, new_zero) = _TEMPERATURES[old], _TEMPERATURES[new]
        return float(f"{degree / new_degree:.14g}"), round((zero - new_zero) / new_degree, 12)
    if not target:
        raise PolyscoutError(
            f"The stored values have no unit, so {unit!r} cannot be converted to it. "
            "Leave the unit out, or use another property name."
        )
    if not (convertible(unit, target) and (given := _parse(unit)) and (wanted := _parse(target))):
        raise PolyscoutError(
            f"Cannot convert {unit!r} to {target!r}. Give a matching unit with --unit, "
            "spelled like W/m/K, g/cm3, degC or kJ/mol."
        )
    zero, many = (
        _registry().convert(x * given[0], given[1], wanted[1]) / wanted[0] for x in (0.0, 1e6)
    )
    return float(f"{(many - zero) / 1e6:.14g}"), float(zero)
