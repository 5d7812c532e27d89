"""Commands that train a model and screen with it."""

from typing import Annotated

import typer

import polyscout
from polyscout.cli.app import InputFile, Output, PropertyName, Sheet, SmilesColumn, app

_PANEL = "Models and screening"


@app.command(rich_help_panel=_PANEL)
def demo(context: typer.Context) -> None:
    """Train, screen and simulate on the data that ship with polyscout. Needs no network."""
    from polyscout.cli import display, reports

    with display.working():
        result = polyscout.demo(workspace=context.obj)
    reports.ingested(result.ingested)
    reports.trained(result.trained)
    reports.screened(result.screened)
    display.show(
        result.screened.hits.select("rank", "name", "smiles", "prediction", "lower", "upper")
    )
    reports.verified(result.verified)


@app.command(rich_help_panel=_PANEL)
def train(
    context: typer.Context,
    name: PropertyName,
    fidelity: Annotated[
        str | None,
        typer.Option(help="The level to predict; by default the best with 20 materials."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For folds and models.")] = 0,
) -> None:
    """Evaluate, fit and register a model."""
    from polyscout.cli import display, reports

    with display.working():
        report = polyscout.train(name, fidelity=fidelity, seed=seed, workspace=context.obj)
    reports.trained(report)


@app.command(rich_help_panel=_PANEL)
def screen(
    context: typer.Context,
    name: PropertyName,
    file: InputFile,
    top: Annotated[int, typer.Option(help="How many distinct materials to keep.")] = 100,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lowest is best.")] = False,
    output: Output = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
) -> None:
    """Rank a library of candidates."""
    from polyscout.cli import display, reports
    from polyscout.data.output import check_output

    if output:
        check_output(output, file)
    with display.working():
        report = polyscout.screen(
            name,
            file,
            top=top,
            minimize=minimize,
            smiles_column=smiles_column,
            sheet=sheet,
            workspace=context.obj,
        )
    reports.screened(report)
    display.deliver([report.hits], output)
