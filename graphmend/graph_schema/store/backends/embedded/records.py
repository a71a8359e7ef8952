"""Copying whole tables in, and taking graphmend's own out to put them into the graph that replaces theirs.

Ladybug cannot change a primary key, and `_row` is one. The columns are asked of the store, so that none is forgotten.
"""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.capacity import trim
from graphmend.graph_schema.model.schema import OWN_LABELS, OWN_TYPES
from graphmend.graph_schema.spill import batch_rows
from graphmend.graph_schema.store.backends.embedded.file import StoreFile
from graphmend.graph_schema.store.dialect import LADYBUG
from graphmend.graph_schema.store.updates import GraphUpdate, RecordChanges
from graphmend.graph_schema.store.writer import EdgeTable, key_of

DESCRIBING_LABELS = ("GraphmendStore", "GraphmendSource")
"""Each load makes these anew."""
TRIMMED_ROWS = 20_000
"""A COPY of more frees hundreds of megabytes, which the allocator would keep."""
NODE_BATCHES, EDGE_BATCHES = 2, 8
"""One COPY takes the rows of so many batches."""
GROUP_ROWS = 131_072
"""Ladybug stores so many rows together, and writes a group that is not full again when it gains more."""


class Copy(NamedTuple):
    table: str
    rows: pl.DataFrame
    start: str | None = None
    end: str | None = None


def in_batches(copy: Copy) -> Iterator[Copy]:
    """Relationships are copied several times as quickly into an empty table, so few tables of those are split."""
    step = batch_rows(copy.rows.width) * (EDGE_BATCHES if copy.start else NODE_BATCHES)
    step = step // GROUP_ROWS * GROUP_ROWS or step
    return (copy._replace(rows=rows) for rows in copy.rows.iter_slices(step))


def copy_rows(file: StoreFile, copy: Copy, columns: str = "") -> None:
    """COPY bypasses the log: a kill just after its commit loses its rows, and keeps the rest of the transaction."""
    if len(copy.rows):
        quote = LADYBUG.literal
        ends = f" (from={quote(copy.start)}, to={quote(copy.end)})" if copy.start and copy.end else ""
        numbered = copy.rows.rename({name: f"c{index}" for index, name in enumerate(copy.rows.columns)})
        file.execute(f"COPY {LADYBUG.name(copy.table)}{columns} FROM $rows{ends}", {"rows": as_arrow(numbered)})
        file.forget_plans()  # this one holds up to 10 MB
        if len(copy.rows) >= TRIMMED_ROWS:
            trim()


def as_arrow(frame: pl.DataFrame) -> object:
    """Rows always go in as Arrow: Ladybug mixes up the values of dictionaries whose keys differ in order."""
    return frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def carried_records(file: StoreFile, update: GraphUpdate) -> list[Copy]:
    copies, new_keys = [], {old: (kept.label, kept.rows.rename({"row": "id"})) for old, kept in update.tables.items()}
    for label in (label for label in OWN_LABELS if label not in DESCRIBING_LABELS):
        nodes = _changed(_read_nodes(file, label), update.records.get(label, RecordChanges()))
        copies.append(Copy(label, nodes.drop("was")))
        new_keys[label] = label, nodes.select("was", "id")
    for edge_type, edges, *labels in _read_edges(file):
        if labels[0] in new_keys and labels[1] in new_keys:
            (start, starts), (end, ends) = new_keys[labels[0]], new_keys[labels[1]]
            edges = edges.join(starts, left_on="a", right_on="was").join(ends, left_on="b", right_on="was")
            copies.append(Copy(edge_type, edges.drop("a", "b"), start, end))
    return copies


def column_names(file: StoreFile, label: str) -> list[str]:
    return [name for (name,) in file.execute(f"CALL table_info({LADYBUG.literal(label)}) RETURN name").get_all()]


def own_edge_tables(file: StoreFile) -> Iterator[EdgeTable]:
    for edge_type in OWN_TYPES:
        for start, end, *_ in file.execute(f"CALL show_connection('{edge_type}') RETURN *").get_all():
            yield EdgeTable(edge_type, start, end)


def _read_nodes(file: StoreFile, label: str) -> pl.DataFrame:
    names = column_names(file, label)
    values = ", ".join(f"n.{LADYBUG.name(name)}" for name in names)
    return file.read_frame(f"MATCH (n:{label}) RETURN {values}").select(
        pl.nth(place).alias(name) for place, name in enumerate(names)
    )


def _read_edges(file: StoreFile) -> Iterator[tuple[str, pl.DataFrame, str, str]]:
    for edge_type, start, end in own_edge_tables(file):
        pattern = f"(s:{LADYBUG.name(start)})-[:{edge_type}]->(e:{LADYBUG.name(end)})"
        if len(edges := file.read_frame(f"MATCH {pattern} RETURN s.{key_of(start)} AS a, e.{key_of(end)} AS b")):
            yield edge_type, edges, start, end


def _changed(nodes: pl.DataFrame, changes: RecordChanges) -> pl.DataFrame:
    nodes = nodes.with_columns(was="id")
    if changes.dropped:
        nodes = nodes.filter(~pl.col("id").is_in(changes.dropped))
    for columns in {tuple(rows.columns) for rows in changes.rewritten}:
        alike = pl.concat(rows for rows in changes.rewritten if tuple(rows.columns) == columns)
        nodes = nodes.update(alike, on="was", include_nulls=True)
    return nodes
