"""The one reader behind every command: files, frames and lists of SMILES, in chunks."""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from polyscout.data.columns import (
    STRUCTURE,
    AnyOf,
    Wanted,
    locate,
    matches,
    unique_names,
)
from polyscout.data.components import FIRST_UNIT, Components, comonomer_amount, lost_comonomers
from polyscout.data.guard import unguarded
from polyscout.data.header import HEADER_WITHIN, find_header, spread, texts_above
from polyscout.data.numbers import cell_faults
from polyscout.data.records import Records, delimited_records, even_rows, smi_records, text_encoding
from polyscout.errors import PolyscoutError

if TYPE_CHECKING:
    import pandas as pd

type Source = str | PathLike[str] | Sequence[str] | pl.DataFrame | pd.DataFrame

# Added to every chunk: the row's number as a spreadsheet shows it, and why it cannot be used.
ROW, ERROR = "__row__", "__error__"
CHUNK_ROWS = 8192
MAX_ROWS = 100_000_000
_SEPARATORS = ",\t;|"
_OTHER_HEADINGS = (
    "bigsmiles",
    "structure",
    "repeat unit",
    "polymer",
    "polymer name",
    "material",
    "name",
)
_JOINED = "read_as"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Table:
    """A table whose header has been found and checked, and whose rows are read on demand.

    `above` has, for each of `columns`, the texts in the rows above its name, nearest first.
    """

    __slots__ = (
        "_read",
        "above",
        "columns",
        "header",
        "label",
        "name",
        "origin",
        "path",
        "separator",
        "structure",
    )

    def __init__(
        self,
        name: str,
        header: Sequence[str],
        read: Callable[[int], Iterator[pl.DataFrame]],
        separator: str | None = None,
        above: Sequence[list[str]] = (),
    ) -> None:
        self.name, self.header, self._read, self.separator = name, list(header), read, separator
        self.columns = unique_names(header)
        self.above = dict(zip(self.columns, above or [[] for _ in header], strict=True))
        self.label = ""  # What a message adds to the name: the sheet, if it was not chosen by hand.
        self.path: Path | None = None
        self.origin = name  # Where it is; for a file, with its folder.
        self.structure: Wanted = STRUCTURE  # What its column of structures is called.

    def called(self, name: str) -> None:
        """Let a name stand for the table, wherever its file is."""
        self.name = self.origin = name

    def _own(self, wanted: Wanted) -> Wanted:
        return self.structure if wanted == STRUCTURE else wanted

    def has(self, wanted: Wanted) -> bool:
        return bool(matches(self.header, self._own(wanted)))

    def column(self, wanted: Wanted) -> str:
        return self.columns[locate(self.header, self._own(wanted), self.name + self.label)]

    def optional_column(self, wanted: Wanted) -> str | None:
        return self.column(wanted) if self.has(wanted) else None

    def add_structures(self, cells: Callable[[pl.DataFrame], pl.Series]) -> None:
        """In a further column, which from now on is that of the structures."""
        name, read = _JOINED if self.has(STRUCTURE) else "smiles", self._read
        if name not in self.columns:
            self.header, self.columns = [*self.header, name], [*self.columns, name]
        self.above[name], self.structure = [], (name,)
        self._read = lambda size: (
            rows.with_columns(cells(rows).alias(name)) for rows in read(size)
        )

    def add_errors(self, reasons: Callable[[pl.DataFrame], pl.Series]) -> None:
        read = self._read
        self._read = lambda size: (
            rows.with_columns(rows[ERROR].fill_null(reasons(rows))) for rows in read(size)
        )

    def chunks(self, size: int = CHUNK_ROWS) -> Iterator[pl.DataFrame]:
        rows = 0
        with _explained(self.name):
            for chunk in self._read(size):
                rows += len(chunk)
                if rows > MAX_ROWS:
                    raise PolyscoutError(f"{self.name} has over {MAX_ROWS:,} rows. Split it.")
                yield chunk
        if not rows:
            raise PolyscoutError(f"{self.name}{self.label} has a header but no rows. Add some.")

    def collect(self) -> pl.DataFrame:
        return pl.concat(self.chunks())

    def fingerprint(self) -> str:
        """A hash of the content."""
        if self.path is None:
            return hashlib.sha256(self.collect().serialize()).hexdigest()
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


def open_table(
    source: Source, wanted: Sequence[Wanted], sheet: str | None = None, name: str = "table"
) -> Table:
    """Open a table that has the wanted columns. They also tell the header from a title above it."""
    try:
        table = _open(source, wanted, sheet, name)
    except PolyscoutError as error:
        if STRUCTURE not in wanted:
            raise
        table = _without_smiles(source, wanted, sheet, name, error)
    if STRUCTURE in wanted:
        take_components(table)
    return table


def take_components(table: Table) -> None:
    if components := Components.find(table.columns, table.optional_column(STRUCTURE), table.name):
        table.add_structures(components.in_one_cell)
    if table.has(STRUCTURE) and (amount := comonomer_amount(table.columns)):
        table.add_errors(partial(lost_comonomers, structure=table.column(STRUCTURE), amount=amount))


def _without_smiles(
    source: Source, wanted: Sequence[Wanted], sheet: str | None, name: str, error: PolyscoutError
) -> Table:
    """Its structures may be spread over columns, or stand under a heading such as Polymer."""
    others = AnyOf((*FIRST_UNIT, *_OTHER_HEADINGS))
    try:
        table = _open(
            source, [others if each == STRUCTURE else each for each in wanted], sheet, name
        )
    except PolyscoutError as other:
        # If the structures alone can be found, the fault is in another column.
        if len(wanted) > 1 and _opens(source, others, sheet, name):
            raise other from None
        raise error from None
    if not table.has(FIRST_UNIT):
        # Names must not be read in place of SMILES that only have an unknown heading.
        if any(re.search("(?<!big)smiles", text.lower()) for text in table.header):
            raise error
        table.structure = next((n,) for n in _OTHER_HEADINGS if table.has((n,)))
    return table


def _opens(source: Source, wanted: Wanted, sheet: str | None, name: str) -> bool:
    try:
        _open(source, [wanted], sheet, name)
    except PolyscoutError:
        return False
    return True


def _open(source: Source, wanted: Sequence[Wanted], sheet: str | None, name: str) -> Table:
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        if not path.is_file():
            raise PolyscoutError(f"There is no file {source}. Check the path.")
        with _explained(path.name):
            table = _open_file(path, wanted, sheet)
        table.path, table.origin = path, str(path.parent.resolve() / table.name)
    elif isinstance(source, pl.DataFrame):
        table = _from_frame(name, source)
    elif isinstance(source, Sequence | pl.Series) or source.ndim == 1:
        texts = [text if isinstance(text, str) else None for text in source]
        table = _from_frame(name, pl.DataFrame({wanted[0][0]: pl.Series(texts, dtype=pl.String)}))
    else:
        mixed = dict.fromkeys(source.columns[source.dtypes == "object"], "string")
        table = _from_frame(name, pl.from_pandas(source.astype(mixed).rename(columns=str)))
    for column in wanted:
        table.column(column)
    return table


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise PolyscoutError(
            f"{name} changes its encoding midway. Save it as 'CSV UTF-8' or xlsx."
        ) from None
    except (OSError, EOFError, zlib.error, pl.exceptions.ComputeError) as error:
        raise PolyscoutError(f"{name} cannot be read ({error}). Is it complete?") from None


def _open_file(path: Path, wanted: Sequence[Wanted], sheet: str | None) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        return _open_parquet(path)
    if suffix in _WORKBOOKS:
        return _open_workbook(path, wanted, sheet)
    if suffix == ".smi":
        header, encoding = ["smiles", "name"], text_encoding(path)
        return Table(
            path.name, header, lambda size: _frames(smi_records(path, encoding), header, size)
        )
    return _open_delimited(path, wanted)


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    rows = pl.int_range(first, first + len(frame), dtype=pl.Int64)
    return frame.with_columns(rows.alias(ROW), pl.lit(None, pl.String).alias(ERROR))


def _from_frame(name: str, frame: pl.DataFrame) -> Table:
    return Table(name, frame.columns, lambda size: _numbered(frame, 1).iter_slices(size))


def _open_parquet(path: Path) -> Table:
    scan = pl.scan_parquet(path, glob=False)

    def read(size: int) -> Iterator[pl.DataFrame]:
        first = 1
        for batch in scan.collect_batches(chunk_size=size):
            yield _numbered(batch, first)
            first += len(batch)

    return Table(path.name, scan.collect_schema().names(), read)


def _open_delimited(path: Path, wanted: Sequence[Wanted]) -> Table:
    encoding = text_encoding(path)
    tops = {s: _first_rows(delimited_records(path, encoding, s, False)) for s in _SEPARATORS}
    headers = {s: find_header(rows, wanted) for s, rows in tops.items()}
    separator = max(headers, key=lambda s: (headers[s].found, len(headers[s].names)))
    header, start = headers[separator].names, headers[separator].row
    if not start:
        raise PolyscoutError(f"{path.name} is empty. Give a table with a header row.")
    # If only the first cell matters, a short row cannot have shifted it.
    least = 1 if all(matches(header, column) == [0] for column in wanted) else len(header)

    def read(size: int) -> Iterator[pl.DataFrame]:
        records = islice(delimited_records(path, encoding, separator), start, None)
        for chunk in _frames(records, header, size, least):
            marked = chunk.select(pl.col(pl.String).str.starts_with("'").any()).row(0, named=True)
            yield chunk.with_columns(
                unguarded(pl.nth(at)) for at, name in enumerate(chunk.columns) if marked.get(name)
            )

    *upper, last = tops[separator][:start]
    above = texts_above([*spread(upper, len(header)), last], header)
    return Table(path.name, header, read, separator, above)


def _first_rows(records: Records) -> list[list[str]]:
    rows = pl.Series([row for _, row in islice(records, HEADER_WITHIN)], dtype=pl.List(pl.String))
    return rows.list.eval(unguarded(pl.element().str.strip_chars())).to_list()


def _open_workbook(path: Path, wanted: Sequence[Wanted], sheet: str | None) -> Table:
    from polyscout.data.workbook import read_worksheet

    found = read_worksheet(path, wanted, sheet)

    def read(size: int) -> Iterator[pl.DataFrame]:
        for chunk in _frames(enumerate(found.body, found.first_row), found.header, size):
            # The reader of numbers explains its own cells; that of structures could not.
            for structure in (table.column(n) for n in wanted[:1] if not isinstance(n, AnyOf)):
                chunk = chunk.with_columns(
                    (f"{structure}: " + cell_faults(chunk[structure])).alias(ERROR)
                )
            yield chunk

    name = path.name if sheet is None else f"{path.name} [{sheet}]"
    table = Table(name, found.header, read, above=found.above)
    if found.title and sheet is None:
        table.label = f", sheet {found.title!r},"
    return table


def _frames(
    records: Records, header: Sequence[str], size: int, least: int = 0
) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys(unique_names(header), pl.String) | {ROW: pl.Int64, ERROR: pl.String}
    rows = even_rows(records, len(header), least)
    while batch := list(islice(rows, size)):
        yield pl.DataFrame(batch, schema=schema, orient="row")
