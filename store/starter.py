"""What `starter` trains, from which sets, and what of that a workspace still lacks."""

from collections.abc import Sequence

import polars as pl

from polyscout.data.properties import proper_key
from polyscout.data.published import SETS
from polyscout.errors import PolyscoutError
from polyscout.models.trained import read_info
from polyscout.store.datasets import current_state
from polyscout.store.models import champion_or_none, is_settled
from polyscout.store.properties import resolve
from polyscout.store.sql import select
from polyscout.store.workspace import Workspace

# A set comes after those that it copies from.
_SETS = (
    *("bicerano", "polyarena", "openpoly", "permeability", "pi1070", "chain-tc", "khazana"),
    *("khazana-crystallinity", "simulated-tg", "free-volume"),
)
# Large simulated sets, which would gain little by borrowing from other models.
LENDERS = (
    *("band_gap", "free_volume", "chain_tc", "amorphous_tc", "dielectric_constant"),
    *("bulk_modulus", "thermal_expansion", "classical_cp", "atomization_energy"),
)
# The smallest come last, where they have the most to borrow from.
BORROWERS = (
    *("crystal_band_gap", "electron_affinity", "ionization_energy", "density", "glass_transition"),
    *("permeability_o2", "permeability_n2", "permeability_co2", "permeability_ch4"),
    *("permeability_h2", "crystallization_tendency", "refractive_index"),
    *("decomposition_temperature", "melting_point"),
)
PROPERTIES = (*LENDERS, *BORROWERS)
# The cost of a fit grows as the cube of its rows, and these 7,000 would take minutes.
_SAMPLE_ROWS = {"free_volume": 2000}


def chosen_properties(names: Sequence[str]) -> list[str]:
    """In the order of training; all of them if none is named."""
    for name in names:
        if proper_key(name) not in PROPERTIES:
            raise PolyscoutError(
                f"The public sets have no {name!r}. Choose from {', '.join(sorted(PROPERTIES))}."
            )
    return [each for each in PROPERTIES if not names or each in map(proper_key, names)]


def sets_of(properties: Sequence[str]) -> list[str]:
    return [name for name in _SETS if any(prop in properties for prop, _ in SETS[name].measured)]


def is_stored(workspace: Workspace, name: str) -> bool:
    """Whether rows of this set stand for each of its properties."""
    sql = """SELECT DISTINCT measurements.property, fidelity
             FROM measurements JOIN sources USING (source_id) WHERE credit = ?"""
    held = select(workspace, sql, SETS[name].attribution).rows()
    return all(
        (resolve(workspace, prop)[0].name, layout.fidelity) in held
        for prop, layout in SETS[name].measured
    )


def has_current_model(workspace: Workspace, name: str) -> bool:
    if not (folder := champion_or_none(workspace, name)):
        return False
    info = read_info(folder)
    state = current_state(workspace, info.prop.name)
    return not info.outdated and (state == info.data_state or is_settled(workspace, info, state))


def beyond_the_sample(workspace: Workspace, name: str, level: str) -> pl.Series:
    """The ids of the public measurements that a first model goes without.

    A material's id is a hash, so the first ones are a random sample.
    """
    if name not in _SAMPLE_ROWS:
        return pl.Series(dtype=pl.String)
    sql = """SELECT measurement_id FROM measurements JOIN sources USING (source_id)
             WHERE measurements.property = ? AND fidelity = ? AND credit NOT NULL
             ORDER BY material_id, value OFFSET ?"""
    return select(workspace, sql, name, level, _SAMPLE_ROWS[name]).to_series()
