"""A fitted network. Its domain and intervals come from the descriptors, as for any model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polyscout.models.dataset import Index, Vector
from polyscout.models.fitted import Fitted, Graphs
from polyscout.models.neighbours import Neighbours
from polyscout.models.networks.architectures import Weights, forward
from polyscout.models.networks.graphs import Encoded, batches, encode


def outputs(kind: str, weights: Weights, graphs: Sequence[Encoded], levels: Index) -> Vector:
    """Standardised, for each graph at its level."""
    values = np.empty(len(graphs) + 1)  # The padding goes last.
    for batch in batches(graphs, levels, range(len(graphs))):
        values[batch.place] = forward(kind, weights, batch)
    return values[:-1]


@dataclass(frozen=True)
class Network(Fitted):
    neighbours: Neighbours
    kind: str
    weights: Weights
    scaling: Vector  # The target level's mean and standard deviation.
    curve: Vector  # For each epoch, the loss on the training and on the validation rows.

    def predict(self, graphs: Sequence[Encoded]) -> Vector:
        values = outputs(self.kind, self.weights, graphs, np.zeros(len(graphs), np.int64))
        return np.asarray(self.scaling[0] + self.scaling[1] * values)

    def members(self, x: NDArray[Any], graphs: Graphs = ()) -> Vector:
        values = np.zeros((len(x), 1))
        present = [graph is not None for graph in graphs]
        values[present, 0] = self.predict([encode(graph) for graph in graphs if graph is not None])
        return values

    def save(self, folder: Path) -> None:
        self.neighbours.save(
            folder, kind=self.kind, scaling=self.scaling, curve=self.curve, **self.weights
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        neighbours, arrays = Neighbours.load(folder)
        kind, scaling, curve = (arrays.pop(name) for name in ("kind", "scaling", "curve"))
        return cls(neighbours, str(kind), arrays, scaling, curve)  # type: ignore[arg-type]
