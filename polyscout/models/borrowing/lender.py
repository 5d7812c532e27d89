"""A lender: a light model of one level of another property, which a model can keep a copy of."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import numpy as np

from polyscout.data.properties import Property
from polyscout.models.borrowing.process import Process, Reading
from polyscout.models.dataset import Scale, Vector
from polyscout.models.mixing.arrays import load_record
from polyscout.settings import Settings


class Loan(Settings):
    """What a lender predicts, and whose rows it learned from."""

    name: str  # Of the property.
    level: str
    unit: str
    scale: Scale
    materials: int
    model_id: str | None = None  # None for another level of the borrower's own property.
    weight: float = 0.0  # Roughly its share in the borrower's predictions.

    @classmethod
    def of(cls, prop: Property, level: str, materials: int, model_id: str | None = None) -> Self:
        facts = {"name": prop.name, "unit": prop.unit, "scale": prop.scale}
        return cls.model_validate(
            facts | {"level": level, "materials": materials, "model_id": model_id}
        )

    @property
    def summary(self) -> str:
        return f"{self.name} at level {self.level} ({self.materials:,} materials)"


@dataclass(frozen=True)
class Lender:
    key: str  # A digest of its content.
    process: Process
    low: float  # Its output is held between these, however strange a candidate is.
    high: float

    def __call__(self, reading: Reading) -> Vector:
        return np.clip(self.process(reading), self.low, self.high)

    @staticmethod
    def load(path: Path) -> "Lender":
        """Models that have borrowed the same lender share one copy in memory. The key is not taken
        on trust, since a stranger's file could then stand in for another model's lender."""
        key = sha256(path.read_bytes()).hexdigest()
        lender: Lender = _LOADED.get(key) or replace(load_record(Lender, path), key=key)
        return _LOADED.setdefault(key, lender)


_LOADED = WeakValueDictionary[str, Lender]()
