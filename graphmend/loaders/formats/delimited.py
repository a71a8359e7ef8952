"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import TYPE_CHECKING

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.encoding import decode, detect_encoding, encode, encoding_notes
from graphmend.loaders.formats.header import SAMPLE_ROWS, Header, find_header, usual_width
from graphmend.loaders.formats.strays import without_strays
from graphmend.loaders.limits import MOST_CELL_CHARACTERS, check_columns
from graphmend.loaders.names import as_label
from graphmend.loaders.raw import Edits, RawTable

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
BATCH_ROWS = 20_000
HEAD_BYTES = 200_000
QUICK_COLUMNS = 200
"""The pattern that finds a file regular grows with its width."""
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

OddRows = dict[int, tuple[int, int]]
"""The line and the number of fields of each row that has too many or too few."""


class Delimited(Struct, frozen=True, tag="delimited"):
    """How one file is laid out."""

    encoding: str
    delimiter: str
    header: Header

    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "Delimited":
        declared = config.table(as_label(PurePath(name).stem))
        encoding = declared.encoding or config.encoding or detect_encoding(name, content)
        text = decode(name, content, encoding)
        delimiter = declared.delimiter or max(DELIMITERS, key=lambda delimiter: _regularity(text, delimiter))
        sample = [record for record, _ in islice(_records(name, text, delimiter), SAMPLE_ROWS)]
        if not any(map(any, sample)):
            raise InputError(f"{name} is empty. Remove it, or give it a header and rows.")
        check_columns(name, usual_width(sample))
        return cls(encoding, delimiter, find_header(sample, declared))

    def first_record(self, name: str, content: bytes) -> list[str]:
        line = content[:HEAD_BYTES].decode(self.encoding, errors="ignore").removeprefix("\ufeff")
        return next(_reader(line, self.delimiter, strict=False), [])

    def read(self, name: str, content: bytes) -> list[RawTable]:
        text = decode(name, content, self.encoding)
        records = islice(_records(name, text, self.delimiter), self.header.title_rows, None)
        first, line = next(records)
        width, names = len(first), self.header.has_names
        odd_rows: OddRows = {}
        cells = self._regular_rows(text, width) if line == 1 else None
        if cells is None:
            cells, odd_rows = _any_rows(records if names else chain([(first, line)], records), width)
        columns = cells.columns
        cells = cells.with_row_index("row", offset=1).cast({"row": pl.Int64})
        unread = _unread_lines(cells, odd_rows, width)
        is_unread = pl.col("row").is_in(list(unread))
        if (cells[columns[0]].str.strip_chars() == "").any():
            cells = cells.filter(is_unread | pl.any_horizontal(pl.col(columns).str.strip_chars() != ""))
        if unread:
            cells = cells.with_columns(pl.when(~is_unread).then(pl.col(columns)))
        headers, notes = first if names else [""] * width, encoding_notes(self.encoding) + self.header.notes()
        table = RawTable(PurePath(name).stem, headers, cells["row"], cells.drop("row").get_columns(), unread, notes)
        return [without_strays(table) if self.header.may_have_strays else table]

    def _regular_rows(self, text: str, width: int) -> pl.DataFrame | None:
        """polars is ten times as quick as `csv`, but reads a file alike only if all its rows and quotes are regular."""
        delimiter = pl.escape_regex(self.delimiter)
        field = f'(?:"(?:[^"]|"")*"|[^ "\r\n{delimiter}][^"\r\n{delimiter}]*)?'
        row = f"{field}(?:{delimiter}{field}){{{width - 1}}}"
        if not (1 < width <= QUICK_COLUMNS and self.delimiter in DELIMITERS):
            return None
        if not pl.Series([text]).str.contains(f"^(?:{row}\r?\n)+(?:{row})?$").item():
            return None
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        cells = pl.read_csv(
            text.encode(), has_header=False, separator=self.delimiter, schema=schema, empty_string_is_null=False
        )
        return cells.slice(self.header.has_names)

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        """Rewrite the edited cells, and no other byte."""
        [edit] = edits
        text = decode(name, content, self.encoding)
        lines, patched = map(re.Match.group, LINE.finditer(text)), io.StringIO(newline="")
        start, row, width = 0, 0, 0
        for index, (record, end) in enumerate(_records(name, text, self.delimiter)):
            source, start = "".join(islice(lines, end - start)), end
            width = len(record) if index == self.header.title_rows else width
            if index >= self.header.title_rows + self.header.has_names and (
                len(record) == width or not _is_blank_line(record)
            ):
                row += 1
                if row in edit.deleted_rows:
                    continue
                if row in edit.cells:
                    source = self._patch_record(source, edit.cells[row])
            patched.write(source)
        return encode(name, patched.getvalue(), self.encoding, content)

    def _patch_record(self, source: str, cells: dict[int, str]) -> str:
        body = source.rstrip("\r\n")
        delimiter = re.escape(self.delimiter)
        fields = re.findall(f'( *"(?:[^"]|"")*"|[^{delimiter}]*){delimiter}', body + self.delimiter)
        fields += [""] * (max(cells) + 1 - len(fields))
        for place, value in cells.items():
            old = fields[place].lstrip(" ")
            if old.startswith('"') or re.search(f'["\r\n{delimiter}]', value) or (len(fields) == 1 and not value):
                value = '"' + value.replace('"', '""') + '"'
            fields[place] = fields[place].removesuffix(old) + value
        return self.delimiter.join(fields) + source[len(body) :]


def _reader(text: str, delimiter: str, *, strict: bool) -> "Reader":
    csv.field_size_limit(MOST_CELL_CHARACTERS)
    lines = (line[0] for line in LINE.finditer(text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(name: str, text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each record, with its last line."""
    reader, line = _reader(text, delimiter, strict=True), 0
    try:
        for record in reader:
            yield record, (line := reader.line_num)
    except csv.Error as error:
        if "limit" in str(error):
            cause = f"a cell is longer than the limit of {MOST_CELL_CHARACTERS:,} characters, or a quote is left open"
        else:
            cause = 'a quote is left open or stands alone. Inside a quoted cell, write " as ""'
        raise InputError(f"{name}, line {line + 1}: {cause}.") from error


def _any_rows(records: Iterator[tuple[list[str], int]], width: int) -> tuple[pl.DataFrame, OddRows]:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    frames, batch, odd_rows = [], [], {}
    row = 0
    for record, line in records:
        if len(record) != width:
            if _is_blank_line(record):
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


def _regularity(text: str, delimiter: str) -> tuple[float, int]:
    """How steadily a delimiter splits the first rows into several fields."""
    sample = [record for record in islice(_reader(text[:MOST_CELL_CHARACTERS], delimiter, strict=False), 200) if record]
    width = usual_width(sample)
    return (sum(len(record) == width for record in sample) / len(sample), width) if width > 1 else (0.5, 0)


def _is_blank_line(record: list[str]) -> bool:
    return len(record) <= 1 and not "".join(record).strip()


def _unread_lines(cells: pl.DataFrame, odd_rows: OddRows, width: int) -> dict[int, int]:
    """Some programs leave out a row's last cells when they are empty. Any other odd row may be shifted."""
    if not odd_rows:
        return {}
    trims_rows = not (cells.filter(~pl.col("row").is_in(list(odd_rows)))[:, -1] == "").any()
    return {row: line for row, (line, length) in odd_rows.items() if not (trims_rows and 1 < length < width)}
