"""The summaries that commands print."""

import json
import shlex
from typing import TYPE_CHECKING

import polars as pl

from polyscout.cli.data_reports import ingested, rejections
from polyscout.cli.display import counted, say, show
from polyscout.data.shown import symbol

if TYPE_CHECKING:
    from polyscout.data.shown import Shown
    from polyscout.flows.retrain import RetrainReport
    from polyscout.flows.screen import ScreenReport
    from polyscout.models.trained import ModelInfo
    from polyscout.tasks.campaign import CampaignReport
    from polyscout.tasks.compare import CompareReport
    from polyscout.tasks.select import SelectReport
    from polyscout.tasks.train import TrainReport

_LISTED = 10
_MOST_SUSPECTS = 50


def _evaluated(info: "ModelInfo") -> None:
    validation = info.recipe.validation
    for level, count in info.other_levels.items():
        say(
            f"Also learning from {counted(count, 'material')} at level {level}, as far as it helps."
        )
    how = f"out of fold ({validation.scheme}, {counted(info.groups, 'group')})"
    if info.is_leave_one_out:
        how = "by leave-one-out"
    say(
        f"{info.shown().label} at level {info.fidelity}: {counted(info.measurements, 'measurement')} "
        f"of {counted(info.materials, 'material')}. "
        f"Scores {'on the test rows' if validation.scheme == 'split' else how}:"
    )
    if info.optimistic:
        say(
            "These scores are optimistic: rows of one material or group are on both sides of the split."
        )


def predicted(shown: "Shown") -> None:
    say(f"{shown.label}, predicted with a 90% interval from lower to upper. {shown.meaning}")


def scores_json(info: "ModelInfo") -> str:
    scores = pl.DataFrame([info.scores.model_dump()])
    shown = info.shown().scaled_table(scores, [], ["rmse", "interval_width"])
    return json.dumps(shown.row(0, named=True), indent=2)


def selected(report: "SelectReport") -> None:
    steps = ", ".join(f"{count:,} after {method}" for method, count in report.survivors)
    say(f"{counted(len(report.table), 'descriptor')}; {steps}. Plots: {report.folder}")


def compared(report: "CompareReport") -> None:
    _evaluated(report.infos[0])
    unit = report.infos[0].shown().scale_symbol
    rmse = f"RMSE in {unit}" if unit else "RMSE"
    rows = [
        {
            "recipe": row["recipe"],
            "R²": f"{row['r2']:.3f}",
            f"{rmse} (95% CI)": "{rmse:.3g} ({rmse_low:.3g} to {rmse_high:.3g})".format(**row),
            "above the best (paired 95% CI)": (
                "{rmse_gap:.2g} ({gap_low:.2g} to {gap_high:.2g})".format(**row) if rank else "best"
            ),
            "coverage": f"{row['coverage']:.0%}",
        }
        for rank, row in enumerate(report.table.iter_rows(named=True))
    ]
    show(pl.DataFrame(rows))
    _caveats(report.infos[0])
    say(f"Plot: {report.folder / 'comparison.png'}")


def trained(report: "TrainReport") -> None:
    info = report.info
    _evaluated(info)
    shown = info.shown()
    rows = [
        {
            "": name,
            "R²": f"{scores.r2:.3f}",
            f"RMSE{shown.scale_suffix}": f"{shown.scaled_spread(scores.rmse):.4g}",
            "90% interval coverage": f"{scores.coverage:.1%}",
            "top-5% recall": f"{scores.top_recall:.1%}",
        }
        for name, scores in ((info.recipe.name, info.scores), ("mean baseline", info.baseline))
    ]
    show(pl.DataFrame(rows))
    say(shown.meaning)
    _caveats(info)
    if len(report.suspects):
        _suspects(report)
    registered(report)


def _caveats(info: "ModelInfo") -> None:
    from polyscout.models.caveats import caveats

    for note in caveats(info, info.shown()):
        say(note)


def _suspects(report: "TrainReport") -> None:
    from polyscout.models.caveats import keep_command, retract_command, suspect_lines

    listed, prop = report.suspects.head(_MOST_SUSPECTS), report.info.prop
    say("Suspect:")
    for line in suspect_lines(listed, report.info.shown()):
        say(f"  {line}")
    if more := len(report.suspects) - len(listed):
        say(f"  and {more:,} more, on the model card")
    say(f"If they are wrong, ingest the corrected file, or run: {retract_command(listed)}")
    say(f"If they are right, run: {keep_command(prop)}")


def registered(report: "TrainReport") -> None:
    verdict = "" if report.has_skill else ", which has no skill"
    verdict += "" if report.promoted else " and is not in use"
    say(
        f"Registered as version {report.version}{verdict}. "
        f"Model card: {report.folder / 'card.html'}"
    )
    if (shown := report.info.shown()).converts:
        command = shlex.join(["polyscout", "card", shown.prop.name, "--unit", shown.unit])
        say(f"For the card in {shown.symbol}, run: {command}")


def screened(report: "ScreenReport") -> None:
    from polyscout.campaigns.filters import funnel_text

    repeats, hits = report.rows - report.rejected - report.materials, report.hits
    say(
        f"Screened {counted(report.rows, 'row')}: {counted(report.materials, 'distinct material')}, "
        f"{counted(repeats, 'duplicate')} dropped. Of the best {len(hits):,}, "
        f"{hits['has_data'].sum():,} already have data."
    )
    if report.funnel:
        say(f"Filters, down the ranking: {funnel_text(report.funnel)}.")
    outside = (~hits["in_domain"]).sum()
    say(
        f"Outside the model's domain: {counted(report.outside, 'row')} of the library, and "
        f"{outside:,} of the {counted(len(hits), 'hit')}."
        + " They are ranked with the rest, but are less certain; --in-domain leaves them out."
        * bool(outside)
    )
    rejections(report.first_rejected, report.rejected)


def campaigned(report: "CampaignReport") -> None:
    it = report.progress
    show(it.listing.head(2 * _LISTED))
    say(
        f"{it.shown.title}: {it.rounds['done'].sum()} of {counted(it.campaign.rounds, 'round')} done. "
        f"Of {it.picks['verified'].count():,} verified, {it.picks['hit'].sum():,} "
        f"reach the target of {it.goal_in_words}."
    )
    if report.waiting_for:
        say(
            f"Waiting for the lab. Write a value or 'skip' in each row of this sheet, then run this again:\n"
            f"{report.waiting_for}"
        )
    say(f"Report: {report.page}")


def retrained(report: "RetrainReport") -> None:
    for each in report.ingested:
        ingested(each)
    for name in report.unfinished:
        say(f"{name} is still being written, and is left for the next time.")
    for name, reason in (report.broken | report.failed).items():
        say(f"{name} is left as it is: {reason}")
    for name, reason in report.decisions["property", "reason"].rows():
        say(f"{name}: {reason}.")
    if report.decisions.is_empty() and not report.failed:
        say("No property has new data to train on.")
    for (name, source), rows in report.set_aside.group_by(
        "property", "source", maintain_order=True
    ):
        say(f"{name}: {counted(len(rows), 'measurement')} of {source} set aside:")
        for row in rows.head(_LISTED).iter_rows(named=True):
            where = "" if row["row"] is None else f"row {row['row']}: "
            value = f"{row['value']:.4g} {symbol(row['unit'] or '')}".strip()
            say(f"  {where}{value} (id {row['measurement_id']})")
        if len(rows) > _LISTED:
            say(f"  All of them are marked in: polyscout export {name}")
    if len(report.set_aside):
        say("Correct or retract what is wrong and retrain, or accept it all with polyscout train.")
