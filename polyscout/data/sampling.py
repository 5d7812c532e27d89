"""A random sample of a table that may be larger than memory."""

import numpy as np
import polars as pl

from polyscout.data.table import ERROR, ROW, Table


def random_rows(table: Table, count: int, seed: int = 0) -> pl.DataFrame:
    """Readable rows, in their order."""
    rng, kept, keys = np.random.default_rng(seed), pl.DataFrame(), np.empty(0)
    for chunk in table.chunks():
        readable = chunk.filter(pl.col(ERROR).is_null())
        keys = np.r_[keys, rng.random(len(readable))]
        lowest = np.argsort(keys)[:count]
        kept, keys = pl.concat([kept, readable], how="diagonal")[lowest], keys[lowest]
    return kept.sort(ROW)
