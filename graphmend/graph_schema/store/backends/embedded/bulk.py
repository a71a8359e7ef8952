"""Writing many records at once. That is safe only on a draft of the file, since COPY bypasses Ladybug's log.

To delete a relationship, Ladybug searches the list of each end from its start. A run has a relationship for each of its
records, so deleting those one by one takes time that grows with their square. Here their table is made anew instead.
"""

import polars as pl

from graphmend.graph_schema.capacity import trim
from graphmend.graph_schema.model.schema import INFERRED, ROW, Link
from graphmend.graph_schema.spill import spilled, spilled_column
from graphmend.graph_schema.store.backends.embedded.file import StoreFile
from graphmend.graph_schema.store.backends.embedded.records import (
    GROUP_ROWS,
    TRIMMED_ROWS,
    Copy,
    column_names,
    copy_rows,
    in_batches,
    own_edge_tables,
)
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.writer import EdgeTable, Writer, key_of

RECORDS = ("Imputation", "GraphmendChange")
LEAST_RECORDS = 5_000
"""Fewer are written sooner than a draft is made."""
FILE_BYTES_PER_RECORD = 50_000
"""Copying so much of the file takes as long as COPY saves on a record. A larger file is changed in place."""
LEAST_COPIED = 1_000
"""Each COPY ends in a checkpoint, which takes as long as creating so many."""
TABLES_PER_CHECKPOINT = 20
"""Each table that gains relationships holds 8 MB until the next."""
SEARCHED_PER_COPIED, SEARCHED_PER_DELETED, SEARCHED_PER_TABLE = 2_000, 10_000, 50_000_000
"""Ladybug passes over so many relationships in the time that it takes to copy one, to delete one that it has found, and
to drop and declare a table."""


class BulkWriter(Writer):
    """Records come and go only in `finish`, since each COPY writes much of its table anew."""

    def __init__(self, store: Store, file: StoreFile) -> None:
        super().__init__(store.each, store.dialect)
        self._file = file
        self._forgotten: dict[str, list[pl.Series]] = {}
        self._unlinked: dict[tuple[Link, bool], list[pl.Series]] = {}
        self._linked: dict[Link, list[pl.DataFrame]] = {}
        self._added: dict[str, list[pl.DataFrame]] = {}
        self._related: dict[EdgeTable, list[pl.DataFrame]] = {}

    def add(self, label: str, records: pl.DataFrame) -> None:
        if len(records):
            self._added.setdefault(label, []).append(spilled(records))

    def relate(self, edges: EdgeTable, pairs: pl.DataFrame) -> None:
        if len(pairs := pairs.select(source=pl.first(), target=pl.last()).drop_nulls()):
            self._related.setdefault(edges, []).append(spilled(pairs))

    def forget(self, label: str, ids: pl.Series) -> None:
        if len(ids):
            self._forgotten.setdefault(label, []).append(spilled_column(ids))

    def finish(self) -> None:
        self.settle_links()
        for link, found in self._linked.items():  # a key of several columns may have come once for each
            self._copy(Copy(link.type, pl.concat(found).unique("source").sort("source"), link.source, link.target))
        for label, ids in self._forgotten.items():
            self._delete(label, pl.concat(ids))
        for label, records in self._added.items():
            self._copy_records(label, pl.concat(records, how="diagonal"))
        for count, (edges, pairs) in enumerate(self._related.items(), 1):
            self._copy_edges(edges, pl.concat(pairs))
            if not count % TABLES_PER_CHECKPOINT:
                self._file.execute("CHECKPOINT")
        self._linked, self._forgotten, self._added, self._related = {}, {}, {}, {}

    def link(self, link: Link, rows: pl.Series, with_parent: str, *, is_inferred: bool) -> None:
        """A checkpoint would write anew all the relationships of each parent that has gained one, so many wait."""
        if len(rows) < LEAST_COPIED and link not in self._linked:
            return super().link(link, rows, with_parent, is_inferred=is_inferred)
        found = self._each(rows.to_frame("place"), f"{with_parent} RETURN n.{ROW}, first")
        edges = pl.DataFrame(found, {"source": pl.Int64, "target": pl.Int64}, orient="row")
        edges = edges.with_columns(inferred=pl.lit(is_inferred or None, pl.Boolean))
        return self._linked.setdefault(link, []).append(edges)

    def unlink(self, link: Link, rows: pl.Series, *, only_inferred: bool) -> None:
        if len(rows) and link in self._linked:
            goes = pl.col("source").is_in(rows.implode()) & (pl.col("inferred").is_not_null() | (not only_inferred))
            self._linked[link] = [edges.filter(~goes) for edges in self._linked[link]]
        if len(rows):
            self._unlinked.setdefault((link, only_inferred), []).append(rows)

    def settle_links(self) -> None:
        for (link, only_inferred), rows in self._unlinked.items():
            self._delete_links(link, pl.concat(rows), only_inferred=only_inferred)
        self._unlinked = {}

    def _delete_links(self, link: Link, rows: pl.Series, *, only_inferred: bool) -> None:
        goes = pl.col("source").is_in(rows.implode()) & (pl.col(INFERRED).fill_null(False) if only_inferred else True)
        if len(rows) < LEAST_COPIED or not self._thin_out(EdgeTable(link.type, link.source, link.target), goes):
            super().unlink(link, rows, only_inferred=only_inferred)

    def _delete(self, label: str, ids: pl.Series) -> None:
        for edges in list(own_edge_tables(self._file)) if len(ids) >= LEAST_COPIED else ():
            if label in (edges.start, edges.end):
                self._thin_out(edges, pl.col("source" if edges.start == label else "target").is_in(ids.implode()))
        for batch in ids.to_frame().iter_slices(GROUP_ROWS):
            super().forget(label, batch.to_series())

    def _copy_records(self, label: str, records: pl.DataFrame) -> None:
        if len(records) < LEAST_COPIED:
            return super().add(label, records)
        names = [name for name in column_names(self._file, label) if name in records.columns]
        return self._copy(Copy(label, records.select(names)), f"({', '.join(names)})")

    def _copy_edges(self, edges: EdgeTable, pairs: pl.DataFrame) -> None:
        if len(pairs) < LEAST_COPIED:
            return super().relate(edges, pairs)
        for side, label in zip(pairs.columns, (edges.start, edges.end), strict=True):
            if label not in RECORDS:  # COPY refuses an end that is gone, and its `ignore_errors` drops sound ones too
                keys = self._file.read_frame(f"MATCH (n:{self._quote(label)}) RETURN n.{key_of(label)}").to_series()
                is_there = pairs[side].is_in(keys.implode())
                pairs = pairs if is_there.all() else pairs.filter(is_there)
        return self._copy(Copy(edges.type, pairs, edges.start, edges.end))

    def _copy(self, whole: Copy, columns: str = "") -> None:
        if len(whole.rows) >= TRIMMED_ROWS:
            self._file.reopen()  # which frees the buffers, since a COPY takes as much again beside them
            trim()
        for copy in in_batches(whole):
            copy_rows(self._file, copy, columns)

    def _thin_out(self, edges: EdgeTable, goes: pl.Expr) -> bool:
        """Make the table anew without some relationships, if that is quicker than to delete them. Say whether."""
        name, start, end = map(self._quote, edges)
        ends = f"a.{key_of(edges.start)} AS source, b.{key_of(edges.end)} AS target"
        properties = "".join(f", r.{column} AS {column}" for column in column_names(self._file, edges.type))
        held = self._file.read_frame(f"MATCH (a:{start})-[r:{name}]->(b:{end}) RETURN {ends}{properties}")
        held = held.with_columns(goes=goes)
        steps = (SEARCHED_PER_DELETED + pl.len().cast(pl.Int64)) * pl.col("goes").sum()
        searched = held.group_by("target").agg(steps=steps)["steps"].sum()
        if searched < SEARCHED_PER_TABLE + SEARCHED_PER_COPIED * (len(held) - held["goes"].sum()):
            return False
        for change in ("DROP", "ADD"):
            self._file.execute(f"ALTER TABLE {name} {change} FROM {start} TO {end}")
        self._copy(Copy(edges.type, held.filter(~pl.col("goes")).drop("goes"), edges.start, edges.end))
        return True
