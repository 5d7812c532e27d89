"""Commands that write one row for each input row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyscout.cli.app import (
    At,
    OptionalFile,
    Output,
    Sheet,
    Smiles,
    SmilesColumn,
    Unit,
    app,
)
from polyscout.errors import PolyscoutError

if TYPE_CHECKING:
    import polars as pl

_PANEL = "One row out for each row in"
_LISTED = 10


def source_of(file: Path | None, smiles: list[str] | None, output: Path | None) -> Path | list[str]:
    from polyscout.data.output import check_output

    check_output(output, file)
    if file and not smiles:
        return file
    if smiles and not file:
        return smiles
    raise PolyscoutError("Give either a FILE or -s SMILES.")


def deliver_rows(
    chunks: Iterable["pl.DataFrame"],
    output: Path | None,
    printer: Callable[["pl.DataFrame"], None] | None = None,
    noun: str = "row",
) -> None:
    """Write or print the rows, list the first failures, and fail if all of them failed."""
    from polyscout.cli.display import counted, deliver, say, show

    tally: Counter[str] = Counter()
    first: list[str] = []

    def watched() -> Iterator["pl.DataFrame"]:
        for chunk in chunks:
            failures = chunk["error"].drop_nulls()
            tally.update(rows=len(chunk), failed=len(failures))
            first.extend(failures.unique(maintain_order=True).head(_LISTED - len(first)))
            yield chunk

    deliver(watched(), output, printer or show)
    if first:
        say(f"{tally['failed']:,} of {counted(tally['rows'], noun)} failed:")
        say("\n".join(f"  {line}" for line in first))
    if tally["failed"] == tally["rows"]:
        raise typer.Exit(1)


@app.command(rich_help_panel=_PANEL)
def identify(
    file: OptionalFile = None,
    smiles: Smiles = None,
    output: Output = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
) -> None:
    """Give each structure its id and canonical SMILES."""
    from polyscout.api.rows import identify_chunks

    source = source_of(file, smiles, output)
    deliver_rows(identify_chunks(source, smiles_column=smiles_column, sheet=sheet), output)


@app.command(rich_help_panel=_PANEL)
def featurize(
    context: typer.Context,
    file: OptionalFile = None,
    smiles: Smiles = None,
    output: Output = None,
    descriptors: Annotated[
        str,
        typer.Option(
            help="periodic, extended, polarity, physical, mordred, rdkit, maccs, morgan, morgan-counts "
            "or mol2vec; join several with +."
        ),
    ] = "periodic",
    library: Annotated[
        Path | None,
        typer.Option(help="What mol2vec learns from; by default the workspace's materials."),
    ] = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
) -> None:
    """Compute descriptors."""
    from polyscout.api.rows import featurize_chunks

    source = source_of(file, smiles, output)
    chunks = featurize_chunks(
        source,
        descriptors,
        library=library,
        smiles_column=smiles_column,
        sheet=sheet,
        workspace=context.obj,
    )
    deliver_rows(chunks, output)


@app.command(rich_help_panel=_PANEL)
def predict(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="PROPERTY", help="Such as chain_tc, or a file that pack wrote.")
    ],
    file: OptionalFile = None,
    smiles: Smiles = None,
    output: Output = None,
    neighbours: Annotated[
        int, typer.Option(help="Also name this many nearest training materials.")
    ] = 0,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    unit: Unit = None,
    at: At = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            help="Draw it against the condition or composition that varies; PNG, SVG or PDF."
        ),
    ] = None,
) -> None:
    """Predict a property, with a 90% interval."""
    from polyscout.api.labels import shown_model
    from polyscout.api.rows import predict_chunks
    from polyscout.cli.reports import predicted
    from polyscout.data.conditions import assignments

    source = source_of(file, smiles, output)
    chunks = predict_chunks(
        name,
        source,
        at=assignments(at or ()),
        plot=plot,
        neighbours=neighbours,
        smiles_column=smiles_column,
        sheet=sheet,
        unit=unit,
        workspace=context.obj,
    )
    predicted(shown_model(name, unit, workspace=context.obj))
    deliver_rows(chunks, output)


@app.command(rich_help_panel=_PANEL)
def profile(
    context: typer.Context,
    file: OptionalFile = None,
    smiles: Smiles = None,
    output: Output = None,
    data_sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also write a page for each material, for a slide."),
    ] = None,
    smiles_column: SmilesColumn = None,
    sheet: Sheet = None,
    unit: Annotated[
        str | None, typer.Option(help="For the properties that it fits, such as degC.")
    ] = None,
    at: At = None,
) -> None:
    """Predict every trained property, beside the values that are known."""
    from polyscout.api.profiles import Profiling
    from polyscout.cli.display import say, working
    from polyscout.cli.profiles import show_profiles
    from polyscout.data.conditions import assignments

    source = source_of(file, smiles, output)
    with working():
        it = Profiling.of(source, unit, assignments(at or ()), smiles_column, sheet, context.obj)
        chunks = it.chunks(data_sheet)
    printer = partial(show_profiles, structures=it.structures, unskilled=it.unskilled)
    deliver_rows(chunks, output, printer, "prediction")
    if data_sheet:
        say(f"Wrote {data_sheet}")
