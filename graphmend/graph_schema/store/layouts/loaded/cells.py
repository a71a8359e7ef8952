"""The cells of a graph that graphmend loaded. A foreign key's relationship comes and goes with its value."""

import polars as pl

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.model.snapshot import pick
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of


class LoadedCells(Cells):
    def __init__(self, store: Store, schema: Schema, field: Field) -> None:
        super().__init__(store, schema, field)
        self.match = f"MATCH {store.dialect.elements(self.table, row='place')}"

    def locate(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.with_columns(place="row")

    def hold(self, cells: pl.DataFrame) -> pl.DataFrame:
        self.store.lock(self.table, cells["place"])
        statement = "MATCH (s:GraphmendStore) WHERE s.id = 'updating' OR s.revision <> $revision RETURN 1"
        if self.store.run(statement, revision=self.schema.revision):
            raise StoreError(
                f"A load has changed the data in {self.store.location} since this command read it, so its rows may "
                "have moved. Start the command again."
            )
        return cells

    def complete_provenance(self, cells: pl.DataFrame, *, link: bool) -> None:
        """Nothing is lacking here."""

    def still_ours(self, cells: pl.DataFrame, values: pl.Series) -> pl.DataFrame:
        """Without asking the store again."""
        return cells.filter(values.eq_missing(self.schema.type_of(self.field).from_text(cells["value"])))

    def disown(self, cells: pl.DataFrame) -> None:
        super().disown(cells)
        for link in self.schema.links_through(self.field):
            self.store.writer.unlink(link, cells["place"], only_inferred=True)

    def cannot_take(self, cells: pl.DataFrame) -> pl.DataFrame:
        """A key stays unique. One that foreign keys can name stays as it is."""
        name, key = self.field.name, self.table.key
        if name in self.schema.linked_to(self.field.label):
            return cells
        is_fixed = pl.col("row").is_in(self.table.kept_rows.get(name, ()))
        if name not in key or cells.is_empty():
            return cells.filter(is_fixed)
        frame = self.store.read_table(self.table)[0].sort(ROW)
        at, values = positions_of(frame, cells["row"]), self.schema.type_of(self.field).from_text(cells["value"])
        keys = pick(frame.with_columns(frame[name].clone().scatter(at, values)), key)
        return cells.filter(keys.is_duplicated().gather(at) | values.is_null() | is_fixed)

    def _unlink(self, cells: pl.DataFrame) -> None:
        for link in self.schema.links_through(self.field):
            self.store.writer.unlink(link, cells["place"], only_inferred=False)

    def _write(self, cells: pl.DataFrame, *, is_ours: bool) -> None:
        super()._write(cells, is_ours=is_ours)
        for link in self.schema.links_through(self.field) if len(cells) else ():
            self.store.writer.settle_links()
            self.store.writer.link(link, cells["place"], self._with_parent(link), is_inferred=is_ours)

    def _with_parent(self, link: Link) -> str:
        """Cypher that binds each `n` that lacks the link, and the `first` row that its key names."""
        dialect, quote = self.store.dialect, self.store.dialect.name
        target, pairs = self.schema.tables[link.target], zip(link.columns, link.target_columns, strict=True)
        keys = " AND ".join(f"m.{quote(key)} = n.{quote(column)}" for column, key in pairs)
        return (
            f"{self.match} WHERE NOT EXISTS {{ MATCH (n)-[:{quote(link.type)}]->() }} "
            f"MATCH {dialect.elements(target, 'm')} WHERE {keys} WITH n, min(m.{ROW}) AS first"
        )
