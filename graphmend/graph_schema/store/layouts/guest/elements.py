"""Reading the owner's nodes and relationships, and finding them again.

Neo4j soon gives a deleted element's id to a new one, so an `elementId` only says where to look. What is found there
counts if it has the key that was read. An element without a key is known by its id with a hash of its values.
"""

import hashlib
from typing import Any

import msgspec
import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, Table
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.dialect import LOCK
from graphmend.graph_schema.store.layouts.guest.natives import reading

PLACES = pl.Schema({"key": pl.String(), "place": pl.String()})


class Elements:
    """The elements of one table. A `place` is an `elementId`, and a `key` is spelled as text."""

    def __init__(self, store: Store, table: Table) -> None:
        assert table.guest is not None
        self.store, self.table, self.layout = store, table, table.guest
        self.is_keyless = table.identity == GUEST_KEY
        self.key = f"n.{store.dialect.name(table.identity)}"
        self.all = f"MATCH {store.dialect.elements(table)}"
        self.match = f"{self.all} WHERE elementId(n) = place WITH *"
        values = (reading(f"n.{store.dialect.name(name)}", of) for name, of in self.layout.cypher_types.items())
        around = "[elementId(n_start), elementId(n_end)]" if table.relationship else "labels(n)"
        self._returned = f"elementId(n), {self.key}, {around}, [{', '.join(values)}]"

    def read(self) -> list[tuple[str, Any, list[str], list[Any]]]:
        """Of each element: its place, its key, its labels or the places of its ends, and its values."""
        rows = self.store.run(f"{self.all} RETURN {self._returned}")
        if not self.table.relationship:
            rows = [row for row in rows if tuple(sorted(row[2])) in self.layout.label_sets]
        return [(row[0], self._key_of(*row), row[2], row[3]) for row in rows]

    def locate(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Add the `place` of each `key`: null if it is gone, and a row for each if several now share the key."""
        keys = self.table.type_of(self.table.identity).from_text(cells["key"].unique()).to_list()
        if not keys:
            return cells.with_columns(place=pl.lit(None, pl.String))
        # One statement for all the keys, since the owner may have no index on them.
        found = self.store.run(
            f"{self.all} WHERE {self.key} IN $keys RETURN toString({self.key}), elementId(n)", keys=keys
        )
        cells = cells.join(pl.DataFrame(found, PLACES, orient="row"), on="key", how="left", maintain_order="left")
        if self.is_keyless:
            return cells.with_columns(pl.col("place").fill_null(pl.col("key").str.replace("#[^#]*$", "")))
        return cells

    def hold(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Lock the elements, and give the cells whose place still has their key."""
        places = cells.select("place").drop_nulls().unique().sort("place")
        self.store.each(places, f"{self.match} {LOCK}")
        return self.confirmed(cells)

    def confirmed(self, cells: pl.DataFrame) -> pl.DataFrame:
        places = cells.select("place").drop_nulls().unique()
        if self.is_keyless:
            rows = self.store.each(places, f"{self.match} RETURN {self._returned}")
            found = [(self._key_of(*row), row[0]) for row in rows]
        else:
            found = self.store.each(places, f"{self.match} RETURN toStringOrNull({self.key}), place")
        present = pl.DataFrame(found, PLACES, orient="row")
        return cells.join(present, on=["key", "place"], how="semi", maintain_order="left")

    def mark(self, cells: pl.DataFrame) -> None:
        """An element without a key is given one before it changes, since its hash would no longer find it."""
        if self.is_keyless:
            self.store.each(cells.select("place", "key").unique(), f"{self.match} SET {self.key} = key")

    def _key_of(self, place: str, key: Any, around: list[str], values: list[Any]) -> Any:
        if key is not None or not self.is_keyless:
            return key
        known = {name: value for name, value in zip(self.layout.cypher_types, values, strict=True) if value is not None}
        return f"{place}#{hashlib.sha256(msgspec.json.encode((sorted(around), known))).hexdigest()[:12]}"
