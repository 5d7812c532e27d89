"""The stored value beside a prediction."""

from types import SimpleNamespace

import polars as pl
import pytest
from support import toy_table

import polyscout
from polyscout.data.levels import named_level
from polyscout.data.properties import BUILT_IN, Condition
from polyscout.models.encoding import Encoding
from polyscout.models.known import KNOWN_COLUMNS, with_known
from polyscout.store.set_aside import add_refusal

AT_25, AT_80 = '{"temperature": 25.0}', '{"temperature": 80.0}'


def known(rows, conditions=None, encoding=Encoding()):  # noqa: B008 (it is frozen)
    """Of a density in g/cm3. Each row has a level and a value, and may go on to other fields."""
    plain = {"property": "density", "material_id": "P-1", "unit": "g/cm3"}
    stored = pl.DataFrame(
        [
            plain
            | {"bound": None, "conditions": None, "fidelity": level, "value": value}
            | named_level(level).model_dump()
            | dict(*more)
            for level, value, *more in rows
        ],
        schema_overrides={"bound": pl.String, "conditions": pl.String},
    )
    info = SimpleNamespace(prop=BUILT_IN["density"], fidelity="quick", encoding=encoding)
    found = pl.DataFrame({"material_id": ["P-1", "P-2"], "in_domain": True})
    found = found.with_columns(conditions=pl.lit(conditions)) if conditions else found
    first, other = with_known(found, info, stored).select(*KNOWN_COLUMNS).rows()
    assert other == (None,) * 4
    return first


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("quick", 1.25)], (1.25, None, "simulated", "quick")),
        ([("quick", 1.25), ("standard", 1.3)], (1.3, None, "simulated", "standard")),
        ([("quick", 1.25), ("handbook", 1.42)], (1.42, None, "measured", "handbook")),
        ([("handbook", 1.42), ("experiment", 1.4)], (1.4, None, "measured", "experiment")),
        ([("lab", 1.4), ("lab", 1.5), ("lab", 14.0)], (1.5, None, "measured", "lab")),
        ([("lab", 1.2, {"bound": ">"}), ("lab", 1.4)], (1.4, None, "measured", "lab")),
        (
            [("lab", 1.2, {"bound": ">"}), ("lab", 1.3, {"bound": ">"}), ("quick", 1.0)],
            (1.3, ">", "measured", "lab"),
        ),
        ([("lab", 1500.0, {"unit": "kg/m3"})], (pytest.approx(1.5), None, "measured", "lab")),
        ([("lab", 300.0, {"unit": "K"})], (None,) * 4),
        ([("lab", 1.4, {"conditions": AT_80})], (None,) * 4),
    ],
)
def test_one_level_gives_the_known_value(rows, expected):
    assert known(rows) == expected


def test_a_known_value_is_at_the_conditions_of_the_prediction():
    learned = pl.DataFrame({"material_id": ["a", "b", "c"], "conditions": [AT_25, AT_25, AT_80]})
    encoding = Encoding.of([Condition(name="temperature", unit="degC")], learned)
    rows = [("lab", 1.4), ("lab", 1.3, {"conditions": AT_80})]
    found = (known(rows, at, encoding)[0] for at in (AT_25, AT_80, '{"temperature": 50.0}'))
    assert list(found) == [1.4, 1.3, None]


def test_predict_gives_what_stands_now_in_the_unit_shown(copy_of_trained):
    table = toy_table().head(3)
    ids = polyscout.export("stiffness").head(3)
    polyscout.retract(measurement=[ids["measurement_id"][1]])
    add_refusal(copy_of_trained, "stiffness", ids[2], "a test")  # The model has seen it: it counts.
    found = polyscout.predict("stiffness", [*table["smiles"], "*CS*", "*C("], unit="MPa")
    first, _, third = 1000 * table["stiffness"]
    assert found["known"].to_list() == pytest.approx([first, None, third, None, None])
    assert found["basis", "level"].rows() == [("measured", "experiment")] * 4 + [(None, None)]

    polyscout.ingest(
        pl.DataFrame({"smiles": ["*CS*"], "stiffness": [3.0]}), "stiffness", unit="GPa"
    )
    assert polyscout.predict("stiffness", "*SC*")["known", "known_basis"].row(0) == (3, "measured")
    add_refusal(copy_of_trained, "stiffness", polyscout.export("stiffness").tail(1), "a test")
    assert polyscout.predict("stiffness", "*SC*")["known"].item() is None
