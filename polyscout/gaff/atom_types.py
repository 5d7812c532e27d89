"""GAFF2 atom types, as AmberTools' antechamber assigns them."""

from dataclasses import dataclass, field

from rdkit import Chem

from polyscout.gaff.rings import Rings, perceive_rings

ELEMENTS = ("H", "C", "N", "O", "F", "P", "S", "Cl", "Br", "I")
# In a conjugated system, a single bond joins two types of one column and a double bond changes it.
PAIRS = {"cc": "cd", "ce": "cf", "cg": "ch", "nc": "nd", "ne": "nf", "pc": "pd", "pe": "pf"}
_WITHDRAWING = {"N", "O", "F", "S", "Cl", "Br", "I"}


@dataclass(eq=False)
class _Atom:
    index: int
    symbol: str
    rings: Rings
    bonds: list[tuple["_Atom", int]] = field(default_factory=list, repr=False)

    @property
    def degree(self) -> int:
        return len(self.bonds)

    @property
    def neighbours(self) -> list["_Atom"]:
        return [other for other, _ in self.bonds]

    @property
    def hydrogens(self) -> int:
        return sum(other.symbol == "H" for other in self.neighbours)

    @property
    def in_flat_ring(self) -> bool:
        return bool(self.rings.benzenoid) or self.rings.planar

    def is_(self, symbols: str, *degrees: int) -> bool:
        return self.symbol in symbols.split() and self.degree in degrees

    def has(self, order: int) -> bool:
        return any(own == order for _, own in self.bonds)

    def by_ring(self, types: dict[int, str], otherwise: str) -> str:
        return next((name for size, name in types.items() if size in self.rings.sizes), otherwise)

    def conjugates(self, carbon_degrees: tuple[int, ...] = (2, 3)) -> bool:
        """Whether a single bond leads to another unsaturated atom."""
        return any(
            other.is_("C", *carbon_degrees)
            or other.is_("N P", 2)
            or (other.is_("S P", 3, 4) and other.has(2))
            for other, order in self.bonds
            if order == 1
        )


def _carbon(atom: _Atom) -> str:
    if atom.degree == 4:
        return atom.by_ring({3: "cx", 4: "cy", 5: "c5", 6: "c6"}, "c3")
    if atom.degree < 3:
        partners = (other for other, order in atom.bonds if order == 1)
        unsaturated = any(o.is_("C", 2, 3) or o.is_("N", 1) or o.is_("N P", 2) for o in partners)
        return "cg" if atom.has(3) and unsaturated else "c1"
    terminal = {other.symbol for other in atom.neighbours if other.is_("O S", 1)}
    if terminal:
        return "cs" if "S" in terminal else "c"
    if all(other.is_("N", 3) for other in atom.neighbours):
        return "cz"
    if atom.rings.benzenoid:
        joins = all(other.rings.benzenoid for other in atom.neighbours)
        return "cp" if joins and atom.rings.sizes.count(6) == 1 else "ca"
    if atom.has(2) and atom.rings.planar:
        return "cc"
    if atom.has(2) and atom.conjugates():
        return "ce"
    return atom.by_ring({3: "cu", 4: "cv"}, "c2")


def _hydrogen(atom: _Atom) -> str:
    if not atom.bonds:
        return "ha"
    host = atom.neighbours[0]
    if host.symbol in ("N", "O", "S", "P"):
        return f"h{host.symbol.lower()}"
    if any(other.is_("N", 4) for other in host.neighbours):
        return "hx"
    withdrawing = sum(other.symbol in _WITHDRAWING for other in host.neighbours)
    if host.degree == 4:
        return f"h{withdrawing}" if withdrawing else "hc"
    return ("ha", "h4", "h5")[withdrawing] if host.degree == 3 else "ha"


def _trivalent_nitrogen(atom: _Atom) -> str:
    others, hydrogens = atom.neighbours, atom.hydrogens
    if any(o.is_("C", 3) and any(far.is_("O S", 1) for far in o.neighbours) for o in others):
        return {1: "ns", 2: "nt"}.get(hydrogens) or atom.by_ring({3: "ni", 4: "nj"}, "n")
    if sum(other.is_("O", 1) for other in others) >= 2:
        return "no"
    if atom.in_flat_ring:
        return "na"
    if any(o.in_flat_ring or ((o.is_("C", 3) or o.is_("N P", 2)) and o.has(2)) for o in others):
        return {1: "nu", 2: "nv"}.get(hydrogens) or atom.by_ring({3: "nm", 4: "nn"}, "nh")
    if hydrogens == 1:
        return atom.by_ring({3: "n5", 4: "n6"}, "n7")
    return {2: "n8", 3: "n9"}.get(hydrogens) or atom.by_ring({3: "np", 4: "nq"}, "n3")


def _divalent(atom: _Atom) -> str:
    """Nitrogen or phosphorus with two neighbours."""
    letter = atom.symbol.lower()
    if atom.rings.benzenoid:
        return f"{letter}b"
    if atom.has(1) and atom.has(2):
        reaches = any(
            other.is_("C", 3) or other.is_("N P", 2)
            for near in atom.neighbours
            if near.is_("C", 3) or near.is_("N P", 2)
            for other in near.neighbours
            if other is not atom
        )
        if atom.rings.planar and (reaches or atom.conjugates((3,))):
            return f"{letter}c"
        oxide = any(other.is_("O S", 1) and order == 1 for other, order in atom.bonds)
        if oxide or atom.conjugates():
            return f"{letter}e"
    linear = atom.has(3) or all(order == 2 for _, order in atom.bonds)
    return "n1" if letter == "n" and linear else f"{letter}2"


def _nitrogen(atom: _Atom) -> str:
    if atom.degree == 4:
        charged = {1: "nx", 2: "ny", 3: "nz", 4: "n+"}.get(atom.hydrogens, "n4")
        return atom.by_ring({3: "nk", 4: "nl"}, charged)
    if atom.degree == 3:
        return _trivalent_nitrogen(atom)
    return _divalent(atom) if atom.degree == 2 else "n1"


def _oxygen(atom: _Atom) -> str:
    if atom.degree == 1:
        return "o"
    return "oh" if atom.hydrogens else atom.by_ring({3: "op", 4: "oq"}, "os")


def _sulfur(atom: _Atom) -> str:
    if atom.degree <= 1:
        return "s"
    if atom.degree == 2:
        if atom.has(2) or atom.has(3):
            return "s2"
        return "sh" if atom.hydrogens else atom.by_ring({3: "sp", 4: "sq"}, "ss")
    conjugated = atom.has(2) and atom.conjugates((3,))
    if atom.degree == 3:
        return "sx" if conjugated else "s4"
    return "sy" if conjugated and atom.degree == 4 else "s6"


def _phosphorus(atom: _Atom) -> str:
    if atom.degree <= 2:
        return _divalent(atom)
    conjugated = atom.has(2) and atom.conjugates((3,))
    if atom.degree == 3:
        oxide = atom.has(2) and any(other.is_("O S", 1) for other in atom.neighbours)
        return "px" if conjugated else "p4" if oxide else "p3"
    return "py" if conjugated and atom.degree == 4 else "p5"


_RULES = {
    "C": _carbon,
    "H": _hydrogen,
    "N": _nitrogen,
    "O": _oxygen,
    "S": _sulfur,
    "P": _phosphorus,
}


def _alternate(atoms: list[_Atom], types: list[str]) -> None:
    """Give the second type of each pair to the atoms that need it."""
    seen: set[int] = set()
    for start in atoms:
        pairs = {"cp": "cq"} if types[start.index] == "cp" else PAIRS
        if start.index in seen or types[start.index] not in pairs:
            continue
        seen.add(start.index)
        queue = [(start, False)]
        for atom, second in queue:
            for other, order in atom.bonds:
                if other.index not in seen and types[other.index] in pairs:
                    # Two biphenyl bridge atoms differ if they are neighbours in one ring.
                    changes = order > 1 if pairs is PAIRS else _share_ring(atom, other)
                    seen.add(other.index)
                    queue.append((other, second != changes))
        for atom, second in queue:
            types[atom.index] = pairs[types[atom.index]] if second else types[atom.index]


def _share_ring(a: _Atom, b: _Atom) -> bool:
    return bool(a.rings.benzenoid & b.rings.benzenoid)


def check_elements(mol: Chem.Mol) -> None:
    foreign = {atom.GetSymbol() for atom in mol.GetAtoms()} - {*ELEMENTS, "*"}
    if foreign:
        raise ValueError(
            f"GAFF2 has no parameters for {', '.join(sorted(foreign))}; "
            f"it covers {', '.join(ELEMENTS)}"
        )


def assign_types(mol: Chem.Mol) -> list[str]:
    """The type of each atom of a molecule that has its hydrogens."""
    check_elements(mol)
    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    rings = perceive_rings(mol)
    atoms = [_Atom(i, atom.GetSymbol(), rings[i]) for i, atom in enumerate(mol.GetAtoms())]
    for atom, own in zip(atoms, mol.GetAtoms(), strict=True):
        for bond in own.GetBonds():
            other = atoms[bond.GetOtherAtomIdx(atom.index)]
            atom.bonds.append((other, int(bond.GetBondTypeAsDouble())))
    types = [_RULES[a.symbol](a) if a.symbol in _RULES else a.symbol.lower() for a in atoms]
    _alternate(atoms, types)
    return types
