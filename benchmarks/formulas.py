"""Planted laws among ten columns, with 1% noise: are they found, and how quickly?

uv run python benchmarks/formulas.py [SEED [LAW ...]]
"""

import sys
import time

import numpy as np
import polars as pl
import sympy

from polyscout.models.dataset import Dataset
from polyscout.models.formula.front import Effort, find_front

LAWS = (
    "2.5*a*b - 0.7*g",
    "3*a*exp(-0.8*f) + 1",
    "a*b/(1 + 0.5*c**2)",
    "sqrt(a**2 + 2*b**2)*f",
    "0.4*f*g/h**2 + log(i)",
    "(a - b)**2/f",
    "a*sin(1.5*b) + c",
    "(a + 2*b)/(f + g)",
)
NAMES = tuple("abcdefghij")  # The first five take both signs.

if __name__ == "__main__":
    rng = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    for law in sys.argv[2:] or LAWS:
        x = np.hstack([rng.uniform(-3, 3, (1300, 5)), rng.uniform(0.5, 4, (1300, 5))])
        y = sympy.lambdify(NAMES, law)(*x.T)
        noisy = y[:300] + rng.normal(0, 0.01 * y.std(), 300)
        data = Dataset(pl.DataFrame(), (), NAMES, x[:300], noisy, np.arange(300))
        start = time.monotonic()
        found = find_front(data, Effort(), 0).suggested
        r2 = 1 - np.mean((found.model(data).members(x[300:])[:, 0] - y[300:]) ** 2) / y[300:].var()
        print(
            f"{law}: R² {r2:.4f} on new rows in {time.monotonic() - start:.0f} s, {found.expression}",
            flush=True,
        )
