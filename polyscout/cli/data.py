"""Commands that put measurements in and take them out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import polyscout
from polyscout.cli.app import (
    At,
    InputFile,
    Mirror,
    Output,
    PropertyName,
    Sheet,
    SmilesColumn,
    Unit,
    app,
)
from polyscout.errors import PolyscoutError

_PANEL = "Data"


@app.command(rich_help_panel=_PANEL)
def fetch(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            help="bicerano, polyarena, openpoly, permeability, pi1070, chain-tc, khazana, "
            "khazana-crystallinity, simulated-tg, free-volume, itr, melting-points or freesolv; "
            "or the lists smipoly, smipoly-monomers and itr-materials, which need -o."
        ),
    ],
    mirror: Mirror = None,
    output: Output = None,
) -> None:
    """Download and ingest a published data set."""
    from polyscout.cli import data_reports, display
    from polyscout.data.output import check_output
    from polyscout.data.published import SETS, set_name

    check_output(output)
    if not output and not SETS[set_name(name)].measured:
        raise PolyscoutError(f"{name} is a list of candidates. Say where to write it with -o FILE.")
    with display.working():
        result = polyscout.fetch(name, mirror=mirror, workspace=context.obj)
    data_reports.fetched(result)
    if output:
        display.deliver([result.table], output)


@app.command(rich_help_panel=_PANEL)
def ingest(
    context: typer.Context,
    file: InputFile,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--property",
            help="A built-in name or any new one; repeatable. By default, every column that names a known one.",
        ),
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The value column, if it is not named as the property.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The values' unit, such as degC.")] = None,
    fidelity: Annotated[
        str | None, typer.Option(help="Any name for the level; the default is experiment.")
    ] = None,
    basis: Annotated[
        Literal["measured", "simulated"] | None,
        typer.Option(help="What the values of that level are, if its name does not say."),
    ] = None,
    features: Annotated[
        str, typer.Option(help="COL,COL,...: the descriptors of a table without structures.")
    ] = "",
    conditions: Annotated[
        list[str] | None,
        typer.Option(
            "--condition",
            metavar="COL",
            help="A column with a condition of the measurement, such as 'temperature (°C)'; repeatable.",
        ),
    ] = None,
    at: At = None,
    group: Annotated[
        str | None, typer.Option(help="A column whose equal rows stay in one validation fold.")
    ] = None,
    uncertainty_column: Annotated[
        str | None, typer.Option(help="The column with each value's standard uncertainty.")
    ] = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    replace: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="It is a new version of this source; repeatable."),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="It is new data, and replaces none.")] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only show what would be added, changed and withdrawn."),
    ] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write all those rows to this table.")
    ] = None,
) -> None:
    """Add measurements from a table, or from a corrected version of one."""
    from polyscout.cli import data_reports, display
    from polyscout.data.conditions import assignments

    with display.working(output, file):
        reports = polyscout.ingest(
            file,
            names,
            column=column,
            unit=unit,
            fidelity=fidelity,
            basis=basis,
            features=[part.strip() for part in features.split(",") if part.strip()],
            conditions=conditions or (),
            at=assignments(at or ()),
            group=group,
            uncertainty_column=uncertainty_column,
            smiles_column=smiles_column,
            sheet=sheet,
            replace=replace or (),
            add=add,
            dry_run=dry_run,
            workspace=context.obj,
        )
    for report in reports:
        data_reports.ingested(report)
    if dry_run:
        display.say("Nothing was stored.")
    elif any(report.changed or report.withdrawn for report in reports):
        display.say("To take that back: polyscout undo")
    if output:
        display.deliver([report.changes for report in reports], output)


@app.command(rich_help_panel=_PANEL)
def pairs(
    file: InputFile,
    output: Output = None,
    temperature_k: Annotated[float, typer.Option("--temperature", help="In K.")] = 300.0,
    thickness_nm: Annotated[float, typer.Option("--thickness", help="Of the film, in nm.")] = 100.0,
    interlayer: Annotated[bool, typer.Option("--interlayer", help="There is one.")] = False,
    sheet: Sheet = None,
) -> None:
    """Pair every film with every substrate from a table like itr-materials."""
    from polyscout.cli import display

    with display.working(output, file):
        table = polyscout.pairs(
            file,
            temperature_k=temperature_k,
            thickness_nm=thickness_nm,
            interlayer=interlayer,
            sheet=sheet,
        )
    display.deliver([table], output)


@app.command(rich_help_panel=_PANEL)
def export(
    context: typer.Context,
    name: PropertyName,
    output: Output = None,
    history: Annotated[
        bool, typer.Option("--history", help="Add those withdrawn, with when and why.")
    ] = False,
    unit: Unit = None,
) -> None:
    """Write the measurements of a property that stand."""
    from polyscout.cli.display import deliver
    from polyscout.data.output import check_output

    check_output(output)
    deliver([polyscout.export(name, history=history, unit=unit, workspace=context.obj)], output)


@app.command(rich_help_panel=_PANEL)
def query(
    context: typer.Context,
    sql: Annotated[str, typer.Argument(help='Such as "SELECT * FROM measurements".')],
    output: Output = None,
) -> None:
    """Run read-only DuckDB SQL over the store."""
    from polyscout.cli.display import deliver
    from polyscout.data.output import check_output

    check_output(output)
    deliver([polyscout.query(sql, workspace=context.obj)], output)


@app.command(rich_help_panel=_PANEL)
def status(context: typer.Context) -> None:
    """Show what the workspace holds."""
    from polyscout.cli.display import show

    held = polyscout.status(workspace=context.obj)
    typer.echo(f"Workspace {held.root}\n")
    if held.data.is_empty():
        typer.echo("No measurements yet. Start with: polyscout starter, demo or ingest.")
        return
    show(held.data)
    typer.echo(
        "\nModels in use"
        if len(held.models)
        else "\nNo model yet: polyscout train PROPERTY, or polyscout starter"
    )
    if len(held.models):
        show(held.models)
    typer.echo("\n" + ", ".join(f"{name}: {count:,}" for name, count in held.counts.items()))
