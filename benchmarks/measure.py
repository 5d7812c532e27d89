"""What the benchmarks share: running a command and measuring it with all its children."""

import contextlib
import resource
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


def polyscout(workspace: Path, *arguments: object) -> Cost:
    command = [sys.executable, "-m", "polyscout", "--workspace", workspace, *arguments]
    start, cpu, peak = time.perf_counter(), _children_cpu(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.03)
    if process.returncode:
        raise SystemExit(f"polyscout {arguments[0]} failed")
    return Cost(time.perf_counter() - start, _children_cpu() - cpu, peak / 1e9)
