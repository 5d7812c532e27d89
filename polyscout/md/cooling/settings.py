"""The settings of the cooling protocol. The defaults are the `standard` preset."""

from typing import Any

from pydantic import Field

from polyscout.chains.builder import MAX_ATOMS
from polyscout.md.cells.settings import CellSettings


class CoolingSettings(CellSettings):
    atoms: int = Field(default=4000, ge=100, le=MAX_ATOMS)
    chain_atoms: int = Field(default=500, ge=20, le=MAX_ATOMS)
    # By default the start is searched for: where the cell is a liquid that does not boil.
    start_k: float | None = Field(default=None, ge=50, le=1200)
    end_share: float = Field(default=0.2, gt=0, lt=1)  # The last temperature over the first.
    temperatures: int = Field(default=25, ge=8, le=500)
    melt_ps: float = Field(default=100.0, ge=0.5)
    hold_ps: float = Field(default=100.0, ge=0.5)  # At each temperature; the last two thirds count.


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "atoms": 1200,
        "chain_atoms": 400,
        "squeeze_ps": 12,
        "temperatures": 20,
        "melt_ps": 30,
        "hold_ps": 24,
    },
    "standard": {},
    # The paper's main text gives no sizes or times, so these are customary ones.
    "published": {
        "atoms": 10_000,
        "cutoff_a": 12,
        "pppm_accuracy": 1e-5,
        "melt_ps": 1000,
        "hold_ps": 500,
    },
}
