"""Every command and API verb on a small input, and on one ten times as large.

    python benchmarks/verbs.py [VERB ...]

A command's time includes its start and that of its servers. The API's is inside a warm session.
"""

import os
import shlex
import sys
import tempfile
import time
from contextlib import chdir, nullcontext
from pathlib import Path

import measure
import polars as pl
import psutil

import polyscout as ps

MIRROR, PORT = measure.SHARED / "data/mirror", 18501
LAB, LIBRARY = 150, 3000  # Rows of the small input.
BRIEF = {
    "length_nm": 8,
    "reservoir_a": 8,
    "slabs": 12,
    "nvt_ps": 2,
    "tune_ps": 6,
    "sample_ps": 1,
    "stage_ps": 8,
}
BRIEF |= {"settle_ps": 0, "averaged_ps": 8, "replicas": 1, "max_replicas": 1, "difference_k": 200}
SEARCH = {"generations": 3, "population": 200}
FIRST = "*CC*"
NEEDED = ("ingest", "train")


def _served(server):
    with server(port=PORT):
        pass


def _sets(settings: dict) -> str:
    return " ".join(f"--set {key}={value}" for key, value in settings.items())


def steps(size: int) -> list[tuple[str, object]]:
    """Each command, with the same as a call, in an order that works."""
    p = "chain_tc"
    return [
        ("ingest lab.csv --property chain_tc", lambda: ps.ingest("lab.csv", p)),
        ("train chain_tc", lambda: ps.train(p)),
        ("status", ps.status),
        (
            "query 'SELECT avg(value) FROM measurements'",
            lambda: ps.query("SELECT avg(value) FROM measurements"),
        ),
        ("export chain_tc -o out.csv", lambda: ps.export(p)),
        ("identify library.csv -o out.csv", lambda: ps.identify("library.csv")),
        ("featurize library.csv -o out.parquet", lambda: ps.featurize("library.csv")),
        ("forcefield lab.csv -o out.csv", lambda: ps.forcefield("lab.csv")),
        (
            f"build -s '*CC(*)C' --units {100 * size} -o out.data",
            lambda: ps.build("*CC(*)C", "out.data", units=100 * size),
        ),
        ("predict chain_tc library.csv -o out.csv", lambda: ps.predict(p, "library.csv")),
        ("screen chain_tc library.csv -o out.csv", lambda: ps.screen(p, "library.csv")),
        ("select chain_tc --method vote -o out.csv", lambda: ps.select(p, "vote")),
        (
            "compare chain_tc --recipe default --recipe tree",
            lambda: ps.compare(p, ["default", "tree"]),
        ),
        ("explain chain_tc", lambda: ps.explain(p)),
        (f"formula chain_tc {_sets(SEARCH)}", lambda: ps.formula(p, settings=SEARCH)),
        ("card chain_tc", lambda: ps.card(p)),
        ("map chain_tc", lambda: ps.chemical_map(p)),
        (
            f"enumerate phthalonitrile --sample {LIBRARY * size} -o genes.csv",
            lambda: ps.enumerate("phthalonitrile", sample=LIBRARY * size).write_csv("genes.csv"),
        ),
        ("genes chain_tc genes.csv", lambda: ps.genes(p, "genes.csv")),
        ("sample library.csv -n 50 -o out.csv", lambda: ps.sample("library.csv", 50)),
        ("campaign lab.yaml", lambda: ps.campaign("lab.yaml")),
        (f"lineage chain_tc '{FIRST}'", lambda: ps.lineage(p, FIRST)),
        ("snapshot one", lambda: ps.snapshot("one")),
        ("push remote", lambda: ps.push("remote")),
        ("pull remote", lambda: ps.pull("remote")),
        (
            "ingest more.csv --property chain_tc --fidelity other",
            lambda: ps.ingest("more.csv", p, fidelity="other"),
        ),
        ("levels chain_tc --splits 2", lambda: ps.levels(p, splits=2)),
        ("retrain --tolerance 10", lambda: ps.retrain(tolerance=10)),
        ("rollback chain_tc", lambda: ps.rollback(p)),
        ("restore one", lambda: ps.restore("one")),
        (
            f"simulate chain-tc chains.smi --preset quick {_sets(BRIEF)}",
            lambda: ps.simulate("chain-tc", "chains.smi", preset="quick", settings=BRIEF),
        ),
        ("pairs materials.csv -o out.csv", lambda: ps.pairs("materials.csv")),
        (
            f"fetch {'freesolv' if size == 1 else 'melting-points'}",
            lambda: ps.fetch("freesolv" if size == 1 else "melting-points"),
        ),
        (f"dashboard --port {PORT}", lambda: _served(ps.open_dashboard)),
        (f"serve --port {PORT}", lambda: _served(ps.serve)),
    ]


def write_inputs(size: int) -> None:
    chains = pl.read_csv(measure.SHARED / "data/chain_tc/chain_tc.csv").sample(
        fraction=1, shuffle=True, seed=0
    )
    lab = pl.concat(
        [pl.DataFrame({"smiles": [FIRST], "chain_tc": [39.0]}), chains["smiles", "chain_tc"]]
    ).head(LAB * size)
    lab.write_csv("lab.csv")
    lab.head(len(lab) // 5).with_columns(pl.col("chain_tc") * 1.3).write_csv("more.csv")
    pl.read_csv(measure.SHARED / "data/library/smipoly.csv.gz").sample(
        LIBRARY * size, seed=0
    ).write_csv("library.csv")
    Path("lab.yaml").write_text("{property: chain_tc, library: library.csv, budget: 10}")
    Path("chains.smi").write_text("".join(f"*O{'C' * length}*\n" for length in range(2, 2 + size)))
    ps.fetch("itr-materials").table.head(round(90 * size**0.5)).write_csv("materials.csv")


def run(size: int, api: bool, wanted: list[str]) -> dict[str, tuple[float, float]]:
    """Seconds and GB for each verb; for the API, the memory that the process has afterwards."""
    costs = {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs(size)
        with ps.session() if api else nullcontext():
            for command, call in steps(size):
                verb, *rest = shlex.split(command)
                if wanted and verb not in (*wanted, *NEEDED):
                    continue
                start = time.perf_counter()
                if api:
                    call()
                    cost = time.perf_counter() - start, psutil.Process().memory_info().rss / 1e9
                else:
                    found = measure.polyscout(
                        Path("polyscout-workspace"), verb, *rest, serving=PORT * ("--port" in rest)
                    )
                    cost = found.wall_s, found.peak_gb
                costs.setdefault(verb, cost)
    return costs


def main(wanted: list[str]) -> None:
    os.environ.pop("POLYSCOUT_WORKSPACE", None)
    os.environ["POLYSCOUT_MIRROR"] = str(MIRROR)
    small, large = (run(size, False, wanted) for size in (1, 10))
    run(1, True, wanted)  # Imports and compiles.
    api_small, api_large = (run(size, True, wanted) for size in (1, 10))
    print(
        "| verb | command, s | large | GB | API, s | large | growth |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for verb in small:
        times = api_small[verb][0], api_large[verb][0]
        cells = [f"{each:.1f}" for each in (small[verb][0], *large[verb])] + [
            f"{each:.2f}" for each in times
        ]
        print(f"| `{verb}`", *cells, f"{times[1] / times[0]:.1f} |", sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1:])
