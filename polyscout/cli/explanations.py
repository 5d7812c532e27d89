"""Commands that explain models and data."""

from pathlib import Path
from typing import Annotated

import typer

import polyscout
from polyscout.cli.app import (
    At,
    Changes,
    Fidelity,
    Minimize,
    OptionalFile,
    Output,
    PropertyName,
    Seed,
    Sheet,
    Smiles,
    SmilesColumn,
    Unit,
    app,
    changed,
)
from polyscout.cli.rows import source_of

_PANEL = "Explanations"
_SHOWN = 20


@app.command(rich_help_panel=_PANEL)
def explain(
    context: typer.Context,
    name: PropertyName,
    file: OptionalFile = None,
    smiles: Smiles = None,
    output: Output = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    unit: Unit = None,
    at: At = None,
) -> None:
    """SHAP tables and plots for the training set, or for the materials given."""
    import polars as pl

    from polyscout.cli import display
    from polyscout.data.conditions import assignments

    source = source_of(file, smiles, output) if file or smiles else None
    with display.working(output):
        found = polyscout.explain(
            name,
            source,
            at=assignments(at or ()),
            smiles_column=smiles_column,
            sheet=sheet,
            unit=unit,
            workspace=context.obj,
        )
    display.say(
        f"Explained {display.counted(len(found.materials), 'material')}. Tables and plots: {found.folder}"
    )
    if source is None:
        display.deliver([found.importance if output else found.importance.head(_SHOWN)], output)
    else:
        largest = found.attributions.filter(pl.int_range(pl.len()).over("row") < _SHOWN // 2)
        display.deliver(
            [found.attributions if output else largest.drop("material_id", "descriptor")], output
        )


@app.command(rich_help_panel=_PANEL)
def card(
    context: typer.Context,
    name: PropertyName,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Copy it to this HTML file.")
    ] = None,
    unit: Unit = None,
) -> None:
    """Name or copy the model card of the model in use."""
    path = polyscout.card(name, unit=unit, workspace=context.obj)
    if output:
        output.write_bytes(path.read_bytes())
    typer.echo(output or path)


@app.command(rich_help_panel=_PANEL)
def formula(
    context: typer.Context,
    name: PropertyName,
    output: Output = None,
    above: Annotated[
        str | None, typer.Option(help="Use only rows above this value, such as '200 degC'.")
    ] = None,
    below: Annotated[str | None, typer.Option(help="Use only rows below this value.")] = None,
    descriptors: Annotated[str | None, typer.Option(help="Descriptor sets, joined with +.")] = None,
    use: Annotated[
        bool, typer.Option("--use", help="Make the suggested formula the model.")
    ] = False,
    complexity: Annotated[
        int | None, typer.Option(help="Make the best one up to this the model.")
    ] = None,
    changes: Changes = None,
    fidelity: Fidelity = None,
    seed: Seed = None,
) -> None:
    """Find short formulas: the Pareto front of error against complexity."""
    from polyscout.cli import display, reports

    with display.working(output):
        report = polyscout.formula(
            name,
            above=above,
            below=below,
            descriptors=descriptors,
            use=use,
            complexity=complexity,
            settings=changed(changes),
            fidelity=fidelity,
            seed=seed,
            workspace=context.obj,
        )
    display.say(
        "Searched {:,} rows and tested on {:,} others.".format(*report.rows)
        + f" Plots: {report.folder}"
    )
    if report.trained:
        reports.registered(report.trained)
    shown = report.table.select(
        "complexity", "test_r2", "suggested", "expression", "unit", "basis", "aliases"
    )
    display.deliver([report.table if output else shown], output)


@app.command("map", rich_help_panel=_PANEL)
def chemical_map(
    context: typer.Context,
    name: PropertyName,
    file: OptionalFile = None,
    top: Annotated[int, typer.Option(help="How many hits of the library FILE to mark.")] = 50,
    minimize: Minimize = False,
    output: Output = None,
    fidelity: Fidelity = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    unit: Unit = None,
) -> None:
    """Draw a UMAP of the training set, a library and its hits."""
    from polyscout.cli import display

    with display.working(output, file):
        mapped = polyscout.chemical_map(
            name,
            file,
            top=top,
            minimize=minimize,
            fidelity=fidelity,
            smiles_column=smiles_column,
            sheet=sheet,
            unit=unit,
            workspace=context.obj,
        )
    display.say(f"Mapped {display.counted(len(mapped.table), 'material')}. Plots: {mapped.folder}")
    if output:
        display.deliver([mapped.table], output)


@app.command(rich_help_panel=_PANEL)
def levels(
    context: typer.Context,
    name: PropertyName,
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help="default, ecm or megnet; repeatable.")
    ] = None,
    splits: Annotated[int, typer.Option(help="How many random 4:1 splits.")] = 10,
    library: Annotated[
        Path | None, typer.Option(help="Also compare two models over these candidates.")
    ] = None,
    output: Output = None,
    fidelity: Fidelity = None,
    seed: Seed = None,
) -> None:
    """Report what a model gains from the other fidelity levels."""
    from polyscout.cli import display

    with display.working(output, library):
        report = polyscout.levels(
            name,
            recipes or ["default"],
            splits=splits,
            library=library,
            fidelity=fidelity,
            seed=seed,
            workspace=context.obj,
        )
    display.say(f"Means and standard deviations over {splits} splits. Plots: {report.folder}")
    display.deliver([report.table], output)
