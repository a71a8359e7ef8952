import io

import networkx as nx
import pytest

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import Relationship
from graphmend.graph_schema.store.snapshots import read_snapshot
from graphmend.services import exporting, stages
from tests.support.loading import exported, values

IMPORT_FILES = {
    "people_header.csv": "personId:ID(P){label:Person};name;born:int;:IGNORE;zip:string\n",
    "people-part1.csv": "1;Keanu;1964;x;123\n2;Carrie;;y;456\n",
    "works.csv": "id:ID(W),:LABEL,title\n1,Movie;Sequel,Matrix\n2,Show,\n3,Movie,Speed\n4,Show,Jones\n",
    "roles.csv": ":START_ID(P),role,:END_ID(W),:TYPE\n1,Neo,1,ACTED_IN\n2,,1,ACTED_IN\n2,Jeri,4,ACTED_IN\n"
    "1,Nobody,99,ACTED_IN\n1,,2,PRODUCED\n",
}


def relationships(graph):
    found = set()
    for table in graph.schema.tables.values():
        if edge := table.relationship:
            starts, ends = (graph.frames[end.target][:, 1].gather(graph.parents[end]) for end in table.ends)
            found |= {(edge.start, start, edge.type, edge.end, end) for start, end in zip(starts, ends, strict=True)}
    return found


def test_import_files_load_as_the_graph_that_they_describe(load, store):
    dataset = load(IMPORT_FILES)
    people = {"personId": [1, 2], "name": ["Keanu", "Carrie"], "born": [1964, None], "zip": ["123", "456"]}
    assert values(dataset, "Person") == people
    assert "1 relationships name no node" in " ".join(dataset.notes)
    stages.load(store, dataset, Config())
    assert relationships(read_snapshot(store, dataset.graph.schema)) == {
        ("Person", 1, "ACTED_IN", "Movie", 1),
        ("Person", 2, "ACTED_IN", "Movie", 1),
        ("Person", 2, "ACTED_IN", "Show", 4),
        ("Person", 1, "PRODUCED", "Show", 2),
    }
    files = exporting.exported_tables(store, dataset.graph.schema, exporting.stored_sources(store))
    assert files == {f"tables/{name}": text.encode() for name, text in IMPORT_FILES.items()}


def test_import_files_are_filled_in_place(load):
    cells = {("Person", 2, "born"): 1967, ("Show", 2, "title"): "A, B", ("ACTED_IN", 2, "role"): "Trinity"}
    files = {name: content.decode() for name, content in exported(load(IMPORT_FILES), cells).items()}
    assert files == IMPORT_FILES | {
        "people-part1.csv": IMPORT_FILES["people-part1.csv"].replace(";;", ";1967;"),
        "works.csv": IMPORT_FILES["works.csv"].replace("Show,\n", 'Show,"A, B"\n'),
        "roles.csv": IMPORT_FILES["roles.csv"].replace("2,,1", "2,Trinity,1"),
    }


def test_relationships_need_their_nodes(load):
    with pytest.raises(InputError, match="Load its node files"):
        load({"roles.csv": IMPORT_FILES["roles.csv"]})


def graphml(graph):
    nx.write_graphml(graph, content := io.BytesIO())
    return content.getvalue()


def test_graphml_is_filled_so_that_networkx_reads_it(load):
    graph = nx.DiGraph(name="club")
    graph.add_node("a", label="Ann", height=2, member=True)
    graph.add_node("b", label="Bo", height=1.5)
    graph.add_node("c", label="Cy")
    graph.add_edges_from([("a", "b", {"since": 2001}), ("b", "c")])
    dataset = load({"club.graphml": graphml(graph)})
    assert dataset.graph.schema.tables["RELATED_TO"].relationship == Relationship("RELATED_TO", "Node", "Node")
    assert values(dataset, "Node")["height"] == [2, 1.5, None]
    cells = {("Node", 3, "height"): 1.75, ("Node", 2, "member"): False, ("RELATED_TO", 2, "since"): 2002}
    filled = nx.read_graphml(io.BytesIO(exported(dataset, cells)["club.graphml"]))
    graph.nodes["c"]["height"], graph.nodes["b"]["member"], graph.edges["b", "c"]["since"] = 1.75, False, 2002
    assert dict(filled.nodes(data=True)) == dict(graph.nodes(data=True))
    assert list(filled.edges(data=True)) == list(graph.edges(data=True))


def test_graphml_labels_defaults_and_dangling_edges(load):
    dataset = load(
        {
            "g.graphml": """<graphml><key id="labels" for="node"/><key id="label" for="edge"/>
            <key id="k" for="node" attr.name="size" attr.type="int"><default>5</default></key><graph>
            <node id="a"><data key="labels">:Town:Port</data></node><node id="b"><data key="labels">:Land</data></node>
            <edge source="a" target="b"><data key="label">IN</data></edge>
            <edge source="a" target="z"><data key="label">IN</data></edge></graph></graphml>"""
        }
    )
    assert relationships(dataset.graph) == {("Town", "a", "IN", "Land", "b")}
    assert values(dataset, "Town") == {"id": ["a"], "size": [5]}
    assert "1 relationships name no node" in dataset.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<graphml>", "not well-formed"),
        ("<html/>", "no GraphML nodes"),
        ('<!DOCTYPE g [<!ENTITY e "x">]><graphml><node id="a"/>&e;</graphml>', "declares XML entities"),
    ],
)
def test_other_xml_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load({"g.graphml": text})


def test_clean_fills_nodes_and_relationships(cli, tmp_path):
    graph = nx.DiGraph()
    for n in range(200):
        graph.add_node(n, town=f"town {n % 5}", land=f"land {n % 5 % 2}")
        graph.add_edge(n, (n * 7 + 1) % 200, mode=f"mode {n % 4}", fare=n % 4 * 10)
    del graph.nodes[3]["land"], graph.edges[2, 15]["fare"]
    (tmp_path / "g.graphml").write_bytes(graphml(graph))
    cli("clean", tmp_path / "g.graphml", "--out", tmp_path / "out", "--engine", "rules")
    filled = nx.read_graphml(tmp_path / "out/tables/g.graphml")
    assert (filled.nodes["3"]["land"], filled.edges["2", "15"]["fare"]) == ("land 1", 20)
