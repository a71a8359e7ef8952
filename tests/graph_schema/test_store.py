"""The contract that both stores keep."""

import datetime as dt
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from graphmend.graph_schema.errors import InputError, StoreError, StoreUnavailableError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Field, Link, Relationship, Schema
from graphmend.graph_schema.model.snapshot import Snapshot, resolve
from graphmend.graph_schema.store import catalog, open_store
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.graph_schema.store.journal.undo import undo_run
from tests.support.cells import HOSTILE, decided
from tests.support.graphs import frozen, numbered, table_of
from tests.support.servers import free_port

EVERY_TYPE = {
    "text": ["", " é\U0001f600 ", "NULL", None],
    "integer": [-(2**63), 2**63 - 1, 0, None],
    "real": [0.1, 5e-324, 1e300, None],
    "date": [dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.date(9999, 12, 31), None],
    "time": [dt.datetime(2024, 1, 1), dt.datetime(1900, 5, 6, 7, 8), dt.datetime(2024, 1, 1, 1, 2, 3, 456789), None],
    "flag": [True, False, True, None],
}


def graph_of(links=(), **tables):
    frames = {label: numbered(columns) for label, columns in tables.items()}
    schema = Schema({label: table_of(label, frame) for label, frame in frames.items()}, tuple(links))
    return Snapshot(schema, frames, {link: resolve(link, frames[link.source], frames[link.target]) for link in links})


def load(store, graph):
    catalog.create_graph(store, graph, Config(), "digest", [])
    return graph.schema


def assert_holds(store, graph):
    read = read_snapshot(store, catalog.read_catalog(store).schema)
    for label, frame in graph.frames.items():
        assert_frame_equal(read.frames[label], frame, check_exact=True)
    assert {link: list(p) for link, p in read.parents.items()} == {link: list(p) for link, p in graph.parents.items()}


def stored(store, schema, field):
    return store.read_table(schema.tables[field.label])[0].sort("_row").get_column(field.name).to_list()


def count(store, pattern):
    return store.run(f"MATCH {pattern} RETURN count(*)")[0][0]


def test_rows_are_found_by_several_values_of_any_type(store):
    graph = graph_of(t=EVERY_TYPE)
    load(store, graph)
    for name in EVERY_TYPE.keys() - {"integer"}:
        among = {f"n.{of}": graph.frames["t"][of][[0, 2]] for of in ("integer", name)}
        found = store.read_among("MATCH (n:t)", among, "RETURN n._row", {"row": pl.Int64()})
        assert sorted(found["row"]) == [1, 3], name


def with_ratings(graph, name="stars"):
    frame = numbered({name: [5, None, 3]})
    table = table_of("rating", frame, relationship=Relationship("RATED", "person", "town"))
    ends = dict(zip(table.ends, (pl.Series([0, 0, 2]).to_numpy(), pl.Series([1, 1, 0]).to_numpy()), strict=True))
    schema = Schema(graph.schema.tables | {"rating": table}, graph.schema.foreign_keys)
    return Snapshot(schema, graph.frames | {"rating": frame}, graph.parents | ends)


@pytest.fixture
def people():
    link = Link("person", "LIVES_IN", "town", ("town_id",), ("id",))
    person = {"name": ["Ann", None, None], "town_id": [2, None, 1]}
    return with_ratings(graph_of([link], person=person, town={"id": [1, 2]}))


NAME, TOWN, STARS = Field("person", "name"), Field("person", "town_id"), Field("rating", "stars")


def test_every_type_comes_back_as_it_was_loaded(store):
    graph = graph_of(t=EVERY_TYPE)
    load(store, graph)
    assert_holds(store, graph)


def test_links_and_parallel_relationships_come_back(store, people):
    load(store, people)
    assert_holds(store, people)


def test_every_type_is_written_and_taken_back(store):
    graph = graph_of(t={name: pl.Series(values).clear(3) for name, values in EVERY_TYPE.items()})
    schema = load(store, graph)
    cells = {Field("t", name): dict(enumerate(values[:3], 1)) for name, values in EVERY_TYPE.items()}
    write_decisions(store, schema, Run.start(""), decided(cells))
    assert {name: stored(store, schema, Field("t", name)) for name in EVERY_TYPE} == {
        name: values[:3] for name, values in EVERY_TYPE.items()
    }
    assert read_decisions(store, schema)["value"].to_list() == decided(cells)["value"].to_list()
    assert_holds(store, graph)  # written values are no evidence
    assert undo_run(store, schema).removed == 18
    assert stored(store, schema, Field("t", "time")) == [None] * 3


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_and_values_stay_text(store, text):
    link = Link(text, f"to {text}", "other", (text,), (text,))
    graph = graph_of([link], **{text: {text: [text, None]}, "other": {text: [text]}})
    schema = load(store, graph)
    assert_holds(store, graph)
    write_decisions(store, schema, Run.start(text), decided({Field(text, text): {2: text}}))
    assert stored(store, schema, Field(text, text)) == [text, text]
    assert len(store.read_link(schema, link)) == 2
    assert read_decisions(store, schema).select("label", "property", "value").rows() == [(text, text, text)]
    assert undo_run(store, schema).removed == 1
    assert len(store.read_link(schema, link)) == 1


@pytest.mark.parametrize("name", ["", "a\0b"])
def test_a_name_that_cannot_be_stored_is_refused_and_leaves_nothing(store, name):
    with pytest.raises(InputError, match="cannot be stored"):
        load(store, graph_of(t={"a": [1]}, u={name: [1]}))
    assert not store.has_label("t")


def test_only_empty_cells_are_written(store, people):
    schema = load(store, people)
    store.run("MATCH (n:person {_row: 2}) SET n.name = 'Own'")
    write_decisions(store, schema, Run.start(""), decided({NAME: {1: "x", 2: "y", 3: "z"}, STARS: {1: 9, 2: 4}}))
    assert stored(store, schema, NAME) == ["Ann", "Own", "z"]
    assert stored(store, schema, STARS) == [5, 4, 3]
    assert read_decisions(store, schema)["value"].to_list() == ["z", "4"]


def test_a_batch_that_is_written_twice_makes_no_duplicates(store, people):
    schema, run = load(store, people), Run.start("")
    cells = pl.concat([decided({NAME: {2: "y"}, TOWN: {2: 1}})] * 2 + [decided({NAME: {3: "z"}}, "suggested")])
    write_decisions(store, schema, run, cells)
    write_decisions(store, schema, run, cells)
    assert count(store, "(:Imputation)") == count(store, "(:Imputation)-[:IN_RUN]->()") == 3
    assert count(store, "(:person)-[:LIVES_IN]->()") == 3
    assert store.run("MATCH (n:person {_row: 2}) RETURN n._imputed") == [(["name", "town_id"],)]


def test_a_repeated_batch_does_not_bring_back_a_value_that_was_removed(store, people):
    schema, run, cells = load(store, people), Run.start(""), decided({NAME: {2: "y"}})
    write_decisions(store, schema, run, cells)
    store.run("MATCH (n:person {_row: 2}) SET n.name = NULL")
    write_decisions(store, schema, run, cells)
    assert stored(store, schema, NAME) == ["Ann", None, None]


def test_undo_takes_back_one_run_and_leaves_changed_values(store, people):
    schema, first = load(store, people), Run.start("")
    write_decisions(store, schema, first, decided({NAME: {2: "y", 3: "z"}, TOWN: {2: 1}}))
    write_decisions(store, schema, Run.start(""), decided({STARS: {2: 4}}))
    store.run("MATCH (n:person {_row: 3}) SET n.name = 'Own'")
    undone = undo_run(store, schema, first.id)
    assert (undone.removed, undone.changed_since) == (2, 1)
    assert stored(store, schema, NAME) == ["Ann", None, "Own"]
    assert stored(store, schema, STARS) == [5, 4, 3]
    assert count(store, "(:person)-[:LIVES_IN]->()") == 2
    assert count(store, "(n:person) WHERE n._imputed IS NOT NULL") == 0
    with pytest.raises(InputError, match="no run"):
        undo_run(store, schema, first.id)


@pytest.mark.parametrize(
    "statement",
    [
        "MATCH (n:person) SET n.name = 'x'",
        "MATCH (n:town) DETACH DELETE n",
        "CREATE (:town {_row: 9, id: 9})",
        "WITH 1 AS one CREATE (:town {_row: 9, id: 9})",
        "RETURN 1; MATCH (n:person) SET n.name = 'x'",
        "RETURN 1; COMMIT; MATCH (n:person) SET n.name = 'x'",
    ],
)
def test_query_only_reads(store, people, statement):
    load(store, people)
    with pytest.raises(StoreError):
        store.query(statement)
    assert_holds(store, people)
    assert store.query("MATCH (n:town) RETURN count(*) AS towns") == (["towns"], [(2,)])


def test_a_failed_load_leaves_nothing(store, people):
    def fail():
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        store.create_graph(people, fail)
    assert count(store, "(n)") == 0
    load(store, people)
    assert_holds(store, people)


def test_a_label_that_is_taken_is_refused(store, people):
    load(store, people)
    with pytest.raises(StoreError, match="already has"):
        load(store, people)
    assert_holds(store, people)


def test_a_later_format_is_refused(store, people):
    load(store, people)
    store.run("MATCH (s:GraphmendStore) SET s.format = s.format + 1")
    with pytest.raises(StoreError, match="Upgrade graphmend"):
        catalog.read_catalog(store)


def test_an_empty_store_says_what_to_do(store):
    with pytest.raises(StoreError, match="Run `graphmend load` first"):
        catalog.read_catalog(store)


def test_a_wrong_password_is_named_and_not_shown(neo4j_uri, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-the-password")
    with pytest.raises(StoreError, match="refused the login") as raised:
        open_store(neo4j_uri)
    assert "not-the-password" not in str(raised.value)
    assert not isinstance(raised.value, StoreUnavailableError)


def test_a_server_that_is_down_may_be_tried_again():
    with pytest.raises(StoreUnavailableError, match="is not available"):
        open_store(f"bolt://127.0.0.1:{free_port()}")


@pytest.mark.parametrize(
    ("uri", "cure"), [("bolt://me:secret@127.0.0.1:{}", "NEO4J_PASSWORD"), ("http://127.0.0.1:{}", "Use bolt://")]
)
def test_a_wrong_uri_is_refused(uri, cure):
    with pytest.raises(StoreError, match=cure) as raised:
        open_store(uri.format(free_port()))
    assert "secret" not in str(raised.value)


def test_a_store_that_another_process_holds_may_be_tried_again(tmp_path):
    hold = "import ladybug, sys; database = ladybug.Database(sys.argv[1]); print(flush=True); sys.stdin.read()"
    path = str(tmp_path / "store")
    with subprocess.Popen([sys.executable, "-c", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(StoreUnavailableError, match="in use by another process"):
            open_store(path)
    open_store(path).close()


def test_the_verdict_on_a_blank_is_stored_with_its_decision(store):
    graph = frozen(t={"a": pl.Series(["x", None, None])}).snapshot
    catalog.create_graph(store, graph, Config(), "digest", [])
    decisions = decided({Field("t", "a"): {2: "x", 3: "x"}}).with_columns(blank=pl.Series(["unclear", None]))
    write_decisions(store, graph.schema, Run.start(""), decisions)
    assert read_decisions(store, graph.schema)["blank"].to_list() == ["unclear", None]
