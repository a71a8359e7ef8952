"""What all ways of keeping a link have in common: finding and locking the nodes at its ends."""

from abc import ABC, abstractmethod

import polars as pl

from graphmend.graph_schema.model.schema import ROW, Field, Schema, Table
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.loaded.cells import LoadedCells


class Nodes:
    """Those of one table. Frames have the `row` and `key` of each and, once located, its `place`."""

    def __init__(self, store: Store, schema: Schema, table: Table) -> None:
        self.store, self.table = store, table
        self.guest = Elements(store, table) if table.guest else None
        finder = self.guest or LoadedCells(store, schema, Field(table.label, ROW))
        self.locate, self.hold = finder.locate, finder.hold

    def pattern(self, node: str) -> str:
        return f"({node})" if self.guest else self.store.dialect.elements(self.table, node)

    def is_at(self, node: str, place: str) -> str:
        return f"elementId({node}) = {place}" if self.guest else f"{node}.{ROW} = {place}"

    def match(self, node: str = "n", place: str = "place") -> str:
        if self.guest:
            return f"MATCH ({node}) WHERE {self.is_at(node, place)}"
        return f"MATCH {self.store.dialect.elements(self.table, node, place)}"


class LinkWriter(ABC):
    """Its frames are `CHANGES`. Once located, they have the `place` of the start, and the `other_place` of the end."""

    def __init__(self, start: Nodes, end: Nodes | None = None) -> None:
        self.store, self.start = start.store, start
        self._ends = {"": start} | ({"other_": end} if end else {})

    def locate(self, links: pl.DataFrame) -> pl.DataFrame:
        """Without those that have an end which is gone, or whose key several nodes share by now."""
        for side, nodes in self._ends.items():
            found = nodes.locate(_end(links, side, "row", "key").unique()).filter(pl.struct("row", "key").is_unique())
            places = found.drop_nulls("place").rename(lambda name: side + name)  # noqa: B023
            links = links.join(places, on=[f"{side}row", f"{side}key"], how="left", maintain_order="left")
        return links

    def hold(self, links: pl.DataFrame) -> pl.DataFrame:
        """Keep other writers away until the transaction ends. Give the links whose ends are still the same."""
        for side, nodes in self._ends.items():
            held = nodes.hold(_end(links, side, "row", "key", "place").drop_nulls("place").unique())
            links = links.filter(pl.col(f"{side}place").is_in(held["place"].implode()))
        return links

    def add(self, links: pl.DataFrame) -> pl.DataFrame:
        """Those of the held links that the graph lacks, which it gives."""
        added = self._add(links)
        for side, nodes in self._ends.items():
            if nodes.guest:
                nodes.guest.mark(_end(added, side, "key", "place"))
        return added

    def remove(self, links: pl.DataFrame) -> pl.DataFrame:
        """Those of the held links that are still graphmend's, which it gives."""
        self._remove(ours := self.ours(links))
        for side, nodes in self._ends.items():
            if nodes.guest:
                nodes.guest.unmark(_end(ours, side, "place"))
        return ours

    @abstractmethod
    def ours(self, links: pl.DataFrame) -> pl.DataFrame:
        """Those that the graph has as graphmend added them."""

    @abstractmethod
    def disown(self, links: pl.DataFrame) -> None:
        """Take graphmend's mark off those that someone has changed."""

    @abstractmethod
    def _add(self, links: pl.DataFrame) -> pl.DataFrame: ...

    @abstractmethod
    def _remove(self, links: pl.DataFrame) -> None: ...


def _end(links: pl.DataFrame, side: str, *names: str) -> pl.DataFrame:
    return links.select(pl.col(side + name).alias(name) for name in names)
