"""From the structures in a table's column to their descriptors."""

from collections.abc import Sequence

import polars as pl

from polyscout.chem.material import Material
from polyscout.chem.notation import read_materials
from polyscout.descriptors.sets import Described, DescriptorSet, side_by_side

type _Texts = tuple[str | None, ...]


class Describer:
    """It remembers its work, so models that share one read and describe a structure only once."""

    def __init__(self) -> None:
        self._read: dict[_Texts, tuple[list[Material | None], list[str | None]]] = {}
        self._values: dict[tuple[_Texts, DescriptorSet], Described] = {}

    def __call__(
        self, column: pl.Series, sets: Sequence[DescriptorSet]
    ) -> tuple[list[Material | None], Described]:
        texts = tuple(column.cast(pl.String))
        if texts not in self._read:
            self._read[texts] = read_materials(texts)
        materials, reasons = self._read[texts]
        for each in sets:
            if (texts, each) not in self._values:
                self._values[texts, each] = each.of_materials([m for m in materials if m])
        return materials, side_by_side([self._values[texts, each] for each in sets], reasons)
