"""Excel workbooks: a table for each sheet."""

import datetime as dt
import io
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import PurePath

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.header import SAMPLE_ROWS, Header, find_header
from graphmend.loaders.formats.strays import without_strays
from graphmend.loaders.limits import check_columns, check_expansion
from graphmend.loaders.names import as_label
from graphmend.loaders.packing import unzip
from graphmend.loaders.raw import Edits, RawTable
from graphmend.loaders.values import as_cells, as_text, as_value, types_of

EMPTY_FORMULA = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v></v>|<v>#|</c>)")


@dataclass(frozen=True)
class _Grid:
    """A sheet's rows from its first, and those of its columns that hold something."""

    column_indices: list[int]
    rows: list[list[object]]

    def sample(self) -> list[list[str]]:
        return [[as_text(value) or "" for value in row] for row in self.rows[:SAMPLE_ROWS]]


class Workbook(Struct, frozen=True, tag="workbook"):
    headers: dict[str, Header]
    """By the name of each sheet that is not empty."""

    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "Workbook":
        grids = _grids(name, content, SAMPLE_ROWS)
        if not grids:
            raise InputError(f"{name} is empty. Remove it, or give it a header and rows.")
        declared = {sheet: config.table(as_label(_table_name(name, sheet, len(grids)))) for sheet in grids}
        return cls({sheet: find_header(grid.sample(), declared[sheet]) for sheet, grid in grids.items()})

    def read(self, name: str, content: bytes) -> list[RawTable]:
        grids = _grids(name, content)
        found = {sheet: self._table(name, sheet, grids[sheet]) for sheet in self.headers}
        if not any(EMPTY_FORMULA.search(member) for member in unzip(name, content).values()):
            return [table for table, _ in found.values()]
        formulas = _grids(name, content, formulas=True)
        return [self._keeping_formulas(*found[sheet], self.headers[sheet], formulas[sheet]) for sheet in found]

    @staticmethod
    def _keeping_formulas(table: RawTable, indices: list[int], header: Header, formulas: _Grid) -> RawTable:
        """A formula that gives nothing is its owner's answer, and no hole."""
        above, kept = header.title_rows + header.has_names, {}
        for place, index in enumerate(indices):
            at = formulas.column_indices.index(index)
            cells = ((row, formulas.rows[above + row - 1][at]) for row in table.rows)
            kept[place] = tuple(row for row, cell in cells if str(getattr(cell, "text", cell)).startswith("="))
        return replace(table, kept_rows=kept)

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        """A deleted row is cleared and not removed, since formulas may refer to the rows below it."""
        from graphmend.loaders.formats.workbook_xml import write_cells

        grids, changes = _grids(name, content), {}
        for (sheet, header), edit in zip(self.headers.items(), edits, strict=True):
            (raw, indices), above = self._table(name, sheet, grids[sheet]), header.title_rows + header.has_names
            cells = edit.cells | {row: dict.fromkeys(range(len(indices)), "") for row in edit.deleted_rows}
            changes[sheet] = {
                (above + row, indices[place] + 1): as_value(text, raw.types.get(place))
                for row, texts in cells.items()
                for place, text in texts.items()
            }
        return write_cells(name, content, changes)

    def _table(self, name: str, sheet: str, grid: _Grid) -> tuple[RawTable, list[int]]:
        """The table, and the sheet's column for each of its own."""
        header = self.headers[sheet]
        block = grid.rows[header.title_rows :]
        places = [place for place in range(len(grid.column_indices)) if any(row[place] is not None for row in block)]
        headers = [(as_text(block[0][place]) or "") if header.has_names else "" for place in places]
        body = {number: row for number, row in enumerate(block[header.has_names :], 1) if _holds_something(row)}
        columns = [_with_dates([row[place] for row in body.values()]) for place in places]
        table = RawTable(
            _table_name(name, sheet, len(self.headers)),
            headers,
            pl.Series(list(body), dtype=pl.Int64),
            [as_cells(column) for column in columns],
            notes=header.notes(),
            types=types_of(columns),
        )
        table = without_strays(table) if header.may_have_strays else table
        return table, [grid.column_indices[place] for place in places]


def _table_name(name: str, sheet: str, sheets: int) -> str:
    return PurePath(name).stem if sheets == 1 else sheet


def _grids(name: str, content: bytes, most_rows: int | None = None, *, formulas: bool = False) -> dict[str, _Grid]:
    import openpyxl  # slow to import

    unzip(name, content)  # for its limit on expansion
    grids = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that it would lose, but it never saves
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # programs state wrong ones
                rows: list[tuple[object, ...]] = []
                cells = 0
                for row in sheet.iter_rows(max_row=most_rows, values_only=True):
                    rows.append(row if _holds_something(row) else ())
                    check_expansion(name, len(content), cells := cells + len(row))
                used = sorted({index for row in rows for index, value in enumerate(row) if value is not None})
                check_columns(name, len(used))
                if used:
                    grids[sheet.title] = _Grid(used, [[r[i] if i < len(r) else None for i in used] for r in rows])
    except (KeyError, ValueError, TypeError, IndexError, OSError, SyntaxError) as error:
        raise InputError(f"{name} cannot be read as a workbook ({error}). Save it again as .xlsx.") from error
    return grids


def _holds_something(row: tuple[object, ...] | list[object]) -> bool:
    return any(value is not None and str(value).strip() for value in row)


def _with_dates(values: list[object]) -> list[object]:
    """A workbook has no dates, only times at midnight."""
    if any(isinstance(value, dt.datetime) and value.time() != dt.time() for value in values):
        return values
    return [value.date() if isinstance(value, dt.datetime) else value for value in values]
