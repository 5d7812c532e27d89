"""The backbone as a sequence: its stretches of atoms, and how it carries waves."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import Atoms
from polyscout.chem.graph import ELEMENT, Graph, mix
from polyscout.descriptors.column import Column

STRETCHES = 512
_RADIUS = 3
_FREQUENCIES = np.linspace(0.02, 0.55, 40)  # Polyethylene's band ends at 0.53.
_SLOW = 18  # Of them.
_LONGEST = 60  # Backbone atoms, beyond which the product of matrices could overflow.

COLUMNS = [
    Column(f"{name}{suffix}", unit, f"{meaning}, as beads on springs {which}")
    for suffix, which in (("", "with the side groups"), ("_bare", "without the side groups"))
    for name, unit, meaning in (
        ("wave_speed", "", "speed of sound along the backbone"),
        ("pass_band", "", "share of all frequencies that the backbone lets pass"),
        ("pass_band_slow", "", "share of the low frequencies that the backbone lets pass"),
        ("wave_damping", "per backbone atom", "decay of low frequencies along the backbone"),
    )
] + [Column("odd_backbone", "", "1 if the smallest unit has an odd number of backbone atoms")]


@njit(cache=True)
def stretches(graph: Graph, atoms: Atoms) -> NDArray[np.uint64]:
    """For each radius and backbone atom, a hash of the backbone around it, whatever hangs from it."""
    size = len(atoms.path)
    colours = np.zeros((_RADIUS + 1, size), np.uint64)
    for at, atom in enumerate(atoms.path):
        kind = 2 * atoms.aromatic[atom] + (atoms.pi[atom] > 0)
        colours[0, at] = mix(np.uint64(graph[atom, ELEMENT]), kind)
    for radius in range(1, _RADIUS + 1):
        for at in range(size):
            inner = colours[radius - 1]
            colours[radius, at] = mix(
                inner[at], mix(inner[at - 1], 1) + mix(inner[(at + 1) % size], 1)
            )
    return colours


@njit(cache=True, fastmath=True)
def _carry(
    masses: NDArray[np.float64], compliances: NDArray[np.float64], out: NDArray[np.float32]
) -> None:
    """A wave passes where half the trace of the unit's transfer matrix is within ±1."""
    count = len(_FREQUENCIES)
    a, b, c, d = np.ones(count), np.zeros(count), np.zeros(count), np.ones(count)
    for at in range(min(len(masses), _LONGEST)):
        for k in range(count):
            inertia = masses[at] * _FREQUENCIES[k] ** 2
            c[k], d[k] = c[k] - inertia * a[k], d[k] - inertia * b[k]
            a[k], b[k] = a[k] + compliances[at] * c[k], b[k] + compliances[at] * d[k]
    out[0] = (masses.mean() * compliances.mean()) ** -0.5
    for k in range(count):
        half_trace = abs(a[k] + d[k]) / 2
        out[1] += (half_trace < 1) / count
        if k < _SLOW:
            out[2] += (half_trace < 1) / _SLOW
            out[3] += np.arccosh(max(half_trace, 1.0)) / (_SLOW * min(len(masses), _LONGEST))


@njit(cache=True)
def describe_waves(graph: Graph, atoms: Atoms, out: NDArray[np.float32]) -> None:
    """Fill `out` with `COLUMNS`; they stay zero for a molecule."""
    size = len(atoms.path)
    if size == 0:
        return
    loaded, bare, compliances = np.zeros(size), np.zeros(size), np.zeros(size)
    for atom in range(len(graph)):
        loaded[atoms.site[atom]] += atoms.mass[atom]
        bare[atoms.site[atom]] += atoms.mass[atom] * atoms.backbone[atom]
    for at, atom in enumerate(atoms.path):
        stiffness = (
            1 + atoms.aromatic[atom] + 0.5 * (atoms.pi[atom] > 0) - 0.4 * (graph[atom, ELEMENT] > 9)
        )
        compliances[at] += 0.5 / stiffness
        compliances[at - 1] += 0.5 / stiffness
    _carry(loaded, compliances, out)
    _carry(bare, compliances, out[4:])
    out[8] = size % 2
