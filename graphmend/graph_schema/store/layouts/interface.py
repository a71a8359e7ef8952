"""All that differs between a graph that graphmend loaded and one in which it is a guest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.batches import TOUCHED_CELLS
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.records import Record

Places = dict[str, pl.Series]
"""For some tables: the `place` of some of their elements, as `Cells.locate` gives it."""


def without(places: pl.Series, others: pl.Series) -> pl.Series:
    return places.filter(~places.is_in(others.implode()))


class GraphAsRead(NamedTuple):
    snapshot: Snapshot
    """With the values that graphmend wrote, which only the journal can tell from the others."""
    places: Places
    """Of each row."""


class GraphLayout(ABC):
    """How a schema's tables lie in a store."""

    address: Literal["row", "key"]
    """The column of a decision by which people name its element."""
    has_files: bool
    """Whether the graph came from files, which can be written again."""
    needs_apply: bool
    """Whether a run changes values only with --apply."""
    stored_text: str
    """The property of an `Imputation` from which its value is read back."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @abstractmethod
    def read_graph(self, store: Store, places: Places | None = None) -> GraphAsRead:
        """Of a table that `places` names, only those elements."""

    @abstractmethod
    def find_rows(self, graph: GraphAsRead, field: Field, cells: pl.DataFrame) -> pl.DataFrame:
        """Add to located cells the `table` and `position` that their element has now. Both are null if it is gone."""

    @abstractmethod
    def count_cells(self, store: Store) -> int:
        """From the counts that the database keeps."""

    @abstractmethod
    def unexpected(self, snapshot: Snapshot, field: Field) -> Positions:
        """The blanks that are holes only if the user names their property."""

    @abstractmethod
    def cells(self, store: Store, field: Field) -> Cells: ...

    @abstractmethod
    def cell_id(self) -> pl.Expr:
        """The `id` of a decision's `Imputation`, which names its cell."""

    def batch_rows(self, store: Store) -> int:
        """How many cells one transaction should write."""
        width = max([1, *(len(table.properties) for table in self.schema.tables.values())])
        return min(store.batch_rows, TOUCHED_CELLS // width) if store.is_shared else store.batch_rows

    @abstractmethod
    def run_facts(self) -> dict[str, str]:
        """What a `CleaningRun` must keep for `as_in_run`."""

    @abstractmethod
    def as_in_run(self, store: Store, run: str) -> "GraphLayout":
        """The layout by which a run's cells are found."""

    @abstractmethod
    def only_writable(self, snapshot: Snapshot, decisions: pl.DataFrame) -> pl.DataFrame:
        """Skip the holes whose value the graph cannot take."""

    @abstractmethod
    def takes_any_value(self, field: Field) -> bool:
        """Whether each value of the property's column type can be written, so that a person may type one."""

    @abstractmethod
    def read_evidence(self, store: Store, cell: dict[str, Any]) -> tuple[Record, list[Record]]:
        """The record of a stored decision, and those of its donors that are still there."""

    @abstractmethod
    def read_neighbours(self, store: Store, cell: dict[str, Any]) -> list[Record]:
        """What the element of a stored decision points to, and a few that point to it."""

    def by_field(self, store: Store, cells: pl.DataFrame) -> Iterator[tuple[Cells, pl.DataFrame]]:
        for (label, name), part in cells.group_by("label", "property", maintain_order=True):
            yield self.cells(store, Field(label, name)), part

    def by_run(self, store: Store, cells: pl.DataFrame) -> Iterator[tuple["GraphLayout", pl.DataFrame]]:
        """For stored decisions, which may come from several runs: each with the layout that its run saw."""
        yield self, cells

    def by_run_and_field(self, store: Store, cells: pl.DataFrame) -> Iterator[tuple[Cells, pl.DataFrame]]:
        for layout, part in self.by_run(store, cells):
            yield from layout.by_field(store, part)


def field_id() -> list[pl.Expr | str]:
    """The end of a `cell_id`. The length keeps it unambiguous whatever the names hold."""
    return [pl.col("label").str.len_chars(), "label", "property"]
