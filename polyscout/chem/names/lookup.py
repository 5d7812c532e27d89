"""Whether a cell is a name or a structure, and the repeat unit of a name."""

import re
from functools import lru_cache

from polyscout.chem.names.labels import meaning_of
from polyscout.chem.names.meanings import Meaning, Polymer, Unclear
from polyscout.chem.names.spelling import tidy

LONGEST_NAME = 200

# Made only of what a SMILES is made of, and with a branch, bracket, ring or multiple bond.
_SURELY_SMILES = re.compile(
    r"(?![A-Za-z/.+-]++[\d/]*+$)(?:[BCNOPSFIbcnopslr\d()=#/\\.%:-]++|\[[^\]]*+\])++"
).fullmatch
_OTHER_NOTATION = re.compile(r"[|$<>]").search  # Fractions, and the ends of BigSMILES.
_CHAIN_OF_ATOMS = re.compile(r"(?:Cl|Br|[BCNOPSFI]|[/.-])+").fullmatch
# Without branches, phosphorus and boron keep their hydrogens. Such molecules are far rarer than
# abbreviations with these letters, apart from the alkyl phosphines. So is sulfur on iodine.
_ODD_ATOMS = re.compile(r"P|B(?!r)|SI").search
_USUAL_MOLECULE = re.compile(r"[PB]|C+PC*").fullmatch
_HYDRIDES = {"P": "[PH2]", "B": "[BH2]", "S": "[SH]", "C": "[CH3]", "N": "[NH2]", "O": "[OH]"}


def _as_molecule(text: str) -> str:
    """The same SMILES in a form that is no abbreviation."""
    first = re.match(r"Cl|Br|.", text)
    atom = first.group() if first else ""
    return _HYDRIDES.get(atom, f"[{atom}]") + text.removeprefix(atom)


@lru_cache(maxsize=4096)
def _read(text: str) -> Meaning | None:
    if not _CHAIN_OF_ATOMS(text):
        return meaning_of(tidy(text))
    if not any(_ODD_ATOMS(part) and not _USUAL_MOLECULE(part) for part in text.split(".")):
        return None
    meaning = meaning_of(text) or Unclear(
        "looks like a polymer's abbreviation, but is not a known one; "
        "write the full name or the repeat unit"
    )
    if isinstance(meaning, Polymer) or "/" in text:  # In a SMILES, a slash needs a double bond.
        return meaning
    return Unclear(f"{meaning.reason}. If it is a molecule's SMILES, write {_as_molecule(text)}")


def look_up(text: str) -> str | None:
    """The repeat unit of the polymer that the text names, or None if it is to be read as a structure.

    Raises ValueError, with the choices, for a name that does not fix one chain.

    >>> look_up("PS"), look_up("CO")
    ('*CC(*)c1ccccc1', None)
    """
    if "*" in text:
        return None
    text = text.strip()
    if _SURELY_SMILES(text) or _OTHER_NOTATION(text) or len(text) > LONGEST_NAME:
        return None
    meaning = _read(text)
    if isinstance(meaning, Unclear):
        raise ValueError(f"{text!r} {meaning.reason}")
    return meaning.unit if meaning else None
