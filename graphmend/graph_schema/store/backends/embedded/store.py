"""The embedded store: LadybugDB, in one file."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from graphmend.graph_schema.capacity import trim
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.schema import (
    OWN_LABELS,
    OWN_TYPES,
    ROW,
    Link,
    Schema,
    Table,
)
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import RELATED
from graphmend.graph_schema.spill import batch_rows, spilled_batches
from graphmend.graph_schema.store.backends.embedded import bulk, triples
from graphmend.graph_schema.store.backends.embedded.file import StoreFile
from graphmend.graph_schema.store.backends.embedded.graph_tables import copies_of, declare_graph
from graphmend.graph_schema.store.backends.embedded.own_tables import (
    IMPUTATION_COLUMNS,
    REVIEW_COLUMNS,
)
from graphmend.graph_schema.store.backends.embedded.records import (
    Copy,
    as_arrow,
    carried_records,
    column_names,
    copy_rows,
    in_batches,
)
from graphmend.graph_schema.store.backends.embedded.some_rows import between, read_rows
from graphmend.graph_schema.store.base import Rows, Store, T, evidence_of, link_matches, stored_donors
from graphmend.graph_schema.store.dialect import LADYBUG
from graphmend.graph_schema.store.rows import execute_in_batches
from graphmend.graph_schema.store.updates import GraphUpdate, Statement
from graphmend.graph_schema.store.updating import updating
from graphmend.graph_schema.store.writer import EdgeTable, Writer

# A database that is open read-only still runs COPY TO, EXPORT, INSTALL and CHECKPOINT, which write files.
READING_STATEMENT = re.compile(r"(\s|//[^\n]*\n)*(MATCH|OPTIONAL|UNWIND|WITH|RETURN|CALL\s+\w+\s*\()", re.IGNORECASE)
COPIES_PER_COMMIT = 20
"""Each table of relationships that is copied holds 8 MB until the commit."""
KEPT_CELLS = 1_000_000


class EmbeddedStore(Store):
    dialect = LADYBUG
    batch_rows = 50_000
    batch_tables = 10
    """A table's new `HAS_IMPUTATION` and `FROM_EVIDENCE` hold 16 MB from their commit until a checkpoint."""
    keeps_types = False

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.location = str(path)
        self._in_transaction = False
        self._bulk: bulk.BulkWriter | None = None
        self._imputed_tables: set[str] = set()
        self._file = StoreFile(self.location, read_only=read_only)

    def close(self) -> None:
        self._file.close()

    def discard_if_new(self) -> None:
        if self._file.is_new:
            self._file.discard()

    def replacing_at_once(self) -> AbstractContextManager[None]:
        return self._file.drafting()

    @contextmanager
    def in_bulk(self, records: int, *, removing: bool = False) -> Iterator[None]:
        is_worth_it = records >= bulk.LEAST_RECORDS and not self._in_transaction
        if not (is_worth_it and self._file.can_draft(inf if removing else records * bulk.FILE_BYTES_PER_RECORD)):
            yield
            if self._bulk:  # what follows in the outer block may read the records
                self._bulk.finish()
            return
        with self._file.drafting():
            self._file.start_draft()
            self._bulk = bulk.BulkWriter(self, self._file)
            self._in_transaction = True  # the draft is one
            try:
                yield
                self._bulk.finish()
            finally:
                self._bulk, self._in_transaction = None, False
        self.release_memory(records * len(IMPUTATION_COLUMNS))

    @property
    def writer(self) -> Writer:
        return self._bulk or super().writer

    def run(self, statement: str, **parameters: object) -> Rows:
        return [tuple(row) for row in self._file.execute(statement, parameters).get_all()]

    def release_memory(self, cells: int) -> None:
        """Ladybug keeps every buffer that it has used until it is closed."""
        if self._bulk:  # closing would write the changed parts of the file once more
            trim()
        elif cells > KEPT_CELLS:
            self.flush()
        elif len(self._imputed_tables) >= self.batch_tables:
            self.run("CHECKPOINT")
            self._imputed_tables.clear()
        super().release_memory(cells)

    def flush(self) -> None:
        self._file.reopen()
        trim()

    def read_frame(self, statement: str, dtypes: dict[str, pl.DataType], **parameters: object) -> pl.DataFrame:
        columns = self._file.read_frame(statement, parameters)
        return pl.DataFrame(
            [c.cast(dtype).alias(name) for c, (name, dtype) in zip(columns, dtypes.items(), strict=True)]
        )

    def read_among(
        self, match: str, among: dict[str, pl.Series], rest: str, dtypes: dict[str, pl.DataType], **parameters: object
    ) -> pl.DataFrame:
        """As a hash join. Ladybug would search a list from its start for each element."""
        rows = pl.DataFrame({f"wanted{index}": values for index, values in enumerate(among.values())})
        if rows.is_empty():
            return pl.DataFrame(schema=dtypes)
        tests = " AND ".join(f"{expression} = {name}" for expression, name in zip(among, rows.columns, strict=True))
        # Whatever comes second is held in memory, unless an index finds it.
        is_indexed = list(among) == [f"n.{ROW}"] and "]->" not in match
        joined = f"LOAD FROM $rows {match}" if is_indexed else f"{match} LOAD FROM $rows"
        return self.read_frame(f"{joined} WHERE {tests} {rest}", dtypes, rows=as_arrow(rows), **parameters)

    def each(self, rows: pl.DataFrame, statement: str, **parameters: object) -> Rows:
        return self.run(f"LOAD FROM $rows {statement}", rows=as_arrow(rows), **parameters) if len(rows) else []

    def query(self, statement: str) -> tuple[list[str], Rows]:
        if not READING_STATEMENT.match(statement):
            raise StoreError("`query` only reads. Start the statement with MATCH, UNWIND, WITH, RETURN or CALL.")
        self.run("BEGIN TRANSACTION READ ONLY")
        try:
            # Only a single statement can be prepared, and a parameter makes `execute` prepare it.
            result = self._file.execute(statement, {"unused": 0})
            _check_calendar(result)
            return result.get_column_names(), [tuple(row) for row in result.get_all()]
        finally:
            self._roll_back()

    def atomically(self, work: Callable[[], T]) -> T:
        with self._transaction():
            return work()

    def lock(self, table: Table, rows: pl.Series) -> None:
        """There is one writer, who holds the whole file."""

    def has_label(self, label: str) -> bool:
        return label.lower() in {name.lower() for (name,) in self.run("CALL show_tables() RETURN name")}

    def create_graph(self, graph: Snapshot, describe: Callable[[], None]) -> None:
        untagged = {label: pl.Series(dtype=pl.List(pl.String)).clear(len(f)) for label, f in graph.frames.items()}
        self._create(graph, copies_of(graph, untagged), describe)

    def update_graph(self, update: GraphUpdate, describing: list[Statement], digest: str) -> None:
        """The graph is made anew on a copy of the file. No other load can have come between."""

        def describe() -> None:
            for statement in describing:
                self.execute(statement)

        def in_declared_order(copy: Copy) -> Copy:
            return copy if copy.start else copy._replace(rows=copy.rows.select(column_names(self._file, copy.table)))

        with self.replacing_at_once():
            records = map(in_declared_order, carried_records(self._file, update))
            self.drop_graph(update.before.schema)
            self._create(update.after, chain(copies_of(update.after, update.tags_after), records), describe)

    def reshape_graph(self, update: GraphUpdate, finishing: list[Statement], digest: str) -> None:
        with self.replacing_at_once():
            self._file.start_draft()
            for statement in (*updating(self.dialect, update), *finishing):
                execute_in_batches(self, statement)

    def _create(self, graph: Snapshot, copies: Iterator[Copy], describe: Callable[[], None]) -> None:
        schema, copies = graph.schema, chain.from_iterable(map(in_batches, copies))
        try:
            with self._transaction():
                declare_graph(self, graph)
                text = msgspec.json.encode(schema).decode()
                self.run("CREATE (:GraphmendStore {id: 'loading', schema: $text})", text=text)
                has_more = self._copy_some(copies)
            while has_more:
                has_more = self.atomically(lambda: self._copy_some(copies))
            with self._transaction():  # only now are the copied rows safe, so only now may the load count
                describe()
                self.run("MATCH (marker:GraphmendStore {id: 'loading'}) DELETE marker")
        except BaseException:
            with suppress(StoreError):  # the first error is the one to report
                self.recover()
            raise

    def recover(self) -> None:
        if self.has_label("GraphmendStore"):
            for (schema,) in self.run("MATCH (marker:GraphmendStore {id: 'loading'}) RETURN marker.schema"):
                self._drop(msgspec.json.decode(schema, type=Schema))

    def drop_graph(self, schema: Schema) -> None:
        self._file.start_draft()
        self._drop(schema)

    def _drop(self, schema: Schema) -> None:
        tables = schema.tables.values()
        edges = {link.type for link in schema.foreign_keys} | {t.relationship.type for t in tables if t.relationship}
        edges |= {RELATED} if schema.vocabulary else set()
        with self._transaction():
            for name in (*OWN_TYPES, *edges, *OWN_LABELS, *(t.label for t in tables if not t.relationship)):
                self.run(f"DROP TABLE {self.dialect.name(name)}")

    def read_table(self, table: Table, rows: pl.Series | None = None) -> tuple[pl.DataFrame, dict[str, list[int]]]:
        dtypes = {name: table.type_of(name).dtype for name in (ROW, *table.properties)}
        values = ", ".join(f"n.{self.dialect.name(name)} AS c{index}" for index, name in enumerate(dtypes))
        match = f"MATCH {self.dialect.elements(table)}"
        if rows is not None:
            return read_rows(self, match, rows, f"RETURN {values}", dtypes), {}
        [(last,)] = self.run(f"{match} RETURN max(n.{ROW})")
        step = batch_rows(len(dtypes))
        pages = (f"{match} {between(after + 1, after + step)} RETURN {values}" for after in range(0, last or 1, step))
        return spilled_batches(self.read_frame(page, dtypes) for page in pages), {}

    def read_link(self, schema: Schema, link: Link, rows: pl.Series | None = None) -> pl.DataFrame:
        match, returned = link_matches(self.dialect, schema, link), f"RETURN n.{ROW}, m.{ROW}"
        dtypes: dict[str, pl.DataType] = {"source": pl.Int64(), "target": pl.Int64()}
        if rows is None:
            return self.read_frame(f"{match} {returned}", dtypes)
        return read_rows(self, match, rows, returned, dtypes)

    def read_triples(
        self, schema: Schema, rows: pl.Series | None = None, starts: pl.Series | None = None
    ) -> pl.DataFrame:
        return triples.read_triples(self, schema, rows, starts)

    def add_imputations(self, schema: Schema, run: str, decisions: pl.DataFrame) -> None:
        self._imputed_tables.update(decisions["label"].unique())
        columns = [name for name in IMPUTATION_COLUMNS if name not in REVIEW_COLUMNS]
        self.writer.add("Imputation", decisions.with_columns(stored_donors()).select(columns))
        self.writer.relate(EdgeTable("IN_RUN", "Imputation", "CleaningRun"), decisions.select("id", pl.lit(run)))
        self.writer.relate(EdgeTable("BY_RULE", "Imputation", "GddRule"), decisions.select("id", "rule"))
        for (label,), cells in decisions.group_by("label", maintain_order=True):
            if not schema.tables[label].relationship:
                self.writer.relate(EdgeTable("HAS_IMPUTATION", label, "Imputation"), cells.select("row", "id"))
        for label, donors in evidence_of(schema, decisions).items():
            self.writer.relate(EdgeTable("FROM_EVIDENCE", "Imputation", label), donors)

    def _copy_some(self, copies: Iterator[Copy]) -> bool:
        """Say whether there may be more."""
        tables, rows = set(), 0
        for copy in copies:
            copy_rows(self._file, copy)
            tables.add((copy.table, copy.start, copy.end))
            rows += len(copy.rows)
            if len(tables) == COPIES_PER_COMMIT or rows >= batch_rows(1):  # their keys are held until the commit
                return True
        return False

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        self.run("BEGIN TRANSACTION")
        self._in_transaction = True
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._in_transaction = False

    def _roll_back(self) -> None:
        with suppress(StoreError):  # a statement that fails has already ended the transaction
            self.run("ROLLBACK")


def _check_calendar(result: Any) -> None:
    """Ladybug crashes when it hands Python a time that Python cannot hold. Through Arrow that is only an error."""
    if any(re.search("DATE|TIMESTAMP", kind) for kind in result.get_column_data_types()):
        try:
            result.get_as_arrow().to_pylist()
        except OverflowError:
            raise StoreError(
                "The result holds a time outside the years 1 to 9999. Return it as text, with CAST(... AS STRING)."
            ) from None
        result.reset_iterator()
