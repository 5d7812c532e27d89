"""Coordinates for drawing a repeat unit as chemists do: stretched out, from left to right."""

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdDepictor

_CLEARANCE = 1.3  # Between atoms that a flip brings together, in units of which a bond has 1.5.
_MOST_ATOMS = 300


def lay_out(mol: Chem.Mol) -> None:
    """RDKit lets a chain curl up. Flip it about its single bonds while that moves the ends apart."""
    rdDepictor.Compute2DCoords(mol)
    ends = [atom.GetIdx() for atom in mol.GetAtoms() if not atom.GetAtomicNum()]
    if len(ends) != 2 or mol.GetNumAtoms() > _MOST_ATOMS:
        return
    positions, apart = mol.GetConformer().GetPositions(), Chem.GetDistanceMatrix(mol)
    places, path = positions[:, 0] + 1j * positions[:, 1], Chem.GetShortestPath(mol, *ends)
    bonds = map(mol.GetBondBetweenAtoms, path, path[1:])
    hinges = [
        (near, far)
        for near, far, bond in zip(path, path[1:], bonds, strict=False)
        if bond.GetBondType() == Chem.BondType.SINGLE and not bond.IsInRing()
    ]

    def reach(at: NDArray[np.complex128]) -> float:
        return float(abs(at[ends[1]] - at[ends[0]]))

    while hinges:
        flips = (_flipped(places, near, far, apart[far] < apart[near]) for near, far in hinges)
        if reach(best := max(flips, key=reach)) < reach(places) + 0.01:
            break
        places = best
    places = places * np.exp(-1j * np.angle(places[ends[1]] - places[ends[0]]))
    positions[:, 0], positions[:, 1] = places.real, places.imag
    mol.GetConformer().SetPositions(positions)


def _flipped(
    places: NDArray[np.complex128], near: int, far: int, moved: NDArray[np.bool_]
) -> NDArray[np.complex128]:
    """With the `moved` atoms mirrored in a bond; as they were, if they would then hit the others."""
    turn = np.exp(2j * np.angle(places[far] - places[near]))
    mirrored = np.where(moved, places[near] + turn * (places - places[near]).conj(), places)
    is_clear = np.abs(mirrored[moved, None] - mirrored[~moved]).min() >= _CLEARANCE
    return mirrored if is_clear else places
