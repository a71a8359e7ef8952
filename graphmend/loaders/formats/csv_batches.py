"""The records of a CSV file, some megabytes at a time."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME
from graphmend.graph_schema.spill import batch_bytes
from graphmend.loaders.formats.csv_dialect import Dialect, lines_of
from graphmend.loaders.formats.csv_rows import Records, is_regular
from graphmend.loaders.formats.encoding import Text, read_lines
from graphmend.loaders.limits import MOST_CELL_CHARACTERS

BATCH_CELLS = 400_000
"""Of the records that `csv` reads, in which each cell is an object of its own."""


class Batch(NamedTuple):
    text: str
    """Whole records, as the file has them."""
    lines_above: int
    records: list[tuple[list[str], int]] | None
    """None, if the text `is_regular`."""


@dataclass(frozen=True)
class CsvText:
    text: Text
    dialect: Dialect
    comment_lines: int
    comment_mark: str

    def records(self) -> Records:
        return self.parsed(self.text.lines())

    def batches(self, records_above: int, width: int) -> tuple[str, Iterator[Batch]]:
        """The text of the first records, and the others."""
        lines = max([0, *(line for _, line in islice(self.records(), records_above))])
        return "".join(islice(self.text.lines(), lines)), self._batches(lines, width)

    def _batches(self, line: int, width: int) -> Iterator[Batch]:
        with replace(self.text, skipped_lines=line).open() as stream:
            while block := read_lines(stream, batch_bytes()):
                last = line + _count_lines(block)
                has_comments = self.comment_mark and f"\n{self.comment_mark}" in f"\n{block}"
                if not has_comments and is_regular(block, self.dialect, width):
                    yield Batch(block, line, None)
                    line = last
                    continue
                for batch in self._any_batches(chain(lines_of(block), iter(stream.readline, "")), line, last, width):
                    yield batch
                    line = batch.records[-1][1] if batch.records else line

    def _any_batches(self, lines: Iterator[str], above: int, last: int, width: int) -> Iterator[Batch]:
        """Up to the record that takes in the `last` line. A quoted cell may go on past it."""
        taken: list[str] = []
        records = []

        def noted() -> Iterator[str]:
            for source in lines:
                taken.append(source)
                yield source

        for record, line in self.parsed(noted(), above):
            records.append((record, line))
            if line >= last or len(records) * width >= BATCH_CELLS:
                yield Batch("".join(taken), above, records)
                if line >= last:
                    return
                above, records = line, []
                taken.clear()

    def parsed(self, lines: Iterable[str], above: int = 0) -> Records:
        """The lines have so many `above` them. A comment is an empty record."""
        line = above

        def uncommented() -> Iterator[str]:
            for index, source in enumerate(lines, above):
                is_marked = self.comment_mark and index == line > self.comment_lines and mark.match(source)
                yield "\n" if index < self.comment_lines or is_marked else source

        mark = re.compile(rf"(?:{re.escape(self.comment_mark)})+(\s|$)")
        reader = self.dialect.reader(uncommented() if self.comment_lines or self.comment_mark else lines)
        try:
            for record in reader:
                yield record, (line := above + reader.line_num)
        except csv.Error as error:
            if "limit" in str(error):
                cause = (
                    f"a cell is longer than the limit of {MOST_CELL_CHARACTERS:,} characters, or a quote is left open"
                )
            else:
                cause = (
                    'a quote is left open or stands alone. Inside a quoted cell, write " as "". '
                    f"If the file quotes in another way, set its quote or escape in {FILE_NAME}"
                )
            raise InputError(f"{self.text.name}, line {line + 1}: {cause}.") from error


def _count_lines(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns + (not text.endswith(("\r", "\n")))
