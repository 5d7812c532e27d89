"""The batches of simulations that live commands are running."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from uuid import uuid4

import polars as pl

from polyscout.md.runner import Run
from polyscout.store.parts import now
from polyscout.store.simulations import Simulation
from polyscout.store.workspace import Workspace


@contextmanager
def batch_under_way(workspace: Workspace, plans: list[Simulation]) -> Iterator[str]:
    """Hold a lock whose file lists the batch. Its simulations stop once the lock is free."""
    name = f"batch-{uuid4().hex}"
    path = workspace.folder("locks") / name
    rows = [
        {
            "simulation_id": p.simulation_id,
            "smiles": p.smiles,
            "fidelity": p.fidelity,
            "protocol": p.protocol.name,
        }
        for p in plans
    ]
    try:
        with workspace.lock(name) as descriptor:
            os.write(descriptor, json.dumps({"created": now().isoformat(), "rows": rows}).encode())
            yield name
    finally:
        path.unlink()


def under_way(workspace: Workspace, ended: Mapping[str, datetime]) -> pl.DataFrame:
    """The simulations that live batches have yet to end, given when each last `ended`."""
    rows = []
    for path in workspace.folder("locks").glob("batch-*"):
        # It may be just ending, or just beginning.
        with suppress(FileNotFoundError, json.JSONDecodeError):
            batch = json.loads(path.read_bytes())
            began = datetime.fromisoformat(batch["created"])
            for row in batch["rows"] if workspace.is_locked(path.name) else ():
                if ended.get(key := row["simulation_id"], began) <= began:
                    run = Run.load(workspace.root / "simulations" / key)
                    running = path.with_name(key).exists() and workspace.is_locked(key)
                    rows.append(
                        row
                        | {
                            "status": "running" if running else "queued",
                            "cpu_s": run.cpu_s if run else 0.0,
                        }
                    )
    return pl.DataFrame(rows)
