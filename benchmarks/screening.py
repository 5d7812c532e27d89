"""The cost of `screen` and `predict` beside the published pipeline's, in one run.

uv run python benchmarks/screening.py
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from measure import SHARED, polyscout


def scaling(space: Path, everything: pl.DataFrame, library: Path, out: Path) -> None:
    """A tenth of the library, and all of it on one core."""
    for size, jobs in ((len(everything) // 10, "2"), (len(everything), "1")):
        everything.sample(size, seed=0, shuffle=True).write_csv(library)
        os.environ["POLYSCOUT_JOBS"] = jobs
        for verb in ("screen", "predict"):
            print(
                f"{verb} {size:,} on {jobs} core(s)",
                polyscout(space, verb, "chain_tc", library, "-o", out),
                flush=True,
            )


def main() -> None:
    everything = pl.read_csv(SHARED / "data/library/smipoly.csv.gz")
    aromatic = everything.filter(pl.col("smiles").str.contains("c"))
    with tempfile.TemporaryDirectory() as scratch:
        space, library, out = (Path(scratch, name) for name in ("space", "in.csv", "out.csv"))
        polyscout(space, "fetch", "chain-tc", "--mirror", SHARED / "data/mirror")
        print("train", polyscout(space, "train", "chain_tc"))
        print("predict one", polyscout(space, "predict", "chain_tc", "-s", "*CC*"))
        print("help", polyscout(space, "--help"))
        for name, table in (("all", everything), ("aromatic", aromatic)):
            table.write_csv(library)
            tool = [sys.executable, str(SHARED / "tools/screening_baselines.py"), str(library)]
            baselines = json.loads(subprocess.check_output(tool))
            for verb in ("screen", "predict"):
                cost = polyscout(space, verb, "chain_tc", library, "-o", out)
                each_ms = 1000 * cost.cpu_s / len(table)
                ratio = baselines["published_ms"] / each_ms
                print(f"{verb} {name} ({len(table):,}): {each_ms:.3f} ms, {ratio:.0f} times")
                print("   ", cost, baselines, flush=True)
        scaling(space, everything, library, out)


if __name__ == "__main__":
    main()
