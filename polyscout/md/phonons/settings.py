"""The settings of the phonon protocol. The defaults are the `standard` preset."""

from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from polyscout.chains.oligomer import Tacticity
from polyscout.gaff.parameters import VERSION, Version
from polyscout.md.protocol import Replicated, Timed


class PhononSettings(Timed, Replicated):
    gaff_version: Version = VERSION
    length_nm: float = Field(default=10.0, ge=2, le=100)
    least_cells: int = Field(default=8, ge=4)  # Fewer leave no wave near the zone centre.
    tacticity: Tacticity = "syndiotactic"
    tension_pn: float = Field(default=50.0, ge=0, le=5000)  # Keeps a floppy chain from curling up.
    temperature_k: float = Field(default=2.0, gt=0, le=1000)

    timestep_fs: float = Field(default=2.0, ge=0.05, le=2.5)
    respa: bool = True
    cutoff_a: float = Field(default=8.0, ge=6, le=20)

    # At 2 K no mode shares its energy, so each replica draws new energies for all.
    nvt_ps: PositiveFloat = 5.0
    nve_ps: float = Field(default=100.0, gt=0, le=1000)
    # One Fourier transform; it sets the resolution.
    window_ps: float = Field(default=100.0, ge=1, le=200)
    sample_fs: float = Field(default=6.0, gt=0, le=8)
    highest_thz: float = Field(default=25.0, ge=1, le=60)
    replicas: int = Field(default=8, ge=2, le=1000)
    max_replicas: int = Field(default=30, ge=2, le=1000)
    target_error: PositiveFloat = 0.01

    seed: int = Field(default=1, ge=1, le=10**8)
    chain_seed: int = Field(default=0, ge=0, le=10**8)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.window_ps > self.nve_ps:
            raise ValueError("window_ps must not exceed nve_ps")
        return self

    @property
    def sample_steps(self) -> int:
        return self.steps(self.sample_fs / 1000)

    @property
    def window_frames(self) -> int:
        return self.steps(self.window_ps) // self.sample_steps


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "nve_ps": 40,
        "window_ps": 40,
        "replicas": 4,
        "max_replicas": 16,
        "target_error": 0.015,
    },
    "standard": {},
    "published": {
        "timestep_fs": 0.25,
        "respa": False,
        "cutoff_a": 10,
        "nvt_ps": 250,
        "nve_ps": 500,
        "sample_fs": 5,
        "replicas": 2,
        "max_replicas": 4,
    },
}
