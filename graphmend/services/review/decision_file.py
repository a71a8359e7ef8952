"""Reading a file of decisions, as a script writes it or as a spreadsheet saves imputations.csv again."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.loaders.formats.encoding import decode, detect_encoding

COLUMNS = ("table", "row", "key", "column", "status", "value", "flag")
DELIMITERS = ",;\t"
LISTED_MISTAKES = 10
"""More than these are nearly always the same mistake again."""


class Mistake(NamedTuple):
    line: int
    text: str


class DecisionFile(NamedTuple):
    lines: pl.DataFrame
    """Those that decide a cell: `line`, and `COLUMNS` as text. A column that the file lacks is null."""
    has_decimal_comma: bool
    """A spreadsheet parts its cells with semicolons where it writes 3,5 for 3.5."""
    mistakes: list[Mistake]


def read_decision_file(path: Path) -> DecisionFile:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a CSV file such as imputations.csv.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save it as CSV.")
    content = path.read_bytes()
    text = decode(str(path), content, detect_encoding(str(path), content)) if content else ""
    delimiter = max(DELIMITERS, key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    header = [name.strip().lower() for name in next(reader, [])]
    if not ({"table", "column", "status"} <= {*header} and {"row", "key"} & {*header}):
        raise InputError(f"{path} must start with the names of its columns: table, row, column, status and value.")
    places = {name: header.index(name) for name in COLUMNS if name in header}
    lines, mistakes, line = [], [], reader.line_num + 1
    try:
        for record in reader:
            cells = {name: record[place] if place < len(record) else "" for name, place in places.items()}
            status = cells["status"].strip().lower()
            if any(record[len(header) :]):
                mistakes.append(
                    Mistake(line, f"It has more cells than the header. Quote a value that holds {delimiter!r}.")
                )
            elif status in REVIEWED:
                lines.append(cells | {"line": line, "status": status})
            elif status and status not in {*Status}:
                mistakes.append(
                    Mistake(line, f"The status {cells['status']!r} is unknown. Write accepted or rejected.")
                )
            line = reader.line_num + 1
    except csv.Error as error:
        mistakes.append(Mistake(line, f"It cannot be read as CSV ({error}). Check its quotes."))
    frame = pl.DataFrame(lines, {"line": pl.Int64, **dict.fromkeys(COLUMNS, pl.String)})
    return DecisionFile(frame.with_columns(unguarded(pl.col("table", "column"))), delimiter == ";", mistakes)


def unguarded(texts: pl.Expr) -> pl.Expr:
    """Without the apostrophe that `safe_csv` puts before what a spreadsheet would run as a formula."""
    return texts.str.replace(r"^'([=+\-@\t\r])", "${1}")


def refuse(path: Path, mistakes: list[Mistake]) -> None:
    if mistakes:
        listed = [f"  Line {line}: {text}" for line, text in sorted(mistakes)[:LISTED_MISTAKES]]
        more = [f"  and {len(mistakes) - len(listed):,} more"] if mistakes[LISTED_MISTAKES:] else []
        raise InputError("\n".join([f"Nothing was decided, since {path} has mistakes.", *listed, *more]))
