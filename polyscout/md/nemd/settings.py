"""The settings of chain NEMD. The defaults are the `standard` preset."""

from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from polyscout.gaff.parameters import VERSION, Version
from polyscout.md.protocol import Replicated, Timed


class NemdSettings(Timed, Replicated):
    gaff_version: Version = VERSION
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

    nvt_ps: PositiveFloat = 80.0
    nve_ps: NonNegativeFloat = 0.0
    tune_ps: PositiveFloat = 150.0
    difference_k: PositiveFloat = 120.0  # Between the reservoirs; the heat rate is tuned to it,
    heat_rate_ev_ps: PositiveFloat | None = None  # unless it is given.

    sample_ps: PositiveFloat = 10.0
    stage_ps: PositiveFloat = 200.0  # Between two checkpoints.
    settle_ps: NonNegativeFloat = 50.0  # Of heat flow, before the averaging starts.
    averaged_ps: PositiveFloat = 350.0  # In each replica.

    # A kink can outlast a run and halve its conductivity, so each replica starts from the built chain.
    replicas: int = Field(default=3, ge=1, le=100)
    max_replicas: int = Field(default=10, ge=1, le=100)
    target_error: PositiveFloat = 0.08  # The relative standard error at which no replica is added.

    seed: int = Field(default=1, ge=1, le=10**8)  # For velocities and thermostats.
    chain_seed: int = Field(default=0, ge=0, le=10**8)  # For what the SMILES leaves open.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.difference_k >= self.temperature_k:
            raise ValueError("difference_k must be below temperature_k")
        if 4 * self.sample_ps > min(self.stage_ps, self.averaged_ps):
            raise ValueError("stage_ps and averaged_ps must be at least 4 times sample_ps")
        return self


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "rigid_hydrogens": True,
        "respa": False,
        "length_nm": 24,
        "reservoir_a": 15,
        "slabs": 26,
        "nvt_ps": 30,
        "tune_ps": 50,
        "difference_k": 160,
        "sample_ps": 5,
        "stage_ps": 160,
        "settle_ps": 10,
        "averaged_ps": 150,
        "max_replicas": 5,
        "target_error": 0.15,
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
        "averaged_ps": 2500,
        "replicas": 1,
        "max_replicas": 3,
    },
}
