"""The retraining gate: new rows and better levels must earn their place in the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from polyscout.data.properties import MIN_ANCHORED, MIN_MATERIALS
from polyscout.data.shown import Shown
from polyscout.errors import PolyscoutError
from polyscout.flows.common import pipeline
from polyscout.flows.train import cross_validate, train_on
from polyscout.models.challenge import (
    apart_from,
    baseline_of,
    drift,
    ids_of,
    judge,
    lots,
    mostly_suspect,
    rmse,
)
from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import gather, scored
from polyscout.models.recipe import Recipe
from polyscout.models.trained import Model, ModelInfo, load_model, read_info
from polyscout.models.validation import make_folds
from polyscout.store.datasets import Target, better_targets
from polyscout.store.set_aside import add_refusal, set_aside_rows
from polyscout.store.stale import lost_rows
from polyscout.store.workspace import Workspace
from polyscout.tasks import train as tasks

Decision = dict[str, Any]  # Columns of the store's table `decisions`.
_LEAST_JUDGES = 10  # Known materials. Fewer would refuse good rows by chance.


@dataclass(frozen=True)
class _Attempt:
    """The recipe, cross-validated with some new rows beside the baseline."""

    fresh: pl.DataFrame
    data: Dataset
    info: ModelInfo
    out_of_fold: pl.DataFrame
    worse: bool
    figures: Decision

    @property
    def evidence(self) -> str:
        text = Shown.as_stored(self.info.prop).scaled_spread_text
        new, old = (text(self.figures[f"{side}_rmse"]) for side in ("challenger", "champion"))
        errors = f"RMSE {new} with the new data, {old} without"
        drifted = "; the new rows have drifted from the old" * self.figures.get("drift", False)
        slips = "; most look like typing or unit errors" * mostly_suspect(self.data, self.fresh)
        return errors + drifted + slips


@dataclass(frozen=True)
class _Gate:
    workspace: Workspace
    target: Target  # At the champion's level.
    recipe: Recipe
    champion: Path
    tolerance: float
    stale: bool
    data: Dataset
    baseline: set[str]  # The measurements that need not pass the gate.
    set_aside: set[str]

    @property
    def fresh(self) -> pl.DataFrame:
        rows = self.data.with_lower()[0].rows
        return rows.filter(~pl.col("measurement_id").is_in(self.baseline))


@pipeline
def challenge_flow(
    workspace: Workspace, target: Target, recipe: Recipe, champion: Path, tolerance: float
) -> list[Decision]:
    """Try the better levels against the champion, then the rows that it has not seen."""
    gate = _open_gate(workspace, target, recipe, champion, tolerance)
    decisions, outdone = [], set()
    for better in better_targets(workspace, target, recipe):
        decision, moved = _contest(gate, better)
        decisions.append(decision)
        if moved:
            # New rows of the other levels took no part in the contest.
            return decisions + challenge_flow(workspace, better, recipe, moved, tolerance)
        outdone.add(better.fidelity)
    passed, refused = _sift(gate)
    decisions += [_refuse(gate, attempt, outdone) for attempt in refused]
    if passed or gate.stale:
        decisions.append(_promote(gate, passed))
    return decisions


def _open_gate(
    workspace: Workspace, target: Target, recipe: Recipe, champion: Path, tolerance: float
) -> _Gate:
    lost = lost_rows(workspace, champion)
    stale, aside = not lost.is_empty(), set_aside_rows(workspace, target.prop.name)
    # Under a stale champion, rows may have been refused for differing from wrong ones.
    left_out = None if stale else aside["measurement_id"]
    data = tasks.load_training_set(workspace, target, recipe, left_out)
    baseline = baseline_of(data, champion, lost, ids_of(aside))
    needed = MIN_ANCHORED if read_info(champion).anchor else MIN_MATERIALS
    if stale and data.of_measurements(baseline).rows["material_id"].n_unique() < needed:
        baseline = ids_of(data.with_lower()[0].rows)  # Too little is left to judge new rows by.
    return _Gate(
        workspace, target, recipe, champion, tolerance, stale, data, baseline, ids_of(aside)
    )


def _contest(gate: _Gate, better: Target) -> tuple[Decision, Path | None]:
    """Move to the better level if that predicts its rows no worse. Gives the new model's folder."""
    stays = f"the model stays at level {gate.target.fidelity}"
    unproven = gate.set_aside | ids_of(gate.fresh.filter(pl.col("fidelity") != better.fidelity))
    try:
        left_out = pl.Series(sorted(unproven), dtype=pl.String)
        data = tasks.load_training_set(gate.workspace, better, gate.recipe, left_out)
        examined = tasks.examine(gate.recipe, data)
        make_folds(examined, gate.recipe.validation)
    except PolyscoutError as error:
        reason = f"{stays}, since level {better.fidelity} cannot be trained: {error}"
        return {"promoted": False, "reason": reason.removesuffix(".")}, None
    if examined.anchor:
        return _move_anchored(gate, better, examined)
    champion_rmse, challenger_rmse = _errors_on(examined, gate)
    figures = {
        "champion_rmse": champion_rmse,
        "challenger_rmse": challenger_rmse,
        "tolerance": gate.tolerance,
    }
    text = Shown.as_stored(examined.modelled).scaled_spread_text
    evidence = (
        f"on the {len(data.y):,} rows at level {better.fidelity}, RMSE {text(challenger_rmse)} "
        f"for a model of that level, {text(champion_rmse)} for one of level {gate.target.fidelity}"
    )
    if not challenger_rmse <= (1 + gate.tolerance) * champion_rmse:
        return figures | {"promoted": False, "reason": f"{stays}: {evidence}"}, None
    report = train_on(gate.workspace, better, gate.recipe, data)
    decision = outcome(report, f"is the first model at level {better.fidelity}: {evidence}")
    return figures | decision, report.folder if report.promoted else None


def _move_anchored(gate: _Gate, better: Target, data: Dataset) -> tuple[Decision, Path | None]:
    """A corrected model departs from its anchor only as far as its rows demand. So it needs no
    contest, which so few rows would decide by chance."""
    assert data.anchor
    report, anchor = train_on(gate.workspace, better, gate.recipe, data), data.anchor.info
    corrected, text = report.info.scores.rmse, report.info.as_stored.scaled_spread_text
    evidence = (
        f"its {len(data.y):,} rows correct the model of level {anchor.level}, and have an RMSE of "
        f"{text(corrected)} when held out, {text(anchor.uncorrected_rmse)} without the correction"
    )
    decision = outcome(report, f"is the first model at level {better.fidelity}: {evidence}")
    figures = {"champion_rmse": anchor.uncorrected_rmse, "challenger_rmse": corrected}
    return figures | decision, report.folder if report.promoted else None


def _errors_on(better: Dataset, gate: _Gate) -> tuple[float, float]:
    """The RMSE on a better level's rows, of the recipe at the champion's level and at that one."""
    recipe, own = gate.recipe, gate.data.of_measurements(gate.baseline)
    # Whatever the recipe's scheme, neither side may see a material that it is scored on.
    folds = make_folds(better, recipe.validation.model_copy(update={"scheme": "grouped"}))
    tests = [better.take(np.flatnonzero(folds.of_row == fold)) for fold in range(folds.count)]
    with threadpool_limits(1):
        pending = [tasks.predict_rows.submit(apart_from(own, t), recipe, t) for t in tests]
        moved = gather(folds, list(cross_validate(better, recipe, folds)))
        stayed = gather(folds, [future.result() for future in pending])
    rows = scored(better, folds)
    return rmse(better.y[rows], stayed.value[rows]), rmse(better.y[rows], moved.value[rows])


def _sift(gate: _Gate) -> tuple[_Attempt | None, list[_Attempt]]:
    """The new rows that pass together, if any, and those that are refused."""
    if gate.fresh.is_empty():
        return None, []
    together = _attempt(gate, gate.fresh)
    if not together.worse:
        return together, []
    if len(parts := lots(gate.fresh, gate.set_aside)) == 1:
        return None, [together]
    alone = [_attempt(gate, part) for part in parts]
    culprits = [attempt for attempt in alone if attempt.worse]
    others = [attempt for attempt in alone if not attempt.worse]
    if not culprits:
        return None, [together]
    if not others:
        return None, culprits
    rest = others[0] if len(others) == 1 else _attempt(gate, pl.concat(a.fresh for a in others))
    return (None, [*culprits, rest]) if rest.worse else (rest, culprits)


def _attempt(gate: _Gate, fresh: pl.DataFrame) -> _Attempt:
    """Judge the `fresh` rows at the model's level, and those of other levels at its anchor's too."""
    data = tasks.examine(gate.recipe, gate.data.of_measurements(gate.baseline | ids_of(fresh)))
    info, new, figures = _with_and_without(gate, data)
    known = data.rows["measurement_id"].is_in(gate.baseline).to_numpy()
    if data.anchor:
        figures["worse"] &= data.rows["material_id"].filter(known).n_unique() >= _LEAST_JUDGES
        judges = data.anchor.data.rows["measurement_id"].is_in(gate.baseline).sum()
        has_others = (fresh["fidelity"] != gate.target.fidelity).any()
        if has_others and judges >= MIN_MATERIALS and not figures["worse"]:
            figures = _with_and_without(gate, data.anchor.data)[2]
    worse = figures.pop("worse") or mostly_suspect(data, fresh)
    figures |= {"new_rows": len(fresh), "tolerance": gate.tolerance}
    before = read_info(gate.champion)
    comparable = before.descriptor_keys == info.descriptor_keys and not before.outdated
    if comparable and not gate.stale and not known.all():
        figures |= drift(load_model(gate.champion), data.take(np.flatnonzero(~known)))
    return _Attempt(fresh, data, info, new, worse, figures)


def _with_and_without(gate: _Gate, data: Dataset) -> tuple[ModelInfo, pl.DataFrame, Decision]:
    """Cross-validate the recipe on the same folds with all rows, and with the baseline alone."""
    recipe, baseline = gate.recipe, pl.Series(sorted(gate.baseline))
    folds = make_folds(data, recipe.validation)
    known = data.rows["measurement_id"].is_in(gate.baseline).to_numpy()
    with threadpool_limits(1):
        arms = [cross_validate(data, recipe, folds, only) for only in (baseline, None)]
        (_, old), (info, new) = (
            tasks.evaluate(data, gate.target, recipe, folds, list(arm)) for arm in arms
        )
    return info, new, judge(old, new, known[scored(data, folds)], gate.tolerance)


def _refuse(gate: _Gate, attempt: _Attempt, outdone: set[str]) -> Decision:
    """Rows of a better level that lost its contest are not set aside: more of them may win."""
    rows = attempt.fresh.filter(~pl.col("fidelity").is_in(outdone))
    sources = ", ".join(attempt.fresh["source"].unique().sort())
    fate = "set aside" if len(rows) else "left out for now"
    reason = f"the new rows of {sources} are {fate}: {attempt.evidence}"
    add_refusal(gate.workspace, gate.target.prop.name, rows, attempt.evidence)
    return attempt.figures | {"promoted": False, "reason": reason}


def _promote(gate: _Gate, passed: _Attempt | None) -> Decision:
    """Fit the recipe to the baseline and to the rows that passed."""
    role = "replaces the stale model" if gate.stale else "is the champion"
    if passed is None:
        data = gate.data.of_measurements(gate.baseline)
        report = train_on(gate.workspace, gate.target, gate.recipe, data)
        return outcome(report, role) | {"new_rows": 0}
    fitted, trials = tasks.fit_model(gate.recipe, passed.data)
    model = Model(passed.info, fitted, passed.data.sets)
    report = tasks.register_model(gate.workspace, model, passed.data, passed.out_of_fold, trials)
    return passed.figures | outcome(report, f"{role}: {passed.evidence}")


def outcome(report: tasks.TrainReport, role: str) -> Decision:
    """What became of a new model. `role` is what to say of it if it is now in use."""
    if not report.promoted:
        return {"promoted": False, "reason": report.refusal}
    but = "" if report.has_skill else "; it has no skill"
    return {"promoted": True, "reason": f"version {report.version} {role}{but}"}
