"""The cost of `starter`, its models' errors out of fold, and what they say of well-known polymers.

uv run python benchmarks/starter.py [WORKSPACE]

A workspace that is trained already is only scored.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from measure import SHARED, polyscout

from polyscout import predict, query
from polyscout.models.trained import read_info
from polyscout.models.training_set import scored_rows

POLYMERS = ("PS", "PMMA", "PC", "PET", "PEEK", "Kapton", "nylon 6", "PTFE", "PDMS", "PE")


def scores(folder: Path) -> dict[str, object]:
    info, rows = read_info(folder), scored_rows(folder)
    return {
        "property": info.prop.name,
        "level": info.fidelity,
        "materials": info.materials,
        "suspects": info.suspects,
        "mae": (rows["prediction"] - rows["observed"]).abs().mean(),
        "rmse": info.scores.rmse,
        "unit": "log2" if info.prop.scale == "log2" else info.prop.unit,
        "r2": info.scores.r2,
        "coverage": info.scores.coverage,
    }


def main(workspace: Path) -> None:
    run = (workspace, "starter", "--mirror", SHARED / "data/mirror")
    print("first run:", polyscout(*run), flush=True)
    print("second run:", polyscout(*run))
    print("profile:", polyscout(workspace, "profile", "-s", "PEEK"))
    models = query("SELECT property, model_id FROM champions ORDER BY ALL", workspace=workspace)
    print(pl.DataFrame(scores(workspace / "models" / each) for each in models["model_id"]))
    found = predict(
        list(models["property"]), pl.DataFrame({"smiles": POLYMERS}), workspace=workspace
    )
    rounded = pl.col("prediction").round_sig_figs(3).cast(pl.String)
    cells = found.with_columns(
        cell=rounded + pl.when("in_domain").then(pl.lit("")).otherwise(pl.lit("*"))
    )
    print(cells.pivot("smiles", index="property", values="cell"), "* outside the domain")


if __name__ == "__main__":
    table = pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, fmt_str_lengths=40)
    with table, tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
