"""The ring classes that GAFF's atom types depend on.

Wang, Wang, Kollman and Case, J. Mol. Graph. Model. 25, 247 (2006). They are not Hückel
aromaticity: a ring is classed by how many of its atoms are planar.
"""

from dataclasses import dataclass, field

from rdkit import Chem

_LARGEST = 9


@dataclass
class Rings:
    """The rings that one atom is in."""

    sizes: list[int] = field(default_factory=list)
    benzenoid: set[int] = field(default_factory=set)  # Which of them are benzenes or azines.
    planar: bool = False  # Any other conjugated ring.


def _planarity(atom: Chem.Atom) -> int:
    """2 for an atom of a pi system, 1 for a lone-pair donor, negative for a tetrahedral one."""
    symbol, degree = atom.GetSymbol(), atom.GetDegree()
    if symbol == "C":
        return {3: 2, 4: -2}.get(degree, 0)
    if symbol == "N":
        return 2 if degree <= 3 else 0
    if symbol == "P":
        return {2: 2, 3: 1}.get(degree, -1)
    return 1 if degree == 2 else -1


def _double_partners(atom: Chem.Atom) -> list[Chem.Atom]:
    doubles = (b for b in atom.GetBonds() if b.GetBondType() == Chem.BondType.DOUBLE)
    return [bond.GetOtherAtom(atom) for bond in doubles]


def perceive_rings(mol: Chem.Mol) -> list[Rings]:
    """`mol` is kekulised and has its hydrogens."""
    result = [Rings() for _ in range(mol.GetNumAtoms())]
    rings = [tuple(ring) for ring in Chem.GetSymmSSSR(mol) if len(ring) <= _LARGEST]
    in_ring = {index for ring in rings for index in ring}
    for number, ring in enumerate(rings):
        atoms = [mol.GetAtomWithIdx(index) for index in ring]
        scores = [_planarity(atom) for atom in atoms]
        partners = [_double_partners(atom) for atom in atoms]
        flat = min(scores) >= 0 and sum(scores) >= len(ring)
        exocyclic = any(other.GetIdx() not in in_ring for own in partners for other in own)
        benzenoid = flat and not exocyclic and len(ring) == 6 and sum(scores) == 12
        benzenoid = benzenoid and all(partners)
        for index in ring:
            result[index].sizes.append(len(ring))
            result[index].benzenoid |= {number} if benzenoid else set()
            result[index].planar |= (
                flat and not benzenoid and (exocyclic or sum(scores) >= len(ring) + 3)
            )
    return result
