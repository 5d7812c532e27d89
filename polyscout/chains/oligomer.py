"""So many units as one molecule, and its first positions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from rdkit import Chem

from polyscout.chains.template import Points, Template, string_together
from polyscout.chains.torsions import Indices, Tree, extend_backbone
from polyscout.chem.graph import (
    BOND,
    HYDROGENS,
    NEXT,
    ORDER,
    PREVIOUS,
    Graph,
    backbone_path,
    find_end,
)
from polyscout.chem.molecule import to_mol

Tacticity = Literal["atactic", "isotactic", "syndiotactic"]


def unit_atoms(graph: Graph) -> int:
    return len(graph) + int(graph[:, HYDROGENS].sum())


@dataclass(frozen=True)
class Oligomer:
    """Each unit's heavy atoms come first, then the two caps, then hydrogens."""

    graph: Graph
    units: int
    mol: Chem.Mol
    line: Indices  # The shortest path from cap to cap.
    tree: Tree

    @classmethod
    def of(cls, graph: Graph, units: int) -> "Oligomer":
        tail, slot = find_end(graph, NEXT)
        mol = Chem.AddHs(
            to_mol(graph, units, cap=1 if graph[tail, BOND + slot] & ORDER == 1 else 6)
        )
        size = len(graph)
        backbone = (size * np.arange(units)[:, None] + backbone_path(graph)).ravel()
        caps = [size * units, size * units + 1]
        if units == 1 and find_end(graph, NEXT) < find_end(graph, PREVIOUS):
            caps.reverse()
        return cls(
            graph, units, mol, np.array([caps[0], *backbone, caps[1]]), Tree.of(mol, caps[0])
        )

    @property
    def backbone(self) -> Indices:
        return self.line[1:-1]

    def extended(
        self, hands: list[Template], tacticity: Tacticity, rng: np.random.Generator
    ) -> Points:
        """With the backbone at its straightest. Side groups may still clash."""
        order = {
            "atactic": rng.integers(len(hands), size=self.units),
            "isotactic": np.zeros(self.units, int),
            "syndiotactic": np.arange(self.units) % len(hands),
        }[tacticity]
        placed = string_together(self.graph, [hands[hand] for hand in order])
        xyz = _positions(self.mol, placed, self.line)
        extend_backbone(self.mol, xyz, self.tree, self.line)
        return xyz


def _positions(mol: Chem.Mol, placed: list[Template], line: Indices) -> Points:
    xyz = np.zeros((mol.GetNumAtoms(), 3))
    heavy = np.concatenate([unit.atoms for unit in placed])
    own = np.concatenate([hydrogens for unit in placed for hydrogens in unit.hydrogens])
    xyz[: len(heavy)], xyz[len(heavy) + 2 : len(heavy) + 2 + len(own)] = heavy, own
    xyz[line[0]], xyz[line[-1]] = placed[0].before, placed[-1].after
    for atom in range(len(heavy) + 2 + len(own), len(xyz)):  # Hydrogens on carbon caps.
        cap = mol.GetAtomWithIdx(atom).GetNeighbors()[0].GetIdx()
        outward = xyz[cap] - xyz[line[1] if cap == line[0] else line[-2]]
        sideways = np.cross(outward, (0.3, 0.5, 0.8))
        xyz[atom] = xyz[cap] + 0.4 * outward + (-1) ** atom * sideways / np.linalg.norm(sideways)
    return xyz
