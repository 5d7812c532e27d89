"""The gain from a lower fidelity level, on FreeSolv and on small sets of polymers.

The polymers' lower level is a rescaled copy with noise.

uv run python benchmarks/levels.py [FIRST_SEED [RECIPE ...]]
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from measure import SHARED

import polyscout
from polyscout.chem.identity import Structure
from polyscout.data.bundled import QUICK_CHAINS
from polyscout.descriptors.sets import SETS, column_names
from polyscout.models.dataset import Dataset
from polyscout.models.fitting import fit_recipe
from polyscout.models.recipe import load_recipe

DRAWS = 8


def dataset(table: pl.DataFrame, column: str, sets: list[str]) -> Dataset:
    structures = [Structure.from_smiles(s) for s in table["smiles"]]
    chosen = [SETS[s] for s in sets]
    x = np.hstack([each.describe(structures).values for each in chosen])
    rows = polyscout.identify(table).with_columns(fidelity=pl.lit(column))
    y = table[column].to_numpy()
    return Dataset(rows, tuple(chosen), column_names(chosen), x, y, np.arange(len(y)))


def gains(
    name: str, table: pl.DataFrame, sizes: tuple[int, int], recipe_name: str, first: int
) -> None:
    """`table` has `high` and `low`. The rows of the target level are among those of the lower one."""
    recipe, errors = load_recipe(recipe_name), []
    high = dataset(table, "high", list(recipe.descriptors))
    low = replace(high, y=table["low"].to_numpy())
    for seed in range(first, first + DRAWS):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(table))
        target = high.take(order[: sizes[0]])
        lower = low.take(order[: sizes[1]])
        test = high.take(order[sizes[1] :])
        cases = [None, lower, replace(lower, y=rng.permutation(lower.y))]
        fits = (fit_recipe(recipe, replace(target, lower=case))[0] for case in cases)
        errors.append(
            [
                np.mean((fit.estimate(test.x, test.materials()).value - test.y) ** 2) ** 0.5
                for fit in fits
            ]
        )
    alone, both, shuffled = np.mean(errors, axis=0)
    print(
        f"{name}, {recipe_name}: RMSE {alone:.3f} alone, {both:.3f} with the lower level "
        f"({both / alone - 1:+.0%}), {shuffled:.3f} with it shuffled ({shuffled / alone - 1:+.0%})"
    )


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    freesolv = pl.read_csv(SHARED / "data/multifidelity/freesolv.csv").rename(
        {"expt": "high", "calc": "low"}
    )
    for recipe in sys.argv[2:] or ["extended+polarity"]:
        gains("FreeSolv", freesolv, (58, 258), recipe, first)
    if not sys.argv[2:]:
        amorphous = pl.read_csv(
            next(SHARED.glob("data/mirror/RadonPy/**/PI1070.csv")), infer_schema_length=None
        )
        log2 = pl.col("chain_tc").log(2)
        for name, table in {
            "PI1070 density": amorphous.select("smiles", high="density"),
            "PI1070 conductivity": amorphous.select("smiles", high="thermal_conductivity"),
            "Shipped chains": pl.read_csv(QUICK_CHAINS).select("smiles", high=log2),
            "Published chains": pl.read_csv(SHARED / "data/chain_tc/chain_tc.csv").select(
                "smiles", high=log2
            ),
        }.items():
            ids = polyscout.identify(table)["material_id"]
            distinct = table.filter(ids.is_first_distinct() & ids.is_not_null()).drop_nulls()
            noise = np.random.default_rng(first).normal(
                0, 0.2 * distinct["high"].std(), len(distinct)
            )
            gains(
                name,
                distinct.with_columns(low=0.7 * pl.col("high") + 1 + noise),
                (25, 65),
                "extended",
                first,
            )
