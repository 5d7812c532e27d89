"""Write small packed models, and what their workspace predicts, for `test_frozen.py`.

    PYTHONPATH=tests python tests/data/make_packed.py

It adds only those that are missing. Add a case for each new kind of model, and keep the older files.
All values are made up, or model-labelled.
"""

import tempfile
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from lab_table import lab_table
from support import toy_law, toy_table, toy_units
from test_mixing import RINGS, pair, ring_table

import polyscout
from polyscout.models.mixing import fit_factors
from polyscout.models.trained import PREDICTION_COLUMNS

FOLDER = Path(__file__).with_name("packed")
STYRENE, BUTYL, NITRILE = "*CC(*)c1ccccc1", "*CC(*)C(=O)OCCCC", "*CC(*)C#N"
PAIRS = [(STYRENE, BUTYL), (NITRILE, "*CC(*)c1ccncc1"), toy_units(2), RINGS[:2], RINGS[2:4]]
ASKED = pl.DataFrame(
    {
        "smiles": [
            *toy_units(34)[28:],
            *("PS", "PEEK", "Kapton", "PDMS", "*C/C(C)=C\\C*", "*N=P(*)(Cl)Cl", "Oc1ccccc1"),
            *(pair(*each, share) for each in PAIRS for share in (0.03, 0.5, 0.9)),
            *(
                pair(*each, 0.5, kind)
                for each in PAIRS
                for kind in ("alternating", "block", "blend")
            ),
            f"{STYRENE}.{BUTYL}.{NITRILE}|0.5|0.3|0.2",
        ]
    }
)


def at(**values):
    """`ASKED`, with these values of the conditions in turn."""
    return ASKED.with_columns(
        pl.Series(name, [own[row % len(own)] for row in range(len(ASKED))])
        for name, own in values.items()
    )


def plain():
    polyscout.ingest(toy_table(30), "stiffness", unit="GPa")
    polyscout.train("stiffness")
    return "stiffness", ASKED


def conditions():
    """On the log scale, with a number and a category."""
    units, rng = toy_units(24) * 3, np.random.default_rng(0)
    celsius, gas = rng.choice([25, 60, 100], len(units)), rng.choice(["dry", "wet"], len(units))
    logs = (
        [toy_law(each) for each in units] + celsius / 30 + (gas == "wet") + rng.normal(0, 0.1, 72)
    )
    table = pl.DataFrame(
        {"smiles": units, "flux": 2**logs, "temperature (°C)": celsius, "gas": gas}
    )
    polyscout.ingest(table, "flux", conditions=["temperature (°C)", "gas"])
    polyscout.train("flux", scale="log")
    return "flux", at(temperature=["25 °C", "40 °C", "373 K", "180 °C", None], gas=["dry", "wet"])


def copolymers():
    polyscout.ingest(lab_table().unique("smiles", keep="first").drop_nulls("Tg (°C)"), "Tg")
    polyscout.train("Tg")
    return "Tg", ASKED


def copolymers_with_conditions():
    polyscout.ingest(lab_table().drop_nulls("density (g/cm3)"), "density", conditions=["Test temp"])
    polyscout.train("density")
    return "density", at(**{"Test temp": ["23 °C", "90 °C", "250 °C"]})


def many_copolymers():
    """With the model for large tables."""
    data = ring_table(list(combinations(RINGS, 2))[::-1][:80])
    polyscout.ingest(data.rows.select(smiles="canonical_smiles", level="value"), "level")
    with patch.multiple(fit_factors, MOST_ROWS=200, _FITS=2):
        polyscout.train("level", recipe={"validation": {"folds": 2}})
    return "level", ASKED


def features():
    x = np.random.default_rng(0).uniform(1, 9, (40, 3)).round(2)
    table = pl.DataFrame(x, ["filler", "cure", "gap"])
    polyscout.ingest(
        table.head(30).with_columns(wear=pl.col("filler") * pl.col("cure")),
        "wear",
        features=table.columns,
    )
    polyscout.train("wear")
    return "wear", pl.concat([table.tail(12), 3 * table.tail(2)])


def borrowing():
    table = toy_table(80)
    polyscout.ingest(table, "stiffness", unit="GPa")
    polyscout.train("stiffness")
    polyscout.ingest(table.head(24).select("smiles", wear=3 * pl.col("stiffness") + 1), "wear")
    assert polyscout.train("wear").info.borrowed
    return "wear", ASKED


def few_rows():
    """Six measured polymers correct a model of simulated ones."""
    table = toy_table(30)
    polyscout.ingest(table, "stiffness", unit="GPa", fidelity="md")
    polyscout.ingest(table.head(6).with_columns(1.1 * pl.col("stiffness") + 0.7), "stiffness")
    assert polyscout.train("stiffness").info.anchor
    return "stiffness", ASKED


CASES = (
    plain,
    conditions,
    copolymers,
    copolymers_with_conditions,
    many_copolymers,
    features,
    borrowing,
    few_rows,
)

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, polyscout.session(scratch):
        for case in CASES:
            if (path := FOLDER / f"{case.__name__}.polyscout").exists():
                continue
            with patch.dict("os.environ", POLYSCOUT_WORKSPACE=f"{scratch}/{case.__name__}"):
                name, asked = case()
                found = polyscout.predict(name, asked).select(*asked.columns, *PREDICTION_COLUMNS)
                found.write_csv(path.with_suffix(".csv"))
                polyscout.pack(name, path)
