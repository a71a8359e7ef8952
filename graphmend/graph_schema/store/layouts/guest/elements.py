"""Reading the owner's nodes and relationships, and finding them again.

Neo4j soon gives a deleted element's id to a new one, so an `elementId` only says where to look. What is found there
counts if it has the key that was read. `keyless.py` has what stands in for a key.
"""

from collections import Counter
from typing import Any, NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, IMPUTED, INFERRED, Table
from graphmend.graph_schema.store.base import Rows, Store
from graphmend.graph_schema.store.dialect import LOCK
from graphmend.graph_schema.store.layouts.guest.keyless import name_in, namesake_key, unnamed_key
from graphmend.graph_schema.store.layouts.guest.natives import reading

PLACES = pl.Schema({"key": pl.String(), "place": pl.String()})


def own_labels(node: str) -> str:
    """Without those that graphmend added, which would move a node to another table."""
    is_added = f"{node}.{INFERRED} IS :: LIST<STRING> NOT NULL AND ':' + l IN {node}.{INFERRED}"
    return f"[l IN labels({node}) WHERE NOT ({is_added})]"


class Element(NamedTuple):
    place: str
    key: Any
    around: list[str]
    """Its labels, or the places of its ends."""
    values: list[Any]
    inferred: Any


class Elements:
    """The elements of one table. A `place` is an `elementId`, and a `key` is spelled as text."""

    def __init__(self, store: Store, table: Table) -> None:
        assert table.guest is not None
        self.store, self.table, self.layout = store, table, table.guest
        self.is_keyless = table.identity == GUEST_KEY
        self.key = f"n.{store.dialect.name(table.identity)}"
        matching = f"MATCH {store.dialect.elements(table) if table.label else '(n)'}"
        self.all = matching if table.label else f"{matching} WHERE {own_labels('n')} = [] WITH n"
        self.match = f"{matching} WHERE elementId(n) = place WITH *"
        values = (reading(f"n.{store.dialect.name(name)}", of) for name, of in self.layout.cypher_types.items())
        around = "[elementId(n_start), elementId(n_end)]" if table.relationship else own_labels("n")
        self._returned = f"elementId(n), {self.key}, {around}, [{', '.join(values)}], n.{INFERRED}"

    def run_on(self, places: pl.Series | None, statement: str) -> Rows:
        """Run a statement with `n` as each element at these places, or as each of all."""
        if places is None:
            return self.store.run(f"{self.all} {statement}")
        return self.store.each(places.to_frame("place"), f"{self.match} {statement}")

    def read(self, places: pl.Series | None = None) -> list[Element]:
        """Without the relationships that graphmend added. An element is known by its bare name if no other has that."""
        rows = list(map(Element._make, self.run_on(places, f"RETURN {self._returned}")))
        if self.table.relationship:
            rows = [row for row in rows if not row.inferred]
        rivals = [] if not self.layout.name else rows if places is None else self._namesakes(rows)
        taken = Counter(name for row in rivals for name in {row.key, self._name(row)})
        if not self.table.relationship:
            rows = [row for row in rows if tuple(sorted(row.around)) in self.layout.label_sets]
        keys = (self._keys_of(row) for row in rows)
        return [
            row._replace(key=own[0] if taken.get(own[0]) == 1 else own[-1]) for row, own in zip(rows, keys, strict=True)
        ]

    def locate(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Add the `place` of each `key`: null if it is gone, and a row for each if several now share the key."""
        keys = self.table.type_of(self.table.identity).from_text(cells["key"].unique()).to_list()
        if not keys:
            return cells.with_columns(place=pl.lit(None, pl.String))
        # One statement for all the keys, since the owner may have no index on them.
        found = self.store.run(
            f"{self.all} WHERE {self.key} IN $keys RETURN toString({self.key}), elementId(n)", keys=keys
        )
        if self.layout.name and (wanted := set(keys) - {key for key, _ in found}):
            name, names = self.store.dialect.name(self.layout.name), [*wanted, *map(name_in, wanted)]
            named = self.store.run(f"{self.all} WHERE n.{name} IN $names RETURN {self._returned}", names=names)
            found += [(key, row[0]) for row in named for key in self._keys_of(Element(*row)) if key in wanted]
        cells = cells.join(pl.DataFrame(found, PLACES, orient="row"), on="key", how="left", maintain_order="left")
        if self.is_keyless:
            return cells.with_columns(pl.col("place").fill_null(pl.col("key").str.extract(r"^(\S+)#[^#]*$")))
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
            found = [(key, row[0]) for row in rows for key in self._keys_of(Element(*row))]
        else:
            found = self.store.each(places, f"{self.match} RETURN toStringOrNull({self.key}), place")
        present = pl.DataFrame(found, PLACES, orient="row")
        return cells.join(present, on=["key", "place"], how="semi", maintain_order="left")

    def mark(self, cells: pl.DataFrame) -> None:
        """An element without a key is given one before it changes, since its hash would no longer find it."""
        if self.is_keyless:
            self.store.each(cells.select("place", "key").unique(), f"{self.match} SET {self.key} = key")

    def unmark(self, cells: pl.DataFrame) -> None:
        """Take that key from the nodes that hold nothing else of graphmend's, and would be known by it anyway."""
        if self.is_keyless:
            is_plain = f"coalesce(n.{IMPUTED}, n.{INFERRED}) IS NULL AND NOT EXISTS {{ (n)-[{{{INFERRED}: true}}]-() }}"
            found = self.store.each(
                cells.select("place").unique(), f"{self.match} WHERE {is_plain} RETURN {self._returned}"
            )
            places = [
                row.place for row in map(Element._make, found) if row.key in self._keys_of(row._replace(key=None))
            ]
            self.store.each(pl.DataFrame({"place": places}, {"place": pl.String}), f"{self.match} REMOVE {self.key}")

    def _namesakes(self, rows: list[Element]) -> list[Element]:
        """All the elements that have the name or the key of one of these."""
        names = list({name for row in rows for name in (row.key, self._name(row)) if name is not None})
        has_name = f"n.{self.store.dialect.name(self.layout.name)} IN $names OR {self.key} IN $names"
        found = self.store.run(f"{self.all} WHERE {has_name} RETURN {self._returned}", names=names)
        return list(map(Element._make, found))

    def _keys_of(self, row: Element) -> list[Any]:
        """Those that it answers to. The last is its alone."""
        if row.key is not None or not self.is_keyless:
            return [row.key]
        if name := self._name(row):
            return [name, namesake_key(name, row.place)]
        cells = zip(self.layout.cypher_types, row.values, strict=True)
        return [unnamed_key(row.place, row.around, {name: value for name, value in cells if value is not None})]

    def _name(self, row: Element) -> str | None:
        name = row.values[list(self.layout.cypher_types).index(self.layout.name)] if self.layout.name else None
        return name if isinstance(name, str) and name.strip() else None
