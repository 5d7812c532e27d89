"""Verbs that start servers. Each is a context manager: its servers end when it is left."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory

import httpx

from polyscout.children import child
from polyscout.errors import PolyscoutError
from polyscout.flows.engine import orchestrated, public_address
from polyscout.flows.server import prefect_home, prefect_server
from polyscout.store.workspace import Location, Workspace

LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT, _MLFLOW_PORT = 8501, 5000
_START_WITHIN_S = 180


@dataclass
class Services:
    workspace: Workspace
    stack: ExitStack
    addresses: dict[str, str] = field(default_factory=dict)
    processes: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)

    def start(self, name: str, arguments: list[str], **env: str) -> None:
        log = self.workspace.folder("logs") / f"{name}.log"
        command = [sys.executable, "-P", "-m", *arguments]
        # Servers read settings and import modules where they start, so that folder must be empty.
        home = self.stack.enter_context(
            TemporaryDirectory(dir=self.workspace.folder("spill"), ignore_cleanup_errors=True)
        )
        self.processes[name] = self.stack.enter_context(child(command, log, os.environ | env, home))

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise PolyscoutError(
                    f"The {name} has stopped. See {self.workspace.root / 'logs' / name}.log"
                )

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + _START_WITHIN_S
        waiting = [url for name, url in self.addresses.items() if name in self.processes]
        while waiting:
            self.check()
            if time.monotonic() > deadline:
                raise PolyscoutError(
                    f"{waiting[0]} does not answer. See {self.workspace.root / 'logs'}"
                )
            try:
                httpx.get(waiting[0], trust_env=False)
                waiting.pop(0)
            except httpx.TransportError:
                time.sleep(0.2)

    def wait(self) -> None:
        """Until Ctrl-C, or until a server fails."""
        while True:
            self.check()
            time.sleep(0.5)


def _port(host: str, asked: int | None, usual: int) -> int:
    """The port that was asked for; else the usual one, or any that is free."""
    for port in (usual, 0) if asked is None else (asked,):
        try:
            with socket.create_server((host, port)) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            cause = error
    raise PolyscoutError(
        f"Cannot listen on {host}, port {port} ({cause}). Choose another with --port."
    )


def _start_dashboard(services: Services, host: str, port: int | None) -> None:
    chosen = _port(host, port, _DASHBOARD_PORT)
    links = os.environ.get("POLYSCOUT_LINKS") or json.dumps(services.addresses)
    arguments = ["polyscout.dashboard", host, str(chosen)]
    services.start(
        "dashboard",
        arguments,
        POLYSCOUT_WORKSPACE=str(services.workspace.root),
        POLYSCOUT_LINKS=links,
    )
    services.addresses["dashboard"] = f"http://{LOOPBACK if host == '0.0.0.0' else host}:{chosen}"


@contextmanager
def open_dashboard(
    *, port: int | None = None, host: str = LOOPBACK, workspace: Location = None
) -> Iterator[Services]:
    """The dashboard alone."""
    with ExitStack() as stack:
        services = Services(Workspace.open(workspace), stack)
        _start_dashboard(services, host, port)
        services.wait_until_up()
        yield services


@contextmanager
def serve(
    *,
    every_minutes: float = 60,
    port: int | None = None,
    host: str = LOOPBACK,
    workspace: Location = None,
) -> Iterator[Services]:
    """Prefect with the retraining schedule, the MLflow UI and the dashboard.

    A server that `PREFECT_API_URL` or `MLFLOW_TRACKING_URI` names is used in place of our own.
    `host` and `port` are the dashboard's.
    """
    if not 0.1 <= every_minutes <= 1e6:
        raise PolyscoutError("--every takes the minutes between two retrainings, from 0.1 up.")
    _port(host, port, 0)
    with ExitStack() as stack:
        opened = Workspace.open(workspace)
        stack.enter_context(opened.exclusive("serve", "serving this workspace"))
        services = Services(opened, stack)
        url = stack.enter_context(prefect_server(opened, ui=True))
        services.addresses["prefect"] = public_address(url).removesuffix("/").removesuffix("/api")
        _start_mlflow(services)
        _start_dashboard(services, host, port)
        with orchestrated(opened):  # Returns once the server answers.
            own = {} if os.environ.get("PREFECT_API_URL") else prefect_home(opened)
        arguments = ["polyscout.flows.schedule", str(opened.root), str(every_minutes)]
        services.start("schedule", arguments, PREFECT_API_URL=url, **own)
        opened.folder("inbox")
        services.wait_until_up()
        yield services


def _start_mlflow(services: Services) -> None:
    from polyscout.store.tracking import Tracker

    uri = Tracker(services.workspace).client.tracking_uri
    if uri.startswith("http"):
        services.addresses["mlflow"] = public_address(uri)
        return
    port = _port(LOOPBACK, None, _MLFLOW_PORT)
    arguments = [
        "mlflow",
        "server",
        "--host",
        LOOPBACK,
        "--port",
        str(port),
        "--workers",
        "1",
        "--no-serve-artifacts",
    ]
    artifacts = ["--default-artifact-root", str(services.workspace.folder("mlflow", "artifacts"))]
    services.start(
        "mlflow",
        [*arguments, *artifacts],
        MLFLOW_BACKEND_STORE_URI=uri,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    services.addresses["mlflow"] = f"http://{LOOPBACK}:{port}"
