import io

import msgspec
import networkx as nx
import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Relationship
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.loaders.formats import Format
from graphmend.services.jobs import exporting
from graphmend.services.jobs.loading import load_dataset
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
    load_dataset(store, dataset, Config())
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


def exported_by_apoc(node_data, edge_data):
    """Labels are attributes, and only `name` has a key."""
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="name" for="node" attr.name="name"/><graph>'
        f'<node id="a" labels=":Town">{node_data.format("Town")}<data key="name">Aue</data>'
        '<data key="size">5</data></node>'
        f'<node id="b" labels=":Town">{node_data.format("Town")}<data key="name">Bonn</data></node>'
        f'<node id="c" labels=":Land">{node_data.format("Land")}<data key="name">Saxony</data></node>'
        f'<edge source="a" target="c" label="IN">{edge_data.format("IN")}</edge>'
        f'<edge source="a" target="b" label="NEAR">{edge_data.format("NEAR")}</edge></graph></graphml>'
    )


@pytest.mark.parametrize("data", [("", ""), ('<data key="labels">:{}</data>', '<data key="label">{}</data>')])
def test_graphml_labels_and_properties_need_no_key(load, data):
    dataset = load({"g.graphml": exported_by_apoc(*data)})
    assert relationships(dataset.graph) == {("Town", "a", "IN", "Land", "c"), ("Town", "a", "NEAR", "Town", "b")}
    assert values(dataset, "Town") == {"id": ["a", "b"], "name": ["Aue", "Bonn"], "size": [5, None]}
    assert values(load(exported(dataset, {("Town", 2, "size"): 7})), "Town")["size"] == [5, 7]


def test_graphml_that_was_stored_without_its_undeclared_data_reads_as_it_did():
    stored = msgspec.json.decode(b'{"type":"graphml"}', type=Format)
    tables = stored.read("g.graphml", exported_by_apoc('<data key="labels">:{}</data>', "").encode())
    assert [(raw.name, raw.headers) for raw in tables] == [("Node", ["id", "name"]), ("RELATED_TO", [])]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("header_towns", "towns"),
        ("Headers-Town", "town-part-0001"),
        ("townHeader", "towns"),
        ("town.hdr", "town_data"),
        ("nodes_town_header", "nodes_town_europe"),
        ("header", "part-00000-3fa9"),
        ("columns", "export"),
    ],
)
@pytest.mark.parametrize("first", ["", "id,name,size\n"])
def test_a_header_file_finds_its_rows(load, header, rows, first):
    files = {
        f"{header}.csv": "id:ID{label:Town},name,size:int\n",
        f"{rows}.csv": first + "1,Aue,5\n2,Bonn,\n3,Celle,7\n4,Daun,8\n",
        "header_roads.csv": ":START_ID,:END_ID,km:int\n",
        "roads.csv": "1,2,300\n",
        "prices.csv": "part,grams,cents\nnut,1,2\nbolt,3,4\n",
    }
    dataset = load(files)
    assert values(dataset, "Town")["size"] == [5, None, 7, 8]
    assert relationships(dataset.graph) == {("Town", 1, "ROADS", "Town", 2)}
    assert list(values(dataset, "prices")) == ["part", "grams", "cents"]


def test_numbered_header_files_keep_to_their_own_rows(load):
    files = {"n1_header.csv": "a:ID{label:A}\n", "n2_header.csv": "b:ID{label:B}\n", "n1.csv": "1\n", "n2.csv": "2\n"}
    assert (values(load(files), "A"), values(load(files), "B")) == ({"a": [1]}, {"b": [2]})


def test_rows_that_two_header_files_fit_are_refused(load):
    with pytest.raises(InputError, match="Name them alike"):
        load({"a.csv": "x:ID,n\n", "b.csv": "y:ID,m\n", "c.csv": "1,5\n2,6\n4,7\n"})


def test_graphml_with_all_its_keys_is_stored_as_it_always_was(load):
    [source] = load({"g.graphml": graphml(nx.path_graph(3))}).sources
    assert msgspec.json.encode(source.parts[0].format) == b'{"type":"graphml"}'
