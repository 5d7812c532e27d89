"""The filters of a campaign or a screen, as steps of a funnel."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import polars as pl
from rdkit import Chem

from polyscout import progress
from polyscout.campaigns.settings import Filters
from polyscout.chem.graph import ELEMENT
from polyscout.chem.material import Material
from polyscout.chem.notation import stored_material
from polyscout.chem.substructures import has_pattern
from polyscout.data.condition_columns import At, ConditionColumn
from polyscout.data.quantities import Limit
from polyscout.data.table import ERROR
from polyscout.md.protocol import Protocol
from polyscout.models.trained import Model, ModelInfo
from polyscout.screening.shortlist import sa_scores

Sieve = Callable[[pl.DataFrame], Iterable[bool]]
_PLACE = "\0place"  # No column of a user has this name.
_MOST_AT_ONCE = 8192


def _by_structure(test: Callable[[Material], bool]) -> Sieve:
    return lambda rows: (test(stored_material(text)) for text in rows["smiles"])


def _within(
    model: Model, limit: Limit, conditions: Sequence[ConditionColumn], rows: pl.DataFrame
) -> pl.Series:
    given = rows.select("smiles", pl.lit(None, pl.String).alias(ERROR))
    values = model.predict_rows(given, ["smiles"], conditions=conditions)["prediction"]
    return values.is_between(*limit.of(model.info.prop)).fill_null(False)


def _can_run(protocol: Protocol, material: Material) -> bool:
    try:
        protocol.cost(material)
    except ValueError:
        return False
    return True


def sieves(
    filters: Filters,
    models: Mapping[str, Model] = {},
    protocol: Protocol | None = None,
    at: At | None = None,
) -> dict[str, Sieve]:
    """By their names in the funnel, cheapest first. `models` predict the limited properties `at`
    these conditions."""
    steps = dict[str, Sieve]()
    if filters.in_domain:
        steps["in the domain"] = lambda rows: rows["in_domain"]
    if filters.elements:
        allowed = {1, *map(Chem.GetPeriodicTable().GetAtomicNumber, filters.elements)}
        steps["allowed elements"] = _by_structure(
            lambda s: all(set(unit[:, ELEMENT].tolist()) <= allowed for unit in s.units)
        )
    for name, limit in filters.limits.items():
        conditions = models[name].info.encoding.sources(at=at, notify=name)
        kind = "simulated " * (models[name].info.basis == "simulated")
        steps[f"{kind}{name} within limits"] = partial(_within, models[name], limit, conditions)
    if filters.require or filters.exclude:
        wanted = [(Chem.MolFromSmarts(text), True) for text in filters.require]
        wanted += [(Chem.MolFromSmarts(text), False) for text in filters.exclude]
        steps["substructures"] = _by_structure(
            lambda s: all(has_pattern(s, p) == must for p, must in wanted)
        )
    if protocol:
        steps["can be simulated"] = _by_structure(partial(_can_run, protocol))
    if (most := filters.max_sa_score) is not None:
        steps["easy enough to make"] = lambda rows: (
            s is not None and s <= most for s in sa_scores(rows["smiles"].to_list())
        )
    return steps


def simulated_limits(limiting: Iterable[ModelInfo]) -> list[str]:
    """What to say of the limits whose models do not predict measurements."""
    return [
        f"The limit on {info.prop.name} applies to a simulated value (level {info.fidelity}). "
        "A candidate that passes may miss it when measured."
        for info in limiting
        if info.basis == "simulated"
    ]


def sift(
    ranked: pl.DataFrame, steps: Mapping[str, Sieve], enough: int
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Go down the ranking until enough have passed. Gives those, and how many passed each step."""
    places = {name: list[int]() for name in steps}  # In the ranking, of the rows that passed.
    passed, examined = list[int](), 0
    while len(passed) < enough and examined < len(ranked):
        # Where few pass, ever more are taken at once.
        size = min(max(enough - len(passed), examined // 4), _MOST_AT_ONCE)
        rows = ranked.slice(examined, size).with_row_index(_PLACE, examined)
        examined += len(rows)
        for name, sieve in steps.items():
            if len(rows):
                rows = rows.filter(pl.Series(list(sieve(rows)), dtype=pl.Boolean))
            places[name].extend(rows[_PLACE])
        passed.extend(rows[_PLACE])
        progress.report("Filtering", examined)
    if len(passed) >= enough:
        examined = passed[enough - 1] + 1
    counts = {name: bisect_left(each, examined) for name, each in places.items()}
    return ranked[pl.Series(passed[:enough], dtype=pl.UInt32)], {
        "most promising": examined
    } | counts


def funnel_text(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {step}" for step, count in counts.items())
