"""The backbone as a mechanical object: its shape when extended, its joints and its load.

The shape is that of the planar zigzag, from typical bond lengths and angles. No 3D embedding
is involved, so it costs microseconds and has no conformer to depend on.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import COVALENT_RADIUS, Atoms
from polyscout.chem.graph import (
    BOND,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    NEIGHBOUR,
    ORDER,
    RING,
    SIDE,
    Graph,
    double_slot,
    path_slots,
    smallest_ring,
)
from polyscout.descriptors.column import Column
from polyscout.descriptors.composition import is_carbonyl, is_linear

_JOINTS = {
    "ring": "bonds in rings",
    "cis": "cis double bonds",
    "multiple": "other double and triple bonds",
    "free": "single bonds to a linear atom",
    "amide": "amide bonds",
    "ester": "ester bonds",
    "biaryl": "bonds between two aromatic rings",
    "conjugated": "other single bonds between unsaturated atoms",
    "donor": "single bonds from an unsaturated atom to a heteroatom",
    "allylic": "single bonds from an unsaturated atom to a saturated carbon",
    "hetero": "saturated bonds to a heteroatom",
    "alkane": "saturated carbon-carbon bonds",
}
# Rough barriers to rotation in kcal/mol, in the order of `_JOINTS`.
_BARRIERS = np.array([20.0, 20.0, 20.0, 0.1, 15.0, 9.0, 2.5, 5.0, 2.5, 1.0, 2.0, 3.0])
_JOINT_COUNT = len(_JOINTS)

COLUMNS = [
    *(Column(f"joint_{name}", "per backbone bond", meaning) for name, meaning in _JOINTS.items()),
    Column("path_atoms", "", "backbone atoms on the shortest way through the smallest unit"),
    Column("bond_length", "Å", "mean backbone bond length"),
    Column("rise", "Å", "extended length per backbone atom"),
    Column("straightness", "", "extended length over contour length"),
    Column(
        "zigzag_straightness", "", "extended over contour length with every rotatable bond trans"
    ),
    Column("bend", "rad", "net turn of the all-trans unit, per backbone atom"),
    Column("wander", "Å", "root mean square distance of the backbone from its axis"),
    Column("cross_section", "Å²", "van der Waals volume per extended length"),
    Column("linear_density", "u/Å", "mass per extended length"),
    Column("backbone_mass_fraction", "", "share of the mass that is in the backbone"),
    Column("site_mass", "u", "mean mass that a backbone atom carries"),
    Column(
        "site_mass_spread",
        "",
        "standard deviation over mean of the mass that a backbone atom carries",
    ),
    Column("site_mass_max", "u", "largest mass that a backbone atom carries"),
    Column("mass_contrast", "", "mean log ratio of the masses of neighbouring backbone atoms"),
    Column("side_depth", "bonds", "length of the longest side group"),
    Column("substituted", "per backbone atom", "backbone atoms with a heavy side group"),
    Column("lopsided", "per backbone atom", "tetrahedral backbone atoms with unequal side groups"),
    Column("crowding", "per backbone bond", "pairs of heavy side groups across a rotatable bond"),
    Column("barrier", "kcal/mol", "harmonic mean of the rough barriers to backbone rotation"),
    Column("barrier_min", "kcal/mol", "lowest rough barrier to backbone rotation"),
    Column("joint_changes", "per backbone bond", "changes of bond kind along the backbone"),
    Column("joint_entropy", "", "entropy of the mix of bond kinds"),
    Column("longest_run", "per backbone bond", "longest stretch of one bond kind"),
    Column("rotors", "1/Å", "rotatable backbone bonds per length"),
    Column("kinks", "per backbone atom", "turn of the chain inside rings, as in meta linkages"),
]
OF_SIDE_GROUPS = {  # The columns that side groups decide more than the backbone does.
    *("cross_section", "linear_density", "backbone_mass_fraction", "site_mass", "site_mass_spread"),
    *("site_mass_max", "mass_contrast", "side_depth", "substituted", "lopsided", "crowding"),
}


@njit(cache=True)
def _joint(graph: Graph, atoms: Atoms, a: int, b: int, label: int, cis: bool) -> int:
    """The index in `_JOINTS` of the bond between two atoms."""
    if label & RING:
        return 0
    if label & ORDER > 1:
        return 1 if cis else 2
    if is_linear(graph, atoms, a) or is_linear(graph, atoms, b):
        return 3
    for acyl, other in ((a, b), (b, a)):
        if is_carbonyl(graph, acyl) and 7 <= graph[other, ELEMENT] <= 8 and not atoms.pi[other]:
            return 4 if graph[other, ELEMENT] == 7 else 5
    if atoms.aromatic[a] and atoms.aromatic[b]:
        return 6
    flat_a, flat_b = _is_flat(graph, atoms, a), _is_flat(graph, atoms, b)
    if flat_a and flat_b:
        return 7
    if flat_a or flat_b:
        return 9 if graph[b if flat_a else a, ELEMENT] == 6 else 8
    return 11 if graph[a, ELEMENT] == graph[b, ELEMENT] == 6 else 10


@njit(cache=True)
def _is_flat(graph: Graph, atoms: Atoms, atom: int) -> bool:
    return bool(atoms.aromatic[atom] or (atoms.pi[atom] > 0 and graph[atom, ELEMENT] < 8))


@njit(cache=True)
def _turn(graph: Graph, atoms: Atoms, atom: int, before: int, after: int) -> float:
    """180 degrees less the bond angle, in radians."""
    ring_bonds = (graph[atom, BOND + before] & RING > 0) + (graph[atom, BOND + after] & RING > 0)
    element, flat = graph[atom, ELEMENT], _is_flat(graph, atoms, atom)
    angle = 120.0 if flat or (element == 7 and ring_bonds) else 100.0 if element == 16 else 112.0
    if is_linear(graph, atoms, atom):
        angle = 180.0
    elif ring_bonds and atoms.ring[atom] <= 6:
        inside = 180 - 360 / atoms.ring[atom]
        ring_degree = 0
        for slot in range(graph[atom, DEGREE]):
            ring_degree += graph[atom, BOND + slot] & RING > 0
        angle = inside if ring_bonds == 2 and ring_degree == 2 else 180 - inside / 2
    return np.radians(180 - angle)


@njit(cache=True)
def _is_cis(graph: Graph, a: int, a_before: int, a_after: int, b_after: int) -> bool:
    """Whether the chain must turn the same way at both ends of the bond that leaves `a`."""
    b = np.int64(graph[a, NEIGHBOUR + a_after])
    if graph[a, BOND + a_after] & RING:
        ring = smallest_ring(graph, a, a_after)
        enters = graph[a, BOND + a_before] & RING > 0 and graph[a, NEIGHBOUR + a_before] == ring[1]
        leaves = graph[b, BOND + b_after] & RING > 0 and graph[b, NEIGHBOUR + b_after] == ring[-2]
        return bool(enters == leaves)
    if graph[a, SIDE] and double_slot(graph, a) == a_after:
        a_first = a_before == int(a_after == 0)
        b_first = b_after == int(double_slot(graph, b) == 0)
        return bool((graph[a, SIDE] == graph[b, SIDE]) == (a_first == b_first))
    return False


@njit(cache=True)
def _trace(
    lengths: NDArray[np.float64],
    turns: NDArray[np.float64],
    cis: NDArray[np.bool_],
    free: NDArray[np.bool_],
    aim: float,
) -> tuple[float, float, float]:
    """Draw two units in a plane, turning each free bond to keep closest to the heading `aim`.

    Returns the span and the net turn per unit, and the mean distance from the axis.
    """
    size = len(lengths)
    x, y = np.zeros(2 * size + 1), np.zeros(2 * size + 1)
    heading, sense = 0.0, 1.0
    for step in range(2 * size):
        bond, last = step % size, (step - 1) % size
        sense = sense if cis[last] else -sense
        if free[last]:
            ahead, ahead_sense, drift = step, 1.0, 0.0  # Over the rigid piece that follows.
            turned = 0.0
            while ahead < step + size and (ahead == step or not free[(ahead - 1) % size]):
                turned += ahead_sense * turns[ahead % size]
                drift += turned * lengths[ahead % size]
                ahead_sense = ahead_sense if cis[ahead % size] else -ahead_sense
                ahead += 1
            if (heading - aim) * sense * drift > 1e-9:
                sense = -sense
        heading += sense * turns[bond]
        x[step + 1] = x[step] + lengths[bond] * np.cos(heading)
        y[step + 1] = y[step] + lengths[bond] * np.sin(heading)
    span = max(np.hypot(x[-1], y[-1]), 1e-3)
    return span / 2, abs(heading) / 2, ((x * y[-1] - y * x[-1]) / span).std()


@njit(cache=True)
def _side_load(graph: Graph, atoms: Atoms, atom: int) -> tuple[int, bool]:
    """How many heavy side groups a path atom has, and whether they make it lopsided."""
    count, kinds = 0, 0
    for slot in range(graph[atom, DEGREE]):
        other = graph[atom, NEIGHBOUR + slot]
        if not atoms.backbone[other]:
            count += 1
            kinds ^= graph[other, ELEMENT] + 128 * graph[other, DEGREE]
    return count, kinds != 0 and graph[atom, DEGREE] + graph[atom, HYDROGENS] == 4


@njit(cache=True)
def describe_backbone(graph: Graph, atoms: Atoms, out: NDArray[np.float32]) -> None:
    """Fill `out` with `COLUMNS`; they stay zero for a molecule."""
    path, size = atoms.path, len(atoms.path)
    if size == 0:
        return
    lengths, turns, load = np.zeros(size), np.zeros(size), np.zeros(size)
    cis, joints = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    substituted = lopsided = crowding = 0
    for at in range(size):
        a, b = path[at], path[(at + 1) % size]
        before, after = path_slots(graph, path, at)
        label = np.int64(graph[a, BOND + after])
        turns[at] = _turn(graph, atoms, a, before, after)
        cis[at] = _is_cis(graph, a, before, after, path_slots(graph, path, (at + 1) % size)[1])
        joints[at] = _joint(graph, atoms, a, b, label, cis[at])
        shorter = 0.035 * (_is_flat(graph, atoms, a) + _is_flat(graph, atoms, b))
        shorter += 0.07 * (is_linear(graph, atoms, a) + is_linear(graph, atoms, b))
        shorter += 0.06 * atoms.aromatic[a] if label & RING else 0.1 * ((label & ORDER) - 1)
        radii = COVALENT_RADIUS[graph[a, ELEMENT]] + COVALENT_RADIUS[graph[b, ELEMENT]]
        lengths[at] = max(radii - shorter, 0.5)
        sides, uneven = _side_load(graph, atoms, a)
        substituted += sides > 0
        lopsided += uneven
        crowding += sides * _side_load(graph, atoms, b)[0] * (joints[at] > 2)
        out[joints[at]] += 1 / size
    backbone_mass = 0.0
    for atom in range(len(graph)):
        load[atoms.site[atom]] += atoms.mass[atom]
        backbone_mass += atoms.mass[atom] * atoms.backbone[atom]

    zigzag, bend, wander = _trace(lengths, turns, cis, np.zeros(size, np.bool_), 0.0)
    length: float = max(zigzag, 0.3 * float(lengths.sum()))
    for aim in (-0.6, 0.0, 0.6):
        span, _, off_axis = _trace(lengths, turns, cis, joints > 2, aim)
        if span > length:
            length, wander = span, off_axis

    contrast = softness = kinks = turned = entropy = 0.0
    changes = run = longest = 0
    sense = 1.0
    for at in range(size):
        contrast += abs(np.log(load[at] / load[at - 1]))
        softness += 1 / (1 + _BARRIERS[joints[at]])
        changes += joints[at] != joints[at - 1]
        turned += sense * turns[at]
        sense = sense if cis[at] else -sense
        if joints[at] != 0:
            kinks += abs(turned) * (joints[at - 1] == 0)
            turned = 0.0
    for at in range(2 * size):
        run = run + 1 if joints[at % size] == joints[(at - 1) % size] else 1
        longest = max(longest, min(run, size))
    for joint in range(_JOINT_COUNT):
        entropy -= out[joint] * np.log(max(out[joint], 1e-9))
    values = (
        1.0 * size,
        lengths.mean(),
        length / size,
        length / lengths.sum(),
        zigzag / lengths.sum(),
        bend / size,
        wander,
        atoms.volume.sum() / length,
        load.sum() / length,
        backbone_mass / load.sum(),
        load.mean(),
        load.std() / load.mean(),
        load.max(),
        contrast / size,
        1.0 * atoms.depth.max(),
        substituted / size,
        lopsided / size,
        crowding / size,
        size / softness - 1,
        _BARRIERS[joints].min(),
        changes / size,
        entropy,
        longest / size,
        (joints > 2).sum() / length,
        kinks / size,
    )
    for index in range(len(values)):
        out[_JOINT_COUNT + index] = values[index]
