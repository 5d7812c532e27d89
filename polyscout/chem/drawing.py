"""Pictures of structures. A repeat unit's ends are drawn as wavy cuts through its bonds."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from rdkit import Chem
from rdkit.Chem import Draw

from polyscout.chem.graph import Graph
from polyscout.chem.layout import lay_out
from polyscout.chem.material import Material
from polyscout.chem.molecule import to_mol

Colour = tuple[float, ...]
_CLEAR = (1, 1, 1, 0)
_GAP = 3.0  # Between components, in units of which a bond has 1.5.
_ROLES = (_CLEAR, (0.55, 0.75, 0.95), (1, 0.93, 0.55))


class Fragment(NamedTuple):
    mol: Chem.Mol
    atom: int
    radius: int
    hidden: frozenset[int] = frozenset()  # Atoms that are no part of it, however near.

    @property
    def smiles(self) -> str:
        """From the central atom outwards."""
        near = Chem.FindAtomEnvironmentOfRadiusN(
            self.mol, self.radius, self.atom, enforceSize=False
        )
        ends = {
            b.GetIdx(): {b.GetBeginAtomIdx(), b.GetEndAtomIdx()}
            for b in map(self.mol.GetBondWithIdx, near)
        }
        bonds = [bond for bond, pair in ends.items() if not pair & self.hidden]
        atoms = {self.atom}.union(*(ends[bond] for bond in bonds))
        options = {"rootedAtAtom": self.atom, "allHsExplicit": not bonds, "isomericSmiles": False}
        return str(Chem.MolFragmentToSmiles(self.mol, sorted(atoms), bonds or None, **options))

    def png(self) -> bytes:
        """The centre is blue, and aromatic atoms are yellow."""
        mol, distances = Chem.Mol(self.mol), Chem.GetDistanceMatrix(self.mol)[self.atom]
        for atom in mol.GetAtoms():
            atom.SetIntProp("role", 1 if atom.GetIdx() == self.atom else 2 * atom.GetIsAromatic())
        Chem.Kekulize(mol, clearAromaticFlags=True)
        inside = distances <= self.radius
        inside[list(self.hidden)] = False
        cuts = [
            b.GetIdx()
            for b in mol.GetBonds()
            if inside[b.GetBeginAtomIdx()] != inside[b.GetEndAtomIdx()]
        ]
        pieces = Chem.FragmentOnBonds(mol, cuts, dummyLabels=[(0, 0)] * len(cuts)) if cuts else mol
        for piece in Chem.GetMolFrags(pieces, asMols=True, sanitizeFrags=False):
            roles = [atom.GetPropsAsDict().get("role", 0) for atom in piece.GetAtoms()]
            if 1 in roles:
                break
        return bytes(_drawn(Draw.MolDraw2DCairo(360, 300), piece, [_ROLES[role] for role in roles]))


def _drawn(canvas: Any, mol: Chem.Mol, colours: Sequence[Colour], legend: str = "") -> Any:
    options = canvas.drawOptions()
    options.dummiesAreAttachments = True
    options.fixedBondLength = canvas.Height() / 6
    options.padding = 0.1
    if colours:
        options.useBWAtomPalette()
    atoms = dict(enumerate(colours))
    canvas.DrawMolecule(
        mol, highlightAtoms=list(atoms), highlightAtomColors=atoms, highlightBonds=[], legend=legend
    )
    canvas.FinishDrawing()
    return canvas.GetDrawingText()


def _side_by_side(material: Material, graphs: Iterable[Graph]) -> Chem.Mol:
    """From left to right, with their atoms in order."""
    mols = [to_mol(graph) for graph in graphs]
    right = 0.0
    for mol in mols:
        lay_out(mol)
        places = mol.GetConformer().GetPositions()
        places[:, 0] += right - places[:, 0].min()
        mol.GetConformer().SetPositions(places)
        right = places[:, 0].max() + _GAP
    return reduce(Chem.CombineMols, mols)


def _legend(material: Material) -> str:
    shares = " : ".join(f"{100 * share:g}" for share in material.fractions)
    return f"{shares} mol%, {material.architecture}" if material.is_mixed else ""


def material_svg(material: Material, width: int = 300, height: int = 150) -> str:
    mol = _side_by_side(material, material.units)
    return str(_drawn(Draw.MolDraw2DSVG(width, height), mol, (), _legend(material)))


def material_png(material: Material, colours: Sequence[Colour]) -> bytes:
    """With a colour behind each atom of its components."""
    mol = _side_by_side(material, (each.graph for each in material.components))
    own = iter(colours)
    colours = [next(own) if atom.GetAtomicNum() else _CLEAR for atom in mol.GetAtoms()]
    return bytes(_drawn(Draw.MolDraw2DCairo(1200, 600), mol, colours, _legend(material)))


def sketch(material: Material) -> dict[str, list[Any]]:
    """Atoms as x, y and label, and bonds as two atoms and an order: small enough to embed thousands."""
    mol = _side_by_side(material, material.units)
    Chem.Kekulize(mol)
    places = mol.GetConformer().GetPositions()[:, :2].round(1).tolist()
    labels = (
        "" if a.GetAtomicNum() == 6 else a.GetSymbol() + "H" * a.GetTotalNumHs()
        for a in mol.GetAtoms()
    )
    return {
        "atoms": [[*place, label] for place, label in zip(places, labels, strict=True)],
        "bonds": [
            [b.GetBeginAtomIdx(), b.GetEndAtomIdx(), int(b.GetBondTypeAsDouble())]
            for b in mol.GetBonds()
        ],
    }
