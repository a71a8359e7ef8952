"""A Neo4j server as the store."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self
from urllib.parse import urlsplit

import neo4j
import polars as pl
from neo4j import exceptions

from graphmend.graph_schema.errors import StoreError, StoreUnavailableError
from graphmend.graph_schema.schema import OWN_LABELS, ROW, Field, Link, Schema, Table, ValueType
from graphmend.graph_schema.snapshot import Snapshot
from graphmend.graph_schema.store.base import Rows, Store, T, donor_names, evidence_of, link_matches
from graphmend.graph_schema.store.dialect import LOCK, NEO4J
from graphmend.graph_schema.store.rows import create_rows
from graphmend.graph_schema.store.server_schema import drop_labels, require_unique
from graphmend.graph_schema.store.server_types import TYPE_NAMES, as_series, to_series

PAGE_ROWS = 20_000
INTERRUPTED = {f"Neo.ClientError.Transaction.{name}" for name in ("Terminated", "LockClientStopped")}
"""What a transaction gets from a server that is shutting down."""
NO_ADDRESS = "{} is no address of a Neo4j server. Use bolt://HOST:7687 or neo4j://HOST."


class Neo4jStore(Store):
    dialect = NEO4J
    batch_rows = 10_000
    is_shared = True

    def __init__(self, driver: neo4j.Driver, location: str, database: str | None = None) -> None:
        self.location = location
        self._driver = driver
        self._session = driver.session(database=database)
        self._database = database
        self._transaction: neo4j.ManagedTransaction | None = None

    @classmethod
    def connect(cls, uri: str) -> Self:
        if "@" in urlsplit(uri).netloc:
            raise StoreError("The store's URI holds credentials. Put them in NEO4J_USERNAME and NEO4J_PASSWORD.")
        if urlsplit(uri).scheme.partition("+")[0] not in ("bolt", "neo4j"):
            raise StoreError(NO_ADDRESS.format(uri))
        password = os.environ.get("NEO4J_PASSWORD")
        auth = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
        logging.getLogger("neo4j").addHandler(logging.NullHandler())
        with _translated(uri):
            driver = neo4j.GraphDatabase.driver(
                uri, auth=auth, connection_timeout=10, notifications_min_severity="OFF", telemetry_disabled=True
            )
            try:
                driver.verify_connectivity()
            except Exception:
                driver.close()
                raise
        return cls(driver, uri, os.environ.get("NEO4J_DATABASE"))

    def close(self) -> None:
        self._session.close()
        self._driver.close()

    def run(self, statement: str, **parameters: object) -> Rows:
        if self._transaction is None:
            return self.atomically(partial(self.run, statement, **parameters))
        return [tuple(record) for record in self._transaction.run(statement, parameters)]

    def read_frame(self, statement: str, dtypes: dict[str, pl.DataType], **parameters: object) -> pl.DataFrame:
        columns = zip(*self.run(statement, **parameters), strict=True)
        series = [as_series(name, cells, dtypes[name]) for name, cells in zip(dtypes, columns, strict=False)]
        return pl.DataFrame(series or None, schema=dtypes)

    def each(self, rows: pl.DataFrame, statement: str, **parameters: object) -> Rows:
        variables = ", ".join(f"cells[{index}] AS {name}" for index, name in enumerate(rows.columns))
        statement = f"UNWIND $rows AS cells WITH {variables} {statement}"
        batches = rows.iter_slices(self.batch_rows)
        return [row for batch in batches for row in self.run(statement, rows=batch.rows(), **parameters)]

    def query(self, statement: str) -> tuple[list[str], Rows]:
        session = self._driver.session(database=self._database, default_access_mode=neo4j.READ_ACCESS)
        with _translated(self.location), session:
            result = session.run(statement)
            return list(result.keys()), [tuple(record.data().values()) for record in result]

    def atomically(self, work: Callable[[], T]) -> T:
        if self._transaction is not None:
            return work()

        def within(transaction: neo4j.ManagedTransaction) -> T:
            self._transaction = transaction
            try:
                return work()
            finally:
                self._transaction = None

        with _translated(self.location):
            return self._session.execute_write(within)

    def lock(self, table: Table, rows: pl.Series) -> None:
        statement = f"MATCH {self.dialect.elements(table, row='row')} {LOCK}"
        self.each(rows.unique().sort().to_frame("row"), statement)

    def has_label(self, label: str) -> bool:
        return bool(self.run(f"MATCH (n:{self.dialect.name(label)}) RETURN 1 LIMIT 1"))

    def create_graph(self, graph: Snapshot, describe: Callable[[], None]) -> None:
        """A large graph does not fit one transaction, so a marker lets the next load clear up after a killed one."""
        schema = graph.schema
        labels = [label for label, table in schema.tables.items() if not table.relationship]
        try:
            self.run("CREATE (:GraphmendStore {id: 'loading', labels: $labels})", labels=labels)
            self._create_indexes(schema)
            create_rows(self, graph, {})
            describe()
            self.run("MATCH (marker:GraphmendStore {id: 'loading'}) DELETE marker")
        except BaseException:
            with suppress(StoreError):  # the first error is the one to report
                drop_labels(self, labels)
            raise

    def recover(self) -> None:
        for (labels,) in self.run("MATCH (marker:GraphmendStore {id: 'loading'}) RETURN marker.labels"):
            drop_labels(self, labels)

    def drop_graph(self, schema: Schema) -> None:
        drop_labels(self, [label for label, table in schema.tables.items() if not table.relationship])

    def read_table(self, table: Table) -> tuple[pl.DataFrame, dict[str, list[int]]]:
        types = {name: table.type_of(name) for name in (ROW, *table.properties)}
        values = ", ".join(self._typed(f"n.{self.dialect.name(name)}", of) for name, of in types.items())
        frames = [pl.DataFrame(schema={name: of.dtype for name, of in types.items()})]
        misfits: dict[str, list[int]] = {}
        for (page,) in self._pages(table, f"MATCH {self.dialect.elements(table)}", f"collect([{values}])"):
            series = []
            for (name, value_type), cells in zip(types.items(), zip(*page, strict=True), strict=True):
                if list in set(map(type, cells)):
                    misfits.setdefault(name, []).extend(r[0] for r, c in zip(page, cells, strict=True) if c == [])
                    cells = tuple(None if cell == [] else cell for cell in cells)
                series.append(to_series(name, cells, value_type))
            frames.append(pl.DataFrame(series))
        return pl.concat(frames), misfits

    def read_link(self, schema: Schema, link: Link) -> pl.DataFrame:
        ends = {"source": pl.Int64, "target": pl.Int64}
        matches, returned = (
            link_matches(self.dialect, schema, link),
            f"collect(n.{ROW}), collect(coalesce(m.{ROW}, 0))",
        )  # the owner may link to a node of no row
        pages = self._pages(schema.tables[link.source], matches, returned)
        return pl.concat([pl.DataFrame(schema=ends), *(pl.DataFrame(list(page), ends, orient="col") for page in pages)])

    def add_imputations(self, schema: Schema, run: str, decisions: pl.DataFrame) -> None:
        for (label, name), cells in decisions.group_by("label", "property", maintain_order=True):
            table = schema.tables[label]
            rows = cells.drop("label", "property").with_columns(
                donor_names(),
                key=table.type_of(table.identity).from_text(cells["key"]),
                value=schema.type_of(Field(label, name)).from_text(cells["value"]),
            )
            properties = ", ".join(f"{column}: {column}" for column in rows.columns if column != "rule")
            links = ["MATCH (r:GddRule {id: rule}) CREATE (i)-[:BY_RULE]->(r)"]
            if not (table.relationship or schema.is_guest):
                links.append(f"MATCH {self.dialect.elements(table, row='row')} CREATE (n)-[:HAS_IMPUTATION]->(i)")
            for index, (of, donors) in enumerate(({} if schema.is_guest else evidence_of(schema, cells)).items()):
                lists = donors.group_by("id").agg(pl.col("row").alias(f"donors{index}"))
                rows, donor = rows.join(lists, on="id", how="left"), self.dialect.elements(schema.tables[of], row="at")
                links.append(f"UNWIND donors{index} AS at MATCH {donor} CREATE (i)-[:FROM_EVIDENCE]->(n)")
            self.each(
                rows,
                "MATCH (run:CleaningRun {id: $run}) "
                f"CREATE (i:Imputation {{label: $label, property: $property, {properties}}})-[:IN_RUN]->(run) WITH * "
                + " ".join(f"CALL (*) {{ {link} }}" for link in links),
                run=run,
                label=label,
                property=name,
            )

    def _create_indexes(self, schema: Schema) -> None:
        quote = self.dialect.name
        nodes = [label for label, table in schema.tables.items() if not table.relationship]
        indexed = {(f"(n:{quote(link.target)})", link.target_columns) for link in schema.foreign_keys}
        indexed |= {
            (f"()-[n:{quote(t.relationship.type)}]-()", (ROW,)) for t in schema.tables.values() if t.relationship
        }

        def create() -> None:
            require_unique(self, OWN_LABELS, "id")
            require_unique(self, nodes, ROW)
            for number, (elements, names) in enumerate(sorted(indexed)):
                columns = ", ".join(f"n.{quote(name)}" for name in names)
                self.run(
                    f"CREATE INDEX {quote(f'graphmend index {number}')} IF NOT EXISTS FOR {elements} ON ({columns})"
                )

        self.atomically(create)
        self.run("CALL db.awaitIndexes()")

    def _pages(self, table: Table, matches: str, collected: str) -> Iterator[tuple[Any, ...]]:
        """The driver's cost is per record, so each record holds many rows."""
        [(last,)] = self.run(f"MATCH {self.dialect.elements(table)} WHERE n.{ROW} > 0 RETURN max(n.{ROW})")
        statement = f"{matches} WITH * WHERE $after < n.{ROW} <= $after + {PAGE_ROWS} RETURN {collected}"
        for after in range(0, last or 0, PAGE_ROWS):
            if (page := self.run(statement, after=after)[0])[0]:
                yield page

    @staticmethod
    def _typed(value: str, value_type: ValueType) -> str:
        """Times come as text, which is far quicker than the driver's objects. A value of another type comes as []."""
        wanted = f"toString({value})" if value_type.is_time else value
        return f"CASE WHEN {value} IS :: {TYPE_NAMES[value_type]} THEN {wanted} ELSE [] END"


@contextmanager
def _translated(uri: str) -> Iterator[None]:
    try:
        yield
    except exceptions.AuthError as error:
        raise StoreError(f"Neo4j at {uri} refused the login. Set NEO4J_USERNAME and NEO4J_PASSWORD.") from error
    except (exceptions.ServiceUnavailable, exceptions.SessionExpired, exceptions.TransientError) as error:
        cause = str(error).splitlines()[0]
        raise StoreUnavailableError(
            f"Neo4j at {uri} is not available ({cause}). Start it, or check --store."
        ) from error
    except exceptions.IncompleteCommit as error:
        raise StoreUnavailableError(f"Neo4j at {uri} went away during a commit. Start it, and try again.") from error
    except exceptions.Neo4jError as error:
        if error.code in INTERRUPTED:
            raise StoreUnavailableError(f"Neo4j at {uri} ended the transaction. Try again once it is up.") from error
        raise StoreError(f"Neo4j refused the statement: {error.message}") from error
    except exceptions.ConfigurationError as error:
        raise StoreError(NO_ADDRESS.format(uri)) from error
