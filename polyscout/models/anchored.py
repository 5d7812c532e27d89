"""A model of a level with few materials: the model of a larger level, its anchor, and a correction.

The correction is a Gaussian process of what the anchor misses on those materials (Kennedy and O'Hagan,
Biometrika 87, 1, 2000). Its variance includes the anchor's own error, and gives the whole interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from polyscout.models.calibration import Calibration
from polyscout.models.dataset import Index, Matrix, Vector
from polyscout.models.fitted import BLOCK_ROWS, Estimate, Fitted, Materials
from polyscout.models.mixing.arrays import load_record, save_record
from polyscout.models.mixing.model import Mixed
from polyscout.models.mixing.parts import taken_apart
from polyscout.models.neighbours import Neighbours

_CORRECTION, _CALIBRATION = "correction.npz", "anchor.json"


class Terms[T](NamedTuple):
    """What the correction is a sum of. Each has a kernel and a variance."""

    # How the level differs from the anchor's:
    offset: T
    slope: T
    smooth: T  # With the structure, across families.
    family: T
    material: T
    mixing: T  # For copolymers and blends of similar units.
    conditions: T
    # How the anchor's model errs, with the materials that share the error:
    class_error: T
    family_error: T
    material_error: T


class Reach(NamedTuple):
    """Powers of the similarity. The higher, the fewer materials share a term."""

    of_class: int
    of_family: int
    of_material: int


class Placed(NamedTuple):
    """Rows as the kernels take them."""

    # Against each measured unit. A mixture has the mean by mass of its units'.
    broad: Vector  # The similarity plus a linear kernel.
    of_class: Vector  # These three are as in `Reach`.
    of_family: Vector
    of_material: Vector
    length: Vector  # `broad` against the row itself.
    nearest: Vector  # The similarity of the most similar measured unit.
    mixed: Vector  # 0 for a homopolymer, and 1 for equal masses of two units.
    value: Vector  # The anchor's, standardised.
    error: Vector  # Its standard deviation, in the same unit.
    conditions: Vector

    def kernels(self, known: "Known") -> Terms[Vector]:
        family, material = self.of_family @ known.mass.T, self.of_material @ known.mass.T
        errors = np.outer(self.error, known.error)
        return Terms(
            offset=np.ones_like(family),
            slope=np.outer(self.value, known.value),
            smooth=self.broad @ known.mass.T,
            family=family,
            material=material,
            mixing=np.outer(self.mixed, known.mixed) * family,
            conditions=self.conditions @ known.conditions.T,
            class_error=errors * (self.of_class @ known.mass.T),
            family_error=errors * family,
            material_error=errors * material,
        )

    def diagonals(self) -> Terms[Vector]:
        """Each kernel between a row and itself; for a mixture, the most that it can be."""
        one, errors = np.ones(len(self.value)), self.error**2
        return Terms(
            offset=one,
            slope=self.value**2,
            smooth=self.length,
            family=one,
            material=one,
            mixing=self.mixed**2,
            conditions=(self.conditions**2).sum(axis=1),
            class_error=errors,
            family_error=errors,
            material_error=errors,
        )


class Known(NamedTuple):
    """The measured rows. The fields after `mass` are as in `Placed`."""

    mass: Vector  # Rows by measured units.
    mixed: Vector
    value: Vector
    error: Vector
    conditions: Vector


class Units(NamedTuple):
    x: NDArray[Any]
    unit: Index  # Rows by components,
    mass: Vector  # and their shares.

    @classmethod
    def of(cls, base: Fitted, x: NDArray[Any], materials: Materials) -> Self:
        if isinstance(base, Mixed) and any(each and each.is_mixed for each in materials):
            parts = taken_apart(x, materials, base.sets)
            return cls(parts.units.x, parts.mixes.unit, parts.mixes.mass)
        return cls(x, np.arange(len(x))[:, None], np.ones((len(x), 1)))

    def mean(self, of_units: NDArray[Any]) -> Vector:
        return np.asarray(np.einsum("rc,rc...->r...", self.mass, of_units[self.unit]))


@dataclass(frozen=True)
class Frame:
    """What places a row among the measured ones."""

    neighbours: Neighbours  # The anchor's measure of similarity, against the measured units.
    within: (
        Neighbours  # The measure for `of_class`, which may tell the members of one family apart.
    )
    reach: Reach
    centre: float  # Of the anchor's values,
    spread: float  # and their standard deviation.
    columns: Index  # Of the conditions that vary within a measured material,
    condition_centre: Vector
    condition_spread: Vector

    def place(
        self, base: Fitted, x: NDArray[Any], units: Units, value: Vector, error: Vector
    ) -> Placed:
        points = base.space(units.x)
        similarity = self.neighbours.similarity(points).astype(np.float64).clip(max=1)
        within = self.within.similarity(points)
        scaled = self.neighbours.scaled(points).astype(np.float64)
        return Placed(
            broad=units.mean(similarity + scaled @ self.neighbours.points),
            of_class=units.mean(within.astype(np.float64) ** self.reach.of_class),
            of_family=units.mean(similarity**self.reach.of_family),
            of_material=units.mean(similarity**self.reach.of_material),
            length=units.mean(1 + (scaled**2).sum(axis=1)),
            nearest=similarity.max(axis=1)[units.unit].min(axis=1),
            mixed=2 * (1 - (units.mass**2).sum(axis=1)),
            value=(value - self.centre) / self.spread,
            error=error / self.spread,
            conditions=(x[:, self.columns] - self.condition_centre) / self.condition_spread,
        )


@dataclass(frozen=True)
class Correction:
    frame: Frame
    known: Known
    gain: (
        float  # The anchor's values are multiplied by it first. Far from 1 only for another scale.
    )
    variances: Vector  # Of the `Terms`, in units of `spread` squared,
    noise: float  # and of a repeat.
    alpha: Vector
    whitening: Vector  # The inverse of the Cholesky factor of the measured rows' covariance.

    def shift_and_sigma(self, rows: Placed) -> tuple[Vector, Vector]:
        across = np.tensordot(self.variances, rows.kernels(self.known), 1)
        explained = ((across @ self.whitening.T) ** 2).sum(axis=1)
        variance = np.maximum(self.variances @ rows.diagonals() - explained, 0) + self.noise
        unit = self.gain * self.frame.spread
        return unit * (across @ self.alpha), unit * np.sqrt(variance)


@dataclass(frozen=True)
class Anchored(Fitted):
    base: Fitted
    calibration: Calibration  # That of `base`, at the anchor's level.
    correction: Correction

    @property
    def inner(self) -> Fitted:
        return replace(self, base=self.base.inner)

    @property
    def neighbours(self) -> Neighbours:  # type: ignore[override]
        return self.base.neighbours

    def space(self, x: NDArray[Any]) -> Matrix:
        return self.base.space(x)

    def used(self, names: Sequence[str]) -> Index:
        return np.union1d(self.base.used(names), self.correction.frame.columns)

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        return self.estimate(x, materials).members

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        blocks = (slice(at, at + 4 * BLOCK_ROWS) for at in range(0, len(x), 4 * BLOCK_ROWS))
        return Estimate.joined([self._block(x[at], materials[at]) for at in blocks])

    def _block(self, x: NDArray[Any], materials: Materials) -> Estimate:
        found, units = self.base.estimate(x, materials), Units.of(self.base, x, materials)
        error = standard_errors(self.calibration, found)
        rows = self.correction.frame.place(self.base, x, units, found.value, error)
        shift, sigma = self.correction.shift_and_sigma(rows)
        value = self.correction.gain * found.value + shift
        # A material like a measured one is in the domain, however strange it is to the anchor.
        novelty = np.sqrt(1 - rows.nearest)
        is_near = (novelty < found.novelty) & (novelty <= self.calibration.max_novelty)
        return Estimate(
            value,
            np.minimum(found.novelty, novelty),
            found.in_range | (is_near & (rows.mixed == 0)),
            value[:, None],
            doubt=sigma,
        )

    def save(self, folder: Path) -> None:
        self.base.save(folder)
        save_record(self.correction, folder / _CORRECTION)
        (folder / _CALIBRATION).write_text(self.calibration.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        raise TypeError("Load the anchor's model, and give it to `around`.")

    @classmethod
    def around(cls, base: Fitted, folder: Path) -> Self:
        calibration = Calibration.model_validate_json((folder / _CALIBRATION).read_bytes())
        return cls(base, calibration, load_record(Correction, folder / _CORRECTION))


def standard_errors(calibration: Calibration, estimate: Estimate) -> Vector:
    """Those of the normal distributions that have a model's intervals."""
    return calibration.half_widths(estimate) / calibration.doubt_sigmas
