"""Holding back the values that fit their part of the graph, and may not fit the whole."""

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.services.jobs.splitting import Split
from graphmend.services.prepared_graph import PreparedGraph


def held_back(store: Store, split: Split, prepared: PreparedGraph, found: pl.DataFrame) -> pl.Series:
    """For each decision or repair, the `Cause` for which it may not be applied, or null."""
    schema, causes = split.reading.schema, pl.Series(dtype=pl.String).clear(len(found))
    applied = found.select("label", "property", "row", "key", "value", "status").with_row_index()
    applied, reach = applied.filter(pl.col("label").is_in(split.striped), status=Status.APPLIED), Reach(store, schema)
    for (label, name), cells in applied.drop_nulls("value").group_by("label", "property"):
        field = Field(label, name)
        is_unique = prepared.profile[field].unique
        is_hierarchy = any(link.target == label for link in schema.links_through(field))
        if is_hierarchy or (is_unique and not reach.is_comparable(field)):
            causes.scatter(cells["index"], Cause.UNTESTED.value)
        elif is_unique:
            holders = reach.holders(field, schema.type_of(field).from_text(cells["value"]))
            holders = holders.select(holder="place", value=to_text(holders["value"]))
            rivals = layout_of(schema).cells(store, field).locate(cells).join(holders, on="value")
            causes.scatter(rivals.filter(pl.col("holder") != pl.col("place"))["index"].unique(), Cause.TAKEN.value)
    return causes
