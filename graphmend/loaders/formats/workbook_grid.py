"""A workbook's sheets as grids of values, with their merged cells."""

import io
import warnings
from dataclasses import dataclass, field

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.header import SAMPLE_ROWS
from graphmend.loaders.formats.workbook_xml import merged_ranges
from graphmend.loaders.limits import check_columns, check_expansion
from graphmend.loaders.packing import unzip
from graphmend.loaders.values import as_text

Cell = tuple[int, int]
"""The sheet's row and column, from 0."""


@dataclass(frozen=True)
class Merge:
    """The file has the value in the first of these cells only."""

    rows: range
    columns: range


@dataclass(frozen=True)
class Grid:
    """A sheet's rows from its first, and those of its columns that hold something."""

    column_indices: list[int]
    rows: list[list[object]]
    merges: list[Merge] = field(default_factory=list)

    def sample(self) -> list[list[str]]:
        return [[as_text(value) or "" for value in row] for row in self.rows[:SAMPLE_ROWS]]

    def shown(self, merge: Merge) -> object:
        first = merge.columns.start
        is_used = first in self.column_indices and merge.rows.start < len(self.rows)
        return self.rows[merge.rows.start][self.column_indices.index(first)] if is_used else None

    def covered(self) -> set[Cell]:
        """The cells that are merged into another."""
        return {
            (row, column)
            for merge in self.merges
            for column in self.column_indices
            if column in merge.columns
            for row in self._rows_of(merge)
            if (row, column) != (merge.rows.start, merge.columns.start)
        }

    def banners(self, indices: list[int]) -> set[int]:
        """The rows that are one cell across all these columns."""
        across = [m for m in self.merges if len(indices) > 1 and indices[0] in m.columns and indices[-1] in m.columns]
        return {row for merge in across for row in self._rows_of(merge)}

    def formulas(self) -> set[Cell]:
        return {
            (number, column)
            for number, row in enumerate(self.rows)
            for column, cell in zip(self.column_indices, row, strict=True)
            if str(getattr(cell, "text", cell)).startswith("=")
        }

    def spread_merges(self) -> None:
        """A value that is merged down a column is that of each row. Empty rows stay empty."""
        for merge in self.merges:
            if (value := self.shown(merge)) is not None:
                at = self.column_indices.index(merge.columns.start)
                for row in self._rows_of(merge):
                    if holds_something(self.rows[row]):
                        self.rows[row][at] = value

    def _rows_of(self, merge: Merge) -> range:
        return range(merge.rows.start, min(merge.rows.stop, len(self.rows)))


def read_grids(
    name: str, content: bytes, most_rows: int | None = None, *, formulas: bool = False, merges: bool = False
) -> dict[str, Grid]:
    import openpyxl  # slow to import

    members = unzip(name, content)  # which also checks the limit on expansion
    grids = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that it would lose, but it never saves
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas, keep_links=False)
            ranges = merged_ranges(name, members) if merges else {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # programs state wrong ones
                rows: list[tuple[object, ...]] = []
                cells = 0
                for row in sheet.iter_rows(max_row=most_rows, values_only=True):
                    rows.append(row if holds_something(row) else ())
                    check_expansion(name, len(content), cells := cells + len(row))
                used = sorted({index for row in rows for index, value in enumerate(row) if value is not None})
                check_columns(name, len(used))
                if used:
                    merged = [Merge(*both) for both in ranges.get(sheet.title, ())]
                    grids[sheet.title] = Grid(
                        used, [[r[i] if i < len(r) else None for i in used] for r in rows], merged
                    )
                    grids[sheet.title].spread_merges()
    except (
        KeyError,
        ValueError,
        TypeError,
        IndexError,
        OSError,
        SyntaxError,
        AttributeError,
        OverflowError,
        StopIteration,
    ) as error:
        raise InputError(f"{name} cannot be read as a workbook ({error}). Save it again as .xlsx.") from error
    return grids


def holds_something(row: tuple[object, ...] | list[object]) -> bool:
    return any(value is not None and str(value).strip() for value in row)
