"""The settings of the amorphous protocol. The defaults are the `standard` preset."""

from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from polyscout.gaff.parameters import VERSION, Version
from polyscout.md.cells.settings import CellSettings
from polyscout.md.protocol import Replicated


class AmorphousSettings(CellSettings, Replicated):
    gaff_version: Version = VERSION
    aspect: float = Field(default=2.5, ge=1, le=10)
    temperature_k: float = Field(default=300.0, ge=10, le=1000)

    anneal_k: float = Field(default=600.0, ge=10, le=1000)
    anneal_share: float = Field(default=0.5, gt=0, le=10)  # Of the 21 steps' published durations.
    # At least three, until the density is steady.
    npt_stage_ps: float = Field(default=100.0, ge=0.5)
    max_npt_stages: int = Field(default=10, ge=3, le=1000)

    # Of the cell along x, for the heat flow. In a short cell the contacts steepen the whole profile.
    copies: int = Field(default=2, ge=1, le=10)
    slabs: int = Field(default=20, ge=12, le=200, multiple_of=2)
    difference_k: PositiveFloat = 80.0  # The swaps are timed to give about this.
    settle_ps: PositiveFloat = 100.0
    flux_stage_ps: PositiveFloat = 50.0
    flux_stages: int = Field(default=4, ge=1, le=1000)

    # Small cells differ more than each one's own noise suggests, so errors come from several.
    replicas: int = Field(default=3, ge=1, le=100)
    max_replicas: int = Field(default=5, ge=1, le=100)
    target_error: PositiveFloat = 0.06  # The relative standard error at which no cell is added.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.difference_k >= self.temperature_k:
            raise ValueError("difference_k must be below temperature_k")
        return self


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "atoms": 2000,
        "squeeze_ps": 12,
        "anneal_share": 0.13,
        "npt_stage_ps": 30,
        "max_npt_stages": 8,
        "difference_k": 110,
        "settle_ps": 40,
        "flux_stage_ps": 40,
        "flux_stages": 2,
        "target_error": 0.12,
    },
    "standard": {},
    "published": {
        "atoms": 10_000,
        "aspect": 1,
        "cutoff_a": 12,
        "pppm_accuracy": 1e-6,
        "squeeze_ps": 200,
        "anneal_share": 1,
        "npt_stage_ps": 500,
        "max_npt_stages": 100,
        "copies": 3,
        "settle_ps": 200,
        "flux_stages": 16,
        "replicas": 2,
    },
}
