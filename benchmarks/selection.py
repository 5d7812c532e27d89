"""Sequential selection beside a plain forest wrapper, on the 53 published survivors of the vote.

uv run python benchmarks/selection.py [PLAIN_RUNS]
"""

import sys
import time

import numpy as np
import polars as pl
from measure import SHARED
from sklearn.ensemble import RandomForestRegressor

from polyscout.selection.sequential import SequentialSelector

DATA = SHARED / "data/chain_tc"


def plain_run(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """The cheapest plain wrapper: one forest of 50 trees for each offer, judged out of bag."""
    kept, best = np.zeros(x.shape[1], bool), 0.0
    for candidate in np.random.default_rng(seed).permutation(len(kept)):
        kept[candidate] = True
        forest = RandomForestRegressor(50, min_samples_leaf=2, oob_score=True, random_state=seed)
        score = forest.fit(x[:, kept], y).oob_score_
        kept[candidate], best = score > best, max(score, best)
    return kept


def main() -> None:
    table = pl.read_csv(DATA / "published_264_descriptors.csv", infer_schema_length=None)
    names = (
        pl.read_csv(DATA / "published_filter_scores.csv").filter(votes=4)["descriptor"].to_numpy()
    )
    x, y = table[list(names)].to_numpy(), table["log2_chain_tc"].to_numpy()
    test = np.random.default_rng(0).permutation(len(y)) < len(y) // 3
    runs = int(sys.argv[1]) if sys.argv[1:] else 6
    SequentialSelector(runs=1).fit(x[:50], y[:50])
    start = time.process_time()
    ours = SequentialSelector().fit(x[~test], y[~test]).support_
    middle = time.process_time()
    plain = np.mean([plain_run(x[~test], y[~test], seed) for seed in range(runs)], axis=0) > 0.34
    seconds = {"ours": middle - start, "plain": (time.process_time() - middle) * 100 / runs}
    for name, kept in (("ours", ours), ("plain", plain)):
        forest = RandomForestRegressor(300, min_samples_leaf=2, random_state=0).fit(
            x[~test][:, kept], y[~test]
        )
        error = np.mean((forest.predict(x[test][:, kept]) - y[test]) ** 2)
        print(
            f"{name}: {seconds[name]:.0f} CPU s for 100 runs, {kept.sum()} kept, held-out MSE {error:.4f}"
        )
    found = set(names[SequentialSelector().fit(x, y).support_])
    published = set(pl.read_csv(DATA / "published_20_descriptors.csv").columns[1:])
    print(f"on all rows {len(found)} kept; of the published 20:", sorted(found & published))


if __name__ == "__main__":
    main()
