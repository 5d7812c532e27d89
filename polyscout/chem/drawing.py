"""Pictures of structures. A repeat unit's ends are drawn as wavy cuts through its bonds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rdkit import Chem
from rdkit.Chem import Draw

from polyscout.chem.identity import Structure
from polyscout.chem.molecule import to_mol

Colour = tuple[float, ...]


class Fragment(NamedTuple):
    mol: Chem.Mol
    atom: int
    radius: int

    @property
    def smiles(self) -> str:
        """From the central atom outwards."""
        bonds = list(
            Chem.FindAtomEnvironmentOfRadiusN(self.mol, self.radius, self.atom, enforceSize=False)
        )
        ends = (self.mol.GetBondWithIdx(bond) for bond in bonds)
        atoms = {self.atom, *(at for b in ends for at in (b.GetBeginAtomIdx(), b.GetEndAtomIdx()))}
        options = {"rootedAtAtom": self.atom, "allHsExplicit": not bonds, "isomericSmiles": False}
        return str(Chem.MolFragmentToSmiles(self.mol, sorted(atoms), bonds or None, **options))

    def png(self) -> bytes:
        """The centre is blue, aromatic atoms are yellow, and what lies just outside is grey."""
        options: dict[str, Any] = {"molSize": (300, 240), "useSVG": False}
        farthest = int(Chem.GetDistanceMatrix(self.mol)[self.atom].max())
        radius = max(min(self.radius, farthest - 1), 0)
        if not farthest:
            return _drawn(Draw.MolDraw2DCairo(*options["molSize"]), self.mol, ())  # type: ignore[no-any-return]
        return bytes(Draw.DrawMorganEnv(self.mol, self.atom, radius, **options))


def _drawn(canvas: Any, mol: Chem.Mol, colours: Sequence[Colour]) -> Any:
    options = canvas.drawOptions()
    options.dummiesAreAttachments, options.fixedBondLength, options.padding = (
        True,
        canvas.Height() / 6,
        0.1,
    )
    if colours:
        options.useBWAtomPalette()
    atoms = dict(enumerate(colours))
    canvas.DrawMolecule(
        mol, highlightAtoms=list(atoms), highlightAtomColors=atoms, highlightBonds=[]
    )
    canvas.FinishDrawing()
    return canvas.GetDrawingText()


def structure_svg(structure: Structure, width: int = 300, height: int = 150) -> str:
    return str(_drawn(Draw.MolDraw2DSVG(width, height), to_mol(structure.graph), ()))


def structure_png(structure: Structure, colours: Sequence[Colour]) -> bytes:
    """With a colour behind each atom."""
    return bytes(_drawn(Draw.MolDraw2DCairo(1200, 600), to_mol(structure.graph), colours))
