"""Chain NEMD against the published values, plain time steps and the reference protocol's cost.

uv run python benchmarks/nemd.py WORKSPACE [published|timestep|cost|seeds ...]

It takes about two CPU hours, and resumes where it was stopped.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from threading import Event

import numpy as np
import polars as pl

import polyscout
from polyscout.md.engine import Engine
from polyscout.md.nemd import scripts
from polyscout.md.nemd.layout import Layout
from polyscout.md.presets import configure
from polyscout.md.runner import Run

PUBLISHED = {"*CC(*)CC": 2.7, "*CC(*)C": 4.0, "*CC*": 39.0, "*C(F)(F)C(*)(F)F": 52.2}
RESPA = {"rigid_hydrogens": False, "respa": True}
PLAIN = {"rigid_hydrogens": False, "timestep_fs": 0.5}
# The reference: 0.25 fs and 10 Å for 5 ns, of which 2.5 are averaged, at this heat rate.
REFERENCE_PS, REFERENCE_AVERAGED_PS, REFERENCE_RATE = 5000, 2500, 0.05
SHOWN = ("smiles", "chain_tc", "chain_tc_stderr", "converged", "cpu_s")


def simulate(units: list[str], preset: str = "standard", **settings: object) -> pl.DataFrame:
    return polyscout.simulate(
        "chain-tc", units, preset=preset, settings=settings, workspace=sys.argv[1]
    )


def published() -> None:
    """Each stops at three replicas, which is enough for a factor of 2."""
    print(
        simulate(list(PUBLISHED), max_replicas=3)
        .select(SHOWN)
        .with_columns(published=pl.Series(list(PUBLISHED.values())))
    )


def timestep() -> None:
    """On chains of `quick`'s length, since plain steps cost four times as much."""
    units = ["*CC*", "*CCO*", "*OCC(*)=O"]
    plain = simulate(units, "quick", **PLAIN).select(SHOWN)
    print("plain 0.5 fs", plain)
    for name, settings in (("standard's rRESPA", RESPA), ("quick's rigid bonds", {})):
        rows = simulate(units, "quick", **settings).select(SHOWN)
        combined = np.hypot(rows["chain_tc_stderr"], plain["chain_tc_stderr"])
        gaps = (rows["chain_tc"] - plain["chain_tc"]) / combined
        print(name, rows, "differences in standard errors:", gaps.to_list())


def _seconds_per_ps(folder: Path, preset: str) -> float:
    """Both are timed here, one after the other, from the same checkpoint."""
    layout = Layout.model_validate_json((folder / "chain.json").read_bytes())
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(folder / "02-tune.restart", scratch)
        for steps in (1000, 11_000):  # The difference leaves out the start-up.
            timestep_fs = configure("chain-tc", preset, {})[0].timestep_fs
            duration = steps * timestep_fs / 1000
            settings = configure(
                "chain-tc", preset, {"stage_ps": duration, "sample_ps": duration / 4}
            )[0]
            stage = scripts.flux(settings, layout, "timed", "02-tune", REFERENCE_RATE)
            cutoffs = (
                f"pair_style lj/gromacs/coul/gromacs {settings.cutoff_a - 2} {settings.cutoff_a}"
            )
            script = Path(scratch, "timed.in")
            script.write_text(stage.script.replace("neighbor 2.0", f"{cutoffs}\nneighbor 2.0"))
            seconds = Engine.find().run(script, float("inf"), Event(), lambda step: None)
            costs.append((seconds, stage.steps * timestep_fs / 1000))
    return (costs[1][0] - costs[0][0]) / (costs[1][1] - costs[0][1])


def cost() -> None:
    folder = Path(simulate(["*CC*"], max_replicas=3)["folder"].item())
    run = Run.load(folder)
    details, error = run.outcome.details, run.outcome.stderr / run.outcome.value
    # The noise in the gradient does not depend on the time step or on the heat rate; the signal does.
    wanted = error * details["heat_rate_ev_ps"] / REFERENCE_RATE
    wanted *= (details["averaged_ps"] / REFERENCE_AVERAGED_PS) ** 0.5
    run_ps = run.steps * run.settings["timestep_fs"] / 1000
    # A smaller error takes more replicas, each with its own equilibration.
    standard_s = run_ps * max((error / wanted) ** 2, 1) * _seconds_per_ps(folder, "standard")
    reference_s = REFERENCE_PS * _seconds_per_ps(folder, "published")
    print(f"reference: {wanted:.1%} in {reference_s / 60:.0f} CPU min")
    print(f"standard: {error:.1%} after {run_ps:.0f} ps; ", end="")
    print(f"{standard_s / 60:.1f} CPU min to match, ratio {reference_s / standard_s:.1f}")


def seeds() -> None:
    units = ["*CC*", "*CCO*", "*c1ccc(*)s1", "*OCC(*)=O"]
    runs = pl.concat(simulate(units, "quick", seed=10 * seed + 1) for seed in range(5))
    table = runs.group_by("smiles").agg(
        mean=pl.col("chain_tc").mean(),
        scatter=pl.col("chain_tc").std(),
        claimed=(pl.col("chain_tc_stderr") ** 2).mean().sqrt(),
    )
    print(
        table,
        "scatter over error bar, pooled:",
        ((table["scatter"] / table["claimed"]) ** 2).mean() ** 0.5,
    )


if __name__ == "__main__":
    with polyscout.session(sys.argv[1]):
        for part in (published, timestep, cost, seeds):
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part()
