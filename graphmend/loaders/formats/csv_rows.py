"""The rows of a CSV file as columns of text, and those rows that do not fit them."""

from collections.abc import Iterator

import polars as pl

from graphmend.loaders.formats.csv_dialect import DELIMITERS, Dialect

BATCH_ROWS = 20_000
QUICK_COLUMNS = 200
"""The pattern that finds a file regular grows with its width."""

Records = Iterator[tuple[list[str], int]]
"""Each record, with its last line."""
OddRows = dict[int, tuple[int, int]]
"""The line and the number of fields of each row that has too many or too few."""


def regular_rows(text: str, dialect: Dialect, width: int) -> pl.DataFrame | None:
    """polars is ten times as quick as `csv`, but reads a file alike only if all its rows and quotes are regular."""
    if not (1 < width <= QUICK_COLUMNS and dialect in map(Dialect, DELIMITERS)) or text.startswith("\ufeff"):
        return None
    delimiter = pl.escape_regex(dialect.delimiter)
    field = f'(?:"(?:[^"]|"")*"|[^ "\r\n{delimiter}][^"\r\n{delimiter}]*)?'
    row = f"{field}(?:{delimiter}{field}){{{width - 1}}}"
    if not pl.Series([text]).str.contains(f"^(?:{row}\r?\n)+(?:{row})?$").item():
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.read_csv(
        text.encode(), has_header=False, separator=dialect.delimiter, schema=schema, empty_string_is_null=False
    )


def any_rows(records: Records, width: int) -> tuple[pl.DataFrame, OddRows]:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    frames, batch, odd_rows = [], [], {}
    row = 0
    for record, line in records:
        if len(record) != width:
            if is_blank_line(record):
                continue
            if len(record) < width or any(cell.strip() for cell in record[width:]):
                odd_rows[row + 1] = (line, len(record))
            record = (record + [""] * width)[:width]
        row += 1
        batch.append(record)
        if len(batch) == BATCH_ROWS:
            frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
            batch = []
    return pl.concat([*frames, pl.DataFrame(batch, schema=schema, orient="row")], rechunk=True), odd_rows


def is_blank_line(record: list[str]) -> bool:
    return len(record) <= 1 and not "".join(record).strip()


def unread_lines(cells: pl.DataFrame, odd_rows: OddRows, width: int, *, may_trim: bool) -> dict[int, int]:
    """Some programs leave out a row's last cells when they are empty. Any other odd row may be shifted."""
    if not odd_rows:
        return {}
    trims_rows = may_trim and not (cells.filter(~pl.col("row").is_in(list(odd_rows)))[:, -1] == "").any()
    return {row: line for row, (line, length) in odd_rows.items() if not (trims_rows and 1 < length < width)}
