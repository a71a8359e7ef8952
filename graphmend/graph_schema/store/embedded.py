"""The embedded store: LadybugDB, in one file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ladybug
import msgspec
import polars as pl

from graphmend.graph_schema.errors import StoreError, StoreUnavailableError
from graphmend.graph_schema.schema import IMPUTED, INFERRED, OWN_LABELS, OWN_TYPES, ROW, Link, Schema, Table, ValueType
from graphmend.graph_schema.snapshot import Snapshot
from graphmend.graph_schema.store.base import FORMAT, Rows, Store, T, donor_names, edges_of, evidence_of, link_matches
from graphmend.graph_schema.store.dialect import LADYBUG

TYPE_NAMES = {
    ValueType.TEXT: "STRING",
    ValueType.INTEGER: "INT64",
    ValueType.REAL: "DOUBLE",
    ValueType.DATE: "DATE",
    ValueType.DATETIME: "TIMESTAMP",
    ValueType.BOOLEAN: "BOOL",
}
REVIEW_COLUMNS = ("reviewed", "proposed")
IMPUTATION_COLUMNS = {
    **dict.fromkeys(["id", "label", "key", "property", "value", "status", "blank", "method", "reason"], "STRING"),
    **dict.fromkeys(["confidence", "low", "high"], "DOUBLE"),
    **dict.fromkeys(REVIEW_COLUMNS, "STRING"),
    "row": "INT64",
    **dict.fromkeys(["donors", "alternatives"], "STRING[]"),
}
OWN_COLUMNS = {
    "GraphmendStore": "id STRING, format INT64, schema STRING, config STRING, digest STRING",
    "GraphmendSource": "id STRING, name STRING, part INT64, layout STRING, content BLOB",
    "GraphmendModel": "id INT64, content BLOB",
    "CleaningRun": "id STRING, started STRING, settings STRING, version STRING, undone BOOL",
    "GddRule": "id STRING, text STRING, pattern STRING, support INT64, violations INT64, confidence DOUBLE, "
    "usefulness DOUBLE, origin STRING, enabled BOOL, retired BOOL",
    "Imputation": ", ".join(f"{name} {type_name}" for name, type_name in IMPUTATION_COLUMNS.items()),
}
# A database that is open read-only still runs COPY TO, EXPORT, INSTALL and CHECKPOINT, which write files.
READING_STATEMENT = re.compile(r"(\s|//[^\n]*\n)*(MATCH|OPTIONAL|UNWIND|WITH|RETURN|CALL\s+\w+\s*\()", re.IGNORECASE)
MIGRATIONS = {2: "ALTER TABLE Imputation ADD blank STRING"}
"""What brings a store to each format from the one before."""
KEPT_CELLS = 1_000_000
PAGE_ROWS = 500_000


class EmbeddedStore(Store):
    dialect = LADYBUG
    batch_rows = 100_000
    keeps_types = False

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.location = str(path)
        self._in_transaction = False
        self._read_only = read_only
        self._open()
        if self._stored_format() < FORMAT:
            self._reopen(read_only=False)
            self._migrate()
            self._reopen(read_only=read_only)

    def _reopen(self, *, read_only: bool) -> None:
        self.close()
        self._read_only = read_only
        self._open()

    def _stored_format(self) -> int:
        statement = "MATCH (s:GraphmendStore {id: 'store'}) RETURN s.format"
        found = self.run(statement) if self.has_label("GraphmendStore") else []
        return int(found[0][0]) if found else FORMAT

    def _migrate(self) -> None:
        with self._transaction():
            for reached in range(self._stored_format() + 1, FORMAT + 1):
                self.run(MIGRATIONS[reached])
                self.run("MATCH (s:GraphmendStore {id: 'store'}) SET s.format = $reached", reached=reached)

    def _open(self) -> None:
        path, read_only = Path(self.location), self._read_only
        try:
            if not read_only:
                path.parent.mkdir(parents=True, exist_ok=True)
            # A kill can tear the log's last record. That transaction never committed, so replay stops before it.
            self._database = ladybug.Database(path, read_only=read_only, throw_on_wal_replay_failure=False)
            self._connection = ladybug.Connection(self._database)
        except (RuntimeError, OSError) as error:
            if "lock" in str(error):
                raise StoreUnavailableError(
                    f"The store {path} is in use by another process. Wait for that to end, or share a Neo4j server."
                ) from error
            raise StoreError(f"{path} cannot be opened as a store ({error}). Check --store.") from error

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    def run(self, statement: str, **parameters: object) -> Rows:
        return [tuple(row) for row in self._execute(statement, parameters).get_all()]

    def release_memory(self, cells: int) -> None:
        """Ladybug keeps every buffer that it has used until it is closed."""
        if cells > KEPT_CELLS:
            self.close()
            self._open()
        super().release_memory(cells)

    def read_frame(self, statement: str, dtypes: dict[str, pl.DataType], **parameters: object) -> pl.DataFrame:
        columns = pl.DataFrame(self._execute(statement, parameters).get_as_arrow(chunk_size=100_000))
        return pl.DataFrame(
            [c.cast(dtype).alias(name) for c, (name, dtype) in zip(columns, dtypes.items(), strict=True)]
        )

    def each(self, rows: pl.DataFrame, statement: str, **parameters: object) -> Rows:
        return self.run(f"LOAD FROM $rows {statement}", rows=_arrow(rows), **parameters) if len(rows) else []

    def query(self, statement: str) -> tuple[list[str], Rows]:
        if not READING_STATEMENT.match(statement):
            raise StoreError("`query` only reads. Start the statement with MATCH, UNWIND, WITH, RETURN or CALL.")
        self.run("BEGIN TRANSACTION READ ONLY")
        try:
            # Only a single statement can be prepared, and a parameter makes `execute` prepare it.
            result = self._execute(statement, {"unused": 0})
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
        schema, quote = graph.schema, self.dialect.name
        nodes = [table for table in schema.tables.values() if not table.relationship]
        with self._transaction():
            for table in nodes:
                self.run(f"CREATE NODE TABLE {quote(table.label)}({_declare(table)}, PRIMARY KEY({ROW}))")
                self._copy(table.label, _untagged(graph.frames[table.label]))
            for edge_type in dict.fromkeys(t.relationship.type for t in schema.tables.values() if t.relationship):
                self._create_relationships(graph, edge_type)
            for link_type in dict.fromkeys(link.type for link in schema.foreign_keys):
                links = [link for link in schema.foreign_keys if link.type == link_type]
                self._declare_edges(link_type, [(link.source, link.target) for link in links], f"{INFERRED} BOOL")
                for link in links:
                    edges = edges_of(graph, link).with_columns(inferred=pl.lit(None, pl.Boolean))
                    self._copy(link_type, edges, link.source, link.target)
            for label, columns in OWN_COLUMNS.items():
                self.run(f"CREATE NODE TABLE {label}({columns}, PRIMARY KEY(id))")
            self._declare_edges("HAS_IMPUTATION", [(table.label, "Imputation") for table in nodes])
            self._declare_edges("FROM_EVIDENCE", [("Imputation", table.label) for table in nodes])
            self._declare_edges("BY_RULE", [("Imputation", "GddRule")])
            self._declare_edges("IN_RUN", [("Imputation", "CleaningRun")])
            self.run("CREATE (:GraphmendStore {id: 'loading', schema: $of})", of=msgspec.json.encode(schema).decode())
        try:  # only now are the copied rows safe, so only now may the load count
            with self._transaction():
                describe()
                self.run("MATCH (marker:GraphmendStore {id: 'loading'}) DELETE marker")
        except BaseException:
            self.drop_graph(schema)
            raise

    def recover(self) -> None:
        if self.has_label("GraphmendStore"):
            for (schema,) in self.run("MATCH (marker:GraphmendStore {id: 'loading'}) RETURN marker.schema"):
                self.drop_graph(msgspec.json.decode(schema, type=Schema))

    def drop_graph(self, schema: Schema) -> None:
        tables = schema.tables.values()
        edges = {link.type for link in schema.foreign_keys} | {t.relationship.type for t in tables if t.relationship}
        with self._transaction():
            for name in (*OWN_TYPES, *edges, *OWN_LABELS, *(t.label for t in tables if not t.relationship)):
                self.run(f"DROP TABLE {self.dialect.name(name)}")

    def read_table(self, table: Table) -> tuple[pl.DataFrame, dict[str, list[int]]]:
        dtypes = {name: table.type_of(name).dtype for name in (ROW, *table.properties)}
        values = ", ".join(f"n.{self.dialect.name(name)} AS c{index}" for index, name in enumerate(dtypes))
        match = f"MATCH {self.dialect.elements(table)}"
        [(last,)] = self.run(f"{match} RETURN max(n.{ROW})")
        page = f"{match} WHERE n.{ROW} > $after AND n.{ROW} <= $after + {PAGE_ROWS} RETURN {values}"
        return pl.concat(self.read_frame(page, dtypes, after=after) for after in range(0, last or 1, PAGE_ROWS)), {}

    def read_link(self, schema: Schema, link: Link) -> pl.DataFrame:
        statement = f"{link_matches(self.dialect, schema, link)} RETURN n.{ROW}, m.{ROW}"
        return self.read_frame(statement, {"source": pl.Int64(), "target": pl.Int64()})

    def add_imputations(self, schema: Schema, run: str, decisions: pl.DataFrame) -> None:
        columns = [name for name in IMPUTATION_COLUMNS if name not in REVIEW_COLUMNS]
        properties = ", ".join(f"{name}: {name}" for name in columns)
        self.each(decisions.with_columns(donor_names()).select(columns), f"CREATE (:Imputation {{{properties}}})")

        def relate(pairs: pl.DataFrame, node: str, relationship: str) -> None:
            # Two patterns in one MATCH would be joined as a cross product.
            self.each(pairs, f"MATCH (i:Imputation {{id: id}}) WITH i, other MATCH {node} CREATE {relationship}")

        relate(decisions.select("id", other=pl.lit(run)), "(n:CleaningRun {id: other})", "(i)-[:IN_RUN]->(n)")
        relate(decisions.select("id", other="rule").drop_nulls(), "(n:GddRule {id: other})", "(i)-[:BY_RULE]->(n)")
        for (label,), cells in decisions.group_by("label", maintain_order=True):
            if not schema.tables[label].relationship:
                node = self.dialect.elements(schema.tables[label], row="other")
                relate(cells.select("id", other="row"), node, "(n)-[:HAS_IMPUTATION]->(i)")
        for label, donors in evidence_of(schema, decisions).items():
            node = self.dialect.elements(schema.tables[label], row="other")
            relate(donors.select("id", other="row"), node, "(i)-[:FROM_EVIDENCE]->(n)")

    def _create_relationships(self, graph: Snapshot, edge_type: str) -> None:
        """A type has one set of properties here, so its tables get those of all."""
        edges = [(t, e) for t in graph.schema.tables.values() if (e := t.relationship) and e.type == edge_type]
        properties = {name: of for table, _ in edges for name, of in table.properties.items()}
        self._declare_edges(edge_type, [(e.start, e.end) for _, e in edges], _declare(Table(edge_type, properties)))
        empty = pl.DataFrame(schema={ROW: pl.Int64} | {name: of.dtype for name, of in properties.items()})
        for table, edge in edges:
            ends = [edges_of(graph, end)["target"] for end in table.ends]
            columns = [*ends, *_untagged(pl.concat([empty, graph.frames[table.label]], how="diagonal"))]
            rows = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
            self._copy(edge_type, rows, edge.start, edge.end)

    def _execute(self, statement: str, parameters: dict[str, object]) -> Any:
        try:
            return self._connection.execute(statement, parameters)
        except RuntimeError as error:
            raise StoreError(f"The embedded store refused the statement: {error}") from error

    def _copy(self, table: str, rows: pl.DataFrame, start: str | None = None, end: str | None = None) -> None:
        """COPY bypasses the log: a kill just after its commit loses its rows, and keeps the rest of the transaction."""
        if len(rows):
            ends = f" (from={self.dialect.literal(start)}, to={self.dialect.literal(end)})" if start and end else ""
            numbered = rows.rename({name: f"c{index}" for index, name in enumerate(rows.columns)})
            self.run(f"COPY {self.dialect.name(table)} FROM $rows{ends}", rows=_arrow(numbered))

    def _declare_edges(self, edge_type: str, ends: list[tuple[str, str]], *columns: str) -> None:
        quote = self.dialect.name
        pairs = [f"FROM {quote(start)} TO {quote(end)}" for start, end in ends]
        self.run(f"CREATE REL TABLE {quote(edge_type)}({', '.join([*pairs, *columns])})")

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


def _declare(table: Table) -> str:
    properties = (f"{LADYBUG.name(name)} {TYPE_NAMES[of]}" for name, of in table.properties.items())
    return ", ".join([f"{ROW} INT64", *properties, f"{IMPUTED} STRING[]"])


def _untagged(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.lit(None, pl.List(pl.String)).alias(IMPUTED))


def _arrow(frame: pl.DataFrame) -> object:
    """Rows always go in as Arrow: Ladybug mixes up the values of dictionaries whose keys differ in order."""
    return frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
