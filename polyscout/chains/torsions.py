"""Turning bonds: the backbone's to extend the chain, the side groups' to make room."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from rdkit import Chem
from scipy.spatial.transform import Rotation

from polyscout.chains.template import Points

Indices = NDArray[np.int64]
_BEAM = 24
_MEMORY_A = 15.0  # Straightness is judged over this length; gentler bends are undone later.
_GAUCHE_COST_A = 0.35  # The gain in length for which a bond leaves its best rotamer.
_ROOM_A = 3.6


class Tree(NamedTuple):
    """Depth-first order from the chain's start, in which all that hangs from an atom follows it."""

    order: Indices
    parent: Indices
    start: Indices
    end: Indices

    @classmethod
    def of(cls, mol: Chem.Mol, root: int) -> "Tree":
        size = mol.GetNumAtoms()
        order: list[int] = []
        parent, start, end = np.full(size, -1), np.full(size, -1), np.zeros(size, np.int64)
        stack = [(root, root)]
        while stack:
            atom, origin = stack.pop()
            if start[atom] < 0:
                start[atom], parent[atom] = len(order), origin
                order.append(atom)
                stack += [(n.GetIdx(), atom) for n in mol.GetAtomWithIdx(atom).GetNeighbors()]
        for atom in reversed(order):
            end[atom] = max(end[atom], start[atom] + 1)
            end[parent[atom]] = max(end[parent[atom]], end[atom])
        return cls(np.array(order), parent, start, end)


@njit(cache=True)
def turn(xyz: Points, tree: Tree, atom: int, angle: float) -> None:
    """Rotate all that hangs from the atom about the bond to its parent."""
    origin = xyz[atom].copy()
    axis = origin - xyz[tree.parent[atom]]
    ux, uy, uz = axis / np.sqrt((axis**2).sum())
    cos, sin = np.cos(angle), np.sin(angle)
    for moved in tree.order[tree.start[atom] : tree.end[atom]]:
        x, y, z = xyz[moved, 0] - origin[0], xyz[moved, 1] - origin[1], xyz[moved, 2] - origin[2]
        along = (ux * x + uy * y + uz * z) * (1 - cos)
        xyz[moved, 0] = origin[0] + x * cos + (uy * z - uz * y) * sin + ux * along
        xyz[moved, 1] = origin[1] + y * cos + (uz * x - ux * z) * sin + uy * along
        xyz[moved, 2] = origin[2] + z * cos + (ux * y - uy * x) * sin + uz * along


def dihedrals(points: Points) -> Points:
    """Along a line of points (the last two axes), in radians; one for each inner bond."""
    bonds = np.diff(points, axis=-2)
    normals = np.cross(bonds[..., :-1, :], bonds[..., 1:, :])
    first, second, middle = normals[..., :-1, :], normals[..., 1:, :], bonds[..., 1:-1, :]
    sine = (np.cross(first, second) * middle).sum(axis=-1) / np.linalg.norm(middle, axis=-1)
    return np.asarray(np.arctan2(sine, (first * second).sum(axis=-1)))


def is_acyl_link(bond: Chem.Bond) -> bool:
    """An ester or amide bond, which stays planar with the chain trans."""
    ends = bond.GetBeginAtom(), bond.GetEndAtom()
    return any(
        hetero.GetAtomicNum() in (7, 8)
        and acyl.GetAtomicNum() == 6
        and any(n.GetAtomicNum() in (8, 16) and n.GetDegree() == 1 for n in acyl.GetNeighbors())
        for acyl, hetero in (ends, ends[::-1])
    )


def can_turn(bond: Chem.Bond) -> bool:
    single = bond.GetBondType() == Chem.BondType.SINGLE
    return bool(single and not bond.IsInRing() and not is_acyl_link(bond))


def rotors_of(mol: Chem.Mol, tree: Tree) -> list[int]:
    """The atoms whose bond to their parent can turn, and moves other atoms when it does."""
    return [
        atom
        for atom in tree.order[1:].tolist()
        if tree.end[atom] > tree.start[atom] + 1
        and can_turn(mol.GetBondBetweenAtoms(atom, int(tree.parent[atom])))
    ]


def _rotamers(bond: Chem.Bond) -> list[tuple[float, float]]:
    """Turns from trans in degrees, with their cost."""
    ends = bond.GetBeginAtom(), bond.GetEndAtom()
    if any(atom.GetIsAromatic() for atom in ends):
        return [(35, 0), (-35, 0), (145, 0), (-145, 0)]  # Twisted, to clear the ortho atoms.
    if all(atom.GetHybridization() == Chem.HybridizationType.SP2 for atom in ends):
        return [(0, 0), (150, _GAUCHE_COST_A), (-150, _GAUCHE_COST_A)]
    return [(0, 0), (115, _GAUCHE_COST_A), (-115, _GAUCHE_COST_A)]


def extend_backbone(mol: Chem.Mol, xyz: Points, tree: Tree, line: Indices) -> None:
    """Set the backbone trans, then search its rotamers for the straightest course."""
    bonds = [mol.GetBondBetweenAtoms(int(a), int(b)) for a, b in pairwise(line[1:-1])]
    for bond, atom, angle in zip(bonds, line[2:-1], dihedrals(xyz[line]), strict=True):
        if not bond.IsInRing() and bond.GetStereo() == Chem.BondStereo.STEREONONE:
            turn(xyz, tree, atom, np.pi - angle)
    joints = [(at + 2, _rotamers(bond)) for at, bond in enumerate(bonds) if can_turn(bond)]
    points = xyz[line]
    # For each conformation in the beam: the motion of the chain's remainder, and its past.
    matrices, shifts = np.eye(3)[None], np.zeros((1, 3))
    anchors, scores, history = points[:1], np.zeros(1), np.zeros((1, 0))
    for (at, rotamers), (ahead, _) in zip(joints, [*joints[1:], (len(line) - 1, [])], strict=False):
        angles, costs = np.radians([a for a, _ in rotamers]), [cost for _, cost in rotamers]
        axis = points[at] - points[at - 1]
        turns = Rotation.from_rotvec(np.outer(angles, axis / np.linalg.norm(axis))).as_matrix()
        pivots = matrices @ points[at] + shifts
        behind = np.linalg.norm(pivots - anchors, axis=1, keepdims=True)
        anchors = pivots + (anchors - pivots) * np.minimum(_MEMORY_A / behind, 1)
        matrices = matrices[:, None] @ turns
        shifts = pivots[:, None] - matrices @ points[at]
        reach = np.linalg.norm(matrices @ points[ahead] + shifts - anchors[:, None], axis=2)
        totals = scores[:, None] + reach - np.minimum(behind, _MEMORY_A) - costs
        best = np.divmod(np.argsort(-totals, axis=None, kind="stable")[:_BEAM], len(angles))
        history = np.column_stack([history[best[0]], angles[best[1]]])
        matrices = matrices[best]
        shifts = shifts[best]
        anchors = anchors[best[0]]
        scores = totals[best]
    for (at, _), angle in zip(joints, history[0], strict=True):
        turn(xyz, tree, line[at], angle)


@njit(cache=True)
def _spread(
    xyz: Points, tree: Tree, rotors: Indices, heavy: NDArray[np.bool_], phase: Points
) -> None:
    for rotor in range(len(rotors)):
        atom = rotors[rotor]
        first, last = tree.start[atom], tree.end[atom]
        moving = tree.order[first + 1 : last]
        reach = 0.0
        for own in moving:
            reach = max(reach, np.sqrt(((xyz[own] - xyz[atom]) ** 2).sum()))
        near = ((xyz - xyz[atom]) ** 2).sum(axis=1) < (reach + _ROOM_A) ** 2
        others = np.nonzero(near & heavy & ((tree.start < first) | (tree.start >= last)))[0]
        turn(xyz, tree, atom, phase[rotor])
        crowding = np.zeros(12)
        for step in range(12):
            for own in moving:
                for other in others:
                    dx, dy = xyz[own, 0] - xyz[other, 0], xyz[own, 1] - xyz[other, 1]
                    squared = dx * dx + dy * dy + (xyz[own, 2] - xyz[other, 2]) ** 2
                    crowding[step] += (0.3 + heavy[own]) / (1 + squared) ** 3
            turn(xyz, tree, atom, np.pi / 6)
        turn(xyz, tree, atom, crowding.argmin() * np.pi / 6)


def spread_side_groups(
    mol: Chem.Mol, xyz: Points, tree: Tree, line: Indices, rng: np.random.Generator
) -> None:
    """Turn each side-group bond to its least crowded position, three times over."""
    on_line = set(line.tolist())
    rotors = np.array([atom for atom in rotors_of(mol, tree) if atom not in on_line] * 3, np.int64)
    heavy = np.array([atom.GetAtomicNum() > 1 for atom in mol.GetAtoms()])
    _spread(xyz, tree, rotors, heavy, rng.uniform(0, np.pi / 6, len(rotors)))
