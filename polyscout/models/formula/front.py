"""The search for formulas in two stages, after Huang et al., npj Comput. Mater. 9, 191 (2023)."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from pydantic import Field

from polyscout import progress
from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Dataset, Index, Vector
from polyscout.models.fit_blend import importance
from polyscout.models.fitted import reference_neighbours
from polyscout.models.formula.constants import fitted_formulas
from polyscout.models.formula.model import Formula, Tree, apply, size, to_tree
from polyscout.models.formula.sums import Library
from polyscout.models.formula.terms import ARITHMETIC, FUNCTIONS, Search, power_laws
from polyscout.models.neighbours import is_environment
from polyscout.models.recipe import Learner
from polyscout.parallel import parallel_map
from polyscout.selection.rows import some_rows
from polyscout.settings import Settings, validated

_MOST_ROWS = 2000
_PENALTIES = (0.001, 0.01, 0.06)
_GOOD = 0.8  # Of the best formula's R².


class Effort(Settings):
    descriptors: int = Field(default=8, ge=1, le=30)  # How many enter each stage.
    population: int = Field(default=400, ge=20, le=100_000)
    generations: int = Field(default=12, ge=1, le=1000)
    max_complexity: int = Field(default=40, ge=5, le=200)


@dataclass(frozen=True)
class Found:
    expression: Any  # In SymPy, on the property's model scale. Symbol `x7` is column 7.
    complexity: int
    error: float  # The mean squared error, with the constants fitted without each group in turn.

    @property
    def columns(self) -> Index:
        return np.array(
            sorted(int(each.name[1:]) for each in self.expression.free_symbols), np.int64
        )

    def predict(self, x: NDArray[Any]) -> Vector:
        return apply(to_tree(self.expression), self.columns, x)

    def model(self, data: Dataset) -> Formula:
        return Formula(
            reference_neighbours(data.x, data.names, 0), to_tree(self.expression), self.columns
        )


@dataclass(frozen=True)
class Front:
    formulas: list[Found]  # Each longer and better than the one before.
    tried: list[Found]
    suggested: Found
    frequencies: dict[int, float]  # The share of the good formulas that hold each column.


def find_front(data: Dataset, effort: Effort, seed: int) -> Front:
    rows = some_rows(len(data.y), _MOST_ROWS, seed)
    x, y = data.x.astype(np.float64), data.y[rows]
    usable = np.flatnonzero(
        ~is_environment(data.names) & (np.ptp(x[rows], axis=0) > 0) & np.isfinite(x).all(axis=0)
    )
    if not len(usable) or not y.std():
        raise PolyscoutError(
            "A formula needs a property and descriptors that vary and have no gaps."
        )
    # In units of a power of ten, so that small constants and gplearn's guards suit every column.
    units = {f"x{c}": 10.0 ** round(np.log10(np.sqrt(np.mean(x[:, c] ** 2)) / 1.5)) for c in usable}
    values = {name: x[rows, int(name[1:])] / unit for name, unit in units.items()}
    symbols = {
        name: sympy.Symbol(
            name, real=True, nonnegative=bool(x[:, int(name[1:])].min() >= 0) or None
        )
        / sympy.nsimplify(unit)
        for name, unit in units.items()
    }
    found = {}
    for terms in _search(values, y, effort, seed):
        for expression, error in fitted_formulas(terms, values, y, data.groups[rows], symbols):
            with suppress(TypeError, KeyError):  # SymPy has made it complex, or another function.
                each = Found(expression, size(to_tree(expression)), error)
                # As it will be printed, it must be finite on every row and better than the mean.
                sound = (
                    len(each.columns) and np.mean((each.predict(x) - data.y) ** 2) < data.y.var()
                )
                if sound and each.complexity <= effort.max_complexity:
                    found[expression] = each
    if not found:
        raise PolyscoutError("No formula fits these descriptors. Try others, or more rows.")
    return _front(list(found.values()), y, len(np.unique(data.groups[rows])))


def _search(values: dict[str, Vector], y: Vector, effort: Effort, seed: int) -> list[list[Tree]]:
    library, sums = Library(values, y), list[tuple[list[Tree], Vector]]()

    def ranked(target: Vector) -> list[str]:
        scores = importance(np.column_stack(list(values.values())), target / target.std(), seed)
        return [list(values)[at] for at in np.argsort(-scores)[: effort.descriptors]]

    def evolve(stage: int, grid: list[tuple[Any, ...]]) -> None:
        progress.report("Searching for formulas", stage, 3)
        searches = (
            Search(inputs, {k: values[k] for k in _symbols_in(inputs)}, target, stage == 0, functions, parsimony,
                   effort.population, effort.generations, (seed + 100 * stage + number) % 2**31)
            for number, ((inputs, target), functions, parsimony) in enumerate(grid)
        )  # fmt: skip
        for parts in parallel_map(Search.run, searches):
            library.add(parts)
        sums.extend(each for penalty in _PENALTIES for each in library.sums(penalty))

    # Stage 1: sub-descriptors that correlate with the property, or with what power laws leave of it.
    first = ranked(y)
    library.add(power_laws(first))
    sums.extend(library.sums(_PENALTIES[1]))
    if not sums:
        return []
    residual = sums[min(1, len(sums) - 1)][1] + 1e-9 * y
    second = ranked(residual)
    library.add(power_laws(list(dict.fromkeys([*first[:3], *second]))))
    problems = [(first[:2], y), (first[:3], y), (first[:4], y), (first, y), (second[:4], residual)]
    evolve(0, list(product(problems, [FUNCTIONS], [0.002])))

    # Stage 2, twice: a grid of searches by R² on the descriptors that good sums use, alone and with
    # those sums' terms as sub-descriptors.
    for stage in (1, 2):
        best = sorted(
            sums, key=lambda each: np.log(each[1].var() + 1e-300) + 0.01 * sum(map(size, each[0]))
        )[:4]
        counts = Counter(name for terms, _ in best for name in sorted(_symbols_in(terms)))
        kept: list[Tree] = [name for name, _ in counts.most_common(effort.descriptors)]
        parts = list(
            {
                str(term): term for terms, _ in best for term in terms if isinstance(term, list)
            }.values()
        )
        problems = [(kept[:4], y), (kept + parts[:6], y)]
        functions = [ARITHMETIC, (*FUNCTIONS, "sin")] if stage == 1 else [FUNCTIONS]
        evolve(stage, list(product(problems, functions, [0.01, 0.04])))
    progress.report("Searching for formulas", 3, 3)
    return list({str(sorted(map(str, terms))): terms for terms, _ in sums}.values())


def _symbols_in(trees: list[Tree]) -> set[str]:
    nested = (_symbols_in(tree[1:]) for tree in trees if isinstance(tree, list))
    return {tree for tree in trees if isinstance(tree, str)}.union(*nested)


def _front(tried: list[Found], y: Vector, groups: int) -> Front:
    formulas: list[Found] = []
    for each in sorted(tried, key=lambda found: (found.complexity, found.error)):
        if not formulas or each.error < 0.99 * formulas[-1].error:
            formulas.append(each)
    # The Bayesian information criterion, with two symbols as a parameter.
    suggested = min(
        formulas,
        key=lambda f: (
            np.log(f.error + 1e-10 * y.var()) + f.complexity * np.log(groups) / groups / 2
        ),
    )
    limit = max(y.var() - _GOOD * (y.var() - formulas[-1].error), formulas[-1].error)
    good = [each for each in tried if each.error <= limit]
    counts = Counter(int(column) for each in good for column in each.columns)
    return Front(formulas, tried, suggested, {c: n / len(good) for c, n in counts.most_common()})


def fit_formula(learner: Learner, data: Dataset, seed: int) -> Formula:
    effort = validated(Effort, learner.params, "The formula's params")
    return find_front(data, effort, seed).suggested.model(data)
