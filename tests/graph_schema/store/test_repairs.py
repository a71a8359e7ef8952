"""The journal of changes, with repairs that are made up."""

import random

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.graph_schema.store.journal.undo import purge, undo_run
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.exporting import export
from graphmend.services.jobs.loading import load_dataset
from tests.support import data
from tests.support.formats import WRITERS
from tests.support.guest import Owner
from tests.support.repairs import repair, statuses
from tests.support.servers import slow_on_neo4j

PARENT = "MATCH (o:orders {_row: 7})-[r:HAS_CUSTOMER]->(c) RETURN c.customer_id, r._inferred"


def load(store, *sources):
    dataset = read_dataset(sources, Config())
    load_dataset(store, dataset, Config())
    return dataset.graph


def undo(store):
    return undo_run(store, read_catalog(store).schema)


@slow_on_neo4j
def test_random_repairs_reach_every_format_and_undo_gives_each_byte_back(store, tmp_path):
    rng, folder = random.Random(0), tmp_path / "in"
    folder.mkdir()
    for name, write in WRITERS.items():
        write(folder / name, rng)
    graph = load(store, folder)
    for turn in range(2):  # the second run takes the first one's place
        values = {
            (label, row, column.name): rng.choice(column.drop_nulls().to_list())
            for label, frame in graph.frames.items()
            for column in frame.drop(ROW, *graph.schema.tables[label].key, "uri", "rdf_type", strict=False)
            for row, old in enumerate(column, 1)
            if old is not None and rng.random() < 0.3
        }
        assert repair(store, values) == dict.fromkeys(values, "applied")
        export(store, tmp_path / str(turn))
        again = read_dataset([tmp_path / str(turn) / "tables"], Config()).graph
        for label, frame in graph.frames.items():
            for column in frame.drop(ROW):
                wanted = [values.get((label, row, column.name), old) for row, old in enumerate(column, 1)]
                found = again.frames[label][column.name].to_list()
                if "uri" in frame:  # a triple that is replaced may move
                    found = [found[again.frames[label]["uri"].index_of(uri)] for uri in frame["uri"]]
                assert found == wanted
        unrepaired = read_snapshot(store, graph.schema)
        assert all(unrepaired.frames[label].equals(frame) for label, frame in graph.frames.items())
    assert undo(store).removed == len(values)
    export(store, tmp_path / "back")
    assert [
        name for name in WRITERS if (tmp_path / "back/tables" / name).read_bytes() != (folder / name).read_bytes()
    ] == []
    assert store.run("MATCH (n) WHERE n._imputed IS NOT NULL RETURN count(*)") == [(0,)]
    assert statuses(store) == {}


def test_a_foreign_key_takes_its_relationship_along_and_keys_stay_whole(store, tmp_path):
    tables = data.shop(orders=80)
    load(store, data.write_tables(tmp_path / "in", tables))
    own = tables["orders"][6]["customer_id"]
    link, named, unique, taken = (
        ("orders", 7, "customer_id"),
        ("orders", 8, "order_id"),
        *(("lines", n, "line_id") for n in (1, 2)),
    )
    found = repair(store, {link: own % 60 + 1, named: 900, unique: 900, taken: 3})
    assert found == {link: "applied", named: "suggested", unique: "applied", taken: "suggested"}
    assert store.run(PARENT) == [(own % 60 + 1, True)]
    undo(store)
    assert store.run(PARENT) == [(own, None)]


def test_what_someone_else_has_changed_stays(store, tmp_path):
    load(store, data.write_tables(tmp_path / "in", {"customers": data.shop()["customers"]}))
    cells = {("customers", row, "town"): "Ulm" for row in (1, 2, 3)}

    def change(row):
        store.run("MATCH (n:customers {_row: $row}) SET n.town = 'theirs'", row=row)

    assert [row for _, row, _ in repair(store, cells, meanwhile=lambda: change(1))] == [2, 3]
    change(2)
    undone = undo(store)
    assert (undone.removed, undone.changed_since) == (1, 1)
    towns = "MATCH (n:customers) WHERE n.town IN ['theirs', 'Ulm'] RETURN n._row, n.town, n._imputed"
    assert sorted(store.run(towns)) == [(1, "theirs", None), (2, "theirs", None)]


def test_a_guest_repairs_values_and_relationships_within_constraints_and_leaves_no_trace(neo4j_location):
    owner = Owner(neo4j_location)
    owner.build()
    owner.run("CREATE CONSTRAINT numbers FOR (n:Note) REQUIRE n.number IS UNIQUE")
    before = owner.dump()
    firm = "MATCH (:Person {id: 3})-[:WORKS_AT]->(c) RETURN c.name"
    other = "Firm 1" if owner.one(firm) != "Firm 1" else "Firm 2"
    values = {
        ("Person", 3, "WORKS_AT"): other,
        ("Person", 3, "rate"): 9.5,
        ("Desk", 1, "wing"): "new",
        ("Person_BOUGHT_Company", 1, "price"): 1,
    }
    values["Person", 4, "tags"] = '["x"]'
    refused = {("Person", 5, "id"): 999, ("Company", 1, "name"): "Firm 2"}
    with open_store(neo4j_location) as store:
        assert set(repair(store, values, fixes=False).values()) == {"suggested"}
        assert before - owner.dump() == set()
        wanted = dict.fromkeys(values, "applied") | dict.fromkeys(refused, "suggested")
        assert repair(store, values | refused) == wanted == repair(store, values | refused)
        assert owner.one(firm) == other
        assert owner.run("MATCH (p:Person) WHERE p.rate = 9.5 OR p.tags = ['x'] RETURN p.id") == [(3,), (4,)]
        purge(store)
    assert owner.dump() == before
    owner.driver.close()
