"""Taking back the merge of some groups."""

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.transitions import move
from graphmend.graph_schema.store.journal.undo import Undone


def split_groups(store: Store, schema: Schema, entities: list[str]) -> Undone:
    """Their records become suggestions again, and so keep the group's name. Call this beneath the merges."""
    merged = read_changes(store, kind=Kind.DUPLICATES, status=Status.APPLIED).filter(pl.col("entity").is_in(entities))
    for entity in sorted({*entities} - {*merged["entity"]}):
        raise InputError(f"No merged group is called {entity!r}. duplicates.csv has each group's name as `entity`.")
    split = move(store, schema, merged, merged.with_columns(status=pl.lit(Status.SUGGESTED.value))).changes
    return Undone(None, len(split), len(merged) - len(split))
