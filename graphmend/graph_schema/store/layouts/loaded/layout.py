"""A graph that graphmend loaded: a label for each table, and each element's row in `_row`."""

from typing import Any, Self

import numpy as np
import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, GraphLayout, Places, field_id
from graphmend.graph_schema.store.layouts.loaded import records
from graphmend.graph_schema.store.layouts.loaded.cells import LoadedCells
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of, read_graph
from graphmend.graph_schema.store.layouts.records import Record, named_donors


class LoadedLayout(GraphLayout):
    address = "row"
    has_files = True
    needs_apply = False
    stored_text = "value"

    def read_graph(self, store: Store, places: Places | None = None) -> GraphAsRead:
        return read_graph(store, self.schema, places or {})

    def find_rows(self, graph: GraphAsRead, field: Field, cells: pl.DataFrame) -> pl.DataFrame:
        positions = pl.Series(positions_of(graph.snapshot.frames[field.label], cells["place"]), dtype=pl.Int64)
        cells = cells.with_columns(position=positions.replace(-1, None))
        return cells.with_columns(table=pl.when(pl.col("position").is_not_null()).then("label"))

    def count_cells(self, store: Store) -> int:
        quote, widths = store.dialect.name, {}
        for table in sorted(self.schema.tables.values(), key=lambda table: -len(table.properties)):
            edge = table.relationship  # the tables of one type count as the narrowest
            widths[f"()-[n:{quote(edge.type)}]->()" if edge else f"(n:{quote(table.label)})"] = (
                len(table.properties) + 1
            )
        return sum(width * store.run(f"MATCH {pattern} RETURN count(n)")[0][0] for pattern, width in widths.items())

    def unexpected(self, snapshot: Snapshot, field: Field) -> Positions:
        return np.empty(0, np.int64)

    def cells(self, store: Store, field: Field) -> Cells:
        return LoadedCells(store, self.schema, field)

    def cell_id(self) -> pl.Expr:
        return pl.concat_str("row", *field_id(), separator=":")

    def run_facts(self) -> dict[str, str]:
        return {}

    def as_in_run(self, store: Store, run: str) -> Self:
        return self

    def only_writable(self, snapshot: Snapshot, decisions: pl.DataFrame) -> pl.DataFrame:
        return decisions

    def takes_any_value(self, field: Field) -> bool:
        return True

    def read_evidence(self, store: Store, cell: dict[str, Any]) -> tuple[Record, list[Record]]:
        if cell.get("kind", Kind.HOLES) == Kind.HOLES:
            places = records.read_donors(store, self.schema, cell["id"])
        else:
            places = [
                at for donor in named_donors(self.schema, cell) for at in records.find(store, self.schema, *donor)
            ]
        donors = (records.read_record(store, self.schema, *at) for at in places)
        own = records.read_record(store, self.schema, cell["label"], cell["row"])
        return own, [donor for donor in donors if donor.values]

    def read_neighbours(self, store: Store, cell: dict[str, Any]) -> list[Record]:
        return records.read_neighbours(store, self.schema, cell["label"], cell["row"])
