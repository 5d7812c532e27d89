"""The store's tables. Every part is cast to these schemas before it is written.

A table may gain a column at any time: earlier parts read as null there. Any other change needs a
new format, and a step in `migration`.
"""

from typing import Any

import polars as pl

_TEXT, _REAL, _WHOLE, _TIME = pl.String, pl.Float64, pl.Int64, pl.Datetime("us")
_PREDICTED = {
    "material_id": _TEXT,
    "smiles": _TEXT,
    "prediction": _REAL,
    "lower": _REAL,
    "upper": _REAL,
    "in_domain": pl.Boolean,
    "conditions": _TEXT,
}

TABLES: dict[str, dict[str, Any]] = {
    "definitions": {
        "property": _TEXT,
        "unit": _TEXT,
        "scale": _TEXT,
        "positive": pl.Boolean,
        "features": pl.List(_TEXT),
        "conditions": _TEXT,  # JSON: the name, the unit and the categories of each.
        "withdrawn": pl.Boolean,
        "revision": _WHOLE,  # Counts this table's rows. A property's highest holds.
        "change": _WHOLE,
    },
    "materials": {"material_id": _TEXT, "kind": _TEXT, "canonical_smiles": _TEXT},
    # One version of a table, as it was read for one property; or one simulation's result.
    "sources": {
        "source_id": _TEXT,
        "source": _TEXT,
        "property": _TEXT,
        "origin": _TEXT,  # A hash of where the table was.
        "content": _TEXT,  # A hash of its materials, levels and values.
        "change": _WHOLE,
        "credit": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    # A measurement has a further record whenever it moves: to a new version of its table, to
    # another name of its property, or back after an undo. Only the last can stand.
    "records": {
        "material_id": _TEXT,
        "smiles": _TEXT,
        "property": _TEXT,
        "value": _REAL,
        "unit": _TEXT,
        "uncertainty": _REAL,
        "fidelity": _TEXT,
        "group_label": _TEXT,
        "usable": pl.Boolean,
        "source": _TEXT,
        "source_id": _TEXT,
        "row": _WHOLE,
        "cells": _TEXT,
        "measurement_id": _TEXT,
        "bound": _TEXT,  # `>` or `<`, where the true value lies beyond `value`.
        "conditions": _TEXT,  # JSON with sorted keys, so that equal conditions are equal text.
        "as_written": _REAL,  # The value before its unit was converted.
        "record": _WHOLE,  # Counts this table's rows.
        "change": _WHOLE,  # Null for a simulation's result.
    },
    "withdrawals": {"record": _WHOLE, "reason": _TEXT, "change": _WHOLE, "created": _TIME},
    "changes": {
        "change": _WHOLE,
        "action": _TEXT,
        "subject": _TEXT,
        "undoes": _WHOLE,
        "created": _TIME,
    },
    "arrivals": {"name": _TEXT, "state": _TEXT, "content": _TEXT, "created": _TIME},
    "rejections": {
        "source": _TEXT,
        "source_id": _TEXT,
        "row": _WHOLE,
        "reason": _TEXT,
        "cells": _TEXT,
    },
    # Descriptor names are case-exact and DuckDB's column names are not, so values are a list.
    "features": {
        "descriptor_set": _TEXT,
        "material_id": _TEXT,
        "descriptors": pl.List(_REAL),
        "error": _TEXT,
    },
    "descriptor_names": {"descriptor_set": _TEXT, "position": _WHOLE, "descriptor": _TEXT},
    "models": {
        "model_id": _TEXT,
        "property": _TEXT,
        "fidelity": _TEXT,
        "basis": _TEXT,
        "recipe": _TEXT,
        "version": _WHOLE,
        "materials": _WHOLE,
        "r2": _REAL,
        "rmse": _REAL,
        "coverage": _REAL,
        "mlflow_run_id": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    "promotions": {"property": _TEXT, "model_id": _TEXT, "sequence": _WHOLE, "created": _TIME},
    "screens": {
        "screen_id": _TEXT,
        "property": _TEXT,
        "model_id": _TEXT,
        "source": _TEXT,
        "unit": _TEXT,  # Of its predictions, as are the next two.
        "basis": _TEXT,
        "level": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    "simulations": {
        "simulation_id": _TEXT,
        "protocol": _TEXT,
        "fidelity": _TEXT,
        "material_id": _TEXT,
        "smiles": _TEXT,
        "status": _TEXT,
        "value": _REAL,
        "stderr": _REAL,
        "converged": pl.Boolean,
        "error": _TEXT,
        "traceback": _TEXT,
        "cpu_s": _REAL,  # Of this attempt and the earlier ones.
        "source_id": _TEXT,  # How those of a finished run's measurements begin.
        "run": _TEXT,
        "mlflow_run_id": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    "levels": {
        "property": _TEXT,
        "fidelity": _TEXT,
        "basis": _TEXT,
        "method": _TEXT,
        "method_revision": _WHOLE,
        "rank": _WHOLE,
        "former_names": pl.List(_TEXT),
        "stated": _TIME,  # When the user gave its basis. A level's latest row holds.
    },
    "predictions": {
        "screen_id": _TEXT,
        "row": _WHOLE,
        **_PREDICTED,
    },
    "decisions": {
        "property": _TEXT,
        "promoted": pl.Boolean,
        "reason": _TEXT,
        "model_id": _TEXT,  # The champion afterwards.
        "previous_model_id": _TEXT,
        "data_state": _TEXT,
        "new_rows": _WHOLE,
        "champion_rmse": _REAL,
        "challenger_rmse": _REAL,
        "tolerance": _REAL,
        "drift": pl.Boolean,
        "new_bias": _REAL,
        "new_coverage": _REAL,
        "new_outside": _REAL,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    # Every refusal by the retraining gate. store/set_aside.py says which of them still hold.
    "set_aside": {
        "property": _TEXT,
        "measurement_id": _TEXT,
        "source": _TEXT,
        "row": _WHOLE,
        "refusal": _TEXT,  # Shared by the rows that were refused together.
        "reason": _TEXT,
        "created": _TIME,
    },
    "campaigns": {
        "campaign": _TEXT,
        "settings": _TEXT,
        "file": _TEXT,
        "file_from_workspace": _TEXT,
        "created": _TIME,
    },
    "default_targets": {"campaign": _TEXT, "fidelity": _TEXT, "target": _REAL, "created": _TIME},
    "sheet_readings": {
        "campaign": _TEXT,
        "round": _WHOLE,
        "fingerprints": pl.List(_TEXT),  # Of the round's sheet in each of its formats.
        "sheet_values": _TEXT,
        "created": _TIME,
    },
    "rounds": {
        "campaign": _TEXT,
        "round": _WHOLE,
        "model_id": _TEXT,
        "screen_id": _TEXT,
        "target": _REAL,
        "funnel": _TEXT,
        "snapshot": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    "round_ends": {"campaign": _TEXT, "round": _WHOLE, "created": _TIME},
    "picks": {
        "campaign": _TEXT,
        "round": _WHOLE,
        **_PREDICTED,
        "expected_improvement": _REAL,
        "sa_score": _REAL,
    },
}

# A view comes after those that it uses.
VIEWS = {
    "measurements": "FROM records ANTI JOIN withdrawals USING (record) ORDER BY record",
    "history": """
        SELECT records.*, withdrawals.created AS withdrawn, reason
        FROM records LEFT JOIN withdrawals USING (record)
        WHERE record IN (SELECT max(record) FROM records GROUP BY measurement_id)
        ORDER BY record
    """,
    "undoable": """
        FROM changes WHERE undoes IS NULL
        AND change NOT IN (SELECT undoes FROM changes WHERE undoes IS NOT NULL)
    """,
    "properties": """
        SELECT * EXCLUDE (withdrawn, revision, change) FROM definitions
        QUALIFY revision = max(revision) OVER (PARTITION BY property) AND NOT withdrawn
        ORDER BY revision
    """,
    # Without the rows of a table that has since been replaced or withdrawn.
    "rejected": """
        FROM rejections WHERE source_id IN (SELECT screen_id FROM screens)
                           OR source_id IN (SELECT source_id FROM measurements)
        ORDER BY source, source_id, row
    """,
    "champions": """
        SELECT models.* FROM promotions JOIN models USING (model_id)
        WHERE promotions.property IN (SELECT property FROM properties)
        QUALIFY sequence = max(sequence) OVER (PARTITION BY promotions.property)
    """,
    # Repeats at one level and equal conditions, further apart than 5% and than their uncertainties allow.
    "conflicts": """
        SELECT property, fidelity, material_id, min(smiles) AS smiles, count(*) AS repeats,
               min(value) AS lowest, max(value) AS highest, conditions
        FROM measurements WHERE usable AND bound IS NULL
        GROUP BY property, fidelity, material_id, conditions
        HAVING max(value) - min(value)
               > greatest(0.05 * max(abs(value)), 3 * coalesce(max(uncertainty), 0))
    """,
}


def conform(table: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The table's columns in its types. One that the frame lacks is null."""
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in TABLES[table].items()
    )
