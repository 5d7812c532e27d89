"""What each of a model's descriptors is, in words and as a drawing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polyscout.chem.atoms import analyse_atoms
from polyscout.chem.drawing import Fragment
from polyscout.chem.identity import Structure
from polyscout.data.interfaces import ITR_MEANINGS
from polyscout.descriptors.column import Column, Occurrence
from polyscout.descriptors.oligomers import with_surroundings
from polyscout.descriptors.sets import SETS, DescriptorSet

_PLAIN_SETS = ("periodic", "extended", "polarity")  # Their names are words.
_WORDS = {
    "pi_bonds": "π bonds",
    "weak_bonds": "N-N, N-O and O-O bonds",
    "oxo_share": "doubly bonded oxygens",
    "pi_ionisation": "highest filled π level",
    "pi_affinity": "lowest empty π level",
    "pi_gap": "Hückel gap",
    "pi_softness": "π polarisability",
    "pi_bond_energy": "π bond energy",
    "conjugation": "extent of conjugation",
}


class Entry(NamedTuple):
    descriptor: str
    name: str
    unit: str
    meaning: str
    fragment: Fragment | None = None

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def _in_words(column: Column) -> str:
    is_count = column.unit.startswith("per ") and column.name.startswith(
        ("joint_", "backbone_", "side_", "fraction_")
    )
    return column.meaning if is_count else _WORDS.get(column.name, column.name.replace("_", " "))


def entries(names: Sequence[str], sets: Sequence[DescriptorSet]) -> list[Entry]:
    if sets:
        columns = [(each.name in _PLAIN_SETS, column) for each in sets for column in each.columns]
        return [
            Entry(name, _in_words(column) if plain else column.name, *column[1:])
            for name, (plain, column) in zip(names, columns, strict=True)
        ]
    if set(names) <= set(ITR_MEANINGS):
        known_as = ((name, *ITR_MEANINGS[name]) for name in names)
        return [
            Entry(name, meaning.removeprefix("the "), unit, meaning)
            for name, unit, meaning in known_as
        ]
    known = {}
    # Only a table that is mostly of published descriptors is taken to mean them.
    if any(name in names for name in ("Cross-sectional", "Kd_average", "nAtom")):
        known = {
            each: {c.name: c[1:] for c in SETS[each].columns} for each in ("mordred", "physical")
        }
    meanings = {name: meaning for part in known.values() for name, meaning in part.items()}
    return [
        Entry(name, name, *meanings.get(name, ("", "a column of the ingested table")))
        for name in names
    ]


def occurrences(sets: Sequence[DescriptorSet], structure: Structure) -> Iterator[Occurrence]:
    """With the columns of several sets numbered side by side."""
    first = 0
    for each in sets:
        yield from (o._replace(column=first + o.column) for o in each.occurrences(structure))
        first += len(each.columns)


def with_fragments(
    glossary: list[Entry],
    sets: Sequence[DescriptorSet],
    wanted: Iterable[tuple[int, list[Structure]]],
) -> list[Entry]:
    """Draw each wanted count as the commonest substructure behind it in some structures that have it."""
    result = list(glossary)
    for column, structures in wanted:
        found: dict[str, list[Fragment]] = defaultdict(list)
        for structure in structures:
            if place := next((o for o in occurrences(sets, structure) if o.column == column), None):
                mol, unit = with_surroundings(structure, 4)
                bare, backbone = place.bare, analyse_atoms(structure.graph).backbone
                hidden = np.flatnonzero(bare & ~np.resize(backbone, mol.GetNumAtoms()))
                fragment = Fragment(mol, unit[place.atom], place.radius, frozenset(hidden.tolist()))
                found[fragment.smiles].append(fragment)
        for smiles, _ in Counter({key: len(each) for key, each in found.items()}).most_common(1):
            fragment = found[smiles][0]
            others = ", and of rarer ones that share its column" * (len(found) > 1)
            what = (
                "stretch of backbone, with any side groups"
                if bare
                else "surroundings of the marked atom"
            )
            meaning = f"count of the drawn {what}{others}"
            result[column] = result[column]._replace(
                name=f"{'backbone' if bare else 'fragment'} {smiles}",
                meaning=meaning,
                fragment=fragment,
            )
    return result
