"""Links are added, exported, carried over to a later load and taken back, in every way that a graph can keep them."""

import io
import json

import networkx as nx
import polars as pl
import pytest

from graphmend.graph_schema.model.all_facts import all_facts
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, save_run
from graphmend.services.jobs.reading import prepare_graph
from tests.support import rdf
from tests.support.guest import Owner
from tests.support.rdf import EX

PEOPLE = (
    """:ann a :Person ; :knows :bo ; :nick "A", "Annie" ; :lucky 3, 7 . :bo a :Person, :Author . :cy :knows :ann ."""
)
SONGS = "song_id,title\n" + "".join(f"s{n},Song {n}\n" for n in range(1, 9))
LISTS = "list_id,name\n" + "".join(f"l{n},List {n}\n" for n in range(1, 5))
PAIRS = [(f"l{n}", f"s{m}") for n in range(1, 5) for m in range(n, n + 5)]


def add(location, *links, fixes=True):
    """Store links as a run would. Each is a form, a start's table and key, a type, and an end's table and key."""
    with open_store(location) as store:
        prepared, run = prepare_graph(store), Run.start("{}")
        snapshot = prepared.snapshot

        def row(label, key):
            if label not in snapshot.frames:
                return 0
            return snapshot.rows(label)[snapshot.keys(label, range(len(snapshot.frames[label]))).to_list().index(key)]

        records = [
            {"fault": form, "label": label, "key": key, "row": row(label, key), "property": name}
            | (
                {"value": end}
                if other is None
                else {"other_label": other, "other_key": end, "other_row": row(other, end)}
            )
            | {"status": "applied", "confidence": 0.95, "reason": "Because."}
            for form, label, key, name, other, end in links
        ]
        save_run(store, snapshot.schema, run)
        found = as_changes(Kind.LINKS, pl.DataFrame(records))
        write_changes(store, snapshot.schema, run.id, found, prepared.changes, fixes=fixes)
        after = prepare_graph(store)
        assert after.changes["is_in_force"].to_list() == [True] * len(links)
        return all_facts(snapshot).sort(pl.all()).equals(all_facts(after.snapshot).sort(pl.all()))


@pytest.fixture
def export(cli, location, tmp_path):
    def files():
        cli("export", "--store", location, "--out", tmp_path / "out")
        found = (tmp_path / "out").rglob("[!.]*.*")
        return {path.name: path.read_bytes() for path in found}

    return files


def test_triples(cli, location, export, tmp_path):
    path = rdf.write_turtle(tmp_path / "g.ttl", [PEOPLE])
    cli("load", path, "--store", location)
    links = [
        ("relationship", "Resource", EX + "bo", "knows", "Resource", EX + "ann"),
        ("relationship", "Resource", EX + "bo", "knows", "Resource", EX + "cy"),
        *(("label", "Resource", EX + node, "", None, label) for node in ("cy",) for label in ("Person", "Author")),
        ("label", "Resource", EX + "ann", "", None, "Author"),
        *(("member", "Resource", EX + "bo", "lucky", None, number) for number in "37"),
        ("member", "Resource", EX + "ann", "nick", None, "An"),
    ]
    assert add(location, *links), "no later run may learn from them"
    gained = ':bo :knows :ann, :cy ; :lucky 3, 7 . :cy a :Person, :Author . :ann a :Author ; :nick "An" .'
    files = export()
    assert rdf.canonical(rdf.quads(files["added.nt"], ".nt")) == rdf.canonical(rdf.quads(rdf.PREFIXES + gained, ".ttl"))
    assert files["g.ttl"] == path.read_bytes() + files["added.nt"]

    # The source takes up three of them, and the nodes move.
    rdf.write_turtle(path, [":dee :knows :bo . :bo :knows :ann ; :lucky 3 . :cy a :Author .", PEOPLE])
    cli("load", path, "--store", location)
    assert len(export()["added.nt"].splitlines()) == len(links) - 3
    cli("undo", "--store", location)
    assert export() == {"g.ttl": path.read_bytes()}
    with open_store(location) as store:
        assert store.run("MATCH (n:Resource) WHERE n._inferred IS NOT NULL RETURN n.uri") == []
        assert store.run("MATCH (:Resource)-[r]->(:Resource) RETURN count(r)") == [(4,)]


def write_pairs(path, pairs):
    frame = pl.DataFrame(pairs, ["list_id", "song_id"], orient="row")
    writers = {".csv": frame.write_csv, ".parquet": frame.write_parquet, ".json": frame.write_json}
    (writers | {".jsonl": frame.write_ndjson, ".xlsx": frame.write_excel})[path.suffix](path)


def read_pairs(content, suffix):
    if suffix == ".xlsx":
        return pl.read_excel(io.BytesIO(content), engine="openpyxl").rows()
    readers = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".json": pl.read_json, ".jsonl": pl.read_ndjson}
    return readers[suffix](io.BytesIO(content)).rows()


def music(tmp_path, suffix):
    (folder := tmp_path / "music").mkdir()
    (folder / "songs.csv").write_text(SONGS)
    (folder / "lists.csv").write_text(LISTS)
    write_pairs(folder / f"entries{suffix}", PAIRS)
    return folder


def entry(start, end):
    return ("relationship", "lists", start, "entries", "songs", end)


def test_the_rows_of_a_link_table(cli, location, export, tmp_path):
    cli("load", folder := music(tmp_path, ".csv"), "--store", location)
    assert add(location, entry("l1", "s7"), entry("l1", "s8"), entry("l4", "s1"))
    files = export()
    assert files["added_entries.csv"] == b"list_id,song_id\nl1,s7\nl1,s8\nl4,s1\n"
    assert read_pairs(files["entries.csv"], ".csv") == [*PAIRS, ("l1", "s7"), ("l1", "s8"), ("l4", "s1")]
    for pairs, left in (
        ([*PAIRS, ("l1", "s7")], [("l1", "s8"), ("l4", "s1")]),
        ([("l1", "s8"), *PAIRS], [("l4", "s1")]),
    ):
        write_pairs(folder / "entries.csv", pairs)
        cli("load", folder, "--store", location)
        assert read_pairs(export()["entries.csv"], ".csv") == pairs + left
    cli("undo", "--store", location)
    assert export() == {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
@pytest.mark.parametrize("suffix", [".parquet", ".json", ".jsonl", ".xlsx"])
def test_each_format_takes_rows(cli, location, export, tmp_path, suffix):
    cli("load", music(tmp_path, suffix), "--store", location)
    add(location, entry("l1", "s7"), entry("l4", "s1"))
    assert read_pairs(export()[f"entries{suffix}"], suffix) == [*PAIRS, ("l1", "s7"), ("l4", "s1")]


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
def test_nested_records_and_lists_in_json(cli, location, export, tmp_path):
    (folder := tmp_path / "music").mkdir()
    (folder / "songs.csv").write_text(SONGS)
    lists = [
        {
            "id": f"l{n}",
            "moods": ["calm", "sad, so"][: n % 3],
            "has": [{"song_id": s} for own, s in PAIRS if own == f"l{n}"],
        }
        for n in range(1, 6)
    ]
    (folder / "lists.json").write_text(json.dumps(lists))
    cli("load", folder, "--store", location)
    moods = [("member", "lists", key, "moods", None, "sad, so") for key in "13"]
    add(location, *moods, *(("relationship", "songs", "s8", "lists_has", "lists", key) for key in "15"))
    for record in (lists[0], lists[2]):
        record["moods"].append("sad, so")
    for record in (lists[0], lists[4]):
        record["has"].append({"song_id": "s8"})
    assert json.loads(export()["lists.json"]) == lists
    cli("undo", "--store", location)
    assert export() == {path.name: path.read_bytes() for path in folder.iterdir()}


def test_graph_files(cli, location, export, tmp_path):
    (folder := tmp_path / "graphs").mkdir()
    graph = nx.DiGraph()
    graph.add_edges_from(PAIRS, type="HOLDS", weight=2)
    nx.write_graphml(graph, folder / "g.graphml")
    (folder / "towns.csv").write_text("code:ID,:LABEL\na,Town\nb,Town\nc,Town\n")
    (folder / "roads.csv").write_text(":START_ID,km:int,:END_ID,:TYPE\na,5,b,ROAD\nb,7,c,ROAD")
    cli("load", folder, "--store", location)
    assert add(
        location,
        ("relationship", "Node", "l1", "HOLDS", "Node", "s8"),
        ("relationship", "Town", "c", "ROAD", "Town", "a"),
    )
    files = export()
    assert files["roads.csv"].endswith(b"c,ROAD\nc,,a,ROAD\n")
    assert nx.parse_graphml(files["g.graphml"]).edges["l1", "s8"] == {"type": "HOLDS"}
    cli("undo", "--store", location)
    assert export() == {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_guest_leaves_no_trace_and_leaves_what_the_owner_has_changed(cli, neo4j_location):
    owner = Owner(neo4j_location)
    owner.run(
        "CREATE (a:Person {name: 'Ann', tags: ['x']})-[:KNOWS {since: 1}]->(b:Person {name: 'Bo', tags: []}), "
        "(:Person {name: 'Cy'}), (d {name: 'Dee'})-[:KNOWS]->(a)"
    )
    links = [
        ("relationship", "Person", "Bo", "KNOWS", "Person", "Ann"),
        ("relationship", "Person", "Ann", "KNOWS", "", "Dee"),
        ("label", "", "Dee", "", None, "Person"),
        *(("member", "Person", name, "tags", None, "y") for name in ("Ann", "Bo", "Cy")),
    ]
    theirs = "MATCH (n) WHERE n.name IS NOT NULL RETURN labels(n), properties(n), COUNT { (n)-->() } ORDER BY n.name"
    before = owner.run(theirs)
    assert add(neo4j_location, *links)
    assert owner.run("MATCH (n:Person) RETURN n.tags ORDER BY n.name") == [(["x", "y"],), (["y"],), (["y"],), (None,)]
    cli("undo", "--store", neo4j_location)
    assert owner.run(theirs) == before

    add(neo4j_location, *links)
    owner.run("MATCH ({name: 'Bo'})-[r:KNOWS]->() SET r.since = 2")
    cli("undo", "--store", neo4j_location)
    assert owner.run("MATCH ({name: 'Bo'})-[r:KNOWS]->() RETURN properties(r)") == [({"since": 2},)]
    with open_store(neo4j_location) as store:
        assert read_changes(store).is_empty()
    owner.driver.close()
