"""Find the few polymers worth making among millions.

The verbs are loaded on first use, so that importing this package is quick.
"""

import os
from importlib import import_module
from typing import Any

from polyscout.errors import PolyscoutError

# Several dependencies report usage unless told otherwise before they are imported.
os.environ.update(
    DO_NOT_TRACK="1",
    DVC_NO_ANALYTICS="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)

_VERBS = {
    "build": "chains",
    "campaign": "campaigns",
    "card": "models",
    "chemical_map": "maps",
    "clean": "cleaning",
    "compare": "models",
    "delete_snapshot": "versions",
    "demo": "demo",
    "enumerate": "libraries",
    "explain": "explanations",
    "export": "data",
    "featurize": "rows",
    "fetch": "data",
    "forcefield": "chains",
    "formula": "models",
    "genes": "libraries",
    "identify": "rows",
    "ingest": "data",
    "levels": "models",
    "lineage": "lineage",
    "open_dashboard": "services",
    "pack": "sharing",
    "pairs": "data",
    "predict": "rows",
    "profile": "profiles",
    "pull": "versions",
    "push": "versions",
    "query": "query",
    "rename_snapshot": "versions",
    "rename": "corrections",
    "restore": "versions",
    "retract": "corrections",
    "retrain": "campaigns",
    "rollback": "campaigns",
    "sample": "maps",
    "screen": "screening",
    "select": "models",
    "serve": "services",
    "session": "session",
    "simulate": "simulations",
    "snapshot": "versions",
    "snapshots": "versions",
    "starter": "starter",
    "status": "data",
    "train": "models",
    "undo": "corrections",
}
__all__ = ["PolyscoutError", *_VERBS]


def __getattr__(name: str) -> Any:
    if name not in _VERBS:
        raise AttributeError(f"module 'polyscout' has no attribute {name!r}")
    return getattr(import_module(f"polyscout.api.{_VERBS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
