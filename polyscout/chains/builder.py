"""From a repeat unit to an extended, aligned chain that is free of clashes."""

import math
from dataclasses import dataclass

import numpy as np
from rdkit import Chem

from polyscout.chains.oligomer import Oligomer, Tacticity, unit_atoms
from polyscout.chains.springs import straighten
from polyscout.chains.template import Points, templates
from polyscout.chains.torsions import Indices, Tree, spread_side_groups
from polyscout.chem.atoms import analyse_atoms
from polyscout.chem.graph import Graph, backbone_path
from polyscout.chem.identity import Structure
from polyscout.chem.molecule import to_mol
from polyscout.gaff.atom_types import check_elements
from polyscout.gaff.parameters import VERSION
from polyscout.gaff.topology import Topology, parameterise

MAX_ATOMS = 50_000
_ATTEMPTS = 5
_TYPICAL_RISE_A = 1.2  # Along the axis, for each backbone atom.
_PROBE_ATOMS = 48  # Backbone atoms in the short chain on which a unit's length is measured.


@dataclass(frozen=True)
class Chain:
    """A chain along x. Each unit's heavy atoms come first, then the two caps, then hydrogens."""

    mol: Chem.Mol
    topology: Topology
    positions: Points
    backbone: Indices  # The shortest path from end to end.
    sites: Indices  # For each atom, the position in `backbone` that it hangs from.
    units: int
    unit_volume_a3: float

    @property
    def unit_length_a(self) -> float:
        """The mean advance along the axis from one unit to the next."""
        x = self.positions[self.backbone, 0].reshape(self.units, -1).mean(axis=1)
        if self.units == 1:  # From its head to where the next one's would be.
            return float(np.ptp(self.positions[self.backbone, 0])) + _TYPICAL_RISE_A
        return float(np.polyfit(np.arange(self.units), x, 1)[0])

    @property
    def cross_section_a2(self) -> float:
        return self.unit_volume_a3 / self.unit_length_a


def checked_unit(structure: Structure) -> Graph:
    if not structure.is_polymer:
        raise ValueError("this is a molecule; give a repeat unit with two *")
    check_elements(to_mol(structure.graph))
    return structure.graph


def atoms_per_length(structure: Structure) -> float:
    """Roughly how many atoms a chain has per Å, without building it."""
    graph = checked_unit(structure)
    return unit_atoms(graph) / (_TYPICAL_RISE_A * len(backbone_path(graph)))


def build_chain(
    structure: Structure,
    units: int,
    seed: int = 0,
    version: str = VERSION,
    tacticity: Tacticity = "atactic",
) -> Chain:
    """Raises ValueError with the reason where no chain can be built.

    What the SMILES leaves open is chosen so: double bonds are trans, rings take their most
    extended form, and each unit's other stereocentres follow the tacticity.
    """
    graph = checked_unit(structure)
    if units * unit_atoms(graph) > MAX_ATOMS:
        raise ValueError(f"the chain would be over the limit of {MAX_ATOMS:,} atoms; shorten it")
    oligomer = Oligomer.of(graph, units)
    mol, backbone = oligomer.mol, oligomer.backbone
    topology, sites = parameterise(mol, version), _sites(oligomer.tree, backbone)
    for attempt in range(_ATTEMPTS):
        rng = np.random.default_rng([seed, attempt])
        xyz = oligomer.extended(templates(graph, seed + attempt), tacticity, rng)
        spread_side_groups(mol, xyz, oligomer.tree, oligomer.line, rng)
        xyz += rng.normal(0, 0.01, xyz.shape)
        if (relaxed := straighten(mol, topology, xyz, backbone, sites)) is not None:
            volume = float(analyse_atoms(graph).volume.sum())
            return Chain(mol, topology, relaxed, backbone, sites, units, volume)
    raise ValueError("the units are too crowded for an extended chain without clashes")


def probe_chain(structure: Structure, seed: int = 0, version: str = VERSION) -> Chain:
    """A short chain, long enough to give the unit's length and cross-section."""
    units = max(3, math.ceil(_PROBE_ATOMS / max(len(backbone_path(structure.graph)), 1)))
    return build_chain(structure, units, seed, version)


def chain_of_length(
    structure: Structure, length_nm: float, seed: int = 0, version: str = VERSION
) -> Chain:
    """The shortest chain of at least this length, as the published protocol has it."""
    units = math.ceil(10 * length_nm / probe_chain(structure, seed, version).unit_length_a)
    return build_chain(structure, max(units, 2), seed, version)


def _sites(tree: Tree, backbone: Indices) -> Indices:
    """Each atom takes the place of the backbone atom from which the tree reaches it."""
    sites = np.full(len(tree.order), -1)
    sites[backbone] = np.arange(len(backbone))
    sites[tree.order[0]] = 0
    for atom in tree.order:
        if sites[atom] < 0:
            sites[atom] = sites[tree.parent[atom]]
    return sites
