"""Reading a file of decisions, as a script writes it or as a spreadsheet saves imputations.csv again."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.loaders.formats.encoding import decode, detect_encoding

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t"
LISTED_MISTAKES = 10
"""More than these are nearly always the same mistake again."""


class Form(NamedTuple):
    """The columns of one kind of file. Where it needs a `row`, a `key` will do."""

    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


CELLS = Form(("table", "row", "column", "status"), ("value", "key", "flag", "old"))
CORRECTED = Form(("table", "row", "column", "value"), ("key",))


class Decided(NamedTuple):
    accepted: int
    rejected: int
    as_before: int
    """Those that were decided like this already."""
    stale: int
    """Those that someone changed between the check and the writing."""
    what: str = "cells"


class Mistake(NamedTuple):
    line: int
    text: str


class DecisionFile(NamedTuple):
    lines: pl.DataFrame
    """Those that decide something: `line`, and the form's columns as text. A column that the file lacks is null."""
    has_decimal_comma: bool
    """A spreadsheet parts its cells with semicolons where it writes 3,5 for 3.5."""
    mistakes: list[Mistake]


def read_header(path: Path) -> list[str]:
    return _header(_open(path))


def read_decision_file(path: Path, form: Form) -> DecisionFile:
    reader = _open(path)
    header, delimiter, columns = _header(reader), reader.dialect.delimiter, (*form.needed, *form.optional)
    if not {*form.needed} <= {*header, *["row"] * ("key" in header)}:
        raise InputError(f"{path} must start with the names of its columns: {', '.join(form.needed)}.")
    if "status" in header and "status" not in columns:
        raise InputError(f"{path} has a column of statuses. For such a file, use `graphmend decide`.")
    places = {name: header.index(name) for name in columns if name in header}
    lines, mistakes, line = [], [], reader.line_num + 1
    try:
        for record in reader:
            cells = {name: record[place] if place < len(record) else "" for name, place in places.items()}
            status = cells.get("status", "").strip().lower()
            if any(record[len(header) :]):
                mistakes.append(
                    Mistake(line, f"It has more cells than the header. Quote a value that holds {delimiter!r}.")
                )
            elif status in REVIEWED or ("status" not in cells and any(cell.strip() for cell in record)):
                lines.append(cells | {"line": line, "status": status})
            elif status and status not in {*Status}:
                mistakes.append(
                    Mistake(line, f"The status {cells['status']!r} is unknown. Write accepted or rejected.")
                )
            line = reader.line_num + 1
    except csv.Error as error:
        mistakes.append(Mistake(line, f"It cannot be read as CSV ({error}). Check its quotes."))
    if not lines and not mistakes and "status" in columns:
        raise InputError(f"No line of {path} has the status accepted or rejected. Set those that you have decided.")
    frame = pl.DataFrame(lines, {"line": pl.Int64, **dict.fromkeys(columns, pl.String)})
    return DecisionFile(frame, delimiter == ";", mistakes)


def _open(path: Path) -> "Reader":
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a CSV file.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save it as CSV.")
    content = path.read_bytes()
    text = decode(str(path), content, detect_encoding(str(path), content)) if content else ""
    delimiter = max(DELIMITERS, key=text.partition("\n")[0].count)
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)


def _header(reader: "Reader") -> list[str]:
    try:
        return [name.strip().lower() for name in next(reader, [])]
    except csv.Error:
        return []


def unguarded(texts: pl.Expr) -> pl.Expr:
    """Without the apostrophe that `safe_csv` puts before what a spreadsheet would run as a formula."""
    return texts.str.replace(r"^'([=+\-@\t\r])", "${1}")


def refuse(path: Path, mistakes: list[Mistake]) -> None:
    if mistakes:
        listed = [f"  Line {line}: {text}" for line, text in sorted(mistakes)[:LISTED_MISTAKES]]
        more = [f"  and {len(mistakes) - len(listed):,} more"] if mistakes[LISTED_MISTAKES:] else []
        raise InputError("\n".join([f"Nothing was decided, since {path} has mistakes.", *listed, *more]))
