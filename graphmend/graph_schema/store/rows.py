"""Creating a graph's nodes and relationships in Cypher, whole or only those that the store lacks."""

import polars as pl

from graphmend.graph_schema.model.schema import ROW, Link, Table
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.base import Store, edges_of

LastRows = dict[str, int]
"""For each label, the last row that the store has already."""


def create_rows(store: Store, graph: Snapshot, last: LastRows) -> None:
    for table in sorted(graph.schema.tables.values(), key=lambda table: table.relationship is not None):
        _create_elements(store, graph, table, last.get(table.label, 0))
    for link in graph.schema.foreign_keys:
        _create_links(store, graph, link, last)


def _create_elements(store: Store, graph: Snapshot, table: Table, last: int) -> None:
    quote, frame = store.dialect.name, graph.frames[table.label]
    properties = ", ".join(f"{quote(name)}: c{index}" for index, name in enumerate(frame.columns))
    rows = frame.rename({name: f"c{index}" for index, name in enumerate(frame.columns)})
    statement = f"CREATE (:{quote(table.label)} {{{properties}}})"
    if edge := table.relationship:
        source, target = (edges_of(graph, end)["target"] for end in table.ends)
        rows = rows.with_columns(source=source, target=target)
        ends = _match_ends(store, edge.start, edge.end, rows.columns)
        statement = f"{ends} CREATE (a)-[:{quote(edge.type)} {{{properties}}}]->(b)"
    store.each(rows.filter(frame[ROW] > last), statement)


def _create_links(store: Store, graph: Snapshot, link: Link, last: LastRows) -> None:
    """An earlier row may name a parent that has only now come."""
    is_new = (pl.col("source") > last.get(link.source, 0)) | (pl.col("target") > last.get(link.target, 0))
    edges = edges_of(graph, link).filter(is_new)
    ends = _match_ends(store, link.source, link.target, edges.columns)
    store.each(edges, f"{ends} CREATE (a)-[:{store.dialect.name(link.type)}]->(b)")


def _match_ends(store: Store, start: str, end: str, variables: list[str]) -> str:
    """Without the WITH, the embedded store would join the two as a cross product."""
    quote, kept = store.dialect.name, ", ".join(variables)
    return f"MATCH (a:{quote(start)} {{{ROW}: source}}) WITH a, {kept} MATCH (b:{quote(end)} {{{ROW}: target}})"
