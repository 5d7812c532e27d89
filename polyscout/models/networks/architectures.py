"""MEGNet and the directed message-passing network, as functions of their weights and a batch."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.ops import segment_max, segment_sum

from polyscout.models.networks.graphs import Batch

Weights = dict[str, Array]
MOST_LEVELS = 16


@dataclass
class Layers:
    """Named dense layers. With a generator, those that are missing are created."""

    weights: Weights
    rng: np.random.Generator | None = None

    def dense(self, name: str, width: int, *parts: Array) -> Array:
        x = jnp.concatenate(parts, axis=1)
        if self.rng and name not in self.weights:
            drawn = self.rng.normal(0, x.shape[1] ** -0.5, (x.shape[1] + 1, width))
            drawn[-1] = 0
            self.weights[name] = drawn.astype("f4")  # type: ignore[assignment]
        return x @ self.weights[name][:-1] + self.weights[name][-1]

    def stack(self, name: str, widths: tuple[int, ...], *parts: Array) -> Array:
        for number, width in enumerate(widths):
            parts = (jax.nn.silu(self.dense(f"{name}.{number}", width, *parts)),)
        return parts[0]


def _mean(values: Array, segments: Array, count: int) -> Array:
    sizes = segment_sum(jnp.ones((len(values), 1)), segments, count)
    return segment_sum(values, segments, count) / jnp.maximum(sizes, 1)


def _set2set(layers: Layers, name: str, values: Array, owner: Array, count: int) -> Array:
    """Two rounds of attention from an LSTM (Vinyals, Bengio and Kudlur, ICLR 2016)."""
    values = layers.dense(f"{name}.in", 16, values)
    query = memory = read = jnp.zeros((count, 16))
    for _ in range(2):
        enter, keep, show, new = jnp.split(layers.dense(name, 64, query, read), 4, axis=1)
        memory = jax.nn.sigmoid(keep + 1) * memory + jax.nn.sigmoid(enter) * jnp.tanh(new)
        query = jax.nn.sigmoid(show) * jnp.tanh(memory)
        score = (values * query[owner]).sum(axis=1, keepdims=True)
        attention = jnp.exp(score - jax.lax.stop_gradient(segment_max(score, owner, count))[owner])
        read = segment_sum(attention * values, owner, count) / jnp.maximum(
            segment_sum(attention, owner, count), 1
        )
    return jnp.concatenate([query, read], axis=1)


def megnet(layers: Layers, batch: Batch) -> Array:
    """Chen et al., Chem. Mater. 31, 3564 (2019), with the sizes of Xu et al. (2024).

    The global state starts as the fidelity level, and the size, which attention cannot count.
    """
    count, owner, source, target = len(batch.level), batch.owner, batch.source, batch.target
    size = segment_sum(jnp.ones(len(owner)), owner, count) * batch.weight
    start = jnp.column_stack([jax.nn.one_hot(batch.level, MOST_LEVELS), jnp.log1p(size)])
    kept = {"atoms": batch.atoms, "bonds": batch.bonds, "state": start}
    for block in range(3):
        given = {name: layers.stack(f"{block}.{name}", (64, 32), x) for name, x in kept.items()}
        kept = kept if block else given
        atoms, bonds, state = given.values()
        ends = (atoms[source], atoms[target], bonds, state[owner[source]])
        bonds = layers.stack(f"{block}.new bonds", (64, 64, 32), *ends)
        around = (_mean(bonds, target, len(atoms)), atoms, state[owner])
        atoms = layers.stack(f"{block}.new atoms", (64, 64, 32), *around)
        whole = (_mean(bonds, owner[source], count), _mean(atoms, owner, count), state)
        state = layers.stack(f"{block}.new state", (64, 64, 32), *whole)
        kept = {name: kept[name] + x for name, x in zip(kept, (atoms, bonds, state), strict=True)}
    read = (
        _set2set(layers, "read atoms", kept["atoms"], owner, count),
        _set2set(layers, "read bonds", kept["bonds"], owner[source], count),
    )
    return layers.dense("out", 1, layers.stack("head", (32, 16), *read, kept["state"]))[:, 0]


def dmpnn(layers: Layers, batch: Batch) -> Array:
    """Yang et al., J. Chem. Inf. Model. 59, 3370 (2019): messages on directed bonds, depth 3."""
    width, count, atoms = 128, len(batch.level), len(batch.atoms)
    first = layers.dense("in", width, batch.atoms[batch.source], batch.bonds)
    hidden = jax.nn.relu(first)
    for _ in range(2):
        arriving = segment_sum(hidden, batch.target, atoms)[batch.source] - hidden[batch.reverse]
        hidden = jax.nn.relu(first + layers.dense("message", width, arriving))
    states = layers.stack("atoms", (width,), batch.atoms, segment_sum(hidden, batch.target, atoms))
    total = segment_sum(states, batch.owner, count) * batch.weight[:, None]
    head = layers.stack("head", (width,), total, _mean(states, batch.owner, count))
    return layers.dense("out", 1, head)[:, 0]


ARCHITECTURES: dict[str, Callable[[Layers, Batch], Array]] = {"megnet": megnet, "dmpnn": dmpnn}


@jax.jit(static_argnums=0)
def forward(kind: str, weights: Weights, batch: Batch) -> Array:
    return ARCHITECTURES[kind](Layers(weights), batch)


def initial_weights(kind: str, batch: Batch, rng: np.random.Generator) -> Weights:
    layers = Layers({}, rng)
    jax.eval_shape(lambda traced: ARCHITECTURES[kind](layers, traced), batch)
    return layers.weights
