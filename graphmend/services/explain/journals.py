"""Where an explanation comes from: a store, or a result in memory, whose store may be gone."""

from typing import Any

import polars as pl

from graphmend.graph_schema.model.journal import CHANGES
from graphmend.graph_schema.model.schema import ROW, Schema, to_text
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.cell_reviews import read_cells
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.rules import read_rule_texts
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record, named_donors
from graphmend.loaders.sources import SourceTable, stored_tables
from graphmend.services.explain.explainer import Explainer
from graphmend.services.spellings import Spellings


class StoreExplainer(Explainer):
    def __init__(self, store: Store) -> None:
        super().__init__(read_catalog(store).schema)
        self._store = store

    def cells(self, **wanted: str | int) -> pl.DataFrame:
        return read_cells(self._store, self.schema, **wanted)

    def changes(self, **wanted: str | int) -> pl.DataFrame:
        return read_changes(self._store, **wanted).with_columns(pl.col("rule").replace(read_rule_texts(self._store)))

    def evidence(self, change: dict[str, Any]) -> tuple[Record, list[Record]]:
        return layout_of(self.schema).as_in_run(self._store, change["run"]).read_evidence(self._store, change)

    def spellings(self, labels: set[str]) -> Spellings:
        return Spellings(stored_tables(self._store, labels))


class ResultExplainer(Explainer):
    def __init__(
        self,
        schema: Schema,
        frames: dict[str, pl.DataFrame],
        tables: dict[str, SourceTable],
        cells: pl.DataFrame,
        changes: list[pl.DataFrame],
    ) -> None:
        super().__init__(schema)
        self._frames, self._spellings = frames, Spellings(tables)
        self._cells, self._changes = cells, pl.concat([CHANGES.to_frame(), *changes], how="diagonal")

    def cells(self, **wanted: str | int) -> pl.DataFrame:
        return self._cells.filter(pl.col(name) == value for name, value in wanted.items())

    def changes(self, **wanted: str | int) -> pl.DataFrame:
        return self._changes.filter(pl.col(name) == value for name, value in wanted.items())

    def evidence(self, change: dict[str, Any]) -> tuple[Record, list[Record]]:
        label, row = change["label"], change["row"]
        donors = [
            donor
            for of, key in named_donors(self.schema, change)
            for donor in self._records(of, self.schema.tables[of].identity, key)
        ]
        named_by = self.schema.tables[label].identity if self._address == "key" else ROW
        own = self._records(label, named_by, str(change[self._address]))
        return own[0] if own else Record(label, f"row {row}", {}, row=row), donors

    def spellings(self, labels: set[str]) -> Spellings:
        return self._spellings

    def _records(self, label: str, name: str, text: str) -> list[Record]:
        rows = self._frames[label].filter(to_text(self._frames[label][name]) == text).to_dicts()
        return [Record(label, f"row {(row := values.pop(ROW))}", values, row=row) for values in rows]
