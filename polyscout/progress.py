"""How long jobs say where they are. Nothing is shown unless a front end listens."""

import logging
from collections.abc import Callable

log = logging.getLogger("polyscout")  # For what a user should read before the job ends.
listeners: list[Callable[[str, float, float | None], None]] = []


def report(job: str, done: float = 0, total: float | None = None) -> None:
    for listener in listeners:
        listener(job, done, total)
