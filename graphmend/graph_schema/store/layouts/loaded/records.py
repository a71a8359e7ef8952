"""The records around a cell of a loaded graph, found by row."""

import polars as pl

from graphmend.graph_schema.model.schema import ROW, Schema
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.records import Record

MOST_INCOMING = 3
"""For each link. A few of a node's many children show what they are like."""


def read_record(store: Store, schema: Schema, label: str, row: int, link: str = "") -> Record:
    table = schema.tables[label]
    values = ", ".join(f"n.{store.dialect.name(name)}" for name in table.properties)
    found = store.run(f"MATCH {store.dialect.elements(table, row='$row')} RETURN {values}", row=row)
    stored = dict(zip(table.properties, found[0], strict=True)) if found else {}
    return Record(label, f"row {row}", stored, link, row)


def find(store: Store, schema: Schema, label: str, key: str) -> list[tuple[str, int]]:
    """The label and row of the element that has this key, if there is one."""
    table = schema.tables[label]
    [value] = table.type_of(table.identity).from_text(pl.Series([key]))
    match = f"MATCH {store.dialect.elements(table)} WHERE n.{store.dialect.name(table.identity)} = $key"
    return [(label, row) for (row,) in store.run(f"{match} RETURN n.{ROW} LIMIT 1", key=value)]


def read_donors(store: Store, schema: Schema, imputation: str) -> list[tuple[str, int]]:
    """The label and row of each node that an imputation has as evidence."""
    label = store.dialect.label.format("n")
    if schema.vocabulary and store.is_shared:  # there its classes are labels too
        label = f"CASE WHEN n:{RESOURCE} THEN '{RESOURCE}' ELSE {label} END"
    return sorted(
        store.run(f"MATCH (:Imputation {{id: $id}})-[:FROM_EVIDENCE]->(n) RETURN {label}, n.{ROW}", id=imputation)
    )


def read_neighbours(store: Store, schema: Schema, label: str, row: int) -> list[Record]:
    dialect, found = store.dialect, []
    for link in schema.links:
        source, step, name = schema.tables[link.source], dialect.step(schema, link, "n", "m"), link.type.strip("_")
        if link.source == label:
            rows = store.run(f"MATCH {dialect.elements(source, row='$row')} {step} RETURN m.{ROW}", row=row)
            found += [read_record(store, schema, link.target, other, f"{name} →") for (other,) in rows]
        if link.target == label:
            rows = store.run(
                f"MATCH {dialect.elements(source)} {step} WHERE m.{ROW} = $row "
                f"RETURN n.{ROW} ORDER BY n.{ROW} LIMIT {MOST_INCOMING}",
                row=row,
            )
            found += [read_record(store, schema, link.source, other, f"← {name}") for (other,) in rows]
    return found
