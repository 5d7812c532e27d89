"""Phonons, amorphous cells and cooling: the tuned settings beside plain ones, in the same LAMMPS.

    python benchmarks/protocols.py FOLDER [PROTOCOL ...]

Both arms simulate the same small system for the same time. It resumes from FOLDER.
"""

import sys
from pathlib import Path

from polyscout.chem.identity import Structure
from polyscout.md.engine import Engine
from polyscout.md.presets import configure
from polyscout.md.runner import run_simulation

PLAIN_CELL = {
    "timestep_fs": 1,
    "respa": False,
    "heavy_hydrogens": False,
    "cutoff_a": 10,
    "pppm_accuracy": 1e-4,
}
SMALL_CELL = {"atoms": 600, "chain_atoms": 300, "squeeze_ps": 5}
# Structure, what makes it small, and the plain settings. For phonons those are the paper's.
CASES = {
    "phonons": ("*CC*", {"max_replicas": 4}, {"timestep_fs": 0.25, "respa": False, "cutoff_a": 10}),
    "amorphous": (
        "*CC*",
        SMALL_CELL
        | {
            "anneal_share": 0.02,
            "flux_stage_ps": 24,
            "npt_stage_ps": 9,
            "max_npt_stages": 3,
            "settle_ps": 12,
            "replicas": 1,
            "max_replicas": 1,
        },
        PLAIN_CELL,
    ),
    "cooling": (
        "N#Cc1ccccc1C#N",
        SMALL_CELL
        | {"atoms": 400, "start_k": 450, "temperatures": 10, "melt_ps": 10, "hold_ps": 8},
        PLAIN_CELL,
    ),
}


def main(folder: Path, names: list[str]) -> None:
    for name in names or CASES:
        smiles, small, plain = CASES[name]
        seconds = []
        for arm, changes in (("tuned", small), ("plain", small | plain)):
            protocol = configure(name, "quick", changes)[0]
            run = run_simulation(
                protocol, Structure.from_smiles(smiles), folder / protocol.key, Engine.find()
            )
            if not run.outcome:
                raise SystemExit(run.error)
            found = protocol.results(run.outcome)
            shown = [
                f"{key} {found[key]:.4g} ± {found[f'{key}_stderr']:.2g}"
                for key in (protocol.column, "density")
                if key in found
            ]
            seconds.append(run.cpu_s)
            print(
                f"{name}, {arm}: {', '.join(shown)}, {run.cpu_s:.0f} CPU s",
                *run.outcome.problems,
                flush=True,
            )
        print(f"{name}: {seconds[1] / seconds[0]:.1f} times cheaper", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
