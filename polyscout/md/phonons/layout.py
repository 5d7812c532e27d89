"""What the analysis needs to know about the periodic chain."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from polyscout.md.outputs import Array
from polyscout.md.phonons.spectra import Lattice


class Layout(BaseModel):
    """Kept as `chain.json`."""

    atoms: int
    units: int
    backbone: list[list[int]]  # By cell; counted from 0.
    sites: list[int]  # For each atom.
    masses: list[float]
    analogies: list[str]

    @classmethod
    def load(cls, folder: Path) -> "Layout":
        return cls.model_validate_json((folder / "chain.json").read_bytes())

    @property
    def site_masses(self) -> Array:
        return np.bincount(self.sites, self.masses).astype(float)

    @property
    def view(self) -> Array:
        """For `normal_modes`."""
        roots, backbone = np.sqrt(self.masses), np.ravel(self.backbone)
        own = (backbone[:, None] == np.arange(self.atoms)) / roots
        whole = (
            (np.arange(len(backbone))[:, None] == self.sites) * roots / self.site_masses[:, None]
        )
        return np.stack([own, whole], axis=1).reshape(-1, self.atoms)

    def lattice(self, folder: Path) -> Lattice:
        """At the minimum that the first stage found."""
        positions = np.loadtxt(folder / "001-relax.dump")[self.backbone]
        masses = np.array(self.masses)[self.backbone]
        length_a = float(np.loadtxt(folder / "001-relax.length")[0])
        return Lattice(length_a, positions, masses, self.site_masses.reshape(masses.shape))
