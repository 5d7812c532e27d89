"""The descriptor sets by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from polyscout.chem.identity import Structure
from polyscout.descriptors.column import Column
from polyscout.errors import PolyscoutError

DEFAULT = "periodic"


@dataclass(frozen=True)
class DescriptorSet:
    """Its module has `COLUMNS` and `describe`, and is imported only when the set is used."""

    name: str
    revision: int  # Raised whenever a value changes.

    @property
    def key(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def _module(self) -> ModuleType:
        return import_module(f"polyscout.descriptors.{self.name}")

    @property
    def columns(self) -> list[Column]:
        return list(self._module.COLUMNS)

    def describe(self, structures: Sequence[Structure]) -> NDArray[np.float32]:
        return np.asarray(self._module.describe(structures), np.float32)


SETS = {"periodic": DescriptorSet("periodic", 1)}


def descriptor_set(name: str) -> DescriptorSet:
    if name.lower() not in SETS:
        raise PolyscoutError(f"There is no descriptor set {name!r}. Choose from {', '.join(SETS)}.")
    return SETS[name.lower()]


def describe_rows(
    sets: Sequence[DescriptorSet], structures: Sequence[Structure | None]
) -> NDArray[np.float32]:
    """The sets' columns side by side, with a row of NaN where there is no structure."""
    present = [structure for structure in structures if structure]
    parts = [each.describe(present) for each in sets]
    values = parts[0] if len(parts) == 1 else np.hstack(parts)
    if len(present) == len(structures):
        return values
    padded = np.full((len(structures), values.shape[1]), np.nan, np.float32)
    padded[[structure is not None for structure in structures]] = values
    return padded
