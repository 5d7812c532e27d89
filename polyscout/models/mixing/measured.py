"""Mixing the homopolymers' measured values, and not what a recipe's model makes of them.

A model smooths its training rows: one of 40 glass transitions may miss them by 20 K. Their copolymers
would then be worse than Fox's equation by hand.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polyscout.chem.material import POLYMER, kinds_by_id
from polyscout.models.dataset import Dataset, Vector
from polyscout.models.mixing.parts import Mixes, places_in


@dataclass(frozen=True)
class Measured:
    ids: NDArray[np.str_]  # Of the training homopolymers, sorted.
    values: Vector  # The mean of each, on the model's scale.

    @classmethod
    def of(cls, data: Dataset) -> "Measured | None":
        """None under conditions, where a homopolymer has no one value."""
        ids = data.rows["material_id"]
        rows = (np.array(kinds_by_id(ids)) == POLYMER) & (data.side == 0)
        if data.encoding or not rows.any():
            return None
        table = pl.DataFrame({"id": ids, "y": data.y}).filter(rows)
        means = table.group_by("id").agg(pl.mean("y")).sort("id")
        return cls(np.array(means["id"].to_list()), means["y"].to_numpy())

    def gaps(self, ids: NDArray[np.str_], predicted: Vector) -> Vector:
        """From each unit's prediction to its measured value; zero if it has none."""
        at = places_in(self.ids, ids)
        return np.where(at >= 0, self.values[at] - predicted, 0)


@dataclass(frozen=True)
class Sealed:
    """`Measured` for a model that is handed over. It lists neither ids nor values: a hash of the
    id finds a value, and another unlocks it. So only someone who has the structure can read one."""

    keys: NDArray[np.uint64]  # Sorted.
    locked: NDArray[np.uint64]

    @classmethod
    def of(cls, measured: Measured) -> "Sealed":
        keys, masks = _hashes(measured.ids)
        locked, order = measured.values.astype(np.float64).view(np.uint64) ^ masks, keys.argsort()
        return cls(keys[order], locked[order])

    def gaps(self, ids: NDArray[np.str_], predicted: Vector) -> Vector:
        keys, masks = _hashes(ids)
        at, values = places_in(self.keys, keys), predicted.astype(np.float64)
        values[at >= 0] = (self.locked[at] ^ masks)[at >= 0].view(np.float64)
        return values - predicted


def _hashes(ids: NDArray[np.str_]) -> NDArray[np.uint64]:
    """Two rows of unrelated numbers."""
    digests = b"".join(blake2b(each.encode(), digest_size=16).digest() for each in ids.tolist())
    return np.frombuffer(digests, "<u8").reshape(-1, 2).T


def purities(mixes: Mixes, handover: float) -> Vector:
    """For each component, 1 where it is alone, and nearly 0 well beyond a `handover` of others."""
    return np.asarray(np.exp(-(((1 - mixes.mass) / handover) ** 2)))
