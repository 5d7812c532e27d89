"""The starter flow: store the public sets, and give each of their properties a model."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl
from threadpoolctl import threadpool_limits

from polyscout import progress
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.flows.fetch import fetch_flow
from polyscout.flows.retrain import retrain_property
from polyscout.flows.train import start_training, usable_champion
from polyscout.models.recipe import Recipe, Validation
from polyscout.store.datasets import find_target
from polyscout.store.levels import has_enough, level_sizes
from polyscout.store.models import champion_or_none
from polyscout.store.properties import resolve
from polyscout.store.set_aside import set_aside_rows
from polyscout.store.starter import BORROWERS, LENDERS, beyond_the_sample, has_current_model
from polyscout.store.workspace import Workspace
from polyscout.tasks.train import TrainReport, load_training_set

# With this many materials, three folds calibrate as well as five, at about half the cost.
_MANY_MATERIALS, _FEW_FOLDS = 400, 3
_TURN_S = 2e-4


@pipeline
def starter_flow(
    workspace: Workspace, tables: Mapping[str, pl.DataFrame], properties: Sequence[str]
) -> dict[str, str]:
    """Each step is stored as it ends. Returns the properties that failed, each with the reason."""
    failed = dict[str, str]()
    for name, table in tables.items():
        refused = fetch_flow(workspace, name, table)[1]
        failed |= {prop: reason for prop, reason in refused.items() if prop in properties}
    due = [
        name
        for name in properties
        if name not in failed
        and has_enough(workspace, resolve(workspace, name)[0])
        and not has_current_model(workspace, name)
    ]
    new = [name for name in due if not champion_or_none(workspace, name)]
    with threadpool_limits(1), _taking_short_turns():
        for done, _ in enumerate(_first_models(workspace, new, failed), start=1):
            progress.report(f"Training {len(new)} models", done, len(new))
    for name in (name for name in due if name not in new):
        with _noting_failure(failed, name):
            usable_champion(workspace, name)
            for decision in retrain_property(workspace, name):
                progress.log.info(f"{name} had a model, so it was challenged: {decision['reason']}")
    return failed


@contextmanager
def _taking_short_turns() -> Iterator[None]:
    """A fit needs the interpreter for each of its trees, and would wait 5 ms while a card is drawn."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_TURN_S)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


@contextmanager
def _noting_failure(failed: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except PolyscoutError as error:
        failed[name] = str(error)


def _first_models(
    workspace: Workspace, names: Sequence[str], failed: dict[str, str]
) -> Iterator[str]:
    """Yields each name as it is done. One model is fitted while the one before is registered."""
    under_way = deque[tuple[str, Callable[[], TrainReport]]]()

    def finish(all_but: int) -> Iterator[str]:
        while len(under_way) > all_but:
            name, result = under_way.popleft()
            with _noting_failure(failed, name):
                result()
            yield name

    for stage in (LENDERS, BORROWERS):
        for name in (each for each in names if each in stage):
            with _noting_failure(failed, name):
                under_way.append((name, _start(workspace, name)))
            yield from finish(all_but=1)
        yield from finish(all_but=0)


def _start(workspace: Workspace, name: str) -> Callable[[], TrainReport]:
    recipe = Recipe(borrow=name in BORROWERS)
    target = find_target(workspace, name, recipe=recipe)
    if level_sizes(workspace, target.prop)[target.fidelity] >= _MANY_MATERIALS:
        recipe = recipe.model_copy(update={"validation": Validation(folds=_FEW_FOLDS)})
    refused = set_aside_rows(workspace, target.prop.name)["measurement_id"]
    if len(spared := beyond_the_sample(workspace, target.prop.name, target.fidelity)):
        progress.log.info(
            f"To save time, the model of {name} goes without {len(spared):,} of its rows. "
            f"To use them all, run: polyscout train {name}"
        )
    data = load_training_set(workspace, target, recipe, pl.concat([refused, spared]))
    return start_training(workspace, target, recipe, data)
