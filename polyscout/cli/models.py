"""Commands that train a model and screen with it."""

from pathlib import Path
from typing import Annotated

import typer

import polyscout
from polyscout.cli.app import (
    At,
    Changes,
    Fidelity,
    InputFile,
    Minimize,
    Output,
    PropertyName,
    Seed,
    Sheet,
    SmilesColumn,
    Unit,
    app,
    changed,
)

_PANEL = "Models and screening"
_RECIPE = "A YAML file; default, huang2023, dtuv, ecm, megnet, dmpnn, formula; or parts, as in morgan+forest."
Scheme = Annotated[str | None, typer.Option(help="grouped, class, cluster, split or shuffled.")]


@app.command(rich_help_panel=_PANEL)
def demo(context: typer.Context) -> None:
    """Run a small campaign on the data that ship with polyscout. Needs no network."""
    from polyscout.cli import data_reports, display, reports

    with display.working():
        result = polyscout.demo(workspace=context.obj)
    data_reports.ingested(result.ingested)
    reports.campaigned(result.campaign)


@app.command(rich_help_panel=_PANEL)
def select(
    context: typer.Context,
    name: PropertyName,
    method: Annotated[
        str | None,
        typer.Option(
            help="vote (the default), sequential, pca, dtuv, tree, ftest, correlation or variance."
        ),
    ] = None,
    output: Output = None,
    descriptors: Annotated[str | None, typer.Option(help="Descriptor sets, joined with +.")] = None,
    recipe: Annotated[
        str | None, typer.Option(help="Run this recipe's descriptors and stages.")
    ] = None,
    changes: Changes = None,
    fidelity: Fidelity = None,
) -> None:
    """Score the descriptors and choose among them."""
    from polyscout.cli import display, reports

    with display.working(output):
        report = polyscout.select(
            name,
            method,
            recipe=recipe,
            descriptors=descriptors,
            settings=changed(changes),
            fidelity=fidelity,
            workspace=context.obj,
        )
    reports.selected(report)
    display.deliver([report.table if output else report.table.filter("selected")], output)


@app.command(rich_help_panel=_PANEL)
def train(
    context: typer.Context,
    name: PropertyName,
    recipe: Annotated[str, typer.Option(help=_RECIPE)] = "default",
    fidelity: Fidelity = None,
    single_fidelity: Annotated[
        bool, typer.Option("--single-fidelity", help="Do not learn from other levels.")
    ] = False,
    no_borrow: Annotated[
        bool, typer.Option("--no-borrow", help="Do not learn from the models of other properties.")
    ] = False,
    scale: Annotated[
        str | None, typer.Option(help="linear, log, or auto: log if the values span decades.")
    ] = None,
    keep_suspects: Annotated[
        bool, typer.Option("--keep-suspects", help="Learn from values that look like typos too.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the out-of-fold predictions.")
    ] = None,
    metrics: Annotated[Path | None, typer.Option(help="Write the scores as JSON.")] = None,
    validation: Scheme = None,
    seed: Seed = None,
) -> None:
    """Evaluate, fit and register a model."""
    from polyscout.cli import display, reports

    with display.working(output):
        report = polyscout.train(
            name,
            recipe=recipe,
            fidelity=fidelity,
            single_fidelity=single_fidelity,
            borrow=not no_borrow,
            scale=scale,
            keep_suspects=keep_suspects,
            validation=validation,
            seed=seed,
            workspace=context.obj,
        )
    reports.trained(report)
    if output:
        display.deliver([report.out_of_fold], output)
    if metrics:
        metrics.write_text(reports.scores_json(report.info))


@app.command(rich_help_panel=_PANEL)
def compare(
    context: typer.Context,
    name: PropertyName,
    recipes: Annotated[list[str], typer.Option("--recipe", help=f"{_RECIPE} Repeat it.")],
    output: Output = None,
    fidelity: Fidelity = None,
    validation: Scheme = None,
    seed: Seed = None,
) -> None:
    """Evaluate several recipes on the same folds."""
    from polyscout.cli import display, reports

    with display.working(output):
        report = polyscout.compare(
            name,
            recipes,
            fidelity=fidelity,
            validation=validation,
            seed=seed,
            workspace=context.obj,
        )
    reports.compared(report)
    if output:
        display.deliver([report.table], output)


@app.command(rich_help_panel=_PANEL)
def screen(
    context: typer.Context,
    name: PropertyName,
    file: InputFile,
    top: Annotated[int, typer.Option(help="How many distinct materials to keep.")] = 100,
    minimize: Minimize = False,
    passing: Annotated[
        bool, typer.Option("--passing", help="Only what passes the recipe's vote.")
    ] = False,
    in_domain: Annotated[
        bool, typer.Option("--in-domain", help="Only what is in the model's domain.")
    ] = False,
    elements: Annotated[
        list[str] | None, typer.Option(help="All that may occur beside hydrogen, as in C,N,O.")
    ] = None,
    require: Annotated[
        list[str] | None, typer.Option(metavar="SMARTS", help="Only what has this. Repeat it.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="SMARTS", help="Nothing that has this. Repeat it.")
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(help="On a predicted property, as in 'Tg>=200 degC'. Repeat it."),
    ] = None,
    max_sa_score: Annotated[
        float | None, typer.Option(help="Accessibility, from 1 (easy) to 10.")
    ] = None,
    output: Output = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    unit: Unit = None,
    at: At = None,
) -> None:
    """Rank a library of candidates."""
    from polyscout.cli import display, reports
    from polyscout.data.conditions import assignments

    filters = {
        "in_domain": in_domain,
        "elements": elements or (),
        "require": require or (),
        "exclude": exclude or (),
        "limits": limit or (),
        "max_sa_score": max_sa_score,
    }
    with display.working(output, file):
        report = polyscout.screen(
            name,
            file,
            top=top,
            minimize=minimize,
            passing=passing,
            filters=filters,
            at=assignments(at or ()),
            smiles_column=smiles_column,
            sheet=sheet,
            unit=unit,
            workspace=context.obj,
        )
    reports.screened(report)
    reports.predicted(report.shown)
    display.deliver([report.hits], output)


@app.command(rich_help_panel=_PANEL)
def pack(
    context: typer.Context,
    name: PropertyName,
    output: Annotated[Path, typer.Option("-o", "--output", help="Such as density.polyscout.")],
) -> None:
    """Write the model in use as one file, which predict takes with no workspace."""
    from polyscout.cli.display import say

    path = polyscout.pack(name, output, workspace=context.obj)
    say(
        f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB), with its card and no training rows. "
        "Whoever has it can still test whether a structure was among them, and compute its value."
    )
