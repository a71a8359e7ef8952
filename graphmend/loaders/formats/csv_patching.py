"""Rewriting the edited cells of a CSV file, and no other byte."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.csv_batches import Batch, CsvText
from graphmend.loaders.formats.csv_dialect import lines_of
from graphmend.loaders.formats.csv_rows import is_blank_line, regular_rows
from graphmend.loaders.raw import CellEdits, Edits


class CsvPatch:
    def __init__(self, file: CsvText, width: int, edits: Edits) -> None:
        self._file, self._dialect, self._width, self._edits = file, file.dialect, width, edits
        self._cells = CellEdits.of(edits.cells)
        self._deleted = pl.Series(sorted(edits.deleted_rows), dtype=pl.Int64)
        self._bare = self._with_bare_quotes()
        self._rows_above = 0

    def texts(self, records_above: int) -> Iterator[str]:
        top, batches = self._file.batches(records_above, self._width)
        yield (last := top)
        for batch in batches:
            yield (text := self._by_columns(batch) or self._by_records(batch))
            last = text or last
        if self._edits.added_rows:
            line_end = found[0] if (found := re.search("\r\n?|\n", next(self._file.text.lines()))) else "\n"
            yield line_end * (not last.endswith(("\r", "\n")))
            for cells in self._edits.added_rows:
                yield self._patched(line_end, [""], dict.fromkeys(range(self._width), "") | cells)

    def _with_bare_quotes(self) -> set[str]:
        """A file that leaves a quote inside a cell as it is, as in 12", gets such values back that way."""
        texts = self._cells.frame["text"]
        quoting, plain, doubled = set(texts.filter(texts.str.find('"', literal=True) > 0)), set[str](), set[str]()
        for block in self._file.text.blocks() if quoting else ():
            plain |= {value for value in quoting - plain if value in block}
            doubled |= {value for value in quoting - doubled if value.replace('"', '""') in block}
        return plain - doubled

    def _by_columns(self, batch: Batch) -> str | None:
        """Ten times as quick, where each row is a line and no cell has quotes or needs them."""
        if batch.records is not None or '"' in batch.text:
            return None
        lines = pl.Series([batch.text.removesuffix("\n")]).str.split("\n").explode()
        first, last = self._rows_above + 1, self._rows_above + len(lines)
        edited = self._cells.between(first, last).frame.with_columns(pl.col("row") - first)
        if edited["text"].str.contains_any(['"', "\r", "\n", self._dialect.delimiter]).any():
            return None
        columns = regular_rows(batch.text, self._dialect, self._width).get_columns()
        for (place,), cells in edited.group_by("place"):
            columns[place].scatter(cells["row"], cells["text"])
        ends = pl.when(lines.str.ends_with("\r")).then(pl.lit("\r\n")).otherwise(pl.lit("\n"))
        rows = pl.select(pl.concat_str(columns, separator=self._dialect.delimiter) + ends).to_series()
        is_kept = ~pl.int_range(first, last + 1, eager=True).is_in(self._deleted.implode())
        if not is_kept.any():
            return None
        self._rows_above = last
        text: str = rows.filter(is_kept).str.join().item()
        return text.removesuffix("\n") if is_kept[-1] and not batch.text.endswith("\n") else text

    def _by_records(self, batch: Batch) -> str:
        records = batch.records or self._file.parsed(lines_of(batch.text), batch.lines_above)
        most = len(batch.records) if batch.records else batch.text.count("\n") + 1
        edited = self._cells.between(self._rows_above + 1, self._rows_above + most).by_row
        lines, start, sources = lines_of(batch.text), batch.lines_above, []
        for record, end in records:
            source, start = "".join(islice(lines, end - start)), end
            if len(record) == self._width or not is_blank_line(record):
                self._rows_above += 1
                if self._rows_above in self._edits.deleted_rows:
                    continue
                if self._rows_above in edited:
                    source = self._patched(source, record, edited[self._rows_above])
            sources.append(source)
        return "".join(sources)

    def _patched(self, source: str, record: list[str], cells: dict[int, str]) -> str:
        body, dialect = source.rstrip("\r\n"), self._dialect
        fields = dialect.fields(body, record)
        fields += [""] * (max(cells) + 1 - len(fields))
        for place, value in cells.items():
            old = fields[place].lstrip(" ") if dialect.skips_spaces or not fields[place].strip() else fields[place]
            would_vanish = not value and (len(fields) == 1 or dialect.is_aligned)
            quoted = old.startswith(dialect.quote) or would_vanish
            spelled = dialect.spell(value, quoted=quoted, bare_quotes=value in self._bare)
            if spelled is None:
                name = self._file.text.name
                raise InputError(f"{name} quotes no cells, so none can hold {value!r}. Change that value in the graph.")
            fields[place] = fields[place].removesuffix(old) + spelled
        return dialect.delimiter.join(fields) + source[len(body) :]
