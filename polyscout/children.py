"""Child programs that cannot outlive us."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# Runs the command beside a reader of our pipe, which ends the whole group if the pipe closes.
_GUARD = 'exec 3<&0; (read _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'


@contextmanager
def child(
    command: Sequence[str], log: Path, env: Mapping[str, str], cwd: str | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """By default it works in the log's folder. It ends with all that it started when we leave, however we leave."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["sh", "-c", _GUARD, "sh", *command],
            cwd=cwd or log.parent,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
