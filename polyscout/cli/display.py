"""Tables on standard output; progress and summaries on standard error."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TextIO

import polars as pl
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from polyscout import progress
from polyscout.data.output import check_output, write_table
from polyscout.pages import cell_text

_SHOWN_ROWS, _SHOWN_COLUMNS = 200, 16
_OPTIONAL = ("known_bound", "known_basis", "known_level", "caveat")
_LOG_EVERY_S = 30

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(message: str) -> None:
    errors.print(_printable(message))


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def cell(value: object, style: str = "") -> Text:
    return Text(_printable(cell_text(value)), style)


def new_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def console_for(stream: TextIO) -> Console:
    """In a pipe, no line is broken."""
    return Console(file=stream, width=None if stream.isatty() else 1_000_000)


def show(frame: pl.DataFrame, summary: bool = False) -> None:
    """On a terminal, a large table is cut short; into a pipe, it is printed whole."""
    stream = sys.stderr if summary else sys.stdout
    whole = frame.shape
    if stream.isatty():
        # Most rows have no known value and no caveat, and the screen is narrow.
        frame = frame.drop(c.name for c in frame if c.name in _OPTIONAL and not c.count())
        whole = frame.shape
        kept = frame.columns[: _SHOWN_COLUMNS - 1] + frame.columns[_SHOWN_COLUMNS - 1 :][-1:]
        frame = frame[:_SHOWN_ROWS, kept]
    table = new_table()
    for name, dtype in frame.schema.items():
        numeric = dtype.is_numeric()
        table.add_column(cell(name), justify="right" if numeric else "left", overflow="fold")
    for row in frame.iter_rows():
        table.add_row(*map(cell, row))
    console_for(stream).print(table)
    if frame.shape != whole:
        say(f"Part of {whole[0]:,} rows and {whole[1]:,} columns. Write them all with -o FILE.")


def deliver(
    chunks: Iterable[pl.DataFrame], output: Path | None, show: Callable[[pl.DataFrame], None] = show
) -> None:
    with working():
        if output:
            write_table(chunks, output)
        else:
            frame = pl.concat(chunks)
    if output:
        say(f"Wrote {output}")
    else:
        show(frame)


@contextmanager
def working(output: Path | None = None, *inputs: Path | None) -> Iterator[None]:
    """Show the progress that jobs report: as bars on a terminal, else as an occasional line.

    An `output` that could not be written is refused first.
    """
    check_output(output, *inputs)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    bars = Progress(
        *columns,
        TimeElapsedColumn(),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    tasks: dict[str, TaskID] = {}
    last_line = monotonic()

    def update(job: str, done: float, total: float | None) -> None:
        nonlocal last_line
        text = f"{job} {done / total:.0%}" if total else f"{job} {done:,.0f}" if done else job
        if job not in tasks:
            tasks[job] = bars.add_task(job, total=total)
        bars.update(
            tasks[job], description=text, completed=done, total=total, visible=done != total
        )
        if not errors.is_terminal and monotonic() - last_line > _LOG_EVERY_S:
            last_line = monotonic()
            say(text)

    progress.listeners.append(update)
    progress.log.setLevel(logging.INFO)
    progress.log.handlers, progress.log.propagate = [_Sayer()], False
    try:
        with bars:
            yield
    finally:
        progress.listeners.remove(update)
