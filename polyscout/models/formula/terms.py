"""Candidate terms for a formula: power laws, and whatever gplearn's searches evolve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
from gplearn.fitness import make_fitness
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor

from polyscout.models.dataset import Vector
from polyscout.models.formula.model import Tree, evaluate, size

ARITHMETIC = ("add", "sub", "mul", "div")
FUNCTIONS = (*ARITHMETIC, "sqrt", "log", "exp", "square")
_BEST_PROGRAMS, _LONGEST = 30, 24


def _power(base: Tree, exponent: float) -> Tree:
    return (
        base if exponent == 1 else ["Pow", base if exponent % 1 == 0 else ["Abs", base], exponent]
    )


# gplearn guards its operators against zero and negative arguments. These are what they are where
# no guard acts; every term is evaluated again in this form, and dropped if it is not finite.
_UNPROTECTED: dict[str, Any] = {
    "add": lambda a, b: ["Add", a, b],
    "sub": lambda a, b: ["Add", a, ["Mul", -1, b]],
    "mul": lambda a, b: ["Mul", a, b],
    "div": lambda a, b: ["Mul", a, _power(b, -1)],
    "sqrt": lambda a: _power(a, 0.5),
    "square": lambda a: _power(a, 2),
    "log": lambda a: ["log", ["Abs", a]],
    "exp": lambda a: ["exp", a],
    "sin": lambda a: ["sin", a],
}


def power_laws(symbols: Sequence[str]) -> Iterator[Tree]:
    """Functions of one symbol and products of up to four; the first symbols get the most tries."""
    for symbol in symbols:
        yield from (_power(symbol, exponent) for exponent in (1, 2, 3, 0.5, -0.5, -1, -2))
        yield from (_UNPROTECTED[name](symbol) for name in ("log", "exp", "sin"))
        yield ["exp", ["Mul", -1, symbol]]
    for a, b in product(symbols[:6], repeat=2):
        for inner in (_UNPROTECTED["log"](b), ["exp", b], ["exp", ["Mul", -1, b]], ["sin", b]):
            yield ["Mul", a, inner]
    for count, among in ((2, 8), (3, 6), (4, 5)):
        for chosen in combinations(symbols[:among], count):
            for exponents in product((1, -1, 2, -2, 0.5), repeat=count):
                yield ["Mul", *map(_power, chosen, exponents)]


def _pearson(y: Vector, predicted: Vector, weights: Vector) -> float:
    with np.errstate(all="ignore"):
        centred = predicted - predicted.mean()
        value = abs(centred @ y) / np.sqrt((centred @ centred) * (y @ y))
    return float(value) if np.isfinite(value) else 0.0


def _log_r2(y: Vector, predicted: Vector, weights: Vector) -> float:
    """R² after the best scale and offset, on a scale that still rewards progress near 1."""
    return float(-np.log(max(1 - _pearson(y, predicted, weights) ** 2, 1e-6)))


@dataclass(frozen=True)
class Search:
    """One run of gplearn."""

    inputs: list[Tree]
    values: dict[str, Vector]
    y: Vector
    by_pearson: bool
    functions: tuple[str, ...]
    parsimony: float
    population: int
    generations: int
    seed: int

    def run(self) -> list[Tree]:
        """Every part of the best programs."""
        own = {"exp": lambda a: np.exp(np.minimum(a, 50)), "square": lambda a: a * a}
        metric = _pearson if self.by_pearson else _log_r2
        evolution = SymbolicRegressor(
            population_size=self.population,
            generations=self.generations,
            tournament_size=7,
            const_range=(-2, 2),
            init_depth=(1, 3),
            function_set=[
                make_function(function=own[name], name=name, arity=1, wrap=False)
                if name in own
                else name
                for name in self.functions
            ],
            metric=make_fitness(function=metric, greater_is_better=True, wrap=False),
            stopping_criteria=np.inf,
            parsimony_coefficient=self.parsimony,
            p_crossover=0.6,
            p_subtree_mutation=0.2,
            p_hoist_mutation=0.05,
            p_point_mutation=0.1,
            p_point_replace=0.2,
            low_memory=True,
            random_state=self.seed,
        )
        x = np.column_stack([evaluate(tree, self.values) for tree in self.inputs])
        with np.errstate(all="ignore"):
            evolution.fit(np.asfortranarray(x), self.y - self.y.mean())
        distinct = {round(each.fitness_, 6): each for each in evolution._programs[-1]}
        parts: list[Tree] = []
        for fitness in sorted(distinct)[-_BEST_PROGRAMS:]:
            self._translate(iter(distinct[fitness].program), parts)
        return [part for part in parts if size(part) <= _LONGEST]

    def _translate(self, nodes: Iterator[Any], parts: list[Tree]) -> Tree:
        node = next(nodes)
        if not hasattr(node, "arity"):
            return node if isinstance(node, float) else self.inputs[node]
        arguments = [self._translate(nodes, parts) for _ in range(node.arity)]
        tree = _UNPROTECTED[node.name](*arguments)
        if all(isinstance(argument, float) for argument in arguments):
            return float(evaluate(tree, {}))
        parts.append(tree)
        return tree
