"""What the benchmarks share: running a command and measuring it with all its children."""

import contextlib
import resource
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_gb: float


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def polyscout(workspace: Path, *arguments: object, serving: int | None = None) -> Cost:
    """A command that is `serving` a port is measured until that answers."""
    command = [sys.executable, "-m", "polyscout", "--workspace", workspace, *arguments]
    start, cpu, peak = time.perf_counter(), _children_cpu(), 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        if serving and _answers(serving):
            process.terminate()
            process.wait()
        time.sleep(0.1 if time.perf_counter() - start > 2 else 0.02)
    if process.returncode and not serving:
        raise SystemExit(f"polyscout {arguments[0]} failed: {process.stderr.read().decode()}")
    return Cost(time.perf_counter() - start, _children_cpu() - cpu, peak / 1e9)
