"""Protocols and their presets by name."""

from collections.abc import Mapping
from typing import Any

from polyscout.errors import PolyscoutError
from polyscout.md.amorphous import settings as amorphous
from polyscout.md.amorphous.protocol import Amorphous
from polyscout.md.cooling import settings as cooling
from polyscout.md.cooling.protocol import Cooling
from polyscout.md.nemd import settings as nemd
from polyscout.md.nemd.protocol import ChainNemd
from polyscout.md.phonons import settings as phonons
from polyscout.md.phonons.protocol import Phonons
from polyscout.md.protocol import Protocol
from polyscout.settings import digest, validated

PROTOCOLS: dict[str, tuple[type[Protocol], dict[str, dict[str, Any]]]] = {
    ChainNemd.name: (ChainNemd, nemd.PRESETS),
    Phonons.name: (Phonons, phonons.PRESETS),
    Amorphous.name: (Amorphous, amorphous.PRESETS),
    Cooling.name: (Cooling, cooling.PRESETS),
}
_SEEDS = {"seed", "chain_seed"}


def configure(name: str, preset: str, changes: Mapping[str, Any]) -> tuple[Protocol, str]:
    """The protocol, and its fidelity level. Changing more than a seed makes another level."""
    if name not in PROTOCOLS:
        raise PolyscoutError(
            f"There is no simulation {name!r}. Choose from {', '.join(PROTOCOLS)}."
        )
    kind, presets = PROTOCOLS[name]
    preset = preset.lower()
    if preset not in presets:
        raise PolyscoutError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
    protocol = validated(kind, {**presets[preset], **changes}, "The settings")
    values = protocol.model_dump(exclude=_SEEDS)
    unchanged = values == kind(**presets[preset]).model_dump(exclude=_SEEDS)
    return protocol, kind.level_prefix + (preset if unchanged else f"{preset}-{digest(values)[:6]}")
