"""What a prediction takes for granted: the column `caveat`."""

from collections.abc import Iterable

import polars as pl

from polyscout.chem.graph import PARITY
from polyscout.chem.material import Material
from polyscout.chem.notation import stored_material
from polyscout.data.levels import is_public
from polyscout.data.properties import Property
from polyscout.models.mixing.rules import Rule

_AMORPHOUS = "is that of the amorphous phase"
# By property and level: where a public set means less than its property's name says.
_OF_LEVEL = {
    ("density", "polyarena"): _AMORPHOUS,
    ("density", "radonpy"): _AMORPHOUS,
    ("melting_point", "openpoly"): "assumes that it crystallises, which many chains never do",
    ("free_volume", "neurips2025"): "is twice or more the value by Bondi's rule",
    ("classical_cp", "radonpy"): "is about twice the measured value",
}
_NO_POLYMER = "this is a molecule, and the model knows polymers; a repeat unit has two *"
_TACTICITY = "says little of tacticity, since the public sets have few tactic chains"
_TACTICITY_MATTERS = ("glass_transition", "melting_point")


def caveats_for(
    prop: Property, level: str, materials: Iterable[Material | None], knows_molecules: bool = True
) -> pl.Series:
    """For a model of `prop` at this level."""
    rule, usual = Rule.of(prop), _OF_LEVEL.get((prop.name, level))
    lacks_tactic = prop.name in _TACTICITY_MATTERS and is_public(level)

    def caveat(material: Material) -> str | None:
        if material.kind == "molecule":
            return None if knows_molecules else _NO_POLYMER
        if note := rule.note(material):
            return note
        return _TACTICITY if lacks_tactic and _is_tactic(material) else usual

    return pl.Series("caveat", (each and caveat(each) for each in materials), pl.String)


def _is_tactic(material: Material) -> bool:
    return any(each.graph[:, PARITY].any() for each in material.components)


def caveats_of(prop: Property, level: str, rows: pl.DataFrame) -> pl.Series:
    """The same for stored rows, which have `smiles`."""
    materials = (None if prop.features else stored_material(text) for text in rows["smiles"])
    return caveats_for(prop, level, materials)
