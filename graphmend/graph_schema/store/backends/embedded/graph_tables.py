"""The tables that hold a graph in the embedded store, and their rows."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, ROW, Relationship, Schema, Table, ValueType
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import RELATED, RESOURCE
from graphmend.graph_schema.store.backends.embedded import triples
from graphmend.graph_schema.store.backends.embedded.own_tables import JOURNAL_EDGES, OWN_COLUMNS
from graphmend.graph_schema.store.backends.embedded.records import Copy
from graphmend.graph_schema.store.base import Store, edges_of
from graphmend.graph_schema.store.dialect import LADYBUG
from graphmend.graph_schema.store.updates import Tags, is_inferred

TYPE_NAMES = {
    ValueType.TEXT: "STRING",
    ValueType.INTEGER: "INT64",
    ValueType.REAL: "DOUBLE",
    ValueType.DATE: "DATE",
    ValueType.DATETIME: "TIMESTAMP",
    ValueType.BOOLEAN: "BOOL",
}
LEAST_HASHED_ROWS = 20_000
"""A hash index is the quickest, but takes 3 MB of memory however few its rows. Shorter tables get a radix tree."""


def declare_graph(store: Store, graph: Snapshot) -> None:
    schema = graph.schema
    nodes = [table for table in schema.tables.values() if not table.relationship]
    for table in nodes:
        lists = [f"{LADYBUG.name(name)} {TYPE_NAMES[of]}[]" for name, of in triples.lists_of(schema, table).items()]
        _declare_nodes(store, table, len(graph.frames[table.label]), lists)
    if schema.vocabulary:
        _declare_edges(store, RELATED, [(RESOURCE, RESOURCE)], "type STRING", f"{INFERRED} BOOL")
    for edge_type, (merged, tables) in _relationship_types(schema).items():
        _declare_edges(store, edge_type, [(edge.start, edge.end) for _, edge in tables], _declare(merged))
    for link_type in dict.fromkeys(link.type for link in schema.foreign_keys):
        ends = [(link.source, link.target) for link in schema.foreign_keys if link.type == link_type]
        _declare_edges(store, link_type, ends, f"{INFERRED} BOOL")
    for label, columns in OWN_COLUMNS.items():
        store.run(f"CREATE NODE TABLE {label}({columns}, PRIMARY KEY(id))")
    _declare_edges(store, "HAS_IMPUTATION", [(table.label, "Imputation") for table in nodes])
    _declare_edges(store, "FROM_EVIDENCE", [("Imputation", table.label) for table in nodes])
    for edge_type, end in JOURNAL_EDGES.items():
        _declare_edges(store, edge_type, [("Imputation", end), ("GraphmendChange", end)])


def copies_of(graph: Snapshot, tags: Tags) -> Iterator[Copy]:
    for label, table in graph.schema.tables.items():
        if not table.relationship:
            yield Copy(label, graph.frames[label].hstack([tags[label].alias(IMPUTED), *triples.lists(graph, table)]))
    if graph.schema.vocabulary:
        yield Copy(RELATED, triples.relationships(graph), RESOURCE, RESOURCE)
    for edge_type, (merged, tables) in _relationship_types(graph.schema).items():
        empty = pl.DataFrame(schema={ROW: pl.Int64} | {name: of.dtype for name, of in merged.properties.items()})
        for table, edge in tables:
            ends = [edges_of(graph, end)["target"] for end in table.ends]
            columns = [*ends, *pl.concat([empty, graph.frames[table.label]], how="diagonal"), tags[table.label]]
            rows = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
            yield Copy(edge_type, rows, edge.start, edge.end)
    for link in graph.schema.foreign_keys:
        edges = edges_of(graph, link).with_columns(inferred=is_inferred(link, tags).filter(graph.parents[link] >= 0))
        yield Copy(link.type, edges, link.source, link.target)


def _declare_nodes(store: Store, table: Table, rows: int, more_columns: list[str]) -> None:
    label, is_long = store.dialect.name(table.label), rows >= LEAST_HASHED_ROWS
    store.run(f"CALL enable_default_hash_index={is_long}")
    store.run(f"CREATE NODE TABLE {label}({', '.join([_declare(table), *more_columns])}, PRIMARY KEY({ROW}))")
    store.run("CALL enable_default_hash_index=true")
    if not is_long:
        store.run(f"CREATE ART INDEX by_row FOR (n:{label}) ON (n.{ROW})")


def _declare_edges(store: Store, edge_type: str, ends: list[tuple[str, str]], *columns: str) -> None:
    quote = store.dialect.name
    pairs = [f"FROM {quote(start)} TO {quote(end)}" for start, end in ends]
    store.run(f"CREATE REL TABLE {quote(edge_type)}({', '.join([*pairs, *columns])})")


def _relationship_types(schema: Schema) -> dict[str, tuple[Table, list[tuple[Table, Relationship]]]]:
    """A type has one set of properties here, so each comes with those of all its tables, and then with the tables."""
    types: dict[str, tuple[Table, list[tuple[Table, Relationship]]]] = {}
    for table in schema.tables.values():
        if edge := table.relationship:
            merged, tables = types.setdefault(edge.type, (Table(edge.type, {}), []))
            merged.properties.update(table.properties)
            tables.append((table, edge))
    return types


def _declare(table: Table) -> str:
    properties = (f"{LADYBUG.name(name)} {TYPE_NAMES[of]}" for name, of in table.properties.items())
    return ", ".join([f"{ROW} INT64", *properties, f"{IMPUTED} STRING[]"])
