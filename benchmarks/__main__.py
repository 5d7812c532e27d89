"""Every benchmark of speed and accuracy that needs no long simulation.

uv run python benchmarks [verbs] [store_size] [screening] [accuracy]
"""

import subprocess
import sys
from pathlib import Path

for name in sys.argv[1:] or ("verbs", "store_size", "screening", "accuracy"):
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
