"""The settings of chain NEMD. The defaults are the `standard` preset."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from polyscout.settings import Settings


class NemdSettings(Settings):
    gaff_version: Literal["2.11", "2.2.20"] = "2.11"
    length_nm: float = Field(default=50.0, ge=4, le=1000)
    reservoir_a: float = Field(default=20.0, ge=1)
    slabs: int = Field(default=50, ge=10, le=1000)  # With the two fixed ends and two reservoirs.
    temperature_k: PositiveFloat = 300.0
    # The chain's ends are fixed at the mean length that it takes under this force.
    tension_pn: float = Field(default=400.0, ge=0, le=5000)

    timestep_fs: float = Field(default=2.0, ge=0.05, le=4)
    rigid_hydrogens: bool = False
    respa: bool = True  # Bonds at a quarter of the time step, and angles at half.
    cutoff_a: float = Field(default=8.0, ge=6, le=20)

    nvt_ps: PositiveFloat = 200.0
    nve_ps: NonNegativeFloat = 0.0
    tune_ps: PositiveFloat = 200.0
    difference_k: PositiveFloat = 120.0  # Between the reservoirs; the heat rate is tuned to it,
    heat_rate_ev_ps: PositiveFloat | None = None  # unless it is given.

    sample_ps: PositiveFloat = 10.0
    stage_ps: PositiveFloat = 250.0  # Between two checkpoints.
    settle_ps: NonNegativeFloat = 150.0  # Of heat flow, before the averaging starts.
    min_ps: PositiveFloat = 1100.0
    max_ps: PositiveFloat = 5100.0
    target_error: PositiveFloat = 0.07  # The relative standard error at which the run stops.

    seed: int = Field(default=1, ge=1, le=10**8)  # For velocities and thermostats.
    chain_seed: int = Field(default=0, ge=0, le=10**8)  # For what the SMILES leaves open.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.difference_k >= self.temperature_k:
            raise ValueError("difference_k must be below temperature_k")
        if not 2 * self.sample_ps <= min(self.stage_ps, self.min_ps) or self.min_ps > self.max_ps:
            raise ValueError("needed: 2 sample_ps <= stage_ps, and 2 sample_ps <= min_ps <= max_ps")
        return self

    def steps(self, duration_ps: float) -> int:
        return max(round(1000 * duration_ps / self.timestep_fs), 1)


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "rigid_hydrogens": True,
        "respa": False,
        "length_nm": 16,
        "reservoir_a": 15,
        "slabs": 20,
        "nvt_ps": 100,
        "tune_ps": 80,
        "sample_ps": 5,
        "stage_ps": 150,
        "settle_ps": 50,
        "min_ps": 400,
        "max_ps": 1450,
        "target_error": 0.12,
    },
    "standard": {},
    "published": {
        "timestep_fs": 0.25,
        "respa": False,
        "cutoff_a": 10,
        "nvt_ps": 1000,
        "nve_ps": 1000,
        "stage_ps": 100,
        "settle_ps": 500,
        "min_ps": 2000,
        "max_ps": 3000,
        "target_error": 0.075,
    },
}
