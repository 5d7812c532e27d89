"""The atom types of a structure as the user wrote it."""

import math

from rdkit import Chem

from polyscout.gaff.atom_types import check_elements
from polyscout.gaff.topology import parameterise

_REACH = 7  # Bonds beyond which no atom changes a type or a term.


def _oligomer(unit: Chem.Mol) -> tuple[Chem.Mol, list[int]]:
    """A carbon-capped chain, and its middle unit's atoms in the order of `unit`."""
    size = unit.GetNumAtoms()
    stars = [atom for atom in unit.GetAtoms() if atom.GetAtomicNum() == 0]
    head, tail = (star.GetIdx() for star in stars)
    first, last = (star.GetNeighbors()[0].GetIdx() for star in stars)
    span = len(Chem.GetShortestPath(unit, head, tail)) - 2
    chain, units = Chem.RWMol(), 2 * min(math.ceil(_REACH / span), 3) + 1
    for _ in range(units):
        chain.InsertMol(unit)
    for atom in chain.GetAtoms():
        atom.SetIntProp("origin", atom.GetIdx())
    chain.BeginBatchEdit()
    for start in range(0, (units - 1) * size, size):
        chain.AddBond(start + last, start + size + first, stars[0].GetBonds()[0].GetBondType())
        chain.RemoveAtom(start + tail)
        chain.RemoveAtom(start + size + head)
    chain.CommitBatchEdit()
    middle = []
    for atom in chain.GetAtoms():
        if atom.GetAtomicNum() == 0:
            chain.ReplaceAtom(atom.GetIdx(), Chem.Atom(6))
        elif atom.GetIntProp("origin") // size == units // 2:
            middle.append(atom.GetIdx())
    Chem.SanitizeMol(chain)
    return Chem.AddHs(chain), middle


def unit_types(smiles: str) -> tuple[list[str], list[str]]:
    """The types in the order of RDKit's `AddHs` without the stars, and the terms from analogy."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles.strip()))
    check_elements(mol)
    atoms = list(range(mol.GetNumAtoms()))
    if "*" in smiles:
        Chem.RemoveStereochemistry(mol)
        Chem.Kekulize(mol, clearAromaticFlags=True)
        mol, atoms = _oligomer(mol)
    topology = parameterise(mol)
    return [topology.types[atom] for atom in atoms], topology.analogies_among(atoms)
