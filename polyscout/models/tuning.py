"""Grid search and Bayesian tuning, by grouped cross-validation on the rows that they are given."""

import json
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from polyscout.errors import PolyscoutError
from polyscout.models.dataset import Index, Vector, grouped_folds
from polyscout.models.learners import fit_regressor, make_regressor, search_space
from polyscout.models.recipe import Learner, Range, Tuning

_GRID_POINTS, _MAX_GRID = 4, 10_000


class Trial(NamedTuple):
    kind: str
    params: dict[str, Any]
    mse: float  # As a share of the variance.


def _is_whole(span: Range) -> bool:
    return isinstance(span.low, int) and isinstance(span.high, int)


def _grid(span: Range | list[Any]) -> list[Any]:
    if not isinstance(span, Range):
        return span
    points = (np.geomspace if span.log else np.linspace)(span.low, span.high, _GRID_POINTS)
    return sorted({round(point) for point in points}) if _is_whole(span) else points.tolist()


def _suggest(trial: Any, name: str, span: Range | list[Any]) -> Any:
    if not isinstance(span, Range):
        return json.loads(trial.suggest_categorical(name, [json.dumps(choice) for choice in span]))
    suggest = trial.suggest_int if _is_whole(span) else trial.suggest_float
    return suggest(name, span.low, span.high, log=span.log)


def tune(
    learner: Learner, tuning: Tuning, x: Vector, y: Vector, groups: Index, seed: int
) -> list[Trial]:
    """Every trial, in order. `y` has unit variance."""
    space = search_space(learner)
    if not space:
        return []
    folds = grouped_folds(groups, tuning.folds, seed)

    def attempt(params: dict[str, Any]) -> Trial:
        predicted = np.empty(len(y))
        for held in (folds == fold for fold in np.unique(folds)):
            regressor = make_regressor(learner, x[~held].shape, seed, params)
            predicted[held] = fit_regressor(regressor, x[~held], y[~held], groups[~held]).predict(
                x[held]
            )
        return Trial(
            learner.kind, params, float(np.nan_to_num(np.mean((predicted - y) ** 2), nan=1e9))
        )

    if tuning.method == "grid":
        axes = [_grid(span) for span in space.values()]
        if not 0 < np.prod([len(axis) for axis in axes], dtype=float) <= _MAX_GRID:
            raise PolyscoutError(
                f"models.search must give 1 to {_MAX_GRID:,} grid points. Change it."
            )
        return [attempt(dict(zip(space, values, strict=True))) for values in product(*axes)]

    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=tuning.random_trials, seed=seed)
    study, trials = optuna.create_study(sampler=sampler), []
    for _ in range(tuning.trials):
        asked = study.ask()
        trials.append(attempt({name: _suggest(asked, name, span) for name, span in space.items()}))
        study.tell(asked, trials[-1].mse)
    return trials
