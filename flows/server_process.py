"""The Prefect server's process: `python -m polyscout.flows.server_process WORKSPACE SOCKET`."""

import os
import socket
import sys
import threading
import time
from pathlib import Path

from polyscout.flows.server import DOOR, USERS
from polyscout.store.workspace import Workspace


def _end_when_unused(workspace: Workspace) -> None:
    while True:
        time.sleep(0.1)
        if not (workspace.root / "workspace.json").exists():
            os._exit(0)
        with workspace.lock(DOOR):
            if not workspace.is_locked(USERS):
                # Users wait for their runs to be recorded before they leave, and SQLite is
                # safe at any instant, so there is nothing to wind down.
                os._exit(0)


def main() -> None:
    workspace, listener = Workspace(Path(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))
    threading.Thread(target=_end_when_unused, args=(workspace,), daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(final=True), log_level="warning", timeout_keep_alive=30)
    uvicorn.Server(config).run(sockets=[listener])


if __name__ == "__main__":
    main()
