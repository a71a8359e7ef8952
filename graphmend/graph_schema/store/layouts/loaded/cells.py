"""Reading and changing the cells of one property, safely beside other writers.

A change takes three steps: `locate` the cells, `hold` them in a transaction, and only then test and write them.
"""

import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, ROW, Field, Link, Schema
from graphmend.graph_schema.store.base import Store


class Cells:
    """In a graph that graphmend loaded. Each frame holds decisions and, once located, the `place` of each."""

    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        self.store, self.schema, self.field = store, schema, field
        self.table = schema.tables[field.label]
        self.match = f"MATCH {store.dialect.elements(self.table, row='place')}"
        self.stored = f"n.{store.dialect.name(field.name)}"
        self.new_value = "value"

    def locate(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.with_columns(place="row")

    def hold(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Keep other writers away until the transaction ends. Give the cells whose element is still the same."""
        self.store.lock(self.table, cells["place"])
        return cells

    def empty(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self.where(cells, f"{self.stored} IS NULL")

    def unchanged(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells that still hold the value that graphmend wrote."""
        return self.where(cells, f"{self.stored} = {self.new_value} AND name IN n.{IMPUTED}", with_values=True)

    def fill(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Write and tag the values of cells that are held and empty. Give those that were written."""
        self.store.each(self.typed(cells), f"{self.match} SET {self.stored} = {self.new_value}, {self.tagging}")
        for link in self.schema.links_through(self.field):
            self._relate(link, cells)
        return cells

    def clear(self, cells: pl.DataFrame) -> int:
        """Untag cells that are held, and remove the values that are unchanged. Count those."""
        unchanged = self.unchanged(cells)
        self.store.each(unchanged.select("place"), f"{self.match} SET {self.stored} = NULL")
        self.untag(cells)
        for link in self.schema.links_through(self.field):
            inferred = f"(n)-[r:{self.store.dialect.name(link.type)}]->() WHERE r.{INFERRED}"
            self.store.each(cells.select("place"), f"{self.match} MATCH {inferred} DELETE r")
        return len(unchanged)

    def complete_provenance(self, cells: pl.DataFrame, *, link: bool) -> None:
        """Add what `Store.add_imputations` cannot. In a loaded graph there is nothing."""

    @property
    def tagging(self) -> str:
        return f"n.{IMPUTED} = {self.store.dialect.append.format(list=self._other_tags, item='name')}"

    def untag(self, cells: pl.DataFrame) -> None:
        rows = cells.select("place", name="property")
        self.store.each(rows, f"{self.match} SET n.{IMPUTED} = {self._other_tags}")
        self.store.each(rows, f"{self.match} WHERE size(n.{IMPUTED}) = 0 SET n.{IMPUTED} = NULL")

    def where(self, cells: pl.DataFrame, test: str, *, with_values: bool = False) -> pl.DataFrame:
        variables = self.typed(cells) if with_values else cells.select("place")
        found = self.store.each(variables, f"{self.match} WHERE {test} RETURN collect(place)")
        return cells.filter(pl.col("place").is_in([place for (places,) in found for place in places or []]))

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.select("place", name="property", value=self.schema.type_of(self.field).from_text(cells["value"]))

    @property
    def _other_tags(self) -> str:
        return self.store.dialect.keep.format(list=f"n.{IMPUTED}", test="item <> name")

    def _relate(self, link: Link, cells: pl.DataFrame) -> None:
        dialect, quote = self.store.dialect, self.store.dialect.name
        target, pairs = self.schema.tables[link.target], zip(link.columns, link.target_columns, strict=True)
        keys = " AND ".join(f"m.{quote(key)} = n.{quote(column)}" for column, key in pairs)
        self.store.each(
            cells.select("place"),
            f"{self.match} WHERE NOT EXISTS {{ MATCH (n)-[:{quote(link.type)}]->() }} "
            f"MATCH {dialect.elements(target, 'm')} WHERE {keys} WITH n, min(m.{ROW}) AS first "
            f"MATCH {dialect.elements(target, 'parent', 'first')} "
            f"CREATE (n)-[:{quote(link.type)} {{{INFERRED}: true}}]->(parent)",
        )
