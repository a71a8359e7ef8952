"""The embedded store within limits of memory, addresses and disk."""

import resource
import signal
import sys
from contextlib import contextmanager

import polars as pl
import pytest

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Link, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store import catalog, open_store
from graphmend.graph_schema.store.backends.embedded import graph_tables
from graphmend.graph_schema.store.backends.embedded import store as embedded
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data, graphs, processes
from tests.support.suggestions import suggest_sizes

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")


@contextmanager
def files_of_at_most(size):
    """A write past it fails as on a full disk."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_small_table_with_its_link_costs_little_memory(tmp_path):
    def peak(count):
        links = [f'tables.t{n}.links = [{{columns = ["up"], to = "t{n - 1}"}}]' for n in range(1, count)]
        rows = [{"id": n, "up": n % 3 + 1} for n in range(1, 6)]
        folder = data.write_tables(tmp_path / str(count), {f"t{n}": rows for n in range(count)})
        (folder / "graphmend.toml").write_text("\n".join(links))
        return processes.peak_megabytes("load", folder, "--store", tmp_path / f"graph{count}")

    assert peak(90) - peak(30) < 60 * 2


def test_a_small_table_with_a_hole_costs_little_memory(tmp_path, monkeypatch):
    def peak(count):
        rows = [{"town": "", "floor": 1}]
        folder = data.write_tables(tmp_path / str(count), {f"t{n}": rows for n in range(count)})
        return processes.peak_megabytes("clean", folder, "--out", tmp_path / f"out{count}", "--effort", "fast")

    monkeypatch.setenv("GRAPHMEND_THREADS", "1")
    assert peak(50) - peak(20) < 30 * 4
    assert len(data.imputations(tmp_path / "out50")) == 50


def test_all_tables_and_links_are_copied_however_they_fall_into_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "COPIES_PER_COMMIT", 2)
    monkeypatch.setattr(graph_tables, "LEAST_HASHED_ROWS", 4)
    frames = {f"t{n}": graphs.numbered({"up": [1] * n}) for n in range(2, 6)}
    links = tuple(Link(f"t{n}", "UP", f"t{n - 1}", ("up",), (ROW,)) for n in range(3, 6))
    schema = Schema({label: graphs.table_of(label, frame) for label, frame in frames.items()}, links)
    parents = {link: pl.zeros(len(frames[link.source]), pl.Int64, eager=True).to_numpy() for link in links}
    with open_store(str(tmp_path / "graph"), create=True) as store:
        catalog.create_graph(store, Snapshot(schema, frames, parents), Config(), "digest", [])
        assert all(store.read_table(schema.tables[label])[0].equals(frame) for label, frame in frames.items())
        assert [len(store.read_link(schema, link)) for link in links] == [3, 4, 5]


def test_many_tables_are_refused_before_they_are_loaded(cli, tmp_path, monkeypatch):
    row = {f"c{n}": n for n in range(10)}
    folder = data.write_tables(tmp_path / "many", {f"t{n}": [row] for n in range(12)})
    monkeypatch.setenv("GRAPHMEND_MEMORY", "0.41")
    cli("load", folder, "--store", tmp_path / "graph", error="Loading 12 tables of 120 columns in all needs about")
    cli("load", folder / "t0.csv", "--store", tmp_path / "graph")


def test_a_query_stays_within_the_stated_memory(cli, tmp_path, monkeypatch):
    with open_store(str(tmp_path / "graph"), create=True) as store:
        suggest_sizes(store, 4000)
    monkeypatch.setenv("GRAPHMEND_MEMORY", "0.5")
    pairs = "MATCH (a:things), (b:things) WITH DISTINCT a._row AS x, b._row AS y RETURN count(*)"
    cli("query", pairs, "--store", tmp_path / "graph", error="needs more memory than it may use. Set GRAPHMEND_MEMORY")


@on_linux
def test_it_works_under_a_limit_on_addresses(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMEND_THREADS", "1")
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")
    arguments = "clean", shop[0], "--out", tmp_path / "out", "--effort", "fast"
    done = processes.limited(resource.RLIMIT_AS, 4 * 2**30, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(data.imputations(tmp_path / "out")) == len(shop[1])


@on_linux
def test_a_library_that_finds_no_addresses_is_named(cli, shop, tmp_path, monkeypatch):
    def unmapped(*_, **__):
        raise ImportError("libtorch_cuda.so: failed to map segment from shared object")

    monkeypatch.setattr("graphmend.graph_schema.addresses.limit", lambda: 2**46)
    monkeypatch.setattr("graphmend.services.executors.local.direct.run_label_steps", unmapped)
    cli("clean", shop[0], "--out", tmp_path / "out", error="Raise the limit of `ulimit -v`. `--engine rules`")


@pytest.mark.parametrize("size", [5_000, 300_000])
def test_a_load_onto_a_full_disk_says_so_and_can_be_repeated(cli, shop, tmp_path, size):
    load = "load", shop[0], "--store", tmp_path / "graph"
    failed = processes.limited(resource.RLIMIT_FSIZE, size, *load)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "There is no space left on the disk" in failed.stderr
    assert "Loaded" in cli(*load).out


def test_a_review_goes_on_once_the_disk_has_room_again(tmp_path):
    path = str(tmp_path / "graph")
    with open_store(path, create=True) as store:
        suggest_sizes(store, 300)
    with open_store(path) as store:
        review_list = ReviewList(store)
        review_list.decide(Decision("accept", Filter(least=0.99)))
        room = (tmp_path / "graph.wal").stat().st_size + 1000
        with files_of_at_most(room), pytest.raises(StoreError, match="no space left"):
            review_list.decide(Decision("reject", Filter()))
        assert review_list.decide(Decision("accept", Filter(least=0.98)))["changed"] == 3
    with open_store(path, read_only=True) as store:
        assert ReviewList(store).counts() == {"suggested": 293, "accepted": 7, "rejected": 0}


def test_an_export_onto_a_full_disk_says_so_and_keeps_the_earlier_files(cli, shop, tmp_path):
    export = "export", "--store", tmp_path / "graph", "--out", tmp_path / "out"
    cli("load", shop[0], "--store", tmp_path / "graph")
    cli(*export)
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    with files_of_at_most(2000):
        cli(*export, error="There is no space left on the disk")
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()} == before


def test_a_query_for_a_time_past_the_calendar_names_the_cure(cli, shop, tmp_path):
    cli("load", shop[0], "--store", tmp_path / "graph")
    for value in ("date('10000-01-01')", "[timestamp('12000-01-01 00:00:00')]"):
        cli("query", f"RETURN {value}", "--store", tmp_path / "graph", error="CAST(... AS STRING)")
    assert (
        "10000-01-01" in cli("query", "RETURN CAST(date('10000-01-01') AS STRING)", "--store", tmp_path / "graph").out
    )
    statement = "MATCH (c:customers) RETURN c, date('2024-02-29') ORDER BY c._row LIMIT 2"
    assert cli("query", statement, "--store", tmp_path / "graph").out.count("2024-02-29") == 3
