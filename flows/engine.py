"""Running a flow against the right server, and waiting until its history is complete."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from polyscout import progress
from polyscout.errors import PolyscoutError
from polyscout.flows.server import prefect_home, prefect_server
from polyscout.store.workspace import Workspace

_START_WITHIN_S = 180
_RECORD_WITHIN_S = 30


@contextmanager
def orchestrated(workspace: Workspace) -> Iterator[None]:
    """Import and call flows inside this: the server starts while Prefect is being imported."""
    import httpx  # Not above, since the verbs that need no server import this module too.

    own = not os.environ.get("PREFECT_API_URL")
    progress.report("Starting Prefect")
    with (
        workspace.minding_the_disk(),
        workspace.at_work(),
        prefect_server(workspace) as url,
        _quiet_prefect(workspace, url, own),
    ):
        import polyscout.tasks.step  # noqa: F401 (slow, and so done while the server starts)

        _wait_until_up(workspace, url, own)
        progress.report("Starting Prefect", 1, 1)
        try:
            try:
                yield
            finally:
                _wait_until_recorded()
        except httpx.TransportError as error:
            raise PolyscoutError(
                f"The Prefect server has stopped answering ({error}). Run the command again; "
                "what it has stored is kept."
            ) from None


@contextmanager
def _quiet_prefect(workspace: Workspace, url: str, own: bool) -> Iterator[None]:
    if own and "prefect" not in sys.modules and "PREFECT_HOME" not in os.environ:
        os.environ.update(prefect_home(workspace))
    if own:  # A proxy must not be asked for our own machine.
        bypass = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
        if bypass != "*" and "127.0.0.1" not in bypass.split(","):
            os.environ["no_proxy"] = f"{bypass},127.0.0.1"
    from prefect import settings
    from prefect.logging.configuration import ensure_logging_setup

    changes: dict[Any, Any] = {
        settings.PREFECT_API_URL: url,
        settings.PREFECT_LOGGING_TO_API_ENABLED: False,
    }
    if own:
        changes[settings.PREFECT_API_KEY] = None
    ensure_logging_setup()
    handlers = {h for name in ("", "prefect") for h in logging.getLogger(name).handlers}
    consoles = [handler for handler in handlers if type(handler).__name__.startswith("Prefect")]
    # Failures reach the caller as exceptions. Our own warnings must still be shown.
    only_ours = logging.Filter(progress.log.name)
    for handler in consoles:
        handler.addFilter(only_ours)
    try:
        with settings.temporary_settings(changes):
            yield
    finally:
        for handler in consoles:
            handler.removeFilter(only_ours)


def public_address(url: str) -> str:
    """Without a user name or password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _wait_until_up(workspace: Workspace, url: str, own: bool) -> None:
    import httpx

    try:
        httpx.get(f"{url.rstrip('/')}/health", timeout=_START_WITHIN_S if own else 20)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        remedy = (
            f"See {workspace.root / 'prefect' / 'server.log'}"
            if own
            else "Start it, or unset PREFECT_API_URL to use the workspace's own"
        )
        raise PolyscoutError(
            f"The Prefect server at {public_address(url)} does not answer ({error}). {remedy}."
        ) from None


def _wait_until_recorded() -> None:
    """Task runs reach the server as events, which it records a little later."""
    from prefect import get_client

    from polyscout.tasks.step import started

    deadline = time.monotonic() + _RECORD_WITHIN_S
    final = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
    with get_client(sync_client=True) as client:
        for run_id, count in list(started.items()):
            body = {"flow_runs": {"id": {"any_": [run_id]}}, "task_runs": {"state": final}}
            while time.monotonic() < deadline:
                if client.request("POST", "/task_runs/count", json=body).json() >= count:
                    break
                time.sleep(0.05)
            del started[run_id]
    from prefect.events.worker import EventsWorker

    EventsWorker.drain_all(timeout=5)
