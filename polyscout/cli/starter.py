"""The command that trains models of the public data."""

from typing import Annotated

import typer

import polyscout
from polyscout.cli.app import Mirror, app
from polyscout.errors import PolyscoutError


@app.command(rich_help_panel="Data")
def starter(
    context: typer.Context,
    mirror: Mirror = None,
    names: Annotated[
        list[str] | None, typer.Option("--property", help="Train only this one; repeatable.")
    ] = None,
) -> None:
    """Fetch the public sets, and train a model for each of their properties. Takes some minutes."""
    import polars as pl

    from polyscout.cli import display

    with display.working():
        result = polyscout.starter(names or (), mirror=mirror, workspace=context.obj)
    for name, credit, licence in result.sets.iter_rows():
        display.say(f"{name}: {credit}. Licence: {licence}.")
    display.say('The rows that were left out, and why: polyscout query "FROM rejected"\n')
    if len(result.models):
        display.show(
            result.models.sort("basis", "property").select(
                *("property", "basis", pl.col("fidelity").alias("level"), "materials"),
                *(pl.col("rmse").round_sig_figs(3), "unit", pl.col("r2", "coverage").round(2)),
            )
        )
        trained = display.counted(result.models["new"].sum(), "model")
        display.say(
            f"\nTrained {trained}. The scores are for materials that a model has not seen, and "
            "its intervals should cover 0.9 of them.\nNext: polyscout profile -s PEEK"
        )
    if result.failed:
        reasons = "".join(f"\n{name}: {reason}" for name, reason in result.failed.items())
        raise PolyscoutError(f"Some of the work is left; starter takes it up again.{reasons}")
