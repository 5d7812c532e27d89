"""Commands that put measurements in and take them out."""

from typing import Annotated

import typer

import polyscout
from polyscout.cli.app import InputFile, Mirror, Output, PropertyName, Sheet, SmilesColumn, app
from polyscout.errors import PolyscoutError

_PANEL = "Data"


@app.command(rich_help_panel=_PANEL)
def fetch(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            help="chain-tc, pi1070, itr, melting-points or freesolv; "
            "or the candidate lists smipoly and itr-materials, which need -o."
        ),
    ],
    mirror: Mirror = None,
    output: Output = None,
) -> None:
    """Download and ingest a published data set."""
    from polyscout.cli import display, reports
    from polyscout.data.output import check_output
    from polyscout.data.published import published_set

    check_output(output)
    if not output and not published_set(name).measured:
        raise PolyscoutError(f"{name} is a list of candidates. Say where to write it with -o FILE.")
    with display.working():
        result = polyscout.fetch(name, mirror=mirror, workspace=context.obj)
    reports.fetched(result)
    if output:
        display.deliver([result.table], output)


@app.command(rich_help_panel=_PANEL)
def ingest(
    context: typer.Context,
    file: InputFile,
    name: Annotated[str, typer.Option("--property", help="A built-in name, or any new one.")],
    column: Annotated[
        str | None, typer.Option(help="The value column, if it is not named as the property.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The values' unit, such as degC.")] = None,
    fidelity: Annotated[
        str | None, typer.Option(help="Any name for the level; the default is experiment.")
    ] = None,
    features: Annotated[
        str, typer.Option(help="COL,COL,...: the descriptors of a table without structures.")
    ] = "",
    group: Annotated[
        str | None, typer.Option(help="A column whose equal rows stay in one validation fold.")
    ] = None,
    uncertainty_column: Annotated[
        str | None, typer.Option(help="The column with each value's standard uncertainty.")
    ] = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
) -> None:
    """Add measurements from a table."""
    from polyscout.cli import display, reports

    with display.working():
        report = polyscout.ingest(
            file,
            name,
            column=column,
            unit=unit,
            fidelity=fidelity,
            features=[part.strip() for part in features.split(",") if part.strip()],
            group=group,
            uncertainty_column=uncertainty_column,
            smiles_column=smiles_column,
            sheet=sheet,
            workspace=context.obj,
        )
    reports.ingested(report)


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
def export(context: typer.Context, name: PropertyName, output: Output = None) -> None:
    """Write every stored measurement of a property."""
    from polyscout.cli.display import deliver
    from polyscout.data.output import check_output

    check_output(output)
    deliver([polyscout.export(name, workspace=context.obj)], output)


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
        typer.echo("No measurements yet. Start with: polyscout demo, fetch or ingest.")
        return
    show(held.data)
    typer.echo(
        "\nModels in use" if len(held.models) else "\nNo model yet: polyscout train PROPERTY"
    )
    if len(held.models):
        show(held.models)
    typer.echo("\n" + ", ".join(f"{name}: {count:,}" for name, count in held.counts.items()))
