"""Reading a label: one name, several names of one polymer, or names joined in a mixed material."""

import re

from polyscout.chem.names.meanings import Meaning, Polymer, Unclear, mixed
from polyscout.chem.names.nylons import nylon
from polyscout.chem.names.spelling import key_of
from polyscout.chem.names.table import meanings, meanings_as_written
from polyscout.chem.names.tacticity import TACTICITY, with_tacticity

_GAP = re.compile(r"[\s,;:(\[]+")
_IDLE_WORDS = re.compile(r"\b(?:homopolymer|neat|pure|virgin|unfilled)\b", re.IGNORECASE)
_CALLED_COPOLYMER = re.compile(
    r"[\s,(]*\b(?:(?:di|tri)?block |random )?(?:co|ter)polymer\b\)?", re.IGNORECASE
)
_ARCHITECTURES = {
    **dict.fromkeys(("co", "ran", "random", "r", "stat"), "random"),
    **dict.fromkeys(("b", "block"), "block"),
    **dict.fromkeys(("g", "graft"), "graft"),
    "alt": "alternating",
    "blend": "blend",
}
# A capital R or B between hyphens is more likely a stereo label or a grade.
_JOINT = re.compile(r"-\s*((?i:co|ran|random|stat|block|graft|alt|blend)|[rbg])\s*-")
_BLENDED = re.compile(r"[/+]")
_SHARES = re.compile(r"[\s(]+[\d.]+(?:\s*[/:]\s*[\d.]+)+\)?$|\s+blend$", re.IGNORECASE)
_ADDITIVE = re.compile(
    r"[\s,(/+-]*(?:\d[\d.]*\s*(?:wt|vol)?\.?\s*(?:%|phr)|(?<![a-z])(?:[gcm]f|gb|md|td)\s*-?\d"
    r"|\d*\s*(?<![a-z])(?:[gc]f|glass|talc|carbon (?:black|fib\w+)|filled|reinforced|plastici[sz]ed)\b)",
    re.IGNORECASE,
)


def _named(text: str) -> Meaning | None:
    key = key_of(text)
    # As in poly(NIPAM). Shorter ones are not safe: poly(C) is no polycarbonate.
    abbreviated = re.sub(r"^poly(?!p)(?=\w{3})", "p", key)
    known = meanings()
    return meanings_as_written().get(text) or known.get(key) or known.get(abbreviated) or nylon(key)


def leading_names(text: str) -> list[tuple[Meaning, str]]:
    """Each name that the text begins with, longest first, and the text that follows it."""
    heads = ((_named(text[: gap.start()]), text[gap.end() :]) for gap in _GAP.finditer(text))
    return [(meaning, rest) for meaning, rest in heads if meaning][::-1]


def _parts(text: str) -> list[Meaning]:
    """The names that make up the whole text, or none."""
    if whole := _named(text):
        return [whole]
    for meaning, rest in leading_names(text):
        if others := _parts(rest):
            return [meaning, *others]
    return []


def _allows(part: Meaning, polymer: Polymer) -> bool:
    options = part.choices if isinstance(part, Unclear) else (part,)
    return any(option.unit in (polymer.unit, polymer.general.unit) for option in options)


def _agreed(parts: list[Meaning]) -> Meaning:
    """The polymer that one part names and all allow, as Ultem does in "PEI (Ultem)"."""
    polymers = [part for part in parts if isinstance(part, Polymer)]
    for polymer in polymers:
        if all(_allows(part, polymer) for part in parts):
            return polymer
    unclear = [part for part in parts if isinstance(part, Unclear)]
    if families := [part for part in unclear if not part.choices]:
        return families[0]
    if not polymers:
        return unclear[0]
    names = dict.fromkeys(
        part.name if isinstance(part, Polymer) else " or ".join(each.name for each in part.choices)
        for part in parts
    )
    return Unclear(
        f"has parts that disagree: {' against '.join(names)}; keep the one that is meant"
    )


def _label(text: str) -> Meaning | None:
    bare = TACTICITY.sub(" ", text).strip(" ,;()[]")
    if not (parts := _parts(bare) or _parts(_IDLE_WORDS.sub(" ", bare).strip(" ,;()[]"))):
        return None
    meaning = _agreed(parts)
    for tacticity in TACTICITY.findall(text):
        if isinstance(meaning, Polymer):
            meaning = with_tacticity(meaning, tacticity.lower())
    return meaning


def _component(text: str, number: int) -> str:
    """The unit of a part such as "P(styrene" or "MMA)", or else a placeholder for it."""
    for name in (text, f"poly {text}", f"P{text}"):
        if isinstance(meaning := _named(name), Polymer):
            return meaning.unit
    return f"UNIT{number}"


def _copolymer(text: str) -> Unclear | None:
    pieces = _JOINT.split(text)
    if len(pieces) == 1 or not text.lower().startswith("p"):
        return None
    architectures = {_ARCHITECTURES[joint.lower()] for joint in pieces[1::2]}
    if "graft" in architectures:
        return Unclear("is a graft copolymer, and only linear chains are supported")
    units = [_component(piece, number) for number, piece in enumerate(pieces[::2], 1)]
    return mixed(units, architectures.pop() if len(architectures) == 1 else "block")


def _called_copolymer(text: str) -> Meaning | None:
    """As in "EVA copolymer" or "PP copolymer"."""
    bare, found = _CALLED_COPOLYMER.subn("", text)
    meaning = _label(bare) if found else None
    if isinstance(meaning, Polymer) and "-alt-" not in meaning.name:
        return mixed([meaning.unit, "UNIT2"], "random")
    return meaning


def _blend(text: str) -> Meaning | None:
    pieces = _BLENDED.split(text)
    parts = [part for piece in pieces if (part := _label(piece))]
    if not 1 < len(parts) == len(pieces):
        return None
    if isinstance(parts[0], Polymer) and len(set(parts)) == 1:
        return parts[0]
    note = "; ".join(
        f"{piece.strip()} may be {' or '.join(each.name for each in part.choices)}"
        for piece, part in zip(pieces, parts, strict=True)
        if isinstance(part, Unclear) and part.choices
    )
    units = [_component(piece, number) for number, piece in enumerate(pieces, 1)]
    return mixed(units, "blend", note)


def _grade_of_family(text: str) -> Unclear | None:
    """As in "EVA 18%", which does not say of what, nor whether by mole or by mass."""
    family = _named(re.split(r"\s+\(?\d", text)[0])
    return family if isinstance(family, Unclear) and not family.choices else None


def _compound(text: str) -> Unclear | None:
    additive = _ADDITIVE.search(text)
    if additive and isinstance(polymer := _label(text[: additive.start()]), Polymer):
        return Unclear(
            f"is a compound or a modified grade of {polymer.name}, not the plain polymer; "
            "give the polymer's name alone, and the rest in a column of its own"
        )
    return None


def meaning_of(text: str) -> Meaning | None:
    """None where some part of the text is unknown."""
    without_shares = _SHARES.sub("", text)
    return (
        _label(text)
        or _copolymer(without_shares)
        or _blend(without_shares)
        or _called_copolymer(text)
        or _grade_of_family(text)
        or _compound(text)
    )
