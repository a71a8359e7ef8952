"""Telling whether sources are those of an earlier load, with more rows at their ends."""

from msgspec.structs import replace

from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.catalog import StoredSource
from graphmend.graph_schema.store.rows import LastRows
from graphmend.loaders.dataset import Dataset
from graphmend.loaders.sources import Source


def is_alike(earlier: Schema, later: Schema) -> bool:
    """Whether types, keys and links are the same. New rows may have cells that are kept."""
    first, second = ({label: replace(t, kept_rows={}) for label, t in s.tables.items()} for s in (earlier, later))
    if earlier.vocabulary or later.vocabulary:  # a new triple may be about any node
        return False
    return first == second and earlier.foreign_keys == later.foreign_keys


def last_earlier_rows(dataset: Dataset, earlier: list[StoredSource]) -> LastRows | None:
    """None, if any of the earlier rows has changed, moved or gone."""
    stored, last = {source.name: source for source in earlier}, {}
    if stored.keys() != {source.name for source in dataset.sources}:
        return None
    for source in dataset.sources:
        before = source if stored[source.name] == source.stored() else Source.restore(stored[source.name])
        if [table.layout.label for table in before.tables] != [table.layout.label for table in source.tables]:
            return None
        for old, new in zip(before.tables, source.tables, strict=True):
            if not old.starts(new):
                return None
            last[old.layout.label] = old.raw.rows[-1] if len(old.raw.rows) else 0
    return last
