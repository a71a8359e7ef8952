"""What every file format gives to the loader, and what it takes back on export."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class RawTable:
    name: str
    headers: list[str]
    rows: pl.Series
    """The place of each row in the file, from 1. Empty rows have a place, but are not listed."""
    columns: list[pl.Series]
    """Cells as they are spelled."""
    unread_lines: dict[int, int] = field(default_factory=dict)
    """For each row that does not fit the columns, its line. All its cells are null."""


@dataclass(frozen=True)
class Edits:
    """How a table in the graph differs from its file."""

    cells: dict[int, dict[int, str]]
    """Row, then column index, then the new spelling."""
    deleted_rows: frozenset[int]

    def __bool__(self) -> bool:
        return bool(self.cells or self.deleted_rows)
