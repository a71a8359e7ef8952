"""CSV and TSV files."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePath

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Config, TableConfig
from graphmend.graph_schema.spill import Content, spilled_batches, spilled_bytes
from graphmend.loaders.formats.comments import comment_mark, inner_comment_mark, leading_comments, rows_among
from graphmend.loaders.formats.csv_batches import CsvText
from graphmend.loaders.formats.csv_dialect import Dialect, find_dialect, lines_of
from graphmend.loaders.formats.csv_patching import CsvPatch
from graphmend.loaders.formats.csv_rows import (
    OddRows,
    Records,
    any_rows,
    is_blank_line,
    regular_rows,
    unread_lines,
    without_empty_rows,
)
from graphmend.loaders.formats.encoding import Text, detect_encoding, encoding_notes
from graphmend.loaders.formats.header import SAMPLE_ROWS, Header, find_header, usual_width
from graphmend.loaders.formats.misfits import check_header, misfit_error
from graphmend.loaders.formats.row_names import has_row_names
from graphmend.loaders.formats.units_and_totals import without_units_and_totals
from graphmend.loaders.limits import check_columns
from graphmend.loaders.names import as_label
from graphmend.loaders.raw import Edits, RawTable

HEAD_BYTES = 200_000


class Delimited(Struct, frozen=True, omit_defaults=True, tag="delimited"):
    """How one file is laid out. Stores keep this, so a default must go on meaning what it does."""

    encoding: str
    delimiter: str
    header: Header
    quote: str = '"'
    escape: str = ""
    skips_spaces: bool = True
    comment_lines: int = 0
    """The first lines, which are not parsed. Each is one of the header's `title_rows`."""
    comment_mark: str = ""
    """With a space after it, it starts a comment among the rows."""
    row_names: bool = False
    may_trim_rows: bool = True
    """A short row may lack only its last cells. In columns that are aligned with spaces, it may lack any."""

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.delimiter, self.quote, self.escape, self.skips_spaces)

    @classmethod
    def detect(cls, name: str, content: Content, config: Config) -> "Delimited":
        declared = config.table(as_label(PurePath(name).stem))
        encoding = declared.encoding or config.encoding or detect_encoding(name, content)
        text = Text(name, content, encoding)
        comments = leading_comments(text)[: declared.title_rows]
        dialect = find_dialect(Text(name, content, encoding, len(comments)), declared)
        layout = cls(encoding, header=Header(), comment_lines=len(comments), **vars(dialect))
        sample = layout._sample(text)
        if not any(map(any, sample)):
            raise InputError(f"{name} is empty. Remove it, or give it a header and rows.")
        check_columns(name, width := usual_width(sample))
        if comments and declared.title_rows is None:
            comments = comments[: len(comments) - rows_among(comments, sample, width, dialect)]
        mark = comment_mark(text) if comments else inner_comment_mark(text, width, dialect)
        layout = replace(layout, comment_lines=len(comments), comment_mark=mark, may_trim_rows=not dialect.is_aligned)
        return layout._with_header(text, declared)

    def _with_header(self, text: Text, declared: TableConfig) -> "Delimited":
        sample, skipped = self._sample(text), self.comment_lines
        if declared.title_rows is not None:
            sample = self._sample(text, declared.title_rows)
            declared = replace(declared, title_rows=declared.title_rows - skipped)
        header = find_header(sample, declared)
        start = self._above_row_names(text, sample, header, declared)
        if start is not None:
            header = replace(header, title_rows=start, has_names=True)
        if declared.title_rows is None and declared.header is None:
            check_header(text.name, sample, header)
        header = replace(header, title_rows=skipped + header.title_rows)
        layout = replace(self, header=header, row_names=start is not None)
        layout._check_width(text)
        return layout

    def _above_row_names(
        self, text: Text, sample: list[list[str]], header: Header, declared: TableConfig
    ) -> int | None:
        """The place in the sample of a header that lacks a heading for row names."""
        if declared.header is False or declared.row_names is False:
            return None
        # A header of one or two names is narrow enough to have passed for a title.
        may_be_title = header.title_rows and declared.title_rows is None and not header.has_names
        for start in range(header.title_rows - bool(may_be_title), header.title_rows + 1):
            lines = list(islice(text.lines(), self.comment_lines + start, self.comment_lines + start + 2))
            is_narrow = len(sample[start]) == usual_width(sample[start + 1 :]) - 1
            if is_narrow and (declared.row_names or has_row_names(sample[start:], lines, self.delimiter)):
                return start
        return None

    def _sample(self, text: Text, more_rows: int = 0) -> list[list[str]]:
        """The first records below the comments."""
        start = self.comment_lines
        return [record for record, _ in islice(self._parser(text).records(), start, start + SAMPLE_ROWS + more_rows)]

    def _check_width(self, text: Text) -> None:
        """Rows may leave out their last cells when those are empty, but some row must reach the last name."""
        first, _, records = self._top(text)
        width = max((place for place, cell in enumerate(first, start=1) if cell.strip()), default=0)
        rows = ((record, line) for record, line in records if not is_blank_line(record))
        if (row := next(rows, None)) and all(len(record) < width for record, _ in chain([row], rows)):
            raise misfit_error(text.name, f"its header has {width} fields, and no row as many (see line {row[1]})")

    def laid_out(self, delimiter: str, *, has_names: bool) -> "Delimited":
        """As a program wrote it, with no titles, totals or row names."""
        return replace(self, delimiter=delimiter, header=Header(self.comment_lines, has_names), row_names=False)

    def first_record(self, name: str, content: Content) -> list[str]:
        head = bytes(content[:HEAD_BYTES]).decode(self.encoding, errors="ignore").removeprefix("\ufeff")
        return next(self.dialect.reader(islice(lines_of(head), self.comment_lines, None), strict=False), [])

    def read(self, name: str, content: Content) -> list[RawTable]:
        text = Text(name, content, self.encoding)
        first = self._top(text)[0]
        width, odd_rows = len(first), OddRows()

        def frames() -> Iterator[pl.DataFrame]:
            yield any_rows([], width)[0]
            above = 0
            for batch in self._parser(text).batches(self._records_above, width)[1]:
                if batch.records is None:
                    cells = regular_rows(batch.text, self.dialect, width)
                else:
                    cells, odd = any_rows(batch.records, width)
                    odd_rows.update((above + row, how) for row, how in odd.items())
                above += len(cells)
                yield cells

        cells = spilled_batches(frames())
        unread = unread_lines(cells, odd_rows, width, may_trim=self.may_trim_rows)
        headers = first if self.header.has_names else [""] * width
        table = RawTable(PurePath(name).stem, headers, *without_empty_rows(cells, list(unread)), unread, self._notes())
        return [without_units_and_totals(table, self.header)]

    def patch(self, name: str, content: Content, edits: list[Edits]) -> Content:
        [edit], text = edits, Text(name, content, self.encoding)
        patch = CsvPatch(self._parser(text), len(self._top(text)[0]), edit)
        return spilled_bytes(text.encoded(patch.texts(self._records_above)))

    def _notes(self) -> list[str]:
        notes = encoding_notes(self.encoding) + self.header.notes()
        if self.row_names:
            notes.append(
                "each row starts with a name that has no heading, as R writes them; those are column_1. "
                f"row_names in {FILE_NAME} overrides this."
            )
        if not self.quote and not self.escape:
            notes.append(f"its quotes do not pair up, and are read as text. quote in {FILE_NAME} overrides this.")
        return notes

    def _top(self, text: Text) -> tuple[list[str], int, Records]:
        """The header or else the first row, its last line, and the records below it."""
        records = islice(self._parser(text).records(), self.header.title_rows, None)
        first, line = next(records)
        return [""] * self.row_names + (first or [""]), line, records

    def _parser(self, text: Text) -> CsvText:
        return CsvText(text, self.dialect, self.comment_lines, self.comment_mark)

    @property
    def _records_above(self) -> int:
        return self.header.title_rows + self.header.has_names
