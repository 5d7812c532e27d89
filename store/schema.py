"""The store's tables. Every part is cast to these schemas before it is written."""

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
}

TABLES: dict[str, dict[str, Any]] = {
    "properties": {
        "property": _TEXT,
        "unit": _TEXT,
        "scale": _TEXT,
        "positive": pl.Boolean,
        "features": pl.List(_TEXT),
    },
    "materials": {"material_id": _TEXT, "kind": _TEXT, "canonical_smiles": _TEXT},
    "sources": {
        "source_id": _TEXT,
        "source": _TEXT,
        "property": _TEXT,
        "credit": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
    },
    "measurements": {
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
    },
    "rejected": {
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
        "cpu_s": _REAL,
        "run": _TEXT,
        "mlflow_run_id": _TEXT,
        "flow_run_id": _TEXT,
        "created": _TIME,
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
    "campaigns": {"campaign": _TEXT, "settings": _TEXT, "created": _TIME},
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

VIEWS = {
    "champions": """
        SELECT models.* FROM promotions JOIN models USING (model_id)
        QUALIFY sequence = max(sequence) OVER (PARTITION BY promotions.property)
    """,
    # Repeats at one level that are further apart than 5% and than their uncertainties allow.
    "conflicts": """
        SELECT property, fidelity, material_id, min(smiles) AS smiles, count(*) AS repeats,
               min(value) AS lowest, max(value) AS highest
        FROM measurements WHERE usable GROUP BY property, fidelity, material_id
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
