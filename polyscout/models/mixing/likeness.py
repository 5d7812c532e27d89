"""How alike two units are, in their chemistry and in their conditions."""

from dataclasses import dataclass

import numpy as np

from polyscout.models.conditioned import closeness
from polyscout.models.dataset import Vector
from polyscout.models.mixing.parts import Units
from polyscout.models.neighbours import Neighbours

# Each kernel, with its prior variance for values of unit spread.
UNIT_KERNELS = {"similar": 0.5, "trend": 0.5, "same": 0.03}
CONDITION_KERNELS = {
    "linear": 0.3,
    "smooth": 0.1,
    "similar, linear": 0.05,
    "similar, smooth": 0.02,
}


@dataclass(frozen=True)
class Likeness:
    neighbours: Neighbours  # By the descriptors alone.
    condition_centre: Vector  # For each of the columns after those.
    condition_scale: Vector
    condition_length: float = 2.0  # Of the smooth kernel, in standard deviations.
    # For `Factors`: the variance that is a unit's own, and the further share for its length.
    own_variance: float = 0.1
    same_length: float = 0.5

    @property
    def priors(self) -> dict[str, float]:
        return UNIT_KERNELS | (CONDITION_KERNELS if len(self.condition_centre) else {})

    def kernels(self, left: Units, right: Units) -> dict[str, Vector]:
        """Those of `priors`."""
        width, neighbours = left.x.shape[1] - len(self.condition_centre), self.neighbours
        one, other = (np.ascontiguousarray(each.x[:, :width]) for each in (left, right))
        similar = neighbours.against(other).similarity(one).astype(np.float64)
        trend = neighbours.scaled(one).astype(np.float64) @ neighbours.scaled(other).T
        found = [similar, trend, 1.0 * (left.ids[:, None] == right.ids)]
        if len(self.condition_centre):
            here, there = (
                (each.x[:, width:] - self.condition_centre) * self.condition_scale
                for each in (left, right)
            )
            linear = here @ there.T
            smooth = closeness(here / self.condition_length, there / self.condition_length)
            found += [linear, smooth, similar * linear, similar * smooth]
        return dict(zip(self.priors, found, strict=True))
