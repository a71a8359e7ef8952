"""A Neo4j that allows a transaction little memory."""

import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from graphmend.graph_schema.errors import StoreMemoryError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Field, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import create_graph
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from tests.support import graphs, neo4j_server
from tests.support.cells import decided
from tests.support.servers import unavailable


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    if not neo4j_server.can_start():
        unavailable("This test needs Java and Maven.")
    with neo4j_server.Neo4jServer(tmp_path_factory.mktemp("neo4j"), "512m", "32m", transaction_memory="4m") as server:
        yield server


@pytest.fixture
def small(small_server, monkeypatch):
    monkeypatch.setenv("NEO4J_USERNAME", "neo4j")
    monkeypatch.setenv("NEO4J_PASSWORD", small_server.password)
    monkeypatch.delenv("NEO4J_DATABASE", raising=False)
    with open_store(small_server.uri) as store:
        yield store


@pytest.mark.faults
def test_a_wide_table_is_loaded_read_filled_undone_and_dropped(small):
    rows = pl.int_range(1, 801, eager=True)
    frame = graphs.numbered({f"c{k}": (rows * k).cast(pl.String) for k in range(60)} | {"hole": rows.clear(len(rows))})
    schema = Schema({"wide": graphs.table_of("wide", frame)}, ())
    create_graph(small, Snapshot(schema, {"wide": frame}, {}), Config(), "digest", [])
    assert small.read_table(schema.tables["wide"])[0].sort(ROW).equals(frame)
    write_decisions(small, schema, Run.start(""), decided({Field("wide", "hole"): dict.fromkeys(rows, 7)}))
    assert undo_run(small, schema).removed == len(rows)
    small.drop_graph(schema)
    assert not small.run("MATCH (n) RETURN 1")


def test_what_cannot_fit_is_tried_once_and_named(small):
    tries = []

    def too_large():
        tries.append(1)
        small.run("UNWIND range(1, 100000) AS i CREATE (:T {i: i})")

    with pytest.raises(StoreMemoryError, match=r"too little memory.*db\.memory\.transaction\.max"):
        small.atomically(too_large)
    assert len(tries) == 1


def test_a_deadlock_is_tried_again(small, small_server):
    small.run("CREATE (:A), (:B)")
    both_hold_one, tries = threading.Barrier(2, timeout=60), []

    def change(first, second):
        def work():
            tries.append(first)
            store.run(f"MATCH (n:{first}) SET n.{first} = 1")
            if len(tries) <= 2:
                both_hold_one.wait()
            store.run(f"MATCH (n:{second}) SET n.{first} = 1")

        with open_store(small_server.uri) as store:
            store.atomically(work)

    with ThreadPoolExecutor() as pool:
        list(pool.map(change, "AB", "BA"))
    assert len(tries) > 2
    assert small.run("MATCH (n {A: 1, B: 1}) DELETE n RETURN count(*)") == [(2,)]
