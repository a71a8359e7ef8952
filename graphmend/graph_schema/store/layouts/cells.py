"""The one path by which a value changes, safely beside other writers.

It has three steps: `locate` the cells, `hold` them in a transaction, and only then `apply` a change.
"""

from abc import ABC, abstractmethod

import polars as pl

from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.schema import IMPUTED, Field, Schema
from graphmend.graph_schema.store.base import Store


class Cells(ABC):
    """The cells of one property. Each frame holds decisions and, once located, the `place` of each."""

    match: str
    """Cypher that binds `n` to the element at `place`."""
    new_value = "value"
    """Cypher for the `value` of `typed`, as it is stored."""

    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        self.store, self.schema, self.field = store, schema, field
        self.table = schema.tables[field.label]
        self.stored = f"n.{store.dialect.name(field.name)}"

    @abstractmethod
    def locate(self, cells: pl.DataFrame) -> pl.DataFrame: ...

    @abstractmethod
    def hold(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Keep other writers away until the transaction ends. Give the cells whose element is still the same."""

    @abstractmethod
    def complete_provenance(self, cells: pl.DataFrame, *, link: bool) -> None:
        """Add what `Store.add_imputations` cannot."""

    def apply(self, change: Change) -> pl.DataFrame:
        """Change those of the held cells that still hold `before`, and give them."""
        cells = self._writable(self.as_before(change))
        differing = cells.filter(pl.col("before").ne_missing(pl.col("after")))
        self.disown(_valued(differing, "before"))
        if not change.is_ours_before:
            self._unlink(_valued(differing, "before"))
        self._remove(_valued(differing.filter(pl.col("after").is_null()), "before"))
        self._write(_valued(differing, "after"), is_ours=change.is_ours_after)
        return cells.select(change.cells.columns).drop("before", "after")

    @abstractmethod
    def cannot_take(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells that cannot have their `value` in place of `old`, as keys, links or their file forbid it."""

    def as_before(self, change: Change) -> pl.DataFrame:
        cells = change.cells
        empty = self.empty(cells.filter(pl.col("before").is_null()))
        holding = self.holding(_valued(cells, "before"), is_ours=change.is_ours_before)
        return cells.filter(pl.col("place").is_in(pl.concat([empty["place"], holding["place"]]).implode()))

    def empty(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self.where(cells, f"{self.stored} IS NULL")

    def holding(self, cells: pl.DataFrame, *, is_ours: bool = True) -> pl.DataFrame:
        """The cells that hold their `value`. One that graphmend wrote must still have its tag."""
        tag_test = f" AND name IN n.{IMPUTED}" if is_ours else ""
        return self.where(cells, f"{self.stored} = {self.new_value}{tag_test}", with_values=True)

    def still_ours(self, cells: pl.DataFrame, values: pl.Series) -> pl.DataFrame:
        """The cells whose `value` nobody has changed. `values` has what was just read from each."""
        return self.holding(cells)

    def disown(self, cells: pl.DataFrame) -> None:
        """Remove the tags of cells that are held, and the relationships that were inferred for them."""
        rows = cells.select("place", name="property")
        # Ladybug empties other rows' lists when it is to filter a null among them.
        self.store.each(rows, f"{self.match} WHERE name IN n.{IMPUTED} SET n.{IMPUTED} = {self._other_tags}")
        self.store.each(rows, f"{self.match} WHERE size(n.{IMPUTED}) = 0 SET n.{IMPUTED} = NULL")

    def where(self, cells: pl.DataFrame, test: str, *, with_values: bool = False) -> pl.DataFrame:
        variables = self.typed(cells) if with_values else cells.select("place")
        found = self.store.each(variables, f"{self.match} WHERE {test} RETURN collect(place)")
        return cells.filter(pl.col("place").is_in([place for (places,) in found for place in places or []]))

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.select("place", name="property", value=self.schema.type_of(self.field).from_text(cells["value"]))

    def _writable(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells that can take their `after`."""
        return cells

    def _unlink(self, cells: pl.DataFrame) -> None:  # noqa: B027
        """Remove the relationships that the data's own `value` makes."""

    def _remove(self, cells: pl.DataFrame) -> None:
        self.store.each(cells.select("place"), f"{self.match} SET {self.stored} = NULL")

    def _write(self, cells: pl.DataFrame, *, is_ours: bool) -> None:
        tagging = f", {self._tagging}" if is_ours else ""
        self.store.each(self.typed(cells), f"{self.match} SET {self.stored} = {self.new_value}{tagging}")

    @property
    def _tagging(self) -> str:
        return f"n.{IMPUTED} = {self.store.dialect.append.format(list=self._other_tags, item='name')}"

    @property
    def _other_tags(self) -> str:
        return self.store.dialect.keep.format(list=f"n.{IMPUTED}", test="item <> name")


def _valued(cells: pl.DataFrame, side: str) -> pl.DataFrame:
    return cells.drop_nulls(side).with_columns(value=side)
