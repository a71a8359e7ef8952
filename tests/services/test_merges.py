"""Merging duplicates, and splitting them again."""

import json
import random

import networkx as nx
import pandas as pd
import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.journal import SEEN_CHANGES
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, save_run
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.loaders.dataset import read_dataset
from tests.support import data
from tests.support.formats import WRITERS
from tests.support.groups import merge, merged, people
from tests.support.guest import Owner
from tests.support.repairs import repair
from tests.support.servers import slow_on_neo4j

HEADER = "entity,table,row,status\n"


def exported(cli, location, out):
    cli("export", "--store", location, "--out", out)
    return {path.name: path.read_bytes() for path in (out / "tables").iterdir()}


def given(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def dump(store):
    """All nodes and relationships of the data, with graphmend's marks."""
    schema = read_catalog(store).schema
    found = [
        store.run(f"MATCH {store.dialect.elements(table)} RETURN n._row, n._imputed")
        for table in schema.tables.values()
    ]
    found += [store.read_link(schema, link).rows() for link in schema.links]
    found += [store.run(f"MATCH (a)-[r:{name}]->(b) RETURN count(r)") for name in ("HAS_IMPUTATION", "FROM_EVIDENCE")]
    return [sorted(map(repr, rows)) for rows in found]


@slow_on_neo4j
def test_random_merges_reach_every_format_and_undo_gives_each_byte_back(cli, location, tmp_path):
    rng, folder = random.Random(0), data.write_tables(tmp_path / "in", data.shop(orders=80))
    for name, write in WRITERS.items():
        if not name.endswith(".nt"):
            write(folder / name, rng)
    (folder / "stops.csv").write_text(":ID,name,:LABEL\n" + "".join(f"s{n},stop {n},Stop\n" for n in range(12)))
    (folder / "ways.csv").write_text(":START_ID,:END_ID,:TYPE\n" + "".join(f"s{n},s{n // 2},WAY\n" for n in range(12)))
    cli("load", folder, "--store", location)
    graph = read_dataset([folder], Config()).graph
    with open_store(location) as store:
        repair(store, {("customers", row, "mood"): "repaired" for row in range(1, 30)})
        before = dump(store)
        for _ in range(2):  # the second run takes the first one's place
            chosen = {label: rng.sample(range(1, 13), 7) for label in graph.schema.node_labels}
            groups = [(label, *part) for label, rows in chosen.items() for part in (rows[:2], rows[2:4], rows[4:])]
            gives = {(label, rows[-1]): list(graph.schema.tables[label].properties) for label, *rows in groups}
            assert len(merge(store, groups, gives)) == 7 * len(chosen)
            whole = read_snapshot(store, graph.schema)
            assert all(whole.frames[label].equals(frame) for label, frame in graph.frames.items())
            assert all((whole.parents[link] == parents).all() for link, parents in graph.parents.items())
    exported(cli, location, tmp_path / "out")
    again = read_dataset([tmp_path / "out/tables"], Config()).graph
    assert {label: len(frame) for label, frame in again.frames.items()} == {
        label: len(frame) - 4 * (label in chosen) for label, frame in graph.frames.items()
    }
    assert len(again.parents) == len(graph.parents)
    assert all((parents >= 0).all() for parents in again.parents.values())
    cli("undo", "--store", location)
    with open_store(location) as store:
        assert dump(store) == before
    cli("undo", "--store", location)
    assert exported(cli, location, tmp_path / "back") == given(folder)


def test_clean_merges_only_when_asked_and_keeps_peoples_answers(cli, location, tmp_path):
    tables, out, file = people(), tmp_path / "out", tmp_path / "answers.csv"
    source = data.write_tables(tmp_path / "in", tables)
    clean = ("clean", source, "--out", out, "--store", location, "--only", "duplicates")

    def listed():
        return {int(line["row"]): (line["entity"], line["status"]) for line in data.read_rows(out / "duplicates.csv")}

    cli(*clean)
    assert given(out / "tables") == given(source)
    first, second = listed()[5][0], listed()[9][0]
    for _ in range(2):
        cli(*clean, "--fix", "duplicates")
        assert listed() == {
            5: (first, "applied"),
            201: (first, "applied"),
            9: (second, "applied"),
            202: (second, "applied"),
        }
    rows, visits = (data.read_rows(out / f"tables/{name}.csv") for name in tables)
    assert (len(rows), len(visits), all(row["phone"] for row in rows)) == (200, 404, True)
    assert {visit["person_id"] for visit in visits} == {row["person_id"] for row in rows}

    assert "2 records were taken back" in cli("undo", "--store", location, "--entity", first).out
    cli("undo", "--store", location, "--entity", first, error="No merged group")
    file.write_text(f"{HEADER}{first},people,5,accepted\n{second},people,202,rejected\n")
    assert "1 records were accepted and 1 rejected" in cli("decide", file, "--store", location).out
    assert exported(cli, location, tmp_path / "back") == given(source)
    assert "2 were decided like this already" in cli("decide", file, "--store", location).out
    file.write_text(f"{HEADER}{first},people,6,accepted\n")
    cli("decide", file, "--store", location, error="is in no group")

    tables["people"].reverse()
    data.write_tables(source, tables)
    cli(*clean, "--min-confidence", 1)
    assert listed() == {2: (first, "accepted"), 198: (first, "accepted")}
    cli(*clean, "--min-confidence", 1, "--fix", "duplicates")
    assert len(data.read_rows(out / "tables/people.csv")) == 201


@slow_on_neo4j
def test_other_work_goes_on_beneath_a_merge(cli, shop, location, tmp_path):
    source, file = shop[0], tmp_path / "answers.csv"
    cli(
        "clean",
        source,
        "--out",
        tmp_path / "out",
        "--store",
        location,
        "--only",
        "holes",
        "--engine",
        "rules",
        "--effort",
        "fast",
    )
    with open_store(location) as store:
        before = dump(store)
        merge(store, [("customers", 1, 9), ("orders", 2, 3), ("products", 1, 2)])
    cli("undo", "--store", location)
    with open_store(location) as store:
        assert dump(store) == before
        merge(store, [("customers", 1, 9), ("orders", 2, 3), ("products", 1, 2)])
    file.write_text("table,row,column,value,status\ncustomers,9,mood,glad,accepted\n")
    cli("decide", file, "--store", location)
    products = data.read_rows(source / "products.csv")
    products[1]["price"] = "0.01"
    orders = data.read_rows(source / "orders.csv")
    data.write_tables(
        source, {"products": products, "orders": [*orders, orders[0] | {"order_id": 999, "customer_id": 9}]}
    )
    cli("load", source, "--store", location)
    with open_store(location) as store:
        assert merged(store) == {("customers", 1), ("customers", 9), ("orders", 2), ("orders", 3)}
        assert store.run("MATCH (:orders {order_id: 999})-[:HAS_CUSTOMER]->(c) RETURN c.customer_id") == [(1,)]
    cli("undo", "--store", location)
    exported(cli, location, tmp_path / "back")
    assert data.read_rows(tmp_path / "back/tables/customers.csv")[8]["mood"] == "glad"


def test_a_merge_breaks_no_key_and_loses_no_nested_record(cli, tmp_path):
    rows = {
        "users": [{"user_id": n, "name": f"n{n}"} for n in range(101, 131)],
        "clubs": [{"club_id": n, "name": f"c{n}"} for n in range(501, 531)],
        "members": [
            {"user_id": 101 + n, "club_id": 501 + c, "role": "ab"[n == 3]} for n in range(30) for c in (0, 1 + n % 29)
        ],
    }
    source = data.write_tables(tmp_path / "in", rows)
    (source / "teams.json").write_text(
        json.dumps([{"title": f"t{n}", "kits": [{"size": n}] * (n < 2)} for n in range(5)])
    )
    cli("load", source, "--store", tmp_path / "graph")
    with open_store(str(tmp_path / "graph")) as store:
        found = merge(store, [("users", 1, 2), ("users", 3, 4), ("teams", 1, 2), ("teams", 3, 4)])
        assert found == {("users", 1), ("users", 2), ("teams", 3), ("teams", 4)}
        clubs = store.run("MATCH (m:members {user_id: 101}) RETURN m.club_id ORDER BY m.club_id")
        assert clubs == [(501,), (502,), (503,)]
    cli("undo", "--store", tmp_path / "graph")
    assert exported(cli, tmp_path / "graph", tmp_path / "back") == given(source)


def test_a_node_with_something_of_its_owners_is_not_merged(cli, neo4j_location, tmp_path):
    cli("load", data.write_tables(tmp_path / "in", people()), "--store", neo4j_location)
    with open_store(neo4j_location) as store:
        store.run("MATCH (a:people {_row: 2}), (b:people {_row: 4}) SET a.note = 'mine' CREATE (b)-[:OWNS]->(:Car)")
        assert merge(store, [("people", 1, 2), ("people", 3, 4), ("people", 5, 6)]) == {("people", 5), ("people", 6)}


def test_a_guest_keeps_its_nodes_and_gets_relationships(cli, neo4j_location, tmp_path):
    owner = Owner(neo4j_location)
    owner.run("UNWIND $rows AS row CREATE (n:Person) SET n = row", rows=people()["people"])
    before, links = (
        owner.dump(),
        "MATCH (a)-[:SAME_AS {_inferred: true}]-(b) WHERE a.person_id < 200 RETURN a.person_id, b.person_id",
    )
    clean = (
        "clean",
        "--store",
        neo4j_location,
        "--out",
        tmp_path / "out",
        "--only",
        "duplicates",
        "--fix",
        "duplicates",
    )
    cli(*clean)
    assert owner.run(links) == []
    for _ in range(2):
        cli(*clean, "--apply")
        assert sorted(owner.run(links)) == [(5, 201), (9, 202)]
    assert before <= owner.dump()
    (tmp_path / "answers.csv").write_text("entity,table,key,status\n,Person,9,rejected\n,Person,5,accepted")
    cli("decide", tmp_path / "answers.csv", "--store", neo4j_location)
    assert owner.run(links) == [(5, 201)]
    owner.run("MATCH (n:Person {person_id: 1}) DELETE n")  # so that each row is another
    cli(*clean, "--apply")
    assert owner.run(links) == [(5, 201)]
    cli("undo", "--store", neo4j_location, "--purge")
    assert len(owner.dump() ^ before) == 1
    owner.driver.close()


@pytest.mark.parametrize("kind", ["frames", "networkx"])
def test_python_gets_the_merged_data(kind):
    tables, options = people(), {"only": "duplicates", "fix": "duplicates"}
    if kind == "frames":
        result = graphmend.clean({name: pd.DataFrame(rows) for name, rows in tables.items()}, **options)
        assert len(result.data["people"]) == 200
        assert set(result.data["visits"]["person_id"]) == set(result.data["people"]["person_id"])
    else:
        graph = nx.MultiDiGraph()
        graph.add_nodes_from((row.pop("person_id"), row) for row in tables["people"])
        graph.add_edges_from((n, n * 7 % 202 + 1, {"weight": n}) for n in range(1, 203))
        result = graphmend.clean(graph, **options)
        assert len(result.data) == 200
        assert sorted(weight for *_, weight in result.data.edges(data="weight")) == list(range(1, 203))
    assert result.duplicates["status"].tolist() == ["applied"] * 4


@slow_on_neo4j
def test_an_added_link_outlasts_a_merge_and_keeps_its_ends_from_one(cli, location, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    WRITERS["h.graphml"](folder / "h.graphml", random.Random(0))
    cli("load", folder, "--store", location)
    with open_store(location) as store:
        schema, run = read_catalog(store).schema, Run.start("{}")
        [label], [edges] = schema.node_labels, (table for table in schema.tables.values() if table.relationship)
        start, end = read_snapshot(store, schema).keys(label, [0, 5])
        ends = {"label": label, "row": 1, "key": start, "other_label": label, "other_row": 6, "other_key": end}
        link = pl.DataFrame(
            [ends | {"property": edges.relationship.type, "fault": "relationship", "status": "applied"}]
        )
        save_run(store, schema, run)
        write_changes(store, schema, run.id, as_changes(Kind.LINKS, link), SEEN_CHANGES.to_frame(), fixes=True)
        assert merge(store, [(label, 1, 3), (label, 8, 6)]) == {(label, 1), (label, 3)}
    graph = nx.parse_graphml(exported(cli, location, tmp_path / "out")["h.graphml"].decode())
    assert (len(graph), graph.number_of_edges(), graph.has_edge(start, end)) == (11, 12, True)
    for _ in range(2):
        cli("undo", "--store", location)
    assert exported(cli, location, tmp_path / "back") == given(folder)
