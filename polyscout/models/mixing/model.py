"""Any recipe's model of homopolymers, extended to their copolymers and blends."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np
from numpy.typing import NDArray

from polyscout.chem.written import RANDOM
from polyscout.descriptors.sets import DescriptorSet
from polyscout.models.dataset import Index, Mask, Matrix, Vector
from polyscout.models.fitted import Estimate, Fitted, Materials
from polyscout.models.mixing.alternation import as_alternating
from polyscout.models.mixing.arrays import load_record, save_record
from polyscout.models.mixing.factors import Factors
from polyscout.models.mixing.measured import Measured, Sealed, purities
from polyscout.models.mixing.parts import (
    ARCHITECTURES,
    Mixes,
    Parts,
    Reading,
    Units,
    places_in,
    taken_apart,
)
from polyscout.models.mixing.process import Process
from polyscout.models.mixing.rules import Rule
from polyscout.models.neighbours import Neighbours

_FILES = {
    "rule": "rule.npz",
    "transitions": "transitions.npz",
    "measured": "measured.npz",
    "learned": "mixing.npz",
}
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Transitions:
    """How a homopolymer's value, interval and domain give way to a mixture's. Saved with a model."""

    handover: float = (
        0.08  # Of the mass: with less of other units, a homopolymer's prediction holds.
    )
    trace: float = 0.05  # So little of a component does not put a material outside the domain.
    wholly: float = 0.25  # From this share on, a material is as novel as its component.
    slope: float = 5.0  # A tenth of a second component makes a row's interval nearly a mixture's.


@dataclass(frozen=True)
class Learned:
    """What copolymers and blends among the training rows have taught."""

    learner: Process | Factors
    ids: NDArray[np.str_]  # Of the units that it learned from, sorted.
    lengths: Index  # Their `usual_lengths`; 0 for none.
    is_measured: Mask  # As a homopolymer.
    # These take the learner's value. Under conditions, the inner model knows the others better.
    overrules: Mask
    seen: Index  # The sorted `pair_codes` of the training rows.
    alternates: bool  # Chains are read as alternating copolymers where they can be.
    few_homopolymers: bool  # Too few to calibrate intervals of their own.
    # Of one architecture. With fewer, their departures say little of a new pair's.
    enough_pairs: int = 8

    def among(self, units: Units, mask: Mask | bool = True) -> Mask:
        """Which of some units are in `ids`, or in a part of them."""
        at = places_in(self.ids, units.ids)
        return np.asarray((at >= 0) & np.broadcast_to(mask, len(self.ids))[at])

    def gaps(self, units: Units, predicted: Vector) -> Vector:
        """From the inner model's value of each unit to the learner's; zero if it is not known."""
        gaps, known = np.zeros(len(predicted)), np.flatnonzero(self.among(units))
        if len(known):
            homopolymers = replace(units.take(known), repeats=np.ones(len(known), np.int64))
            gaps[known] = self.learner.ends(homopolymers) - predicted[known]
        return gaps

    def _is_seen(self, parts: Parts) -> Mask:
        return places_in(self.seen, pair_codes(self.ids, parts)) >= 0

    def untested(self, parts: Parts) -> Vector:
        """For each pair, from 1 if the training rows say nothing of its departure, to 0."""
        kinds = len(ARCHITECTURES)
        counts = np.bincount(self.seen % kinds, minlength=kinds)[parts.mixes.pairs.architecture]
        return np.asarray(~self._is_seen(parts) * np.maximum(1 - counts / self.enough_pairs, 0))

    def measured(self, parts: Parts, mixed: Vector) -> Vector:
        """How much of each row was measured: of its units, and as it gets `mixed`, of its pairs."""
        mixes, contact = parts.mixes, parts.mixes.pairs.contact
        seen, whole = mixes.by_row(contact * self._is_seen(parts)), mixes.by_row(contact)
        of_units = mixes.by_mass(self.among(parts.units, self.is_measured))
        return np.asarray((1 - mixed) * of_units + mixed * seen / np.where(whole > 0, whole, 1))


def pair_codes(ids: NDArray[np.str_], parts: Parts) -> Index:
    """One number for each two of `ids` in each architecture; negative if either is not there."""
    pairs, at = parts.mixes.pairs, places_in(ids, parts.units.ids)
    first, second = at[pairs.first], at[pairs.second]
    codes = (first * len(ids) + second) * len(ARCHITECTURES) + pairs.architecture
    return np.where(np.minimum(first, second) < 0, -1, codes)


@dataclass(frozen=True)
class Mixed(Fitted):
    """The rule's mean of the components' values, plus any learned departure. So a prediction is
    continuous in the fractions, and meets the homopolymers' at the ends."""

    of_homopolymers: Fitted
    sets: tuple[DescriptorSet, ...]
    rule: Rule
    spread: float  # Of the training values.
    measured: Measured | Sealed | None = None
    learned: Learned | None = None
    transitions: Transitions = field(default_factory=Transitions)

    @property
    def inner(self) -> Fitted:
        return self.of_homopolymers

    @property
    def neighbours(self) -> Neighbours:  # type: ignore[override]
        return self.inner.neighbours

    def space(self, x: NDArray[Any]) -> Matrix:
        return self.inner.space(x)

    def used(self, names: Sequence[str]) -> Index:
        return self.inner.used(names)

    def members(self, x: NDArray[Any], materials: Materials = ()) -> Vector:
        return self.estimate(x, materials).members if materials else self.inner.members(x)

    def save(self, folder: Path) -> None:
        self.inner.save(folder)
        for name, file in _FILES.items():
            if record := getattr(self, name):
                save_record(record, folder / file)

    @classmethod
    def load(cls, folder: Path) -> Self:
        raise TypeError("Load the inner model, and give it to `around`.")

    @classmethod
    def around(
        cls, inner: Fitted, sets: tuple[DescriptorSet, ...], rule: Rule, spread: float, folder: Path
    ) -> Self:
        """With what the model in `folder` has saved. `rule` is for one that has none there."""
        saved = {
            name: load_record(get_type_hints(cls)[name], folder / file)
            for name, file in _FILES.items()
            if (folder / file).exists()
        }
        return replace(cls(inner, sets, rule, spread), **saved)

    @cached_property
    def _reading(self) -> Reading | None:
        if self.learned and self.learned.alternates:
            return partial(as_alternating, frozenset(self.learned.ids.tolist()))
        return None

    @cached_property
    def _lengths(self) -> dict[str, int]:
        if not self.learned:
            return {}
        pairs = zip(self.learned.ids.tolist(), self.learned.lengths.tolist(), strict=True)
        return {key: length for key, length in pairs if length}

    def takes_apart(self, materials: Materials) -> bool:
        """Otherwise the inner model says all that there is to say of them."""
        return any(each and (self.learned or each.is_mixed) for each in materials)

    def parts(self, x: NDArray[Any], materials: Materials) -> Parts:
        return taken_apart(x, materials, self.sets, self._reading, self._lengths)

    def estimate(self, x: NDArray[Any], materials: Materials = ()) -> Estimate:
        if not self.takes_apart(materials):
            return self.inner.estimate(x, materials).filled()
        blocks = (slice(at, at + _BLOCK_ROWS) for at in range(0, len(x), _BLOCK_ROWS))
        return Estimate.joined([self._mixed(self.parts(x[at], materials[at])) for at in blocks])

    def ends(self, parts: Parts) -> Estimate:
        """For each unit, just what its homopolymer is given as a row of its own."""
        units, homopolymers = parts.units, parts.homopolymers
        ends = self.inner.estimate(units.x, homopolymers)
        if not self.learned:
            return ends
        known = self.learned.among(units)
        shifts = self.learned.gaps(units, ends.value)
        shifts *= self.learned.among(units, self.learned.overrules)
        if reading := self._reading:
            new = np.flatnonzero(~known).tolist()
            if paired := [row for row in new if (h := homopolymers[row]) and reading(h).is_mixed]:
                own = self.estimate(units.x[paired], [homopolymers[row] for row in paired])
                shifts[paired] = own.value - ends.value[paired]
        members = ends.members + shifts[:, None]
        return Estimate(ends.value + shifts, ends.novelty * ~known, ends.in_range | known, members)

    def _gaps_to_measured(self, units: Units, ends: Vector) -> Vector:
        """For the units that the learner has not taken up."""
        gaps = self.measured.gaps(units.ids, ends) if self.measured else np.zeros(len(ends))
        return gaps * ~self.learned.among(units) if self.learned else gaps

    def component_values(self, parts: Parts, ends: Vector) -> Vector:
        """Rows by components: what each brings to the rule, which is its measured value if it has
        one. As it becomes pure, it gives way to its value in `ends`, which the series must meet."""
        mixes, gaps = parts.mixes, self._gaps_to_measured(parts.units, ends)
        return (
            ends[mixes.unit] + (1 - purities(mixes, self.transitions.handover)) * gaps[mixes.unit]
        )

    def _mixed(self, parts: Parts) -> Estimate:
        mixes, ends = parts.mixes, self.ends(parts)
        departure, sigma, measured = np.zeros((3, len(mixes.unit)))
        mixed = np.minimum(self.transitions.slope * (1 - (mixes.mass**2).sum(axis=1)), 1)
        untested = np.ones(len(mixes.pairs.row))
        values = self.component_values(parts, ends.value)
        if learned := self.learned:
            untested, measured = learned.untested(parts), learned.measured(parts, mixed)
            mixed = np.maximum(mixed, mixes.by_mass(learned.among(parts.units)))
            if len(rows := np.flatnonzero((mixed > 0) | learned.few_homopolymers)):
                departure[rows], sigma[rows] = learned.learner.departures(
                    parts.take(rows), ends.value[np.unique(mixes.unit[rows])], self.rule
                )
            # `sigma` is about the learner's values, so it grows where another stands in for them.
            sigma = np.hypot(sigma, mixes.by_mass(np.abs(learned.gaps(parts.units, ends.value))))
        inside = (ends.in_range[mixes.unit] | (mixes.mass <= self.transitions.trace)).all(axis=1)
        members = ends.members[mixes.unit] + (values - ends.value[mixes.unit])[..., None]
        return Estimate(
            self.rule.mean(mixes, values) + departure,
            _novelty(mixes, ends.novelty, self.transitions.wholly),
            inside & ~self._disordered(mixes, untested),
            self.rule.mean(mixes, members) + departure[:, None],
            mixed,
            sigma,
            mixes.by_row(untested * self.rule.doubts(mixes, ends.value, self.spread)),
            measured,
        )

    def _disordered(self, mixes: Mixes, untested: Vector) -> Mask:
        """The rows for which the rule is known not to hold, and nothing stands in for it."""
        random = mixes.architecture == ARCHITECTURES.index(RANDOM)
        impure = mixes.mole.max(axis=1) < 1 - self.transitions.trace
        return np.asarray(self.rule.needs_order & random & impure & (mixes.by_row(untested) > 0))


def hide_values(folder: Path) -> None:
    """Rewrite a saved model so that it predicts the same, but lists no measured values."""
    measured, learned = folder / _FILES["measured"], folder / _FILES["learned"]
    if measured.exists():
        save_record(Sealed.of(load_record(Measured, measured)), measured)
    if learned.exists() and isinstance((taught := load_record(Learned, learned)).learner, Process):
        save_record(replace(taught, learner=taught.learner.without_target()), learned)


def _novelty(mixes: Mixes, of_units: Vector, wholly: float) -> Vector:
    """That of the most novel component, and less as it vanishes."""
    own = of_units[mixes.unit]
    mean = (mixes.mass * own).sum(axis=1, keepdims=True)
    return np.asarray((mean + (own - mean) * np.minimum(mixes.mass / wholly, 1)).max(axis=1))
