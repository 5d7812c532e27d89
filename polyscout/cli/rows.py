"""Commands that write one row for each input row."""

from collections import Counter
from collections.abc import Iterable, Iterator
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


def deliver_rows(chunks: Iterable["pl.DataFrame"], output: Path | None) -> None:
    """Write or print the rows, list the first failures, and fail if all of them failed."""
    from polyscout.cli.display import counted, deliver, say

    tally: Counter[str] = Counter()
    first: list[str] = []

    def watched() -> Iterator["pl.DataFrame"]:
        for chunk in chunks:
            failures = chunk["error"].drop_nulls()
            tally.update(rows=len(chunk), failed=len(failures))
            first.extend(failures.head(_LISTED - len(first)))
            yield chunk

    deliver(watched(), output)
    if first:
        say(f"{tally['failed']:,} of {counted(tally['rows'], 'row')} failed:")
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
