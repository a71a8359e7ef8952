"""A loaded graph's nodes and relationships in Cypher: creating all or some, and reading what became of them."""

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, ROW, Link, Schema, Table
from graphmend.graph_schema.model.snapshot import Snapshot, look_up
from graphmend.graph_schema.spill import batches_of, gathered
from graphmend.graph_schema.store.base import Store, edges_of
from graphmend.graph_schema.store.dialect import Dialect
from graphmend.graph_schema.store.updates import Statement, Tags

LastRows = dict[str, int]
"""For each label, the last row that the store has already."""


def create_rows(store: Store, graph: Snapshot, last: LastRows) -> None:
    for table in nodes_first(graph.schema):
        is_new = graph.frames[table.label][ROW] > last.get(table.label, 0)
        execute_in_batches(store, creating_elements(store.dialect, graph, table, is_new))
    for link in graph.schema.foreign_keys:
        # An earlier row may name a parent that has only now come.
        is_due = (pl.col("source") > last.get(link.source, 0)) | (pl.col("target") > last.get(link.target, 0))
        execute_in_batches(store, creating_links(store.dialect, link, edges_of(graph, link).filter(is_due)))


def execute_in_batches(store: Store, statement: Statement) -> None:
    """The statement must have rows."""
    assert statement.rows is not None
    for rows in batches_of(statement.rows):
        store.each(rows, statement.text)


def read_rows(store: Store, loaded: Snapshot, *, is_whole: bool = True) -> tuple[Snapshot, Tags]:
    """The values and tags that the store holds now for each row that was loaded. One that is gone keeps its values."""
    frames, tags, dtypes = {}, {}, {ROW: pl.Int64(), IMPUTED: pl.List(pl.String)}
    for label, table in loaded.schema.tables.items():
        frame = loaded.frames[label]
        stored, _ = store.read_table(table, None if is_whole else frame[ROW])
        at = look_up(frame.select(ROW), stored.select(ROW))
        frames[label] = pl.concat([stored, frame])[np.where(at < 0, len(stored) + np.arange(len(frame)), at)]
        match, rest = f"MATCH {store.dialect.elements(table)}", f"n.{IMPUTED} IS NOT NULL RETURN n.{ROW}, n.{IMPUTED}"
        if is_whole:
            tagged = store.read_frame(f"{match} WHERE {rest}", dtypes)
        else:
            tagged = store.read_among(match, {f"n.{ROW}": frame[ROW]}, f"AND {rest}", dtypes)
        tags[label] = frame.select(ROW).join(tagged, ROW, "left", maintain_order="left")[IMPUTED]
    return loaded.with_frames(frames), tags


def nodes_first(schema: Schema) -> list[Table]:
    return sorted(schema.tables.values(), key=lambda table: table.relationship is not None)


def creating_elements(dialect: Dialect, graph: Snapshot, table: Table, is_new: pl.Series) -> Statement:
    quote, frame = dialect.name, graph.frames[table.label]
    properties = ", ".join(f"{quote(name)}: c{index}" for index, name in enumerate(frame.columns))
    rows = frame.rename({name: f"c{index}" for index, name in enumerate(frame.columns)})
    statement = f"CREATE (:{quote(table.label)} {{{properties}}})"
    if edge := table.relationship:
        source, target = (edges_of(graph, end)["target"] for end in table.ends)
        rows = rows.with_columns(source=source, target=target)
        ends = _match_ends(dialect, edge.start, edge.end, rows.columns)
        statement = f"{ends} CREATE (a)-[:{quote(edge.type)} {{{properties}}}]->(b)"
    return Statement(statement, gathered(rows, is_new.arg_true()))


def creating_links(dialect: Dialect, link: Link, edges: pl.DataFrame) -> Statement:
    """`edges` has a `source` and a `target` row, and may say which are `inferred`."""
    ends = _match_ends(dialect, link.source, link.target, edges.columns)
    properties = f" {{{INFERRED}: inferred}}" if "inferred" in edges.columns else ""
    return Statement(f"{ends} CREATE (a)-[:{dialect.name(link.type)}{properties}]->(b)", edges)


def _match_ends(dialect: Dialect, start: str, end: str, variables: list[str]) -> str:
    """Without the WITH, the embedded store would join the two as a cross product."""
    quote, kept = dialect.name, ", ".join(variables)
    return f"MATCH (a:{quote(start)} {{{ROW}: source}}) WITH a, {kept} MATCH (b:{quote(end)} {{{ROW}: target}})"
