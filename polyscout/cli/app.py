"""The application, and the options that commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from polyscout.errors import PolyscoutError

app = typer.Typer(
    help="Find the few polymers worth making among millions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

PropertyName = Annotated[str, typer.Argument(metavar="PROPERTY", help="Such as chain_tc.")]
InputFile = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, Parquet or .smi; text may be gzipped."),
]
OptionalFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="CSV, TSV, xlsx, Parquet or .smi.")
]
Smiles = Annotated[
    list[str] | None, typer.Option("-s", "--smiles", help="A SMILES in place of FILE; repeatable.")
]
SmilesColumn = Annotated[
    str | None, typer.Option(help="The structure column, if it is not smiles or psmiles.")
]
Sheet = Annotated[str | None, typer.Option(help="The worksheet, if several have the columns.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Write CSV, Parquet or xlsx; else print a table."),
]
Mirror = Annotated[
    str | None, typer.Option(help="A folder or URL laid out as OWNER/REPO/COMMIT/PATH.")
]
Fidelity = Annotated[
    str | None,
    typer.Option(help="The level to predict; by default the best that has enough materials."),
]
Unit = Annotated[str | None, typer.Option(help="Give the values in this unit, such as degC.")]
At = Annotated[
    list[str] | None,
    typer.Option(
        "--at", metavar="NAME=VALUE", help="A condition, such as temperature=25C; repeatable."
    ),
]
Seed = Annotated[int | None, typer.Option(help="For folds and models.")]
Minimize = Annotated[bool, typer.Option("--minimize", help="Lowest is best.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable."),
]


def changed(changes: list[str] | None) -> dict[str, str]:
    if bare := [change for change in changes or () if "=" not in change]:
        raise PolyscoutError(f"--set {bare[0]} has no value. Write --set KEY=VALUE.")
    return dict(change.split("=", 1) for change in changes or ())


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("polyscout"))
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    workspace: Annotated[
        Path,
        typer.Option(envvar="POLYSCOUT_WORKSPACE", help="The folder that holds everything."),
    ] = Path("polyscout-workspace"),
    units: Annotated[
        str | None,
        typer.Option(
            envvar="POLYSCOUT_UNITS",
            help="Show every value in the first of these that fits it, as in degC,kg/m3.",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    context.obj = workspace
    if units is not None:
        from polyscout.data.shown import UNITS_VARIABLE, preferred_units

        os.environ[UNITS_VARIABLE] = units  # So that the dashboard's server gets them too.
        preferred_units()  # A misspelled one is refused before any work is done.
