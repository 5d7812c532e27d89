"""How a property mixes, and how far that rule can be trusted before any data have tested it."""

import re
from dataclasses import dataclass

import numpy as np

from polyscout.chem.material import Material
from polyscout.chem.written import BLEND, BLOCK, RANDOM
from polyscout.data.properties import Property
from polyscout.data.units import conversion, convertible, is_temperature
from polyscout.models.dataset import Vector
from polyscout.models.mixing.parts import ARCHITECTURES, Mixes

_GLASS = re.compile(r"(?<![a-z])(tg|glass)(?![a-z])")
_NEEDS_ORDER = re.compile(
    r"(?<![a-z])(tm|xc|chain_tc|group_velocity|fusion)(?![a-z])|melting|crystalli"
)
_LEAST = 1e-6  # What stands in for a value that has no reciprocal.


@dataclass(frozen=True)
class Rule:
    """A mean by mass, of the values on the model's scale or of their reciprocals.

    Reciprocals give Fox's equation for a glass transition (Bull. Am. Phys. Soc. 1, 123, 1956), and
    additive volumes for a density.
    """

    reciprocal: bool = False
    logarithmic: bool = False  # The model's scale is.
    zero: float = 0.0  # Absolute zero, in the property's unit.
    needs_order: bool = False  # A random sequence destroys it, as it does a melting point.
    # The standard deviation of a departure at equal masses has a share of the spread of the training
    # values, and a share of the gap between the two components. These shares are judgements. They give
    # 10 to 15 K for a glass transition, and the whole spread for a property that needs crystals.
    spread_share: float = 0.2
    spread_share_of_law: float = 0.1
    spread_share_disordered: float = 1.0
    gap_share: float = 0.2
    gap_share_of_law: float = 0.05

    @classmethod
    def of(cls, prop: Property) -> "Rule":
        name, logarithmic = prop.name.casefold(), prop.scale == "log2"
        if _GLASS.search(name) and is_temperature(prop.unit):
            return cls(True, logarithmic, conversion("K", prop.unit)[1])
        density = "density" in name and bool(prop.unit) and convertible(prop.unit, "g/cm3")
        return cls(density, logarithmic, needs_order=bool(_NEEDS_ORDER.search(name)))

    def _absolute(self, values: Vector) -> Vector:
        return np.maximum((np.exp2(values) if self.logarithmic else values) - self.zero, _LEAST)

    def mean(self, mixes: Mixes, values: Vector) -> Vector:
        """Of a value for each component of each row, or of several along a third axis."""
        mass = mixes.mass.reshape(mixes.mass.shape + (1,) * (values.ndim - 2))
        if not self.reciprocal:
            return np.asarray((mass * values).sum(axis=1))
        mixed = 1 / (mass / self._absolute(values)).sum(axis=1) + self.zero
        mixed = np.log2(mixed) if self.logarithmic else mixed
        return np.where(mass[:, 0] == 1, values[:, 0], mixed)

    def slopes(self, mixes: Mixes, ends: Vector) -> Vector:
        """Of each row's mean on each of its components' values."""
        if not self.reciprocal:
            return mixes.mass
        values = ends[mixes.unit]
        ratio = self._absolute(self.mean(mixes, values))[:, None] / self._absolute(values)
        return np.asarray(mixes.mass * np.clip(ratio, 0.1, 10) ** (1 if self.logarithmic else 2))

    def doubts(self, mixes: Mixes, ends: Vector, spread: float) -> Vector:
        """For each of `mixes.pairs`, the standard deviation of its departure from the rule."""
        pairs = mixes.pairs
        random = pairs.architecture == ARCHITECTURES.index(RANDOM)
        of_spread = self.spread_share_of_law if self.reciprocal else self.spread_share
        of_spread_each = np.where(
            random & self.needs_order, self.spread_share_disordered, of_spread
        )
        of_gap = np.where(random & self.reciprocal, self.gap_share_of_law, self.gap_share)
        gap = ends[pairs.first] - ends[pairs.second]
        return np.asarray(pairs.contact * np.hypot(of_spread_each * spread, of_gap * gap))

    def note(self, material: Material | None) -> str | None:
        """What a prediction for it takes for granted."""
        architecture = material.architecture if material else ""
        if architecture == BLEND:
            return "assumes one phase: that the blend is miscible"
        if architecture == BLOCK:
            return "assumes one phase: blocks that separate each keep a value of their own"
        if architecture == RANDOM and self.needs_order:
            return "assumes that it crystallises: a random copolymer does so less, or not at all"
        return None
