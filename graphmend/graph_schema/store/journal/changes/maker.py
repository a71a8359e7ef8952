"""What a kind of change must say about itself: how it is named, and how it is made and unmade in the graph."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts import GraphLayout
from graphmend.graph_schema.store.layouts.interface import GraphAsRead


class Maker(ABC):
    """Its frames are `CHANGES`. Those for `located` and `make` say what the graph has and should have:

    | Column | Meaning |
    | --- | --- |
    | `was_made`, `was_value` | Whether the stored record says that the graph has the change, and with which value |
    | `is_made`, `value` | The same, as it should be |
    """

    def __init__(self, store: Store, layout: GraphLayout) -> None:
        self.store, self.layout, self.schema = store, layout, layout.schema

    @abstractmethod
    def name(self) -> pl.Expr:
        """What tells a change from the others of its kind, in every run."""

    def located(self, changes: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The parts that `make` takes, with any columns that it needs. This happens before any transaction."""
        yield changes

    @abstractmethod
    def make(self, changes: pl.DataFrame) -> pl.Series:
        """In a transaction: lock, test that the graph is as it was, and change it. Give the ids of those that were."""

    def disown(self, changes: pl.DataFrame) -> None:  # noqa: B027
        """Remove graphmend's marks from changes that cannot be unmade, because someone has changed them since."""

    def refused(self, changes: pl.DataFrame) -> pl.Series:
        """The ids of those of a run's applied changes that a constraint would not allow."""
        return changes["id"].clear()

    def as_seen(self, graph: GraphAsRead, snapshot: Snapshot, changes: pl.DataFrame) -> tuple[Snapshot, pl.DataFrame]:
        """The snapshot without the applied changes, so that no run learns from them.

        The changes gain `is_in_force`: whether the graph is still as the record says.
        """
        return snapshot, changes.with_columns(is_in_force=True)
