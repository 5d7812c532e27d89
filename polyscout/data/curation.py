"""The rules by which values of published sets are left out.

No rule names a row or looks at a model's errors. A value that fails stays in its table, with the
reason in the property's `reason_column`, and is stored as a rejected row. Until `curated` has run,
`_DOUBT` holds the reasons that apply to a whole row.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from polyscout.chem.names import look_up
from polyscout.chem.notation import read_materials
from polyscout.data.materials import flat_id

_DOUBT = "doubt"
_CLASS_OR_COPOLYMER = re.compile(r"(?i)s$|copolymer|-(co|alt|block|graft)-")
# Tg/Tm is near 2/3 (the Boyer-Beaman rule), and near 1/2 for the most regular chains.
_LEAST_TG_OVER_TM, _MOST_TG_OVER_TM = 0.47, 0.8
# In PI1070 only a polyol comes near this; the values above it, up to 131, are mostly of polyimides,
# which are measured at about 3.
_MOST_DIELECTRIC_CONSTANT = 8.0
_MOST_SCATTER = 0.2  # Of a value's runs, over their mean.
_MOST_CH4_OVER_CO2 = 2.0  # CO2 is the smaller molecule, and the more soluble.
_MOST_REFRACTIVE_INDEX = 1.8  # Clear, unoriented polymers pass it only if they are rich in sulfur.
_MOST_GAP_MISMATCH_EV = 2.0  # Nearly all of Khazana's chains are within 1 eV.


def reason_column(name: str) -> str:
    return f"{name}_left_out"


def _because(table: pl.DataFrame, column: str, fails: pl.Expr, reason: str) -> pl.DataFrame:
    """A row keeps the first reason that it was given."""
    earlier = pl.col(column) if column in table else pl.lit(None, pl.String)
    return table.with_columns(
        pl.coalesce(earlier, pl.when(fails).then(pl.lit(reason))).alias(column)
    )


def _stands(table: pl.DataFrame, name: str) -> pl.Expr:
    reasons = (pl.col(each).is_null() for each in (_DOUBT, reason_column(name)) if each in table)
    return pl.all_horizontal(pl.col(name).is_not_null(), *reasons)


def _identified(texts: pl.Series) -> pl.DataFrame:
    """As `identify_all`, but without the canonical SMILES, which take most of its time."""
    materials, errors = read_materials(texts)
    rows = [(each.material_id, each.kind) if each else (None, None) for each in materials]
    found = pl.DataFrame(rows, dict.fromkeys(("material_id", "kind"), pl.String), orient="row")
    return found.with_columns(material_error=pl.Series(errors, dtype=pl.String))


def _chains(texts: pl.Series) -> pl.Expr:
    return pl.lit(_identified(texts)["material_id"])


def curated(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The rules for every set: a row is of a polymer, and a copy of a value is no new evidence."""
    found = _identified(table["smiles"])
    is_molecule = pl.lit(found["kind"] == "molecule")
    table = _because(table, _DOUBT, is_molecule, "its structure has no chain ends")
    table = table.with_columns(pl.col(_DOUBT).fill_null(found["material_error"]))
    for name in names:
        column = reason_column(name)
        value = pl.struct(pl.lit(found["material_id"]), name, _stands(table, name).alias("stands"))
        repeated = _stands(table, name) & ~value.is_first_distinct()
        table = _because(table, column, repeated, "an earlier row has the same chain and value")
        reason = pl.when(pl.col(name).is_not_null()).then(pl.coalesce(_DOUBT, column))
        table = table.with_columns(reason.alias(column))
    return table.drop(_DOUBT)


def with_confirmed_structures(table: pl.DataFrame) -> pl.DataFrame:
    """A row's `smiles` and `bigsmiles` must be one chain.

    Its name cannot settle which is right, as the BigSMILES follow the names, misprints and all.
    """
    differ = _chains(table["smiles"]).ne_missing(_chains(table["bigsmiles"]))
    return _because(table, _DOUBT, differ, "its SMILES and BigSMILES are different chains")


def _by_name(name: str, smiles: str) -> tuple[str, str | None]:
    """The row's structure, and any reason to doubt it."""
    try:
        unit = look_up(name)
    except ValueError:
        return smiles, "its name fixes no one chain, so its values may be of several materials"
    if unit is None:
        vague = "poly" not in name.casefold() or _CLASS_OR_COPOLYMER.search(name)
        return smiles, "its name is not that of one homopolymer" if vague else None
    with suppress(ValueError):
        if flat_id(unit) == flat_id(smiles):
            return unit, None
    return smiles, "its name and its structure are different chains"


def with_named_structures(table: pl.DataFrame) -> pl.DataFrame:
    """For values that were mined from texts by `name`, and were given a structure afterwards.

    The name settles the stereo, which tells syndiotactic polystyrene from the atactic one.
    """
    rows = [_by_name(*row) for row in table["name", "smiles"].iter_rows()]
    schema = dict.fromkeys(("smiles", _DOUBT), pl.String)
    return table.with_columns(pl.DataFrame(rows, schema, orient="row"))


def without_false_melting_points(table: pl.DataFrame) -> pl.DataFrame:
    """Texts give amorphous polymers a "melting point" too, where they soften or are moulded."""
    standing = pl.when(_stands(table, "glass_transition")).then("glass_transition")
    ratio = standing.median().over(_chains(table["smiles"])) / pl.col("melting_point")
    return _because(
        table,
        reason_column("melting_point"),
        ~ratio.is_between(_LEAST_TG_OVER_TM, _MOST_TG_OVER_TM),
        f"Tg/Tm is outside {_LEAST_TG_OVER_TM} to {_MOST_TG_OVER_TM}, so it is no crystal's melting",
    )


def without_oriented_films(table: pl.DataFrame) -> pl.DataFrame:
    return _because(
        table,
        reason_column("refractive_index"),
        pl.col("refractive_index") > _MOST_REFRACTIVE_INDEX,
        f"it is above {_MOST_REFRACTIVE_INDEX:g}, so of an oriented film or near an absorption band",
    )


def one_synonym_each(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Each row is a mean over the texts that use one name, and many texts use several.

    The row with the most `values_reported` rests on the most texts.
    """
    chain = _chains(table["smiles"])
    reason = "a synonym with more reported values stands for this chain"
    for name in names:
        reported = pl.when(stands := _stands(table, name)).then("values_reported")
        place = reported.rank("ordinal", descending=True).over(chain)
        table = _because(table, reason_column(name), stands & (place > 1), reason)
    return table


def without_runaway_dipoles(table: pl.DataFrame, scatter: pl.Series) -> pl.DataFrame:
    """A dielectric constant from MD holds only if the cell's dipole fluctuates about a fixed mean."""
    value = pl.col("dielectric_constant")
    return _because(
        table,
        reason_column("dielectric_constant"),
        (value > _MOST_DIELECTRIC_CONSTANT) | (pl.lit(scatter) > _MOST_SCATTER * value),
        f"it is above {_MOST_DIELECTRIC_CONSTANT:g}, or its runs scatter by over {_MOST_SCATTER:.0%}: "
        "the cell's dipole has not converged",
    )


def _of_its_chain(table: pl.DataFrame, *names: str) -> list[pl.Expr]:
    """For each property, the median over the rows of the same chain."""
    chain = _chains(table["smiles"])
    return [pl.col(name).median().over(chain) for name in names]


def without_fast_methane(table: pl.DataFrame) -> pl.DataFrame:
    (co2,) = _of_its_chain(table, "permeability_co2")
    return _because(
        table,
        reason_column("permeability_ch4"),
        pl.col("permeability_ch4") > _MOST_CH4_OVER_CO2 * co2,
        f"it is over {_MOST_CH4_OVER_CO2:g} times the chain's permeability to CO2",
    )


def without_stray_ionization_energies(table: pl.DataFrame) -> pl.DataFrame:
    affinity, gap = _of_its_chain(table, "electron_affinity", "band_gap")
    return _because(
        table,
        reason_column("ionization_energy"),
        (pl.col("ionization_energy") - affinity - gap).abs() > _MOST_GAP_MISMATCH_EV,
        f"it is over {_MOST_GAP_MISMATCH_EV:g} eV from the chain's electron affinity plus its gap",
    )
