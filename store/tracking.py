"""MLflow: the workspace's own SQLite store, or the server named by `MLFLOW_TRACKING_URI`."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import compress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import mlflow
from mlflow.entities import Metric, Param

from polyscout import progress
from polyscout.data.output import replacing
from polyscout.models.shareable import holding_rows
from polyscout.models.skill import has_skill
from polyscout.models.trained import ModelInfo, read_info
from polyscout.settings import digest
from polyscout.store.mlflow_model import save_mlflow_model, what_it_predicts
from polyscout.store.models import model_folder, safe_name
from polyscout.store.parts import staging
from polyscout.store.sharing import write_shared
from polyscout.store.sql import select
from polyscout.store.stale import are_stale
from polyscout.store.workspace import Workspace

# Where MLflow keeps absolute paths.
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)

for _name in ("mlflow", "alembic"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class Tracker:
    """All calls go through one client, so that the user's own MLflow state stays untouched."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.artifacts: str | None = None
        uri = os.environ.get("MLFLOW_TRACKING_URI")
        self.is_external = bool(uri)  # Even an address on loopback may be a tunnel.
        # Two processes that create the database at once corrupt it.
        with workspace.lock("mlflow"):
            if not uri:
                folder = workspace.folder("mlflow")
                self.artifacts = (folder / "artifacts").as_uri()
                uri = _uri(folder / "mlflow.db")
                _prepare(folder, self.artifacts)
            self.client = mlflow.MlflowClient(uri, uri)

    def _experiment(self, name: str) -> str:
        with self.workspace.lock("mlflow"):
            if found := self.client.get_experiment_by_name(name):
                if found.lifecycle_stage == "deleted":
                    self.client.restore_experiment(found.experiment_id)
                return str(found.experiment_id)
            location = self.artifacts and f"{self.artifacts}/{digest(name)}"
            return str(self.client.create_experiment(name, location))

    @contextmanager
    def run(
        self,
        experiment: str,
        name: str,
        tags: Mapping[str, str],
        succeeded: bool = True,
        parent: str | None = None,
    ) -> Iterator[str]:
        tags = {**tags, "mlflow.parentRunId": parent} if parent else tags
        created = self.client.create_run(
            self._experiment(experiment), tags=dict(tags), run_name=name
        )
        status = "FAILED"
        try:
            yield created.info.run_id
            status = "FINISHED" if succeeded else status
        finally:
            self.client.set_terminated(created.info.run_id, status)

    def log(self, run_id: str, params: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
        stamp = self.client.get_run(run_id).info.start_time
        self.client.log_batch(
            run_id,
            metrics=[Metric(key, value, stamp, 0) for key, value in metrics.items()],
            params=[Param(key, str(value)[:6000]) for key, value in _flattened(params)],
        )

    def log_curves(
        self, run_id: str, names: Sequence[str], steps: Iterable[Sequence[float]]
    ) -> None:
        stamp = int(time.time() * 1000)
        points = [
            Metric(name, float(value), stamp, step)
            for step, values in enumerate(steps, start=1)
            for name, value in zip(names, values, strict=True)
        ]
        for start in range(0, len(points), 1000):
            self.client.log_batch(run_id, metrics=points[start : start + 1000])

    def log_model_info(self, run_id: str, info: ModelInfo) -> None:
        """Every evaluation has the same keys, so that runs line up in MLflow's comparison view."""
        params = info.model_dump(mode="json", exclude={"scores", "baseline", "calibration"})
        params |= what_it_predicts(info) | {"other_levels": str(info.other_levels)}
        params["borrowed"] = ", ".join(loan.summary for loan in info.borrowed)
        baseline = {f"baseline_{name}": value for name, value in info.baseline}
        # Its keys are the user's, which MLflow may refuse.
        scaling = params["recipe"].pop("column_scaling")
        self.log(
            run_id, params | {"column_scaling": str(scaling)}, info.scores.model_dump() | baseline
        )
        self.client.log_dict(run_id, info.recipe.model_dump(mode="json"), "recipe.yaml")

    def register(self, run_id: str, folder: Path, info: ModelInfo, promoted: bool = True) -> int:
        """Register a saved model as a pyfunc, and if `promoted` as the champion; returns its version."""
        with staging(self.workspace) as scratch:
            (shared := scratch / "shared").mkdir()
            write_shared(self.workspace, folder, shared)
            save_mlflow_model(shared, run_id, scratch / "model")
            self.client.log_artifacts(run_id, str(scratch / "model"), "model")
            # The full card shows measurements, and names the files that they came from.
            card = (shared if self.is_external else folder) / "card.html"
            if card.exists():
                self.client.log_artifact(run_id, str(card))
        if self.is_external and (kinds := holding_rows(info.recipe)):
            progress.log.warning(
                f"A {kinds[0]} model consists of its training rows' descriptors and values, so "
                "those are now on the MLflow server."
            )
        name = safe_name(info.prop.name)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        with self.workspace.lock("mlflow"):
            if not self.client.search_registered_models(f"name = '{name}'"):
                self.client.create_registered_model(name)
            tags = {"model_id": folder.name} | ({} if has_skill(folder) else {"no_skill": "true"})
            tags |= what_it_predicts(info)
            version = self.client.create_model_version(name, source, run_id, tags).version
            if promoted:
                self.client.set_registered_model_alias(name, "champion", version)
        return int(version)

    def follow_champions(self) -> None:
        """Move each `champion` alias to the store's champion, registering one that MLflow lacks."""
        champions = select(self.workspace, "SELECT property, model_id FROM champions")
        for prop, model_id in champions.iter_rows():
            name, folder = safe_name(prop), model_folder(self.workspace, model_id)
            if found := self.client.search_model_versions(
                f"name = '{name}' AND tags.model_id = '{model_id}'"
            ):
                self.client.set_registered_model_alias(name, "champion", found[0].version)
                continue
            with self.run(prop, "restore", {"model_id": model_id}) as run_id:
                self.log_model_info(run_id, read_info(folder))
                self.register(run_id, folder, read_info(folder))
        self.tag_stale()

    def tag_stale(self) -> None:
        """Give the tag `stale` to the versions that are, and take it from the others."""
        for prop, model_ids in select(
            self.workspace, "SELECT property, list(model_id) FROM models GROUP BY property"
        ).iter_rows():
            name = safe_name(prop)
            stale = set(compress(model_ids, are_stale(self.workspace, model_ids)))
            for each in self.client.search_model_versions(f"name = '{name}'"):
                if each.tags.get("model_id") in stale:
                    self.client.set_model_version_tag(name, each.version, "stale", "true")
                elif each.tags.get("model_id") in model_ids and "stale" in each.tags:
                    self.client.delete_model_version_tag(name, each.version, "stale")


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _prepare(folder: Path, artifacts: str) -> None:
    """Create the database in one step, or adapt it to its new place or to a new MLflow."""
    from mlflow.store.db.utils import _upgrade_db, create_sqlalchemy_engine
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    database, note = folder / "mlflow.db", folder / "state.json"
    wanted = {"artifacts": artifacts, "mlflow": mlflow.__version__}
    found = json.loads(note.read_bytes()) if database.exists() and note.exists() else {}
    if found == wanted:
        return
    if not database.exists():
        with replacing(database) as draft:
            SqlAlchemyStore(_uri(draft), artifacts).engine.dispose()
    elif found.get("mlflow") != wanted["mlflow"]:
        # A migration that is cut short would leave it half done.
        with replacing(database) as draft:
            with closing(sqlite3.connect(database)) as old, closing(sqlite3.connect(draft)) as new:
                old.backup(new)
            _upgrade_db(engine := create_sqlalchemy_engine(_uri(draft)))
            engine.dispose()
    with closing(sqlite3.connect(database)) as connection, connection:
        # The default experiment was given the artifacts' folder when the database was made.
        (first,) = connection.execute(
            "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        ).fetchone()
        for table, column in _LOCATIONS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": first.removesuffix("/0"), "new": artifacts},
            )
    with replacing(note) as temporary:
        temporary.write_text(json.dumps(wanted))


def _uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"
