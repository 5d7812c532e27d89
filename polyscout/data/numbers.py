"""From cells to numbers, without guessing."""

import polars as pl

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_COMMA = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
# One mark before three digits may be a decimal mark or may group thousands.
_UNCLEAR = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED_POINT = r"^[+-]?[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})$"
_GROUPED_COMMA = r"^[+-]?[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})$"
# A plain space groups thousands only before decimals, since "195 197" may be two numbers.
_SPACED = r"^[+-]?[1-9]\d{0,2}(([\x{a0}\x{2009}\x{202f}]\d{3})+|(\s\d{3})+[.,]\d+)$"
_WIDE = {chr(0xFEE0 + ord(plain)): plain for plain in "0123456789.+-"} | {"\N{MINUS SIGN}": "-"}


def read_numbers(cells: pl.Series, separator: str | None = None) -> tuple[pl.Series, pl.Series]:
    """Finite numbers, and for each filled cell that holds none the reason.

    The column's other cells settle whether `1,234` has a decimal comma; failing that, semicolons
    between the columns do.
    """
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).fill_nan(None)
        return _with_reasons(
            values.cast(pl.String), values, pl.repeat(False, len(cells), eager=True)
        )
    written = cells.cast(pl.String).str.strip_chars().replace("", None)
    text = written.str.replace_many(_WIDE)
    text = pl.select(
        pl.when(text.str.contains(_SPACED)).then(text.str.replace_all(r"\s", "")).otherwise(text)
    ).to_series()
    unclear, comma = text.str.contains(_UNCLEAR), text.str.contains(_COMMA)
    point = text.str.contains(_PLAIN) & text.str.contains(".", literal=True)
    grouped_point, grouped_comma = (text.str.contains(p) for p in (_GROUPED_POINT, _GROUPED_COMMA))
    uses_point = ((point & ~unclear) | grouped_point).any()
    uses_comma = ((comma & ~unclear) | grouped_comma).any() or (separator == ";" and comma.any())
    unclear &= (comma & (uses_point or not uses_comma)) | (point & (uses_comma and not uses_point))
    plain = pl.select(
        pl.when(unclear)
        .then(None)
        .when(grouped_point)
        .then(text.str.replace_all(",", ""))
        .when(comma | grouped_comma)
        .then(text.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .otherwise(text)
    ).to_series()
    return _with_reasons(written, plain.cast(pl.Float64, strict=False), unclear)


def _with_reasons(
    written: pl.Series, values: pl.Series, unclear: pl.Series
) -> tuple[pl.Series, pl.Series]:
    usable = (values.abs() < 1e38).fill_null(False)  # Models work in single precision.
    advice = (
        pl.when(unclear)
        .then(pl.lit("may have a decimal mark or a thousands mark; write it without doubt"))
        .otherwise(
            pl.lit("is not a single finite number; write one, with no unit or sign of range")
        )
    )
    result = pl.select(
        pl.when(usable).then(values).alias(written.name),
        pl.when(~usable).then(pl.format("'{}' {}", written.str.head(40), advice)).alias("\0"),
    )
    return result.to_series(0), result.to_series(1)


def read_features(
    rows: pl.DataFrame, columns: list[str], separator: str | None, allow_empty: bool
) -> tuple[pl.DataFrame, pl.Series]:
    """Several numeric columns, and the first complaint about each row."""
    values, complaints = [], []
    for column in columns:
        numbers, reasons = read_numbers(rows[column], separator)
        if not allow_empty:
            empty = pl.when(numbers.is_null()).then(pl.lit("is empty; fill it in"))
            reasons = pl.select(pl.coalesce(reasons, empty)).to_series()
        values.append(numbers.alias(column))
        complaints.append(f"{column}: " + reasons)
    return pl.DataFrame(values), pl.select(pl.coalesce(complaints)).to_series()
