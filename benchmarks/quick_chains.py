"""The `quick` results that ship with the package.

uv run python benchmarks/quick_chains.py                     compare them with the published set
uv run python benchmarks/quick_chains.py WORKSPACE [UNITS]   compute them again, in 2 CPU hours
"""

import json
import sys
from pathlib import Path

import polars as pl
from measure import SHARED

import polyscout
from polyscout.data.bundled import QUICK_CHAINS, QUICK_SETTINGS
from polyscout.md.presets import configure
from polyscout.md.runner import Run

DATA = SHARED / "data/chain_tc"
KEPT = (
    "chain_tc",
    "chain_tc_stderr",
    "cross_section_a2",
    "orientation_order",
    "backbone_rotation_deg",
)


def compute(workspace: str, units: str | Path = QUICK_CHAINS) -> None:
    smiles = pl.read_csv(units).select("smiles")
    rows = polyscout.simulate("chain-tc", smiles, preset="quick", workspace=workspace)
    good = rows.filter("converged")
    print(rows.join(good, "smiles", "anti").select("smiles", "chain_tc", "doubts", "error").rows())
    table = good.select("smiles", pl.col(KEPT).round_sig_figs(4), pl.col("cpu_s").round().cast(int))
    table.sort("chain_tc", descending=True).write_csv(QUICK_CHAINS)
    protocol, run = configure("chain-tc", "quick", {})[0], Run.load(Path(good["folder"][0]))
    record = {"key": protocol.key, "settings": protocol.model_dump(), "versions": run.versions}
    QUICK_SETTINGS.write_text(json.dumps(record, indent=2) + "\n")


def compare() -> None:
    areas = pl.read_csv(DATA / "published_20_descriptors.csv", columns=["id", "Cross-sectional"])
    theirs = polyscout.identify(pl.read_csv(DATA / "chain_tc.csv").join(areas, "id"))
    theirs = theirs.group_by("material_id").agg(
        published=pl.col("chain_tc").log().mean().exp(), area=pl.col("Cross-sectional").mean()
    )
    both = polyscout.identify(pl.read_csv(QUICK_CHAINS)).join(theirs, "material_id")
    both = both.with_columns(ratio=pl.col("chain_tc") / pl.col("published")).sort("ratio")
    spearman = both.select(pl.corr("chain_tc", "published", method="spearman")).item()
    print(
        f"{len(both)} in both; Spearman {spearman:.3f}; median ratio {both['ratio'].median():.2f}"
    )
    slack = pl.col("area") / pl.col("cross_section_a2")  # High where their dimer was coiled.
    print(
        "Spearman of the ratio with that of the areas:",
        both.select(pl.corr("ratio", slack, method="spearman")).item(),
    )
    conductance = (
        pl.col("chain_tc") * pl.col("cross_section_a2"),
        pl.col("published") * pl.col("area"),
    )
    print(
        "Spearman without the areas:", both.select(pl.corr(*conductance, method="spearman")).item()
    )
    for row in pl.concat([both.head(8), both.tail(8)]).iter_rows(named=True):
        print(f"{row['chain_tc']:6.1f} against {row['published']:6.1f}  {row['smiles']}")


if __name__ == "__main__":
    compute(*sys.argv[1:]) if sys.argv[1:] else compare()
