"""The cells of the owner's graph: properties, and to-one relationships that stand as a column."""

import polars as pl

from graphmend.graph_schema.model.schema import INFERRED, Field, Schema, Step
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.dialect import LOCK
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES


def step_pattern(store: Store, step: Step, inside: str = "", target: str = "m", variable: str = "r") -> str:
    """From `n` along a relationship `r`."""
    relationship = f"-[{variable}:{store.dialect.name(step.type)} {inside}]-"
    return f"(n)<{relationship}({target})" if step.incoming else f"(n){relationship}>({target})"


class GuestCells(Cells):
    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        super().__init__(store, schema, field)
        self.elements = Elements(store, self.table)
        self.match = self.elements.match

    def locate(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self.elements.locate(cells)

    def hold(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self.elements.hold(cells)

    def cannot_take(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The key is how graphmend finds an element again."""
        return cells if self.field.name in self.table.key else cells.clear()

    def complete_provenance(self, cells: pl.DataFrame, *, link: bool) -> None:
        imputation = "MATCH (i:Imputation {id: id})"
        # Lists, points and zoned times are read back from this spelling.
        self.store.each(cells.select("id", "value").drop_nulls(), f"{imputation} SET i.text = value")
        if not link:
            return
        if not self.table.relationship:
            self.store.each(cells.select("id", "place"), f"{self.match} {imputation} CREATE (n)-[:HAS_IMPUTATION]->(i)")
        donors = cells.select("id", "donors").explode("donors").drop_nulls().unnest("donors")
        for (label,), group in donors.group_by("label", maintain_order=True):
            if not self.schema.tables[label].relationship:
                elements = Elements(self.store, self.schema.tables[label])
                held = elements.hold(elements.locate(group)).select("id", "place")
                self.store.each(held, f"{elements.match} {imputation} CREATE (i)-[:FROM_EVIDENCE]->(n)")


class PropertyCells(GuestCells):
    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        super().__init__(store, schema, field)
        self.native = NATIVES[self.elements.layout.cypher_types[field.name]]
        self.new_value = self.native.writing

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.select("place", name="property", value=self.native.parameters(cells["value"]))

    def _remove(self, cells: pl.DataFrame) -> None:
        self.elements.mark(cells)
        super()._remove(cells)

    def _write(self, cells: pl.DataFrame, *, is_ours: bool) -> None:
        self.elements.mark(cells)
        super()._write(cells, is_ours=is_ours)

    def complete_provenance(self, cells: pl.DataFrame, *, link: bool) -> None:
        if self.native.is_disguised:
            valued = cells.drop_nulls("value")
            rows = self.typed(valued).with_columns(valued["id"])
            self.store.each(rows, f"MATCH (i:Imputation {{id: id}}) SET i.value = {self.new_value}")
        super().complete_provenance(cells, link=link)


class LinkCells(GuestCells):
    """A cell's value is the key of the node at the other end."""

    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        super().__init__(store, schema, field)
        self.step = self.elements.layout.steps[field.name]
        self.targets = Elements(store, schema.tables[schema.links_through(field)[0].target])
        # One to which the owner has added a property is theirs now.
        naming = f"{step_pattern(store, self.step)} WHERE m.{store.dialect.name(self.targets.table.identity)} = value"
        self._ours = f"{naming} AND r.{INFERRED} AND size(keys(r)) = 1"
        # Only one without properties can be made again as it was.
        self._theirs = (
            f"{naming} AND size(keys(r)) = 0 AND COUNT {{ {step_pattern(store, self.step, '', '', '')} }} = 1"
        )

    def empty(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self.where(cells, f"NOT EXISTS {{ {step_pattern(self.store, self.step)} }}")

    def holding(self, cells: pl.DataFrame, *, is_ours: bool = True) -> pl.DataFrame:
        relationship = self._ours if is_ours else self._theirs
        self.store.each(self.typed(cells), f"{self.match} MATCH {relationship} WITH r AS n {LOCK}")
        return self.where(cells, f"EXISTS {{ MATCH {relationship} }}", with_values=True)

    def still_ours(self, cells: pl.DataFrame, values: pl.Series) -> pl.DataFrame:
        """A relationship that the owner has made beside ours overrules it."""
        theirs = f"{step_pattern(self.store, self.step)} WHERE r.{INFERRED} IS NULL"
        test = f"EXISTS {{ MATCH {self._ours} }} AND NOT EXISTS {{ MATCH {theirs} }}"
        return self.where(cells, test, with_values=True)

    def disown(self, cells: pl.DataFrame) -> None:
        self.store.each(self.typed(cells), f"{self.match} MATCH {self._ours} DELETE r")
        super().disown(cells)

    def _writable(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Exactly one node must have the key. It is held too, and its place is the `target`."""
        located = self.targets.locate(cells.select(key="after").drop_nulls().unique())
        targets = self.targets.hold(located.filter(pl.col("key").is_unique())).select(after="key", target="place")
        cells = cells.join(targets, on="after", how="left", maintain_order="left")
        return cells.filter(pl.col("after").is_null() | pl.col("target").is_not_null())

    def _unlink(self, cells: pl.DataFrame) -> None:
        self.elements.mark(cells)
        self.targets.mark(self.targets.locate(cells.select(key="value").unique()))
        self.store.each(self.typed(cells), f"{self.match} MATCH {self._theirs} DELETE r")

    def _remove(self, cells: pl.DataFrame) -> None:
        """The value is nothing but the relationship, which is gone by now."""

    def _write(self, cells: pl.DataFrame, *, is_ours: bool) -> None:
        self.elements.mark(cells)
        self.targets.mark(cells.select(key="value", place="target"))
        ours = f"{step_pattern(self.store, self.step, f'{{{INFERRED}: true}}')} SET {self._tagging}"
        self.store.each(
            cells.select("place", "target", name="property"),
            f"{self.match} MATCH (m) WHERE elementId(m) = target "
            f"CREATE {ours if is_ours else step_pattern(self.store, self.step)}",
        )
