"""The rows and relationships that graphmend added to a table, as its file spells them."""

from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.schema import ROW, Schema
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.loaders.raw import Edits
from graphmend.loaders.sources import SourceTable


def spelled_rows(schema: Schema, tables: dict[str, SourceTable], label: str, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` are as `read_added_rows` gives them. Of a relationship, these are the ids of its `start` and `end`."""
    if not (ends := schema.tables[label].ends):
        return pl.DataFrame([tables[label].spell(column.name, column).alias(column.name) for column in rows])
    ids = {}
    for end, column in zip(ends, rows, strict=True):
        nodes = tables[end.target].raw
        assert nodes.ids is not None
        ids[end.type.strip("_")] = nodes.ids.gather(look_up(column.to_frame(), nodes.rows.to_frame(ROW)))
    return pl.DataFrame(ids)


def with_added(edits: Edits, table: SourceTable, spelled: pl.DataFrame | None) -> Edits:
    if spelled is None:
        return edits
    if table.raw.edges:
        return replace(edits, added_edges=spelled.rows())
    places = [table.place(name) for name in spelled.columns]
    return replace(edits, added_rows=[dict(zip(places, row, strict=True)) for row in spelled.iter_rows()])
