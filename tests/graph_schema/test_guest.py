"""Cleaning a Neo4j graph that graphmend did not load, while its owner goes on using it."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.graph_schema.store.layouts.guest.decisions import only_writable
from graphmend.imputer.settings import Engine
from graphmend.services.executors.local import direct
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.request import Filling, Impute
from tests.support.cells import HOSTILE, decided
from tests.support.guest import Owner

PROPERTIES = ["town", "floor", "rate", "remote", "opened", "tags", "codes", "place", "notice", "seen", "lunch"]


@pytest.fixture
def owner(neo4j_location):
    application = Owner(neo4j_location)
    with application.driver:
        yield application


@pytest.fixture
def guest(neo4j_location):
    with open_store(neo4j_location) as opened:
        yield opened


@pytest.fixture
def impute(cli, neo4j_location):
    return lambda *options, **error: cli("impute", "--store", neo4j_location, "--engine", "rules", *options, **error)


def holes_of(guest, field, value, status="applied"):
    """The schema, and one decision for each hole of a field, as a run would have them before it writes."""
    snapshot = prepare_graph(guest).snapshot
    keys = snapshot.values(Field(field.label, snapshot.schema.tables[field.label].identity))
    cells = {field: {int(position) + 1: value for position in snapshot.holes(field)}}
    return snapshot.schema, decided(cells, status, dict(enumerate(keys, 1)))


def small(owner, key):
    """Of ten nodes, the first three lack a colour."""
    owner.run(f"UNWIND range(1, 10) AS i CREATE (:T {{{key}: i, colour: CASE WHEN i > 3 THEN 'red' END}})")
    return Field("T", "colour")


def test_values_and_relationships_come_back_in_their_own_types_and_purge_leaves_no_trace(
    owner, impute, cli, neo4j_location
):
    owner.build()
    whole = owner.dump()
    for number, name in enumerate(PROPERTIES, 1):
        owner.run(f"MATCH (n:Person {{id: $id}}) REMOVE n.{name}", id=number)
    owner.run("MATCH (n:Manager {id: 200}) REMOVE n.bonus")
    owner.run("MATCH (:Person {id: 21})-[r:WORKS_AT]->() DELETE r")
    owner.run("MATCH (:Person {id: 22})<-[r:SEATS]-() DELETE r")
    owner.run("MATCH (:Person {id: 23})-[r:BOUGHT]->() REMOVE r.price")
    owner.run("MATCH (n:Note {number: 24}) REMOVE n.shelf")
    holed = owner.dump()

    assert "Of 16 holes, 16 have a value" in impute("--dry-run").out
    assert owner.dump() == holed
    assert "Of 16 holes, 16 were applied" in impute("--apply").out
    assert owner.one("MATCH (:Imputation)--(n) WHERE NOT n:CleaningRun AND NOT n:GddRule RETURN count(*)") == 0
    assert owner.one("MATCH ()-[r {_inferred: true}]->() RETURN count(*)") == 2
    joined = (
        "MATCH (i:Imputation {label: 'Person'}), (n:Person {id: i.key}) WHERE n[i.property] = i.value RETURN count(*)"
    )
    assert owner.one(joined) == len(PROPERTIES)
    assert "no new holes" in impute("--apply").out
    assert owner.dump(marks=False) > whole

    assert "16 values were taken back" in cli("undo", "--purge", "--store", neo4j_location).out
    assert owner.dump() == holed


def test_a_run_only_suggests_unless_told_and_can_be_narrowed(owner, impute, guest):
    owner.build()
    owner.run("MATCH (n:Person) WHERE n.id IN [1, 200] REMOVE n.town, n.floor")
    owner.run("MATCH (n:Person {id: 2}) SET n.floor = 'ground'")
    before = owner.dump()
    assert "Of 4 holes, 4 have a value" in impute().out
    assert owner.dump() > before

    assert "Of 1 holes, 1 were applied" in impute("--apply", "--link", "--label", "Manager", "--property", "town").out
    assert owner.run("MATCH (n)-[:HAS_IMPUTATION]->(i) RETURN n.id, n._imputed") == [(200, ["town"])]
    assert owner.one("MATCH (:Imputation)-[:FROM_EVIDENCE]->() RETURN count(*)") > 0
    assert owner.one("MATCH (n:Person {id: 2}) RETURN n.floor") == "ground"
    assert "Of 216 holes" in impute("--dry-run", "--property", "nickname").out
    impute("--label", "Persons", error="Use one of: ")

    owner.run("MATCH (n:Person {id: 1}) SET n.town = 'Own'")
    impute("--property", "Manager.floor")
    assert owner.one("MATCH (i:Imputation {key: 1}) RETURN count(i)") == 2  # its table was not read
    impute("--property", "town")
    assert owner.run("MATCH (i:Imputation {key: 1}) RETURN i.property") == [("floor",)]


def test_each_node_has_one_table(owner, guest):
    owner.build()
    frozen = prepare_graph(guest)
    assert {label: len(frame) for label, frame in frozen.snapshot.frames.items() if "BOUGHT" not in label} == {
        "Company": 4,
        "Desk": 4,
        "Manager": 80,
        "Note": 240,
        "Person": 160,
    }
    tables = frozen.snapshot.schema.tables
    assert [tables[label].identity for label in ("Company", "Person", "Note")] == ["name", "id", "_graphmend_id"]


def test_hostile_names_and_values_stay_text(owner, impute, cli, neo4j_location, guest):
    quote = guest.dialect.name
    for text in HOSTILE:
        owner.run(
            f"UNWIND range(0, 1) AS k CREATE (hub:{quote('hub' + text)} {{id: $text + k}}) WITH * "
            f"UNWIND range(1, 40) AS i CREATE (n:{quote(text)} {{group: 'g' + k}}) "
            f"SET n.{quote(text)} = CASE WHEN i <> 20 THEN $text + k END "
            f"FOREACH (_ IN CASE WHEN i <> 30 THEN [1] ELSE [] END | CREATE (n)-[:{quote('to' + text)}]->(hub))",
            text=text,
        )
    before = owner.dump()
    impute("--apply", "--min-confidence", 0.5)
    for text in HOSTILE:
        right = f"MATCH (n:{quote(text)})-->(hub) WHERE n[$text] = hub.id = $text + right(n.group, 1) RETURN count(*)"
        assert owner.one(right, text=text) == 80
    cli("undo", "--purge", "--store", neo4j_location)
    assert owner.dump() == before


@pytest.mark.parametrize(
    ("theirs", "error"),
    [("(:Imputation {id: 1})", "uses the label Imputation"), ("(:T {_imputed: 1})", "uses the property _imputed")],
)
def test_a_graph_that_uses_graphmends_names_is_refused(owner, impute, cli, neo4j_location, theirs, error):
    owner.run(f"CREATE {theirs}")
    before = owner.dump()
    impute("--apply", error=error)
    cli("undo", "--purge", "--store", neo4j_location, error=error if "label" in error else None)
    assert owner.dump() == before


@pytest.mark.parametrize("key", ["id", "size"])
@pytest.mark.parametrize("change", ["SET n.colour = 'own'", "DELETE n"])
def test_a_write_waits_for_the_owners_transaction_and_gives_way(owner, guest, key, change):
    schema, cells = holes_of(guest, small(owner, key), "red")
    with owner.driver.session() as session, session.begin_transaction() as held, ThreadPoolExecutor() as pool:
        held.run(f"MATCH (n:T {{{key}: 2}}) {change}").consume()
        writing = pool.submit(write_decisions, guest, schema, Run.start(""), cells)
        wait_until_blocked(owner, writing)
        held.commit()
        writing.result()
    assert owner.run(f"MATCH (n:T) WHERE n._imputed = ['colour'] RETURN n.{key} ORDER BY n.{key}") == [(1,), (3,)]
    assert owner.one("MATCH (n:T {colour: 'own'}) RETURN count(*)") == ("own" in change)
    assert owner.one("MATCH (i:Imputation) RETURN count(*)") == 2


@pytest.mark.parametrize("key", ["id", "size"])
def test_undo_waits_for_the_owners_transaction_and_gives_way(owner, guest, key):
    schema, cells = holes_of(guest, small(owner, key), "red")
    write_decisions(guest, schema, Run.start(""), cells)
    owner.run(f"MATCH (n:T {{{key}: 1}}) DELETE n")
    with owner.driver.session() as session, session.begin_transaction() as held, ThreadPoolExecutor() as pool:
        held.run(f"MATCH (n:T {{{key}: 2}}) SET n.colour = 'own'").consume()
        undoing = pool.submit(undo_run, guest, schema)
        wait_until_blocked(owner, undoing)
        held.commit()
        assert undoing.result().removed == 1
    assert owner.run(f"MATCH (n:T) WHERE n.{key} < 4 RETURN n.colour ORDER BY n.{key}") == [("own",), (None,)]
    assert owner.one("MATCH (i:Imputation) RETURN count(*)") == 0


def wait_until_blocked(owner, future):
    while not owner.run("SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"):
        assert not future.done(), future.result()
        time.sleep(0.05)


def test_a_node_without_a_key_is_not_written_once_its_values_differ(owner, guest):
    schema, cells = holes_of(guest, small(owner, "size"), "red")
    owner.run("MATCH (n:T {size: 1}) SET n = {size: 99}")  # as when its id has gone to a new node
    write_decisions(guest, schema, Run.start(""), cells)
    assert owner.run("MATCH (n:T) WHERE n.colour IS NULL RETURN properties(n)") == [({"size": 99},)]


def test_no_write_of_a_busy_owner_is_lost_and_no_delete_is_blocked(owner, guest):
    owner.run("UNWIND range(1, 9000) AS i CREATE (:T {id: i, colour: CASE WHEN i % 3 > 0 THEN 'red' END})")
    owner.run("CREATE INDEX own FOR (n:T) ON (n.id)")
    schema, cells = holes_of(guest, Field("T", "colour"), "red")
    ids, changed, deleted = random.Random(0).sample(range(3, 9001, 3), 3000), [], []

    def while_the_owner_works(*call):
        with ThreadPoolExecutor() as pool:
            work = pool.submit(*call)
            while len(ids) > 1000 and not work.done():
                changed.append(ids.pop())
                owner.run("MATCH (n:T {id: $id}) SET n.colour = 'own'", id=changed[-1])
                deleted.append(ids.pop())
                owner.run("MATCH (n:T {id: $id}) DELETE n", id=deleted[-1])
            work.result()
        assert owner.one("MATCH (n:T {colour: 'own'}) RETURN count(*)") == len(changed) > 1
        assert owner.one("MATCH (n:T) RETURN count(*)") == 9000 - len(deleted)

    while_the_owner_works(write_decisions, guest, schema, Run.start(""), cells)
    written = "MATCH (n:T {colour: 'red'}) WHERE n.id % 3 = 0 RETURN collect(n.id)"
    assert set(ids) == set(owner.one(written)) <= set(owner.one("MATCH (i:Imputation) RETURN collect(i.key)"))
    while_the_owner_works(undo_run, guest, schema)
    assert owner.one(written) == []


def test_the_owners_relationship_wins_over_an_inferred_one(owner, guest, impute):
    owner.run(
        "CREATE (a:Hub {id: 1}), (:Hub {id: 2}) WITH a UNWIND range(1, 10) AS i CREATE (n:T {id: i}) "
        "WITH * WHERE i > 2 CREATE (n)-[:AT]->(a)"
    )
    schema, cells = holes_of(guest, Field("T", "AT"), 1)
    write_decisions(guest, schema, Run.start(""), cells)
    owner.run("MATCH (n:T {id: 1}), (hub:Hub {id: 2}) CREATE (n)-[:AT]->(hub)")
    impute()
    links = "MATCH (n:T)-[r]->(hub) WHERE n.id < 3 RETURN n.id, hub.id, r._inferred, n._imputed ORDER BY n.id"
    assert owner.run(links) == [(1, 2, None, None), (2, 1, True, ["AT"])]
    assert owner.run("MATCH (i:Imputation) RETURN i.key") == [(2,)]


def test_written_values_are_no_evidence_until_accepted_even_if_the_key_changes(owner, guest):
    field = small(owner, "id")
    schema, cells = holes_of(guest, field, "blue", "suggested")
    write_decisions(
        guest, schema, Run.start(""), pl.concat([cells[:2], cells[2].with_columns(status=pl.lit("applied"))])
    )
    owner.run("CREATE (:T {colour: 'red'})")  # now `id` is no key
    schema = read_catalog(guest).schema
    assert len(reviews.accept(guest, schema, read_decisions(guest, schema, key=1))) == 1
    assert len(reviews.reject(guest, schema, read_decisions(guest, schema, key=2))) == 1
    snapshot = prepare_graph(guest).snapshot
    assert snapshot.frames["T"].filter(pl.col("id") < 4).sort("id")["colour"].to_list() == ["blue", None, None]
    assert not len(snapshot.holes(field))
    assert undo_run(guest, schema).removed == 1


def test_text_that_is_no_value_of_the_type_is_never_written(owner, guest):
    owner.run("UNWIND range(1, 5) AS i CREATE (:T {id: i, at: CASE WHEN i > 1 THEN localtime('12:00') END})")
    _, cells = holes_of(guest, Field("T", "at"), "99:00")
    decisions = only_writable(prepare_graph(guest).snapshot, cells)
    assert decisions.select("status", "value").rows() == [("skipped", None)]


def test_purge_refuses_a_graph_that_graphmend_loaded(cli, shop, location):
    cli("load", shop[0], "--store", location)
    cli("undo", "--purge", "--store", location, error="did not load")


def test_two_runs_at_once_write_each_value_once(owner, neo4j_location):
    owner.run(
        "UNWIND range(1, 300) AS i "
        "CREATE (:T {size: i, zip: 'z' + i % 3, town: CASE WHEN i % 10 > 0 THEN 't' + i % 3 END})"
    )
    together = threading.Barrier(2, timeout=60)

    class InStep(Progress):
        def stage(self, name, steps=None):
            together.wait()
            return super().stage(name, steps)

    def run(_):
        request = Impute(store=neo4j_location, settings=Filling(engine=Engine.RULES), apply=True)
        return len(direct.run(request, InStep()).decisions)

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(run, range(2))) == 30
    joined = "MATCH (i:Imputation), (n:T {_graphmend_id: i.key, town: i.value}) RETURN count(DISTINCT n), count(i)"
    assert owner.run(joined) == [(30, 30)]
    assert owner.one("MATCH (i:Imputation) RETURN count(*)") == 30


def test_the_other_commands_name_nodes_by_key(owner, impute, cli, neo4j_location, guest, tmp_path):
    owner.run(
        "UNWIND range(1, 300) AS i CREATE (:T {id: 1000 + i, zip: 'z' + i % 3, "
        "towns: CASE i WHEN 7 THEN null WHEN 9 THEN ['x'] ELSE ['t' + i % 3] END})"
    )
    store, before = ("--store", neo4j_location), owner.dump()
    assert "key: id" in cli("profile", *store).out
    [suspect] = json.loads(cli("check", *store, "--format", "json").out)
    assert (suspect["key"], suspect["column"]) == ("1009", "towns")
    cli("export", "--out", tmp_path / "out", *store, error="no files to export")
    assert owner.dump() == before

    impute()
    schema = read_catalog(guest).schema
    with pytest.raises(InputError, match="as JSON"):
        reviews.accept(guest, schema, read_decisions(guest, schema), "oops")
    reviews.accept(guest, schema, read_decisions(guest, schema), '["own"]')
    cli("undo", "--purge", *store)
    assert owner.one("MATCH (n:T {id: 1007}) RETURN properties(n)") == {"id": 1007, "zip": "z1", "towns": ["own"]}
