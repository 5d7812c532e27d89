"""Several recipes on the same folds, with paired confidence intervals."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polyscout.models.evaluation import score

_RESAMPLES = 2000
_TAILS = (0.025, 0.975)


def compare_predictions(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """One row for each recipe, best first, from out-of-fold tables of the same rows.

    The 95% intervals come from resampling whole groups, the same ones for every recipe.
    """
    groups = np.unique(next(iter(tables.values()))["group"], return_inverse=True)[1]
    squares = [((t["observed"] - t["prediction"]) ** 2).to_numpy() for t in tables.values()]
    sums = np.column_stack([np.bincount(groups, part) for part in (*squares, np.ones(len(groups)))])
    rng = np.random.default_rng(0)
    totals = np.array(
        [sums[rng.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(_RESAMPLES)]
    )
    resampled = np.sqrt(totals[:, :-1] / totals[:, -1:])
    table = pl.DataFrame(
        [{"recipe": name, **score(rows).model_dump()} for name, rows in tables.items()]
    )
    best = int(table["rmse"].to_numpy().argmin())
    low, high = np.quantile(resampled, _TAILS, axis=0)
    gap_low, gap_high = np.quantile(resampled - resampled[:, [best]], _TAILS, axis=0)
    return table.with_columns(
        rmse_low=low,
        rmse_high=high,
        rmse_gap=pl.col("rmse") - pl.col("rmse").min(),
        gap_low=gap_low,
        gap_high=gap_high,
        worse_than_best=gap_low > 0,
    ).sort("rmse", maintain_order=True)
