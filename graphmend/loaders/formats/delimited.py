"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePath

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Config, TableConfig
from graphmend.loaders.formats.comments import comment_mark, inner_comment_mark, leading_comments, rows_among
from graphmend.loaders.formats.csv_dialect import Dialect, find_dialect, lines_of
from graphmend.loaders.formats.csv_rows import OddRows, Records, any_rows, is_blank_line, regular_rows, unread_lines
from graphmend.loaders.formats.encoding import decode, detect_encoding, encode, encoding_notes
from graphmend.loaders.formats.header import SAMPLE_ROWS, Header, find_header, usual_width
from graphmend.loaders.formats.misfits import check_header, misfit_error
from graphmend.loaders.formats.row_names import has_row_names
from graphmend.loaders.formats.units_and_totals import without_units_and_totals
from graphmend.loaders.limits import MOST_CELL_CHARACTERS, check_columns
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
    def detect(cls, name: str, content: bytes, config: Config) -> "Delimited":
        declared = config.table(as_label(PurePath(name).stem))
        encoding = declared.encoding or config.encoding or detect_encoding(name, content)
        text = decode(name, content, encoding)
        comments = leading_comments(text)[: declared.title_rows]
        body = text[sum(map(len, comments)) :]
        dialect = find_dialect(name, body, declared)
        layout = cls(encoding, header=Header(), comment_lines=len(comments), **vars(dialect))
        sample = layout._sample(name, text)
        if not any(map(any, sample)):
            raise InputError(f"{name} is empty. Remove it, or give it a header and rows.")
        check_columns(name, width := usual_width(sample))
        if comments and declared.title_rows is None:
            comments = comments[: len(comments) - rows_among(comments, sample, width, dialect)]
        mark = comment_mark(text) if comments else inner_comment_mark(text, width, dialect)
        layout = replace(layout, comment_lines=len(comments), comment_mark=mark, may_trim_rows=not dialect.is_aligned)
        return layout._with_header(name, text, declared)

    def _with_header(self, name: str, text: str, declared: TableConfig) -> "Delimited":
        sample, skipped = self._sample(name, text), self.comment_lines
        if declared.title_rows is not None:
            sample = self._sample(name, text, declared.title_rows)
            declared = replace(declared, title_rows=declared.title_rows - skipped)
        header = find_header(sample, declared)
        start = self._above_row_names(text, sample, header, declared)
        if start is not None:
            header = replace(header, title_rows=start, has_names=True)
        if declared.title_rows is None and declared.header is None:
            check_header(name, sample, header)
        header = replace(header, title_rows=skipped + header.title_rows)
        layout = replace(self, header=header, row_names=start is not None)
        layout._check_width(name, text)
        return layout

    def _above_row_names(self, text: str, sample: list[list[str]], header: Header, declared: TableConfig) -> int | None:
        """The place in the sample of a header that lacks a heading for row names."""
        if declared.header is False or declared.row_names is False:
            return None
        # A header of one or two names is narrow enough to have passed for a title.
        may_be_title = header.title_rows and declared.title_rows is None and not header.has_names
        for start in range(header.title_rows - bool(may_be_title), header.title_rows + 1):
            lines = list(islice(lines_of(text), self.comment_lines + start, self.comment_lines + start + 2))
            is_narrow = len(sample[start]) == usual_width(sample[start + 1 :]) - 1
            if is_narrow and (declared.row_names or has_row_names(sample[start:], lines, self.delimiter)):
                return start
        return None

    def _sample(self, name: str, text: str, more_rows: int = 0) -> list[list[str]]:
        """The first records below the comments."""
        start = self.comment_lines
        return [record for record, _ in islice(self._records(name, text), start, start + SAMPLE_ROWS + more_rows)]

    def _check_width(self, name: str, text: str) -> None:
        """Rows may leave out their last cells when those are empty, but some row must reach the last name."""
        first, _, records = self._top(name, text)
        width = max((place for place, cell in enumerate(first, start=1) if cell.strip()), default=0)
        rows = ((record, line) for record, line in records if not is_blank_line(record))
        if (row := next(rows, None)) and all(len(record) < width for record, _ in chain([row], rows)):
            raise misfit_error(name, f"its header has {width} fields, and no row as many (see line {row[1]})")

    def laid_out(self, delimiter: str, *, has_names: bool) -> "Delimited":
        """As a program wrote it, with no titles, totals or row names."""
        return replace(self, delimiter=delimiter, header=Header(self.comment_lines, has_names), row_names=False)

    def first_record(self, name: str, content: bytes) -> list[str]:
        head = content[:HEAD_BYTES].decode(self.encoding, errors="ignore").removeprefix("\ufeff")
        return next(self.dialect.reader(islice(lines_of(head), self.comment_lines, None), strict=False), [])

    def read(self, name: str, content: bytes) -> list[RawTable]:
        text = decode(name, content, self.encoding)
        first, line, records = self._top(name, text)
        width, names = len(first), self.header.has_names
        odd_rows: OddRows = {}
        cells = self._regular_rows(text, line, width) if names or line == 1 else None
        if cells is None:
            cells, odd_rows = any_rows(records if names else chain([(first, line)], records), width)
        columns = cells.columns
        cells = cells.with_row_index("row", offset=1).cast({"row": pl.Int64})
        unread = unread_lines(cells, odd_rows, width, may_trim=self.may_trim_rows)
        is_unread = pl.col("row").is_in(list(unread))
        if (cells[columns[0]].str.strip_chars() == "").any():
            cells = cells.filter(is_unread | pl.any_horizontal(pl.col(columns).str.strip_chars() != ""))
        if unread:
            cells = cells.with_columns(pl.when(~is_unread).then(pl.col(columns)))
        headers = first if names else [""] * width
        rows, columns_of_cells = cells["row"], cells.drop("row").get_columns()
        table = RawTable(PurePath(name).stem, headers, rows, columns_of_cells, unread, self._notes())
        return [without_units_and_totals(table, self.header)]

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

    def _top(self, name: str, text: str) -> tuple[list[str], int, Records]:
        """The header or else the first row, its last line, and the records below it."""
        records = islice(self._records(name, text), self.header.title_rows, None)
        first, line = next(records)
        return [""] * self.row_names + (first or [""]), line, records

    def _records(self, name: str, text: str) -> Records:
        """A comment is an empty record."""
        line = 0

        def uncommented() -> Iterator[str]:
            for index, source in enumerate(lines_of(text)):
                is_marked = self.comment_mark and index == line > self.comment_lines and mark.match(source)
                yield "\n" if index < self.comment_lines or is_marked else source

        mark = re.compile(rf"(?:{re.escape(self.comment_mark)})+(\s|$)")
        reader = self.dialect.reader(uncommented() if self.comment_lines or self.comment_mark else lines_of(text))
        try:
            for record in reader:
                yield record, (line := reader.line_num)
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
            raise InputError(f"{name}, line {line + 1}: {cause}.") from error

    def _regular_rows(self, text: str, header_lines: int, width: int) -> pl.DataFrame | None:
        if self.header.has_names:
            text = text[sum(map(len, islice(lines_of(text), header_lines))) :]
        has_comments = self.comment_mark and (text.startswith(self.comment_mark) or f"\n{self.comment_mark}" in text)
        return None if has_comments else regular_rows(text, self.dialect, width)

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        """Rewrite the edited cells, and no other byte."""
        [edit] = edits
        text = decode(name, content, self.encoding)
        lines, patched = lines_of(text), io.StringIO(newline="")
        start, row, width = 0, 0, len(self._top(name, text)[0])
        # A file that leaves a quote inside a cell as it is, as in 12", gets such values back that way.
        quoting = {value for cells in edit.cells.values() for value in cells.values() if value.find('"') > 0}
        bare = {value for value in quoting if value in text and value.replace('"', '""') not in text}
        for index, (record, end) in enumerate(self._records(name, text)):
            source, start = "".join(islice(lines, end - start)), end
            if index >= self.header.title_rows + self.header.has_names and (
                len(record) == width or not is_blank_line(record)
            ):
                row += 1
                if row in edit.deleted_rows:
                    continue
                if row in edit.cells:
                    source = self._patch_record(name, source, record, edit.cells[row], bare)
            patched.write(source)
        if edit.added_rows:
            line_end = found[0] if (found := re.search("\r\n?|\n", text)) else "\n"
            patched.write(line_end * (not patched.getvalue().endswith(("\r", "\n"))))
            for cells in edit.added_rows:
                patched.write(self._patch_record(name, line_end, [""], dict.fromkeys(range(width), "") | cells, bare))
        return encode(name, patched.getvalue(), self.encoding, content)

    def _patch_record(self, name: str, source: str, record: list[str], cells: dict[int, str], bare: set[str]) -> str:
        body, dialect = source.rstrip("\r\n"), self.dialect
        fields = dialect.fields(body, record)
        fields += [""] * (max(cells) + 1 - len(fields))
        for place, value in cells.items():
            old = fields[place].lstrip(" ") if dialect.skips_spaces or not fields[place].strip() else fields[place]
            would_vanish = not value and (len(fields) == 1 or dialect.is_aligned)
            quoted = old.startswith(self.quote) or would_vanish
            spelled = dialect.spell(value, quoted=quoted, bare_quotes=value in bare)
            if spelled is None:
                raise InputError(f"{name} quotes no cells, so none can hold {value!r}. Change that value in the graph.")
            fields[place] = fields[place].removesuffix(old) + spelled
        return self.delimiter.join(fields) + source[len(body) :]
