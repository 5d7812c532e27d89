"""Properties, and the rules for names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.errors import PolyscoutError
from polyscout.settings import Settings

EXPERIMENT = "experiment"
MIN_MATERIALS = 20
MIN_ANCHORED = 3  # Materials of a level that rests on one with `MIN_MATERIALS`.
_MAX_NAME = 100


class Condition(Settings):
    """What a measurement depends on beside its material: a number, or one of some categories."""

    name: str
    unit: str = ""  # That of the first table, in which all its values are stored.
    choices: tuple[str, ...] = ()  # The categories, each as it was first written.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def dtype(self) -> type[pl.DataType]:
        return pl.String if self.choices else pl.Float64


class Property(Settings):
    name: str
    unit: str = ""
    scale: Literal["linear", "log2"] = "linear"  # What the models fit.
    positive: bool = False
    features: tuple[str, ...] = ()  # The given descriptors, where materials have no structure.
    conditions: tuple[Condition, ...] = ()

    def to_scale(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.log2(values) if self.scale == "log2" else values

    def from_scale(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.scale == "log2":
            return np.exp2(values)
        return np.maximum(values, 0) if self.positive else values

    @property
    def title(self) -> str:
        """In plain words, for a heading or an axis."""
        known = KNOWN.get(self.name)
        return known.title if known else self.name.replace("_", " ")

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True)
class Known:
    """A built-in property. Only `prop` is stored with data and models, so the rest may change."""

    prop: Property
    title: str
    # In its unit, and well beyond every real polymer and molecule: a value outside is a mistake.
    plausible: tuple[float, float]
    aliases: tuple[str, ...] = ()
    mistaken_for: tuple[str, ...] = ()  # The other units in which people have it.
    tabular: bool = False  # Its materials have no structures.


def _positive(name: str, unit: str) -> Property:
    return Property(name=name, unit=unit, positive=True)


def _permeability(gas: str) -> Known:
    return Known(
        Property(name=f"permeability_{gas.lower()}", unit="Barrer", scale="log2", positive=True),
        f"{gas} permeability",
        (1e-9, 1e6),
        (f"{gas} permeability", f"P{gas}", f"P_{gas}"),
    )


_TEMPERATURES = ("K", "°C")
KNOWN = {
    known.prop.name: known
    for known in (
        Known(
            Property(name="chain_tc", unit="W/m/K", scale="log2", positive=True),
            "Chain thermal conductivity",
            (0.01, 5000),
            ("chain thermal conductivity",),
            ("mW/m/K",),
        ),
        Known(
            _positive("amorphous_tc", "W/m/K"),
            "Amorphous thermal conductivity",
            (0.005, 50),
            ("amorphous thermal conductivity",),
            ("mW/m/K",),
        ),
        Known(_positive("density", "g/cm3"), "Density", (0.005, 7), ("rho", "ρ"), ("kg/m3",)),
        Known(
            _positive("melting_point", "K"),
            "Melting point",
            (10, 1100),
            ("Tm", "T_m", "Tmelt", "mp", "m.p.", "melting temperature", "melting temp"),
            _TEMPERATURES,
        ),
        Known(
            _positive("glass_transition", "K"),
            "Glass transition",
            (30, 1000),
            ("Tg", "T_g", "glass transition temperature", "glass transition temp"),
            _TEMPERATURES,
        ),
        Known(
            _positive("cooling_transition", "K"),
            "Transition on simulated cooling",
            (5, 1200),
            mistaken_for=_TEMPERATURES,
        ),
        Known(
            _positive("decomposition_temperature", "K"),
            "Decomposition temperature",
            (150, 1500),
            ("Td", "T_d", "Tdec", "decomposition temp"),
            _TEMPERATURES,
        ),
        Known(
            _positive("solubility_parameter", "MPa^0.5"),
            "Solubility parameter",
            (3, 80),
            ("Hildebrand parameter", "Hildebrand solubility parameter"),
        ),
        Known(
            Property(name="thermal_expansion", unit="1/K"),
            "Thermal expansion by volume",
            (-1e-3, 1e-2),
            mistaken_for=("ppm/K",),
        ),
        Known(_positive("bulk_modulus", "GPa"), "Bulk modulus", (0.01, 500), (), ("MPa",)),
        Known(_positive("group_velocity", "m/s"), "Group velocity", (50, 50_000), (), ("km/s",)),
        Known(_positive("radius_of_gyration", "Å"), "Radius of gyration", (0.3, 10_000), ("Rg",)),
        Known(
            _positive("classical_cp", "J/kg/K"),
            "Classical heat capacity at constant pressure",
            (100, 20_000),
            mistaken_for=("J/g/K",),
        ),
        Known(
            _positive("classical_cv", "J/kg/K"),
            "Classical heat capacity at constant volume",
            (100, 20_000),
            mistaken_for=("J/g/K",),
        ),
        Known(_positive("refractive_index", ""), "Refractive index", (1, 4), ("nD", "n_D")),
        Known(
            _positive("dielectric_constant", ""),
            "Dielectric constant",
            (1, 1e6),
            ("permittivity", "relative permittivity", "Dk"),
        ),
        Known(_positive("free_volume", ""), "Fractional free volume", (0, 1), ("FFV",)),
        Known(Property(name="band_gap", unit="eV"), "Band gap", (0, 20), ("bandgap", "Eg", "E_g")),
        Known(Property(name="crystal_band_gap", unit="eV"), "Band gap of the crystal", (0, 20)),
        Known(Property(name="electron_affinity", unit="eV"), "Electron affinity", (-10, 10)),
        Known(
            Property(name="ionization_energy", unit="eV"),
            "Ionization energy",
            (-5, 25),  # Some are given against an electrode.
            ("ionisation energy",),
        ),
        Known(Property(name="atomization_energy", unit="eV/atom"), "Atomization energy", (-12, 12)),
        Known(
            Property(name="crystallization_tendency", unit="%"), "Tendency to crystallize", (0, 100)
        ),
        *map(_permeability, ("CO2", "O2", "N2", "CH4", "H2")),
        Known(
            _positive("itr", "m2 K/GW"),
            "Interfacial thermal resistance",
            (0.01, 1e6),
            ("interfacial thermal resistance",),
            ("m2 K/W",),
            tabular=True,
        ),
    )
}
BUILT_IN = {name: known.prop for name, known in KNOWN.items()}


def checked_name(name: str, kind: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= _MAX_NAME or not name.isprintable():
        raise PolyscoutError(f"A {kind} needs a name of 1 to {_MAX_NAME} printable characters.")
    return name


def level_name(name: str) -> str:
    return checked_name(name, "fidelity level").casefold()


def name_key(name: str) -> str:
    """Names that differ only in case, or in spaces, hyphens and underscores, are one name."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


_BY_ALIAS = {name_key(alias): name for name, known in KNOWN.items() for alias in known.aliases}


def proper_key(name: str) -> str:
    """As `name_key`, but an alias such as `Tg` gives its built-in property."""
    return _BY_ALIAS.get(key := name_key(name), key)


def named[Held](held: Mapping[str, Held], name: str) -> Held | None:
    """What is held under the `name_key` of a name, or else under that of which it is an alias."""
    return held.get(name_key(name), held.get(proper_key(name)))
