"""A Neo4j server as the store."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR
from functools import partial
from itertools import chain
from math import ceil
from typing import Any, Self
from zlib import crc32

import neo4j
import polars as pl

from graphmend.graph_schema.errors import StoreError, StoreMemoryError
from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.schema import OWN_LABELS, ROW, Field, Link, Schema, Table, ValueType
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import RESOURCE, URI
from graphmend.graph_schema.spill import spilled
from graphmend.graph_schema.store.backends.server import redo_log, triples
from graphmend.graph_schema.store.backends.server.errors import check_address, retried, translated
from graphmend.graph_schema.store.backends.server.query import read_only
from graphmend.graph_schema.store.backends.server.schema import drop_loaded, require_unique
from graphmend.graph_schema.store.backends.server.types import TYPE_NAMES, as_one_text, as_series, to_series
from graphmend.graph_schema.store.base import Rows, Store, T, evidence_of, link_matches, stored_donors
from graphmend.graph_schema.store.batches import TOUCHED_CELLS, in_halves
from graphmend.graph_schema.store.dialect import LOCK, NEO4J
from graphmend.graph_schema.store.rows import create_rows
from graphmend.graph_schema.store.updates import GraphUpdate, Statement
from graphmend.graph_schema.store.updating import updating

PAGE_ROWS = 20_000
PAGE_CELLS = 400_000
"""The server collects a page in its heap, at some 100 bytes a value."""
TRIPLES_OF_A_NODE = 200
"""What a page of triples allows for. One that holds too many for the server is halved."""
STEP_ROWS = 5_000
"""Half a batch, since a step of an update cannot be halved when the server lacks the memory for it."""
BATCH_BYTES = 32_000_000
CELL_BYTES = 160
"""What a written value takes of the server's heap besides its text. A batch then fits a tenth of a 512 MB heap."""


class Neo4jStore(Store):
    dialect = NEO4J
    batch_rows = 10_000
    is_shared = True

    def __init__(self, driver: neo4j.Driver, location: str, database: str | None = None) -> None:
        self.location = location
        self._driver = driver
        self._session = driver.session(database=database, max_transaction_retry_time=0)
        self._database = database
        self._transaction: neo4j.ManagedTransaction | None = None

    @classmethod
    def connect(cls, uri: str) -> Self:
        check_address(uri)
        password = os.environ.get("NEO4J_PASSWORD")
        auth = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
        logging.getLogger("neo4j").addHandler(logging.NullHandler())
        with translated(uri):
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

    def read_among(
        self, match: str, among: dict[str, pl.Series], rest: str, dtypes: dict[str, pl.DataType], **parameters: object
    ) -> pl.DataFrame:
        """With IN, which Neo4j answers from an index or a hash table. UNWIND would scan the label for each row."""
        rows = pl.DataFrame(dict(zip(map(str, range(len(among))), among.values(), strict=True)))
        if rows.is_empty():
            return pl.DataFrame(schema=dtypes)
        if len(among) == 1:
            [tested], wanted = among, rows.to_series().to_list()
        else:  # Neo4j would search a list of lists from its start for each element
            tested, own = (_as_key(of, rows.dtypes) for of in (among, (f"row[{at}]" for at in rows.columns)))
            [(wanted,)] = self.run(f"RETURN [row IN $rows | {own}]", rows=rows.rows())
        return self.read_frame(f"{match} WHERE {tested} IN $wanted {rest}", dtypes, wanted=wanted, **parameters)

    def each(self, rows: pl.DataFrame, statement: str, **parameters: object) -> Rows:
        variables = ", ".join(f"cells[{index}] AS {name}" for index, name in enumerate(rows.columns))
        statement = f"UNWIND $rows AS cells WITH {variables} {statement}"

        def send(batch: pl.DataFrame) -> Rows:
            return self.run(statement, rows=batch.rows(), **parameters)

        if self._transaction:  # an error ends it, so only its caller can try less
            return [row for batch in self._batches(rows) for row in send(batch)]
        return [row for batch in self._batches(rows) for part in in_halves(send, batch) for row in part]

    def query(self, statement: str) -> tuple[list[str], Rows]:
        session = self._driver.session(database=self._database, default_access_mode=neo4j.READ_ACCESS)
        with translated(self.location), session:
            return read_only(session, statement)

    def atomically(self, work: Callable[[], T]) -> T:
        if self._transaction is not None:
            return work()

        def within(transaction: neo4j.ManagedTransaction) -> T:
            self._transaction = transaction
            try:
                return work()
            finally:
                self._transaction = None

        with translated(self.location):
            return retried(partial(self._session.execute_write, within))

    def lock(self, table: Table, rows: pl.Series) -> None:
        statement = f"MATCH {self.dialect.elements(table, row='row')} {LOCK}"
        self.each(rows.unique().sort().to_frame("row"), statement)

    def has_label(self, label: str) -> bool:
        return bool(self.run(f"MATCH (n:{self.dialect.name(label)}) RETURN 1 LIMIT 1"))

    def create_graph(self, graph: Snapshot, describe: Callable[[], None]) -> None:
        """A large graph does not fit one transaction, so a marker lets the next load clear up after a killed one."""
        schema = graph.schema
        labels = schema.node_labels
        try:
            self.run("MERGE (marker:GraphmendStore {id: 'loading'}) SET marker.labels = $labels", labels=labels)
            self._create_indexes(schema)
            create_rows(self, graph, {})
            for statement in triples.creating(schema, graph.facts):
                self.execute(statement)
            describe()
            self.run("MATCH (marker:GraphmendStore {id: 'loading'}) DELETE marker")
        except BaseException:
            with suppress(StoreError):  # the first error is the one to report
                drop_loaded(self, labels)
            raise

    def update_graph(self, update: GraphUpdate, describing: list[Statement], digest: str) -> None:
        self._create_indexes(update.after.schema)
        before, after = update.before, update.after
        changing = [
            *triples.removing(before.schema, before.facts.join(after.facts, FACT, "anti")),
            *updating(self.dialect, update),
            *triples.creating(after.schema, after.facts.join(before.facts, FACT, "anti")),
        ]
        widest = max(frame.width for graph in (before, after) for frame in graph.frames.values())
        most = min(STEP_ROWS, ceil(TOUCHED_CELLS / widest))

        def at_once() -> None:
            redo_log.claim(self, digest)
            for statement in (*changing, *describing):
                self.execute(statement)

        if sum(len(rows) for _, rows, _ in changing if rows is not None) <= most:
            with suppress(StoreMemoryError):
                return self.atomically(at_once)
        steps = (
            statement._replace(rows=batch)
            for statement in changing
            if statement.rows is not None
            for part in statement.rows.iter_slices(most)
            for batch in self._batches(part)
        )
        redo_log.commit(self, chain(steps, describing), digest)
        return redo_log.finish(self)

    def recover(self) -> None:
        redo_log.finish(self)
        for (labels,) in self.run("MATCH (marker:GraphmendStore {id: 'loading'}) RETURN marker.labels"):
            drop_loaded(self, labels)

    def drop_graph(self, schema: Schema) -> None:
        """From the first statement on, the graph counts as half loaded, so the next load ends a drop that is killed."""
        labels = schema.node_labels
        self.run("MATCH (s:GraphmendStore {id: 'store'}) SET s = {id: 'loading', labels: $labels}", labels=labels)
        drop_loaded(self, labels)

    def read_table(self, table: Table, rows: pl.Series | None = None) -> tuple[pl.DataFrame, dict[str, list[int]]]:
        types = {name: table.type_of(name) for name in (ROW, *table.properties)}
        values = ", ".join(self._typed(f"stored.{self.dialect.name(name)}", of) for name, of in types.items())
        frames = [pl.DataFrame(schema={name: of.dtype for name, of in types.items()})]
        misfits: dict[str, list[int]] = {}
        # Each `n.name` would search the element's properties from their start.
        collecting = f"WITH properties(n) AS stored RETURN collect([{values}])"
        for (page,) in self._pages(table, f"MATCH {self.dialect.elements(table)}", collecting, len(types), rows):
            series = []
            for (name, value_type), cells in zip(types.items(), zip(*page, strict=True), strict=True):
                if list in set(map(type, cells)):
                    misfits.setdefault(name, []).extend(r[0] for r, c in zip(page, cells, strict=True) if c == [])
                    cells = tuple(None if cell == [] else cell for cell in cells)
                series.append(to_series(name, cells, value_type))
            frames.append(spilled(pl.DataFrame(series)))
        return pl.concat(frames), misfits

    def read_link(self, schema: Schema, link: Link, rows: pl.Series | None = None) -> pl.DataFrame:
        ends = {"source": pl.Int64, "target": pl.Int64}
        matches, returned = (
            link_matches(self.dialect, schema, link),
            f"RETURN collect(n.{ROW}), collect(coalesce(m.{ROW}, 0))",
        )  # the owner may link to a node of no row
        pages = self._pages(schema.tables[link.source], matches, returned, len(ends), rows)
        return pl.concat([pl.DataFrame(schema=ends), *(pl.DataFrame(list(page), ends, orient="col") for page in pages)])

    def read_triples(
        self, schema: Schema, rows: pl.Series | None = None, starts: pl.Series | None = None
    ) -> pl.DataFrame:
        pages = partial(self._pages, schema.tables[RESOURCE], width=TRIPLES_OF_A_NODE)
        return triples.read_triples(schema, partial(pages, rows=rows), partial(pages, rows=starts))

    def add_imputations(self, schema: Schema, run: str, decisions: pl.DataFrame) -> None:
        for (label, name), cells in decisions.group_by("label", "property", maintain_order=True):
            table = schema.tables[label]
            rows = cells.drop("label", "property").with_columns(
                *stored_donors(),
                key=table.type_of(table.identity).from_text(cells["key"]),
                value=schema.type_of(Field(label, name)).from_text(cells["value"]),
            )
            properties = ", ".join(f"{column}: {column}" for column in rows.columns if column != "rule")
            links = ["MATCH (r:GddRule {id: rule}) CREATE (i)-[:BY_RULE]->(r)"]
            if not (table.relationship or table.guest):
                links.append(f"MATCH {self.dialect.elements(table, row='row')} CREATE (n)-[:HAS_IMPUTATION]->(i)")
            for index, (of, donors) in enumerate(({} if table.guest else evidence_of(schema, cells)).items()):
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
        nodes = schema.node_labels
        indexed = {(f"(n:{quote(link.target)})", link.target_columns) for link in schema.foreign_keys}
        indexed |= {
            (f"()-[n:{quote(t.relationship.type)}]-()", (ROW,)) for t in schema.tables.values() if t.relationship
        }
        indexed |= {(f"(n:{RESOURCE})", (URI,))} if schema.vocabulary else set()

        def create() -> None:
            require_unique(self, OWN_LABELS, "id")
            require_unique(self, nodes, ROW)
            for elements, names in sorted(indexed):
                index = f"FOR {elements} ON ({', '.join(f'n.{quote(name)}' for name in names)})"
                self.run(f"CREATE INDEX {quote(f'graphmend index {crc32(index.encode())}')} IF NOT EXISTS {index}")

        self.atomically(create)
        self.run("CALL db.awaitIndexes()")

    def _batches(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Wide rows and long texts make shorter batches."""
        for batch in rows.iter_slices(self.batch_rows):
            parts = ceil((batch.height * batch.width * CELL_BYTES + batch.estimated_size()) / BATCH_BYTES)
            yield from batch.iter_slices(ceil(batch.height / max(parts, 1)))

    def _pages(
        self, table: Table, matches: str, collecting: str, width: int, rows: pl.Series | None = None
    ) -> Iterator[tuple[Any, ...]]:
        """The driver's cost is per record, so each record holds many rows."""

        def read(places: range) -> tuple[Any, ...]:
            if rows is not None:
                wanted = rows[places.start : places.stop].to_list()
                return self.run(f"{matches} WITH * WHERE n.{ROW} IN $rows {collecting}", rows=wanted)[0]
            statement = f"{matches} WITH * WHERE $after < n.{ROW} <= $last {collecting}"
            return self.run(statement, after=places.start, last=places.stop)[0]

        last_row = f"MATCH {self.dialect.elements(table)} WHERE n.{ROW} > 0 RETURN max(n.{ROW})"
        size = min(PAGE_ROWS, PAGE_CELLS // width)
        for start in range(0, (self.run(last_row)[0][0] or 0) if rows is None else len(rows), size):
            yield from (page for page in in_halves(read, range(start, start + size)) if page[0])

    @staticmethod
    def _typed(value: str, value_type: ValueType) -> str:
        """Times come as text, which is far quicker than the driver's objects. A value of another type comes as []."""
        as_text = f"CASE WHEN {value}.year < {MINYEAR} OR {value}.year > {MAXYEAR} THEN [] ELSE toString({value}) END"
        wanted = as_text if value_type.is_time else value
        return f"CASE WHEN {value} IS :: {TYPE_NAMES[value_type]} THEN {wanted} ELSE [] END"


def _as_key(expressions: Iterable[str], dtypes: list[pl.DataType]) -> str:
    """Neo4j spells 1 and 1.0 differently."""
    values = (f"toFloatOrNull({of})" if dtype.is_float() else of for of, dtype in zip(expressions, dtypes, strict=True))
    return as_one_text(values)
