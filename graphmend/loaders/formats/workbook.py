"""Excel workbooks: a table for each sheet."""

import datetime as dt
import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

import msgspec
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Config, TableConfig
from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.formats.header import SAMPLE_ROWS, Header, find_header
from graphmend.loaders.formats.units_and_totals import without_units_and_totals
from graphmend.loaders.formats.workbook_grid import Grid, holds_something, read_grids
from graphmend.loaders.formats.workbook_xml import Change, Changes, write_cells
from graphmend.loaders.names import as_label
from graphmend.loaders.packing import unzip
from graphmend.loaders.raw import Edits, RawTable
from graphmend.loaders.values import as_cells, as_text, as_value, types_of

EMPTY_FORMULA = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v></v>|<v>#|</c>)")
CLOCK = re.compile(r"((?P<days>-?\d{1,6}) days?, )?(?P<hours>\d{1,6}):(?P<minutes>\d\d)(:(?P<seconds>\d\d(\.\d+)?))?")
"""A time of day or a duration, both of which a sheet counts in days."""


class Workbook(Struct, frozen=True, omit_defaults=True, tag="workbook"):
    headers: dict[str, Header]
    """By the name of each sheet that is not empty."""
    reads_merges: bool = False
    """Set if cells are merged. A stored file that was loaded without it must stay so."""

    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "Workbook":
        grids = read_grids(name, content, SAMPLE_ROWS, merges=True)
        if not grids:
            raise InputError(f"{name} is empty. Remove it, or give it a header and rows.")
        declared = {sheet: config.table(as_label(_table_name(name, sheet, len(grids)))) for sheet in grids}
        headers = {sheet: _find_header(grid, declared[sheet]) for sheet, grid in grids.items()}
        return cls(headers, reads_merges=any(grid.merges for grid in grids.values()))

    def read(self, name: str, content: bytes) -> list[RawTable]:
        grids = read_grids(name, content, merges=self.reads_merges)
        has_empty_formulas = any(EMPTY_FORMULA.search(member) for member in unzip(name, content).values())
        formulas = read_grids(name, content, formulas=True) if has_empty_formulas else {}
        tables = []
        for sheet, header in self.headers.items():
            table, indices = self._table(name, sheet, grids[sheet])
            # A formula that gives nothing is its owner's answer, and a merged cell shows its neighbour.
            no_holes = grids[sheet].covered() | (formulas[sheet].formulas() if sheet in formulas else set())
            above = header.title_rows + header.has_names
            kept = {
                place: tuple(row for row in table.rows if (above + row - 1, index) in no_holes)
                for place, index in enumerate(indices if no_holes else ())
            }
            tables.append(replace(table, kept_rows=kept))
        return tables

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        """A deleted row is cleared and not removed, since formulas may refer to the rows below it."""
        grids = read_grids(name, content, merges=self.reads_merges)
        pairs = zip(self.headers, edits, strict=True)
        return write_cells(name, content, {s: self._changes(name, s, grids[s], edit) for s, edit in pairs if edit})

    def _changes(self, name: str, sheet: str, grid: Grid, edit: Edits) -> Changes:
        (raw, indices), header = self._table(name, sheet, grid), self.headers[sheet]
        above, changes = header.title_rows + header.has_names, {}
        last = max(number for number, row in enumerate(grid.rows, 1) if holds_something(row)) - above
        edited = dict(edit.cells) | dict(enumerate(edit.added_rows, start=last + 1))
        for place, index in enumerate(indices):
            texts = {row: cells[place] for row, cells in edited.items() if place in cells}
            if not texts and not edit.deleted_rows:
                continue
            at = grid.column_indices.index(index)
            models: dict[str, Change] = {
                text: (grid.rows[above + row - 1][at], above + row)
                for row, text in zip(raw.rows.reverse(), raw.columns[place].reverse(), strict=True)
                if text
            }
            usual = _usual(list(models.values()))
            for row, text in (texts | dict.fromkeys(edit.deleted_rows, "")).items():
                changes[above + row, index + 1] = models.get(text) or _new_value(text, raw.types.get(place), usual)
        # A merged cell goes on showing its value in the rows that stay.
        shown = {
            (m.rows.start, m.columns.start) for m in grid.merges if {r + 1 - above for r in m.rows} - edit.deleted_rows
        }
        left = grid.covered() | {cell for cell in shown if cell[0] + 1 - above in edit.deleted_rows}
        return {(row, column): new for (row, column), new in changes.items() if (row - 1, column - 1) not in left}

    def _table(self, name: str, sheet: str, grid: Grid) -> tuple[RawTable, list[int]]:
        """The table, and the sheet's column for each of its own."""
        header = self.headers[sheet]
        block = grid.rows[header.title_rows :]
        places = [place for place in range(len(grid.column_indices)) if any(row[place] is not None for row in block)]
        indices = [grid.column_indices[place] for place in places]
        headers = _names(grid, header.title_rows, places) if header.has_names else [""] * len(places)
        body = {number: row for number, row in enumerate(block[header.has_names :], 1) if holds_something(row)}
        above, notes = header.title_rows + header.has_names, header.notes()
        if header.may_have_totals and (banners := sorted(body.keys() & {r + 1 - above for r in grid.banners(indices)})):
            body = {number: row for number, row in body.items() if number not in banners}
            notes.append(
                f"{len(banners):,} rows are merged across the table, and are left as they are. "
                f"keep_all_rows in {FILE_NAME} overrides this."
            )
        columns = [_with_dates([row[place] for row in body.values()]) for place in places]
        table = RawTable(
            _table_name(name, sheet, len(self.headers)),
            headers,
            pl.Series(list(body), dtype=pl.Int64),
            [as_cells(column) for column in columns],
            notes=notes,
            types=types_of(columns),
        )
        return without_units_and_totals(table, header), indices


def _find_header(grid: Grid, declared: TableConfig) -> Header:
    """Where names are merged over several rows, the last of those is the header."""
    header = find_header(grid.sample(), declared)
    if declared.title_rows is not None or not header.has_names:
        return header
    last = max((m.rows[-1] for m in grid.merges if header.title_rows in m.rows), default=header.title_rows)
    is_header = last < len(grid.rows) - 1 and holds_something(grid.rows[last])
    return msgspec.structs.replace(header, title_rows=last) if is_header else header


def _names(grid: Grid, row: int, places: list[int]) -> list[str]:
    """A name that repeats, such as Q1, also gets that of the group which is merged above it."""
    names = [as_text(grid.rows[row][place]) or "" for place in places]
    groups = [merge for merge in grid.merges if merge.rows[-1] == row - 1]
    full = []
    for name, place in zip(names, places, strict=True):
        group = next((grid.shown(m) for m in groups if grid.column_indices[place] in m.columns), None)
        full.append(f"{as_text(group)} {name}" if name and group is not None and names.count(name) > 1 else name)
    return full


def _usual(models: list[Change]) -> Change:
    """A cell of the column's commonest type, from its middle, since totals are often styled otherwise."""
    types = Counter(type(value) for value, _ in models)
    alike = [model for model in models if type(model[0]) is types.most_common(1)[0][0]]
    return alike[len(alike) // 2] if alike else (None, None)


def _new_value(text: str, value_type: ValueType | None, usual: Change) -> Change:
    """A value that its column does not hold yet."""
    example, row = usual
    if isinstance(example, dt.time | dt.timedelta) and (clock := CLOCK.fullmatch(text)):
        return dt.timedelta(**{unit: float(count) for unit, count in clock.groupdict("0").items()}), row
    return as_value(text, value_type), row


def _table_name(name: str, sheet: str, sheets: int) -> str:
    return PurePath(name).stem if sheets == 1 else sheet


def _with_dates(values: list[object]) -> list[object]:
    """A workbook has no dates, only times at midnight."""
    if any(isinstance(value, dt.datetime) and value.time() != dt.time() for value in values):
        return values
    return [value.date() if isinstance(value, dt.datetime) else value for value in values]
