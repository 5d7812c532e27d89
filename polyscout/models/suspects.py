"""Finding the values that look like typing or unit errors.

An extreme value is what a search is for, so being extreme is not enough. A suspect is far from what
the other rows imply in two ways at once: by a factor that a slipped decimal point would explain,
and by many times their own errors. And no similar material bears it out.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polyscout.data.properties import MIN_MATERIALS, Property
from polyscout.data.units import conversion, is_temperature
from polyscout.models.dataset import Dataset, Mask, Vector
from polyscout.models.neighbours import Neighbours, novelty
from polyscout.models.referee import Expectation, Referee, referees, usual_size
from polyscout.models.scales import is_far_from_zero, spans_decades
from polyscout.selection.rows import some_rows

_FACTOR = 4.0  # A slip is a factor of 10 or more, but what is expected may be off too.
_SIGMAS, _SIGMAS_PER_DECADE = 4.5, 0.8  # Up to 100 rows, and for each tenfold of that.
# Any temperature is many times one near 0 °C, so in °C the sigmas must carry more of the decision.
_CELSIUS_MARGIN = 1.5
# Where values span decades, true ones stray further, and most at the frontier of what is known.
# A slip that passes does little harm there, since the model fits logarithms.
_WIDE_FACTOR, _FRONTIER_FACTOR = 6.0, 100.0
_FRONTIER_SHARE, _NOVEL_SHARE = 0.15, 0.1
_DOUBT_FACTOR, _DOUBT_SIGMAS = 3.0, 3.0  # From here on, a row does not help to judge others.
_WILD_SIGMAS = 5.0  # From the median.
_MOST_SHARE = 0.1  # More are a second population, not slips.
_LEAST_ROWS = 12
_JUDGES = 200  # Rows of another level.
_NEAREST, _WITNESSES = 3, 2


class _Reading(NamedTuple):
    """A level in a unit in which it may have been typed, on the scale on which slips show."""

    data: Dataset
    wide: bool
    least_sigmas: float


def with_suspects(data: Dataset, seed: int) -> Dataset:
    """The rows of every level gain `expected`: for a suspect, what the others imply in its unit."""
    own, lower = _marked(data, seed), data.lower and _marked(data.lower, seed)
    if lower is None:
        return own
    return replace(_unless_seen_twice(own, lower), lower=_unless_seen_twice(lower, own))


def with_suspects_beside(data: Dataset, anchors: Dataset, is_measured: bool, seed: int) -> Dataset:
    """For rows that may be too few to judge each other: then those of another level help.

    A simulated level is first scaled to their median, since it may be off as a whole.
    """
    if len(data.y) >= MIN_MATERIALS:
        return _marked(data, seed)
    judges = replace(anchors, lower=None).take(some_rows(len(anchors.y), _JUDGES, seed))
    own, theirs = np.median(data.values), np.median(judges.values)
    gain = own / theirs if own * theirs > 0 and not is_measured else 1.0
    rows = pl.concat(
        [data.rows, judges.rows.with_columns(pl.col("value") * gain)], how="diagonal"
    ).drop("fidelity")
    x, groups = np.vstack([data.x, judges.x]), np.r_[data.groups, judges.groups]
    pooled = replace(data, rows=rows, x=x, y=rows["value"].to_numpy(), groups=groups, lower=None)
    marks = _marked(replace(pooled, scale="linear").on_scale(data.scale), seed).rows["expected"]
    return replace(data, rows=data.rows.with_columns(marks.head(len(data.y))))


def _marked(data: Dataset, seed: int) -> Dataset:
    expected = np.full(len(data.y), np.nan)
    for index, level in data.levels():
        expected[index] = _expected_of_suspects(level, seed)
    column = pl.Series("expected", expected, nan_to_null=True)
    return replace(data, rows=data.rows.with_columns(column))


def _unless_seen_twice(data: Dataset, other: Dataset) -> Dataset:
    """A material that stands out at two levels is truly unusual."""
    if not (data.suspect.any() and other.suspect.any()):
        return data
    twice = pl.col("material_id").is_in(other.rows["material_id"].filter(other.suspect).implode())
    return replace(data, rows=data.rows.with_columns(pl.when(~twice).then("expected")))


def _expected_of_suspects(level: Dataset, seed: int) -> Vector:
    """NaN for the rows that are not suspect."""
    expected = np.full(len(level.y), np.nan)
    if len(level.y) < _LEAST_ROWS:
        return expected
    if np.mean(level.y == np.median(level.y)) > 0.5:  # A yes or no, whose rare answer is no slip.
        return expected
    readings = list(_readings(level))
    if not readings:
        return expected
    for referee in referees(level.x.astype(np.float32), level.y, level.names, seed):
        for reading in readings:
            factor, offset = conversion(reading.data.prop.unit, level.prop.unit)
            for row, value in _slips(reading, referee):
                expected[row] = value * factor + offset
    return expected


def _readings(level: Dataset) -> Iterator[_Reading]:
    """A temperature may have been typed in kelvin or in °C, however it is stored. The slip from
    65 to 650 °C is a factor of only 2.7 in kelvin."""
    # More rows have more chances to stray.
    sigmas = _SIGMAS + _SIGMAS_PER_DECADE * max(np.log10(len(level.y) / 100), 0)
    as_typed = [(level, sigmas)]
    if is_temperature(level.prop.unit) and not spans_decades(level):
        as_typed = [
            (_in_unit(level, "K"), sigmas),
            (_in_unit(level, "°C"), _CELSIUS_MARGIN * sigmas),
        ]
    for data, least_sigmas in as_typed:
        sizes = np.abs(data.values)
        if sizes.max() < _FACTOR * sizes.min():
            continue
        wide = data.scale == "log2" or spans_decades(data)
        # However it is fitted. Only on logarithms is a tenth of a value as far off as ten times it.
        on_logs = wide or (is_far_from_zero(data) and sizes.min() > 0)
        yield _Reading(data.on_scale("log2") if on_logs else data, wide, least_sigmas)


def _in_unit(level: Dataset, unit: str) -> Dataset:
    factor, offset = conversion(level.prop.unit, unit)
    values = level.values * factor + offset
    rows, prop = level.rows.with_columns(value=values), Property(name=level.prop.name, unit=unit)
    return replace(level, rows=rows, y=values, prop=prop, scale="linear")


def _slips(reading: _Reading, referee: Referee) -> Iterator[tuple[int, float]]:
    """The suspects among the referee's rows, each with what is expected in the reading's unit."""
    block = reading.data.take(referee.rows)
    doubted, expectation = _doubted(block, referee)
    sigmas, factor = _distance(block, expectation)
    mean = expectation.mean
    least_factor = _wide_factors(block, referee, mean) if reading.wide else _FACTOR
    contradicts = block.side * (block.y - mean) >= 0  # A bound that is met does not.
    far = doubted & contradicts & (sigmas >= reading.least_sigmas) & (factor >= least_factor)
    for row in np.flatnonzero(far & _at_known_conditions(block, ~doubted)).tolist():
        if not _borne_out(block, referee, row, mean[row]):
            yield referee.rows[row], float(block.modelled.from_scale(mean[row]))


def _at_known_conditions(block: Dataset, teaching: Mask) -> Mask:
    """Beyond the conditions of the rows that teach, nothing says what to expect."""
    conditions = block.x[:, block.encoding.without(block.x).shape[1] :]
    low, high = conditions[teaching].min(axis=0), conditions[teaching].max(axis=0)
    return np.asarray(((conditions >= low) & (conditions <= high)).all(axis=1))


def _doubted(block: Dataset, referee: Referee) -> tuple[Mask, Expectation]:
    """Rows are put aside, worst first, since one slip hides the next. The rest say what to expect."""
    y, exact, most = block.y, block.side == 0, max(int(_MOST_SHARE * len(block.y)), 2)
    away = np.abs(y - np.median(y))
    away /= usual_size(away) or 1.0
    doubted = away > max(_WILD_SIGMAS, np.sort(away)[-most - 1])
    while True:
        expectation = referee.expect(y, ~doubted, exact)
        sigmas, factor = _distance(block, expectation)
        doubtful = ~doubted & (factor >= _DOUBT_FACTOR) & (sigmas >= _DOUBT_SIGMAS)
        if not doubtful.any() or doubted.sum() >= most:
            return doubted, expectation
        # Two similar rows that disagree are about equally far off. The stranger value goes first.
        doubted[np.where(doubtful, sigmas + away, 0).argmax()] = True


def _wide_factors(block: Dataset, referee: Referee, expected: Vector) -> Vector:
    """A row is at the frontier if it is unlike the others, or outdoes a forecast that was extreme."""
    low, high = np.quantile(expected, [_FRONTIER_SHARE, 1 - _FRONTIER_SHARE])
    foreseen = np.where(block.y > expected, expected >= high, expected <= low)
    to_others = referee.similarity * ~np.eye(len(expected), dtype=np.bool_)
    novel = novelty(to_others, Neighbours.nearest)
    unlike = novel >= np.quantile(novel, 1 - _NOVEL_SHARE)
    return np.where(foreseen | unlike, _FRONTIER_FACTOR, _WIDE_FACTOR)


def _distance(block: Dataset, expectation: Expectation) -> tuple[Vector, Vector]:
    """How far each value is from what is expected: in sigmas, and as a factor."""
    restore = block.modelled.from_scale
    sigmas = np.abs(block.y - expectation.mean) / expectation.sigma
    return sigmas, _factor(restore(block.y), restore(expectation.mean))


def _factor(one: Vector, other: Vector) -> Vector:
    """By how many times the larger in size exceeds the smaller."""
    sizes = np.abs([one, other])
    with np.errstate(over="ignore"):
        return np.asarray(sizes.max(axis=0) / np.maximum(sizes.min(axis=0), 1e-300))


def _borne_out(block: Dataset, referee: Referee, row: int, expected: float) -> bool:
    """By a repeat, by most of the nearest materials, or by another bound at the same limit."""
    y, others = block.y, np.arange(len(block.y)) != row
    if block.side[row] and (others & (y == y[row]) & (block.side == block.side[row])).any():
        return True
    agrees = (y - expected) / (y[row] - expected) > 0.5  # It goes at least half the way.
    material = block.rows["material_id"].to_numpy()
    repeats = material == material[row]
    if (agrees & repeats & (y != y[row])).any():  # An equal value is a copy, not a witness.
        return True
    ranked = np.argsort(-referee.similarity[row], kind="stable")
    nearest = ranked[~repeats[ranked]][:_NEAREST]
    return bool(agrees[nearest].sum() >= _WITNESSES)
