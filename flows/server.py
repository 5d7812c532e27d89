"""Finding or starting the workspace's Prefect server.

Every command that uses the server holds a shared lock. The server ends when no one holds it, so
commands can share one, and even a killed command leaves none behind.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from polyscout.store.workspace import Workspace

# Locks: held by each user, by the server while it lives, and while either comes or goes.
USERS, ALIVE, DOOR = "prefect-users", "prefect-alive", "prefect-door"
_STOP_WITHIN_S = 20


@contextmanager
def prefect_server(workspace: Workspace, ui: bool = False) -> Iterator[str]:
    """The API's address. A server that is still starting queues the requests that it gets."""
    if url := os.environ.get("PREFECT_API_URL"):
        yield url
        return
    address = workspace.folder("prefect") / "url.txt"
    process = None
    try:
        with ExitStack() as using:
            with workspace.lock(DOOR):
                using.enter_context(workspace.lock(USERS, shared=True))
                if not workspace.is_locked(ALIVE):
                    process, url = _start(workspace, ui)
                    address.write_text(url)
                url = address.read_text()
            yield url
    finally:
        _wait_for_stop(workspace, process)


def prefect_home(workspace: Workspace) -> dict[str, str]:
    """Prefect's state is kept in the workspace, but no setting is read there: a logging file can run code."""
    nowhere = f"{os.devnull}/none"
    return {
        "PREFECT_HOME": str(workspace.folder("prefect")),
        "PREFECT_PROFILES_PATH": nowhere,
        "PREFECT_LOGGING_CONFIG_PATH": nowhere,
    }


def _start(workspace: Workspace, ui: bool) -> tuple[subprocess.Popen[bytes], str]:
    home = workspace.folder("prefect")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        workspace.lock(ALIVE) as alive,
        (home / "server.log").open("w") as log,
    ):
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        inherited = {key: value for key, value in os.environ.items() if "PREFECT_" not in key}
        settings = {
            **prefect_home(workspace),
            "PREFECT_API_URL": f"{origin}/api",
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": (
                f"sqlite+aiosqlite:///{quote(str(home / 'prefect.db'))}"
            ),
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(ui),  # Automations can call webhooks.
            "PREFECT_SERVER_UI_ENABLED": str(ui),
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.folder("spill", "prefect-ui")),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        command = [sys.executable, "-P", "-m", "polyscout.flows.server_process"]
        process = subprocess.Popen(
            [*command, str(workspace.root), str(listener.fileno())],
            # The child keeps `alive` locked for as long as it lives.
            pass_fds=(listener.fileno(), alive),
            env=inherited | settings,
            cwd=Path(__file__).parent,  # Where Prefect finds no one's settings file.
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    return process, f"{origin}/api"


def _wait_for_stop(workspace: Workspace, process: subprocess.Popen[bytes] | None) -> None:
    """Return once the server has gone, or at once if another command still uses it."""
    deadline = time.monotonic() + _STOP_WITHIN_S
    while time.monotonic() < deadline:
        with workspace.lock(DOOR):
            if workspace.is_locked(USERS):
                return
            if not workspace.is_locked(ALIVE):
                break
        time.sleep(0.05)
    if process:
        process.kill()
        process.wait()
