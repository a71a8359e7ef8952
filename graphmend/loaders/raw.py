"""What every file format gives to the loader, and what it takes back on export."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from graphmend.graph_schema.model.config import LinkConfig
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.model.vocabulary import Vocabulary


@dataclass(frozen=True)
class End:
    """One end of each of a table's relationships."""

    table: str
    ids: pl.Series


@dataclass(frozen=True)
class Edges:
    type: str
    start: End
    end: End


@dataclass(frozen=True)
class Triples:
    """What a graph of triples holds besides its table of nodes."""

    vocabulary: Vocabulary
    facts: pl.DataFrame
    statements: pl.DataFrame
    """Those of the files. Each has its `form` and `name` in the graph, and `end` as its fact spells it."""


@dataclass(frozen=True)
class RawTable:
    """Tables and columns go by the names that they have in their source."""

    name: str
    headers: list[str]
    rows: pl.Series
    """The place of each row in the file, from 1. Empty rows have a place, but are not listed."""
    columns: list[pl.Series]
    """Cells as they are spelled."""
    unread_lines: dict[int, int] = field(default_factory=dict)
    """For each row that does not fit the columns, its line. All its cells are null."""
    notes: list[str] = field(default_factory=list)
    """Whatever about the reading might surprise the file's owner."""
    types: dict[int, ValueType] = field(default_factory=dict)
    """By column index, the types that the source declares."""
    kept_rows: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """By column index, the rows whose cell cannot be written, such as a formula."""
    key: tuple[str, ...] | None = None
    links: tuple[LinkConfig, ...] | None = None
    """None, like a key of None, leaves them to be inferred."""
    parent_links: tuple[LinkConfig, ...] = ()
    """From nested records to those that hold them. Other links may still be inferred."""
    ids: pl.Series | None = None
    """What a graph's relationships call each of these nodes."""
    edges: Edges | None = None
    """Set if the rows are relationships."""
    triples: Triples | None = None
    """Set if the rows are the nodes of a graph of triples."""


class CellEdits(Mapping[int, dict[int, str]]):
    """`Edits.cells` in columns, since there may be millions. As a mapping, they take ten times the memory."""

    COLUMNS = pl.Schema({"row": pl.Int64(), "place": pl.Int32(), "text": pl.String()})

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        """In the order of the rows."""

    @classmethod
    def of(cls, cells: Mapping[int, dict[int, str]]) -> "CellEdits":
        if isinstance(cells, cls):
            return cells
        listed = [(row, place, text) for row in sorted(cells) for place, text in cells[row].items()]
        return cls(pl.DataFrame(listed, cls.COLUMNS, orient="row"))

    def between(self, first: int, last: int) -> "CellEdits":
        rows = self.frame["row"]
        return CellEdits(self.frame[rows.search_sorted(first, "left") : rows.search_sorted(last, "right")])

    @cached_property
    def by_row(self) -> dict[int, dict[int, str]]:
        cells: dict[int, dict[int, str]] = {}
        for row, place, text in self.frame.iter_rows():
            cells.setdefault(row, {})[place] = text
        return cells

    def __getitem__(self, row: int) -> dict[int, str]:
        return self.by_row[row]

    def __iter__(self) -> Iterator[int]:
        return iter(self.by_row)

    def __len__(self) -> int:
        return self.frame["row"].n_unique()


@dataclass(frozen=True)
class Edits:
    """How a table in the graph differs from its file."""

    cells: Mapping[int, dict[int, str]]
    """Row, then column index, then the new spelling. An empty one clears the cell."""
    deleted_rows: frozenset[int]
    added_rows: Sequence[dict[int, str]] = ()
    """By column index. They go at the end."""
    added_edges: Sequence[tuple[str, str]] = ()
    """The ids of the two ends of each new relationship."""
    moved_edges: dict[int, dict[int, str]] = field(default_factory=dict)
    """Row, then 0 for a relationship's start or 1 for its end, then the id of the node that is there now."""

    def __bool__(self) -> bool:
        return bool(self.cells or self.deleted_rows or self.added_rows or self.added_edges or self.moved_edges)


def numbered(count: int) -> pl.Series:
    return pl.int_range(1, count + 1, eager=True)
