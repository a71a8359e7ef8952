"""A graph that graphmend did not load: tables as a survey finds them, and elements known by key."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.guest import records
from graphmend.graph_schema.store.layouts.guest.cells import LinkCells, PropertyCells
from graphmend.graph_schema.store.layouts.guest.decisions import only_writable
from graphmend.graph_schema.store.layouts.guest.labels import EXPECTED_SHARE
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES
from graphmend.graph_schema.store.layouts.guest.snapshots import read_graph
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, GraphLayout, Places, field_id
from graphmend.graph_schema.store.layouts.records import Record, named_donors

BATCH_ROWS = 100
"""The graph's owner waits for the locks of a batch, and the more there are, the likelier a deadlock."""


class GuestLayout(GraphLayout):
    address = "key"  # each run numbers the rows anew
    has_files = False
    needs_apply = True
    stored_text = "text"

    def read_graph(self, store: Store, places: Places | None = None) -> GraphAsRead:
        return read_graph(store, self.schema, places or {})

    def find_rows(self, graph: GraphAsRead, field: Field, cells: pl.DataFrame) -> pl.DataFrame:
        """In any table, since a node may have moved to another. A node and a relationship never share a place."""
        wanted, found = cells["place"].implode(), [pl.DataFrame(schema={"place": pl.String, "position": pl.Int64})]
        for label, places in graph.places.items():
            at = places.is_in(wanted).arg_true().cast(pl.Int64)
            found.append(pl.DataFrame({"place": places.gather(at), "position": at}).with_columns(table=pl.lit(label)))
        return cells.join(pl.concat(found, how="diagonal"), on="place", how="left", maintain_order="left")

    def count_cells(self, store: Store) -> int:
        """Tables may share a label, and then count as the narrowest."""
        quote, widths = store.dialect.name, {}
        for table in sorted(self.schema.tables.values(), key=lambda table: -len(table.properties)):
            assert table.guest is not None
            patterns = [f"(n:{':'.join(map(quote, labels))})" for labels in table.guest.label_sets if labels]
            for pattern in [f"()-[n:{quote(table.relationship.type)}]->()"] if table.relationship else patterns:
                widths[pattern] = len(table.properties) + 1
        return sum(width * store.run(f"MATCH {pattern} RETURN count(n)")[0][0] for pattern, width in widths.items())

    def unexpected(self, snapshot: Snapshot, field: Field) -> Positions:
        rows, holes = len(snapshot.frames[field.label]), snapshot.holes(field)
        return holes[:0] if rows - len(holes) > EXPECTED_SHARE * rows else holes

    def cells(self, store: Store, field: Field) -> Cells:
        return (LinkCells if self.schema.links_through(field) else PropertyCells)(store, self.schema, field)

    def cell_id(self) -> pl.Expr:
        return pl.concat_str(pl.col("key").str.len_chars(), "key", *field_id(), separator=":")

    def batch_rows(self, store: Store) -> int:
        return min(super().batch_rows(store), BATCH_ROWS)

    def run_facts(self) -> dict[str, str]:
        return {"schema": msgspec.json.encode(self.schema).decode()}

    def as_in_run(self, store: Store, run: str) -> "GuestLayout":
        """The owner's schema moves on."""
        return GuestLayout(schema_of_run(store, run))

    def by_run(self, store: Store, cells: pl.DataFrame) -> Iterator[tuple[GraphLayout, pl.DataFrame]]:
        """Finding keys may take a pass over a label, so the runs that saw one schema go together."""
        runs = cells["run"].unique().to_list()
        statement = "MATCH (r:CleaningRun) WHERE r.id IN $runs RETURN r.schema, collect(r.id)"
        for text, alike in sorted(store.run(statement, runs=runs)):
            yield GuestLayout(msgspec.json.decode(text, type=Schema)), cells.filter(pl.col("run").is_in(alike))

    def only_writable(self, snapshot: Snapshot, decisions: pl.DataFrame) -> pl.DataFrame:
        return only_writable(snapshot, decisions)

    def takes_any_value(self, field: Field) -> bool:
        table = self.schema.tables[field.label].guest
        assert table is not None
        return field.name not in table.cypher_types or not NATIVES[table.cypher_types[field.name]].is_disguised

    def read_evidence(self, store: Store, cell: dict[str, Any]) -> tuple[Record, list[Record]]:
        donors = (records.read_record(store, self.schema, *at) for at in named_donors(self.schema, cell))
        own = records.read_record(store, self.schema, cell["label"], cell["key"])
        return own, [donor for donor in donors if donor.values]

    def read_neighbours(self, store: Store, cell: dict[str, Any]) -> list[Record]:
        return records.read_neighbours(store, self.schema, cell["label"], cell["key"])


def schema_of_run(store: Store, run: str) -> Schema:
    """The graph as a run saw it."""
    [(text,)] = store.run("MATCH (r:CleaningRun {id: $id}) RETURN r.schema", id=run)
    return msgspec.json.decode(text, type=Schema)
