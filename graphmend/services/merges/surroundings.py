"""The rows that a merge needs besides its own records, so that it never reads all of a graph."""

import polars as pl

from graphmend.graph_schema.merges.sheets import ENDS, Sheets, as_keys
from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.base import link_matches
from graphmend.graph_schema.store.layouts.interface import Places

ROWS: dict[str, pl.DataType] = {"row": pl.Int64()}


def rows_of(schema: Schema, records: pl.DataFrame) -> Places:
    return {label: records.filter(label=label)["row"].unique() for label in schema.tables}


def with_children(store: Store, schema: Schema, going: Places, staying: Places) -> Places:
    """Those of a record that stays matter only where one that is moved to it might get the same key."""
    found = _united(going, staying)
    for link in schema.links:
        may_clash = bool(set(link.columns) & set(schema.tables[link.source].key))
        parents = pl.concat([going[link.target], *[staying[link.target]] * may_clash]).unique()
        match = link_matches(store.dialect, schema, link)
        children = store.read_among(match, {f"m.{ROW}": parents}, f"RETURN n.{ROW}", ROWS)
        found = _united(found, {link.source: children["row"]})
    return found


def with_ends(store: Store, schema: Schema, rows: Places) -> Places:
    for end in (end for table in schema.tables.values() for end in table.ends if len(rows[end.source])):
        rows = _united(rows, {end.target: store.read_link(schema, end, rows[end.source])["target"]})
    return rows


def with_parents(store: Store, schema: Schema, rows: Places, sheets: Sheets) -> Places:
    """Each row that the sheets name, or that has the key of one of theirs."""
    for link in schema.foreign_keys:
        rows = _united(rows, {link.target: _holders(store, schema, link, sheets)})
    for label, table in schema.tables.items():
        for name, end in zip(ENDS, table.ends, strict=False):
            rows = _united(rows, {end.target: sheets[label][name]})
    return rows


def _holders(store: Store, schema: Schema, link: Link, sheets: Sheets) -> pl.Series:
    keys = {}
    for name, key in zip(link.columns, link.target_columns, strict=True):
        named = as_keys(sheets[link.source][name], schema.type_of(Field(link.target, key)))
        keys[f"n.{store.dialect.name(key)}"] = pl.concat([named, sheets[link.target][key]])
    wanted = pl.DataFrame({str(at): column for at, column in enumerate(keys.values())}).drop_nulls().unique()
    match = f"MATCH {store.dialect.elements(schema.tables[link.target])}"
    return store.read_among(match, dict(zip(keys, wanted, strict=True)), f"RETURN n.{ROW}", ROWS)["row"]


def _united(rows: Places, more: Places) -> Places:
    """The rows that graphmend adds to a table of links have negative numbers."""
    joined = {label: pl.concat([rows[label], found]).drop_nulls().unique().sort() for label, found in more.items()}
    return rows | {label: found.filter(found > 0) for label, found in joined.items()}
