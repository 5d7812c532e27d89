"""The files that LAMMPS's averaging fixes write."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def read_series(path: Path) -> Array:
    """Samples by values, without the step."""
    return np.loadtxt(path, ndmin=2)[:, 1:]


def read_blocks(path: Path) -> Array:
    """Samples by chunks by values, without the chunk's number."""
    rows = [line.split() for line in path.read_text().splitlines() if not line.startswith("#")]
    size = int(rows[0][1]) + 1
    samples = [rows[start + 1 : start + size] for start in range(0, len(rows), size)]
    return np.array(samples, float)[..., 1:]
