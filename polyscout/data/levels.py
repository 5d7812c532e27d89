"""Fidelity levels: how a value was obtained, and which way is the better."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Literal

from polyscout.data.properties import EXPERIMENT
from polyscout.errors import PolyscoutError
from polyscout.settings import Settings

Basis = Literal["measured", "simulated"]


class Rank(IntEnum):
    """Lower is better. The numbers are stored, so they never change."""

    EXPERIMENT = 0
    OTHER_MEASURED = 10
    HANDBOOK = 14  # Public measurements come after any of the user's own.
    TEXT_MINED = 17
    PUBLISHED = 20
    STANDARD = 30
    OTHER_SIMULATED = 40
    PUBLIC_SIMULATED = 45
    QUICK = 50


_PRESETS = {"published": Rank.PUBLISHED, "standard": Rank.STANDARD, "quick": Rank.QUICK}
# Nobody has checked a variant, so it comes after every preset. An approximation comes after both.
_VARIANT, _APPROXIMATION = 100, 200
_PUBLISHED_SETS = {
    "bicerano": (Rank.HANDBOOK, "Bicerano's handbook"),
    "polyarena": (Rank.HANDBOOK, "amorphous samples at room temperature, from PolyArena"),
    "msa": (Rank.HANDBOOK, "the Membrane Society of Australasia's database"),
    "openpoly": (Rank.TEXT_MINED, "mined from papers by OpenPoly"),
    "huang2023": (Rank.OTHER_SIMULATED, "chain NEMD by Huang et al."),
    "radonpy": (Rank.OTHER_SIMULATED, "amorphous MD by RadonPy"),
    "gaff": (Rank.OTHER_SIMULATED, "free-energy MD with GAFF"),
    "khazana-chain": (Rank.PUBLIC_SIMULATED, "DFT of a single chain, from Khazana"),
    "khazana-crystal": (Rank.PUBLIC_SIMULATED, "DFT of a crystal, from Khazana"),
    "khazana-groups": (Rank.PUBLIC_SIMULATED, "group contributions, from Khazana"),
    "choi2024": (Rank.PUBLIC_SIMULATED, "a simulation whose method is not stated"),
    "neurips2025": (Rank.PUBLIC_SIMULATED, "amorphous MD for NeurIPS Open Polymer Prediction"),
}
_MEASURED_WORDS = {
    *("exp", "expt", "experiment", "experimental", "lab", "measured", "measurement"),
    *("literature", "handbook", "datasheet", "supplier", "dsc", "dma", "dmta", "tga", "tma"),
}
_SIMULATED_WORDS = {
    *("sim", "simulated", "simulation", "calc", "calculated", "computed", "predicted", "estimated"),
    *("md", "nemd", "dft", "xtb", "qm", "theory", "model"),
}
_OWN_NAME = re.compile(
    rf"(?P<prefix>cooling-)?(?P<preset>{'|'.join(_PRESETS)})"
    r"(-r(?P<revision>[1-9]\d{0,3}))?(-(?P<variant>[0-9a-f]{6}))?"
)


class Level(Settings):
    name: str
    basis: Basis
    method: str
    method_revision: int = 1
    rank: int


def simulated_level(
    method: str, preset: str, *, revision: int = 1, variant: str = "", prefix: str = ""
) -> Level:
    """The level of one of our protocols. One that only approximates its property has a `prefix`."""
    parts = [prefix + preset, f"r{revision}" if revision > 1 else "", variant]
    return Level(
        name="-".join(filter(None, parts)),
        basis="simulated",
        method=method,
        method_revision=revision,
        rank=_PRESETS[preset] + _VARIANT * bool(variant) + _APPROXIMATION * bool(prefix),
    )


def named_level(name: str) -> Level:
    """The record for a level that comes with a table, where its name is all that we are told."""
    if name == EXPERIMENT:
        return Level(name=name, basis="measured", method=name, rank=Rank.EXPERIMENT)
    if own := _OWN_NAME.fullmatch(name):  # Such as the export of another workspace.
        level = simulated_level(
            "simulation",
            own["preset"],
            revision=int(own["revision"] or 1),
            variant=own["variant"] or "",
            prefix=own["prefix"] or "",
        )
        return level.model_copy(update={"name": name})
    if _MEASURED_WORDS & set(re.findall("[a-z]+", name)):
        return Level(name=name, basis="measured", method=name, rank=Rank.OTHER_MEASURED)
    rank, method = _PUBLISHED_SETS.get(name, (Rank.OTHER_SIMULATED, name))
    basis: Basis = "measured" if rank < Rank.PUBLISHED else "simulated"
    return Level(name=name, basis=basis, method=method, rank=rank)


def is_public(name: str) -> bool:
    return name in _PUBLISHED_SETS


def _is_users(name: str) -> bool:
    return name != EXPERIMENT and not is_public(name) and not _OWN_NAME.fullmatch(name)


def says_nothing(name: str) -> bool:
    """Whether `named_level` can only guess the basis."""
    words = set(re.findall("[a-z]+", name))
    return _is_users(name) and not words & (_MEASURED_WORDS | _SIMULATED_WORDS)


def stated_levels(names: Sequence[str], basis: Basis) -> list[Level]:
    """The records of a table's levels, once the user has given their basis. Ours keep theirs."""
    if own := list(filter(_is_users, names)):
        rank = Rank.OTHER_MEASURED if basis == "measured" else Rank.OTHER_SIMULATED
        return [Level(name=name, basis=basis, method=name, rank=rank) for name in own]
    for level in map(named_level, names):
        if level.basis != basis:
            raise PolyscoutError(
                f"The level {level.name} is always {level.basis}. For {basis} values, name a level "
                "of your own with --fidelity."
            )
    return []


def best_first(sizes: Mapping[Level, int]) -> list[Level]:
    """By rank, then the later revision, then the number of materials."""
    return sorted(
        sizes, key=lambda level: (level.rank, -level.method_revision, -sizes[level], level.name)
    )
