"""The rows of a CSV file as columns of text, and those rows that do not fit them."""

from collections.abc import Iterable, Iterator

import polars as pl

from graphmend.graph_schema.spill import spilled_column
from graphmend.loaders.formats.csv_dialect import DELIMITERS, Dialect
from graphmend.loaders.raw import numbered

QUICK_COLUMNS = 200
"""The pattern that finds a file regular grows with its width."""

Records = Iterator[tuple[list[str], int]]
"""Each record, with its last line."""
OddRows = dict[int, tuple[int, int]]
"""The line and the number of fields of each row that has too many or too few."""


def is_regular(text: str, dialect: Dialect, width: int) -> bool:
    """polars is ten times as quick as `csv`, but reads a text alike only if all its rows and quotes are regular."""
    if not (1 < width <= QUICK_COLUMNS and dialect in map(Dialect, DELIMITERS)) or text.startswith("\ufeff"):
        return False
    delimiter = pl.escape_regex(dialect.delimiter)
    field = f'(?:"(?:[^"]|"")*"|[^ "\r\n{delimiter}][^"\r\n{delimiter}]*)?'
    row = f"{field}(?:{delimiter}{field}){{{width - 1}}}"
    return bool(pl.Series([text]).str.contains(f"^(?:{row}\r?\n)+(?:{row})?$").item())


def regular_rows(text: str, dialect: Dialect, width: int) -> pl.DataFrame:
    return pl.read_csv(
        text.encode(), has_header=False, separator=dialect.delimiter, schema=_schema(width), empty_string_is_null=False
    )


def any_rows(records: Iterable[tuple[list[str], int]], width: int) -> tuple[pl.DataFrame, OddRows]:
    rows: list[list[str]] = []
    odd_rows = {}
    for record, line in records:
        if len(record) != width:
            if is_blank_line(record):
                continue
            if len(record) < width or any(cell.strip() for cell in record[width:]):
                odd_rows[len(rows) + 1] = (line, len(record))
            record = (record + [""] * width)[:width]
        rows.append(record)
    return pl.DataFrame(rows, schema=_schema(width), orient="row"), odd_rows


def without_empty_rows(cells: pl.DataFrame, unread_rows: list[int]) -> tuple[pl.Series, list[pl.Series]]:
    """The place of each other row, and their columns. Rows that are unread stay, with null for each cell."""
    rows, columns = numbered(len(cells)), cells.get_columns()
    is_unread = rows.is_in(unread_rows)
    empty = (~is_unread).arg_true()
    for column in columns:
        if len(empty):
            empty = empty.filter(column.gather(empty).str.strip_chars() == "")
    if not (unread_rows or len(empty)):
        return rows, columns
    is_kept = ~rows.is_in((empty.cast(pl.Int64) + 1).implode())
    return rows.filter(is_kept), [spilled_column(column.set(is_unread, None).filter(is_kept)) for column in columns]


def is_blank_line(record: list[str]) -> bool:
    return len(record) <= 1 and not "".join(record).strip()


def unread_lines(cells: pl.DataFrame, odd_rows: OddRows, width: int, *, may_trim: bool) -> dict[int, int]:
    """Some programs leave out a row's last cells when they are empty. Any other odd row may be shifted."""
    if not odd_rows:
        return {}
    trims_rows = may_trim and not ((cells[:, -1] == "") & ~numbered(len(cells)).is_in(list(odd_rows))).any()
    return {row: line for row, (line, length) in odd_rows.items() if not (trims_rows and 1 < length < width)}


def _schema(width: int) -> dict[str, type[pl.String]]:
    return dict.fromkeys(map(str, range(width)), pl.String)
