"""From the files of each published set to one table.

A curated table has a column for each property, in that property's unit, and beside it one that says
why a value is left out.
"""

import io
import zipfile
from collections.abc import Mapping

import polars as pl

from polyscout.data import curation

KHAZANA = {
    "egc": "band_gap",
    "eea": "electron_affinity",
    "ei": "ionization_energy",
    "egb": "crystal_band_gap",
    "eps": "dielectric_constant",
    "nc": "refractive_index",
    "eat": "atomization_energy",
}
GASES = {gas: f"permeability_{gas.lower()}" for gas in ("CO2", "O2", "N2", "CH4", "H2")}
OPENPOLY = {
    "Tg (K)": "glass_transition",
    "Tm (K)": "melting_point",
    "Td (K)": "decomposition_temperature",
    "Refractive Index": "refractive_index",
}
# Each property's column, and the factor that gives its unit.
PI1070 = {
    "density": ("density", 1.0),
    "amorphous_tc": ("thermal_conductivity", 1.0),
    "refractive_index": ("refractive_index", 1.0),
    # `static_dielectric_const` lacks the electrons' part, and is 1.004 for polyethylene.
    "dielectric_constant": ("dielectric_const_dc", 1.0),
    "bulk_modulus": ("bulk_modulus", 1e-9),
    "thermal_expansion": ("volume_expansion", 1.0),
    "classical_cp": ("Cp", 1.0),
}
_ZERO_CELSIUS_K = 273.15


def chain_tc(*pickles: bytes) -> pl.DataFrame:
    import pandas as pd

    # Safe only because the checksums have been verified.
    train, test, train_tc, test_tc = (pd.read_pickle(io.BytesIO(p)).iloc[:, 0] for p in pickles)
    return pl.DataFrame(
        {
            "smiles": [*train, *test],
            "chain_tc": [2.0**value for value in (*train_tc, *test_tc)],
            "split": ["train"] * len(train) + ["test"] * len(test),
        }
    )


def pi1070(content: bytes) -> pl.DataFrame:
    table = pl.read_csv(content, infer_schema_length=None)
    kept = table.select("monomer_ID", "smiles", "polymer_class", "Rg")
    for name, (column, factor) in PI1070.items():
        runs = table[f"{column}_count"]
        stderr = pl.when(runs > 1).then(factor * table[f"{column}_std"] / runs.sqrt())
        values = factor * table[column]
        kept = kept.with_columns(values.alias(name), stderr.alias(f"{name}_stderr"))
    return curation.without_runaway_dipoles(kept, table["dielectric_const_dc_std"])


def sheet(content: bytes) -> pl.DataFrame:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    cells = [[None if cell == "" else cell for cell in row] for row in rows]
    return pl.DataFrame(cells, list(map(str, header)), orient="row", infer_schema_length=None)


def itr(content: bytes) -> pl.DataFrame:
    # The sheet's own labels call one interface by several names (sapphire, Al2O3).
    layers = ("Film", "interlayer1", "interlayer2", "substrate")
    return sheet(content).with_columns(
        stack=pl.concat_str(layers, separator="/", ignore_nulls=True)
    )


def melting_points(content: bytes) -> pl.DataFrame:
    table = pl.read_csv(content, encoding="utf8-lossy", infer_schema=False)
    return table.select("name", "smiles", "mpC", "source")


def freesolv(content: bytes) -> pl.DataFrame:
    names = ["id", "smiles", "name", "expt", "expt_uncertainty", "calc", "calc_uncertainty"]
    lines = [line for line in content.decode().splitlines() if not line.startswith("#")]
    return pl.DataFrame([line.split("; ")[:7] for line in lines], names, orient="row")


def smipoly(content: bytes) -> pl.DataFrame:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        table = pl.read_csv(archive.read(archive.namelist()[0]), infer_schema=False)
    units = table.select(pl.col("polym").alias("smiles"), "polymer_class", "mon1", "mon2")
    linear = units.filter(pl.col("smiles").str.count_matches("*", literal=True) == 2)
    monomers = pl.concat_str("mon1", "mon2", separator=".", ignore_nulls=True)
    distinct = linear.unique("smiles", keep="first", maintain_order=True)
    return distinct.with_columns(monomers=monomers)


def smipoly_monomers(content: bytes) -> pl.DataFrame:
    return _csv(content).select(smiles="SMILES", name="IUPACName", pubchem="comID")


def bicerano(content: bytes) -> pl.DataFrame:
    table = _csv(content.decode("cp949").encode()).select(
        name="Polymer", smiles="SMILES", bigsmiles="BigSMILES", glass_transition="Tg (K) exp"
    )
    return curation.curated(curation.with_confirmed_structures(table), ["glass_transition"])


def polyarena(content: bytes) -> pl.DataFrame:
    """Its glass transitions are copies of Bicerano's."""
    table = pl.read_csv(content, comment_prefix="%", null_values="NaN", infer_schema_length=None)
    return curation.curated(table.select("name", "smiles", "density"), ["density"])


def openpoly(content: bytes) -> pl.DataFrame:
    """Its other columns are computed, copied from one another, or of filled and processed goods."""
    published = _csv(content)
    table = published.select(
        pl.col("Name").alias("name"),
        pl.col("PSMILES").alias("smiles"),
        *(pl.col(column).alias(name) for column, name in OPENPOLY.items()),
        values_reported=pl.sum_horizontal(pl.selectors.float().is_not_null()),
    )
    names = list(OPENPOLY.values())
    table = curation.without_false_melting_points(curation.with_named_structures(table))
    table = curation.without_oriented_films(curation.one_synonym_each(table, names))
    return curation.curated(table, names)


def msa(*gases: bytes) -> pl.DataFrame:
    table = _side_by_side(dict(zip(GASES.values(), gases, strict=True)))
    return curation.curated(curation.without_fast_methane(table), list(GASES.values()))


def khazana(*files: bytes) -> pl.DataFrame:
    table = _side_by_side(dict(zip(KHAZANA.values(), files, strict=True)))
    table = curation.without_stray_ionization_energies(table)
    return curation.curated(table, list(KHAZANA.values()))


def khazana_crystallinity(content: bytes) -> pl.DataFrame:
    table = _csv(content).select("smiles", crystallization_tendency="value")
    return curation.curated(table, ["crystallization_tendency"])


def simulated_tg(content: bytes) -> pl.DataFrame:
    kelvin = pl.col("Tg (C)") + _ZERO_CELSIUS_K
    table = _csv(content).select(smiles="SMILES", glass_transition=kelvin)
    return curation.curated(table, ["glass_transition"])


def free_volume(content: bytes) -> pl.DataFrame:
    """Its glass transitions are those of `simulated_tg`. Its other columns name no method."""
    table = _csv(content).select(smiles="SMILES", free_volume="FFV").drop_nulls()
    return curation.curated(table, ["free_volume"])


def _csv(content: bytes) -> pl.DataFrame:
    return pl.read_csv(content, infer_schema_length=None)


def _side_by_side(files: Mapping[str, bytes]) -> pl.DataFrame:
    """From a file of structures and values for each property. A repeat keeps a row of its own."""
    repeat = pl.int_range(pl.len()).over("smiles").alias("repeat")
    joined, *others = (
        _csv(content).select(pl.nth(0).alias("smiles"), pl.nth(1).alias(name)).with_columns(repeat)
        for name, content in files.items()
    )
    for other in others:
        joined = joined.join(
            other, ["smiles", "repeat"], "full", coalesce=True, maintain_order="left_right"
        )
    return joined.drop("repeat")
