import gzip
import json

import polars as pl
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, TableConfig
from graphmend.graph_schema.model.facts import FACTS
from graphmend.graph_schema.store import open_store
from graphmend.loaders.dataset import assemble
from graphmend.loaders.export.triples import export_triples
from graphmend.loaders.formats.triples.rdf import SYNTAXES
from graphmend.loaders.sources import File, Source
from tests.support import rdf
from tests.support.rdf import EX

PEOPLE = """
:ann a :Person, :Author ; :name "Ann" ; :age 41 ; :born "1983-02-01"^^xsd:date ; :knows :bo, [ :name "Nobody" ] ;
    :motto "Onward"@en, "Vorwärts"@de ; :nick "A", "Annie" ; :lucky 3, 7 .
:bo a :Person ; :name "Bo" ; :age 7 ; :knows :ann .
:cy :knows :ann .
"""
XML = (
    f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"\n xmlns:e="{EX}">\n<!-- a\nnote -->\n'
    f'<rdf:Description rdf:about="{EX}a">\n%s\n<e:q>2</e:q>\n</rdf:Description>\n</rdf:RDF>'
)


def read(config=None, **files):
    config = config or Config()
    contents = {
        name.replace("_", "."): text.encode() if isinstance(text, str) else text for name, text in files.items()
    }
    return assemble([File.detect(name, content, config) for name, content in contents.items()], config)


def exported(dataset, added=(), nodes=None, facts=None):
    rows = [
        (form, "Resource", start, name, "Resource" * (form == "relationship"), end) for form, start, name, end in added
    ]
    facts = pl.concat([dataset.graph.facts if facts is None else facts, pl.DataFrame(rows, FACTS, orient="row")])
    nodes = dataset.graph.frames["Resource"] if nodes is None else nodes
    return export_triples(Source.restore(dataset.sources[0].stored()), nodes, facts)


@pytest.mark.parametrize("suffix", SYNTAXES)
def test_literals_become_typed_properties_and_classes_labels(suffix):
    graph = read(**{f"people{suffix}.gz": gzip.compress(rdf.converted(PEOPLE, suffix))}).graph
    ann = graph.frames["Resource"].filter(uri=EX + "ann").drop("_row", "uri").row(0, named=True)
    assert {name: str(value) if name == "born" else value for name, value in ann.items()} == {
        "rdf_type": "Author, Person",
        **{"age": 41, "born": "1983-02-01", "motto_de": "Vorwärts", "motto_en": "Onward", "name": "Ann"},
    }
    facts = set(graph.facts.filter(start=EX + "ann").select("type", "end").rows())
    assert facts > {("", "Author"), ("", "Person"), ("knows", EX + "bo"), ("nick", "Annie"), ("lucky", "7")}
    assert len(graph.frames["Resource"]) == 4


def test_the_store_shows_the_graph_follows_its_file_and_gives_it_back(cli, location, tmp_path):
    path = tmp_path / "people.ttl"
    later = PEOPLE.replace(":cy :knows :ann", ":dee a :Author ; :likes :bo ; :nick 'D', 'E'").replace(", :Author", "")
    for text, liking in ((PEOPLE, 0), (later.replace("3, 7", "7, 9"), 1)):
        cli("load", rdf.write_turtle(path, [text]), "--store", location)
        with open_store(location) as store:
            edge, is_author = (
                ("likes", "n:Author") if store.is_shared else ("RELATED {type: 'likes'}", "'Author' IN n._labels")
            )
            assert store.run(f"MATCH ()-[r:{edge}]->() RETURN count(r)") == [(liking,)]
            assert store.run(f"MATCH (n:Resource) WHERE {is_author} RETURN n.uri") == [(EX + ("ann", "dee")[liking],)]
            [(lucky,)] = store.run("MATCH (n:Resource {name: 'Ann'}) RETURN n.lucky")
            assert sorted(lucky) == [[3, 7], [7, 9]][liking]
        cli("export", "--store", location, "--out", tmp_path / "out")
        assert (tmp_path / "out/tables/people.ttl").read_bytes() == path.read_bytes()


IRIS = st.sampled_from([ox.NamedNode(EX + name) for name in ("a", "b", "c#a", "Resource", "é%20")])
NODES = IRIS | st.sampled_from([ox.BlankNode("x"), ox.BlankNode("y")])
PREDICATES = st.sampled_from(
    [EX + "p", EX + "P", EX + "o/p", EX + "uri", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"]
)
TEXTS = st.text(' a1"\\<&\n\r\té', max_size=4).filter(lambda text: text.strip() or not text)
DATATYPES = st.sampled_from(
    [ox.NamedNode(f"http://www.w3.org/2001/XMLSchema#{n}") for n in ("integer", "double", "date")]
)
LITERALS = st.one_of(
    st.builds(ox.Literal, TEXTS, language=st.sampled_from([None, "en", "de-at"])),
    st.builds(ox.Literal, st.sampled_from(["1", "01", "1.50", "1E3", "INF", "x", "2024-01-31"]), datatype=DATATYPES),
)


@settings(max_examples=80)
@given(st.data(), st.sampled_from(list(SYNTAXES)))
def test_export_is_isomorphic_to_the_input_with_what_was_added(data, suffix):
    has_graphs = suffix in (".nq", ".trig", ".jsonld")
    graphs = st.sampled_from([ox.DefaultGraph(), *[ox.NamedNode(EX + "g")] * has_graphs])
    some = data.draw(
        st.lists(st.builds(ox.Quad, NODES, PREDICATES.map(ox.NamedNode), NODES | LITERALS, graphs), max_size=12)
    )
    start, end, knows = (ox.NamedNode(EX + name) for name in ("start", "end", "knows"))
    content = ox.serialize([*some, ox.Quad(start, knows, end), ox.Quad(end, knows, end)], format=SYNTAXES[suffix])
    before, name = rdf.quads(content.replace(b"\r", b"\n"), suffix), f"g{suffix}"
    dataset = read(**{name: content.replace(b"\r", b"\n")})
    assert rdf.canonical(rdf.quads(exported(dataset)[f"tables/{name}"], suffix)) == rdf.canonical(before)
    # Taking one away makes the export write all the others anew.
    facts = dataset.graph.facts.filter(pl.col("start") != end.value)
    files = exported(dataset, [("relationship", end.value, "knows", start.value)], facts=facts)
    expected = [*(quad for quad in before if quad.subject != end), ox.Quad(end, knows, start)]
    assert rdf.canonical(rdf.quads(files[f"tables/{name}"], suffix)) == rdf.canonical(expected)
    assert files["added.nt"].decode() == f"{end} {knows} {start} .\n"


@pytest.mark.parametrize("suffix", [".ttl", ".rdf", ".jsonld"])
def test_added_values_keep_their_datatype_and_find_a_node_that_has_no_name(suffix):
    text = PEOPLE + "<> :knows <../up> ."
    content = (rdf.PREFIXES + text).encode()
    if suffix != ".ttl":
        content = ox.serialize(ox.parse(content, SYNTAXES[".ttl"], lenient=True), format=SYNTAXES[suffix])
    dataset = read(**{f"g{suffix}": content})
    nodes = dataset.graph.frames["Resource"]
    nobody = nodes.filter(name="Nobody")["uri"].item()
    nodes = nodes.with_columns(age=pl.when(uri=nobody).then(5).when(uri=EX + "bo").then(8).otherwise("age"))
    added = [
        ("label", nobody, "", "Person"),
        ("member", EX + "bo", "lucky", "4"),
        ("relationship", "<>", "knows", EX + "bo"),
    ]
    expected = text.replace('"Nobody"', '"Nobody" ; :age 5 ; a :Person').replace(":age 7", ":age 8 ; :lucky 4")
    written = exported(dataset, added, nodes)[f"tables/g{suffix}"]
    assert rdf.canonical(rdf.quads(written, suffix)) == rdf.canonical(
        rdf.quads(f"{rdf.PREFIXES}{expected} <> :knows :bo .", ".ttl")
    )


def test_files_share_their_iris_and_not_their_blank_nodes():
    first, second = f"# mine\n<{EX}a> <{EX}p> _:x .", f"<{EX}b> <{EX}p> <{EX}a> .\n_:x <{EX}p> <{EX}b> .\n"
    dataset = read(a_nt=first, b_ttl=second, shops_csv="id,town\n1,Aue\n2,Bonn\n")
    assert dataset.graph.frames["Resource"]["uri"].to_list() == [EX + "a", "_:a.nt/x", EX + "b", "_:b.ttl/x"]
    files = exported(dataset, [("relationship", EX + "a", "p", EX + "b")])
    assert files["tables/a.nt"].decode() == f"{first}\n<{EX}a> <{EX}p> <{EX}b> .\n"
    assert files["tables/b.ttl"].decode() == second


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g_nt", f"<{EX}a> <{EX}p> 'x' .\n", "g.nt, line 1"),
        ("g_ttl", f"<{EX}a> <{EX}p> 1 .\n\n<{EX}a> no:p 2 .\n", "g.ttl, line 3: The prefix no"),
        ("g_rdf", XML % '<e:p rdf:resource="a:b">1</e:p>', "g.rdf, line 6"),
        ("g_rdf", XML % "<e:p>1</e:r>", "line 6"),
        ("g_rdf", '<!DOCTYPE r [<!ENTITY e SYSTEM "absent.txt">]>' + XML % "<e:p>&e;</e:p>", "Entity 'e'"),
        (
            "g_jsonld",
            '[\n{"@id": "a:a", "a:p": 1},\n{"@id": 3, "a:p": 1},\n{"@id": "a:b", "a:p": 1}\n]',
            "g.jsonld, line 3",
        ),
        ("g_jsonld", json.dumps({"@context": "context.jsonld", "name": "x"}), "fetches nothing"),
        ("g_ttl", "# nothing\n", "holds no triples"),
    ],
)
def test_a_file_that_is_no_rdf_is_refused_with_its_line(name, text, message):
    with pytest.raises(InputError, match=message):
        read(**{name: text})


def test_xml_as_ontology_editors_save_it():
    head = f'<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY ex "{EX}">]>'
    graph = read(g_owl=(head + XML % '<e:p rdf:resource="&ex;b"/><e:town>Köln</e:town>').encode("latin-1")).graph
    assert graph.frames["Resource"].select("uri", "town").rows() == [(EX + "a", "Köln"), (EX + "b", None)]


def test_three_columns_are_triples_by_their_header_their_shape_or_a_setting():
    rows = "".join(f"{n:03}\t{('likes', 'knows')[n % 2]}\t{n * 3 % 20:03}\r\n" for n in range(20))
    for text in (rows, "Head\tRelation\tTail\r\n" + rows):
        dataset = read(g_txt=text)
        assert len(dataset.graph.facts) == 20
        files = exported(dataset, [("relationship", "001", "likes", "002")])
        assert files == {"tables/g.txt": (text + "001\tlikes\t002\r\n").encode(), "added.tsv": b"001\tlikes\t002\n"}
    table = "origin\tcarrier\tdest\r\n" + rows
    assert list(read(g_tsv=table).tables) == ["g"]
    assert list(read(Config(tables={"g": TableConfig(triples=False)}), g_tsv=rows).tables) == ["g"]
    assert len(read(Config(tables={"g": TableConfig(triples=True, header=True)}), g_tsv=table).graph.facts) == 20


def test_a_value_is_filled_where_its_class_has_the_property(cli, location, tmp_path):
    lines = rdf.library()
    [lost] = [line for line in lines if line.startswith(":b7 :floor")]
    path = rdf.write_turtle(tmp_path / "books.ttl", [line for line in lines if line != lost])
    cli("clean", path, "--out", tmp_path / "out", "--store", location, "--effort", "fast")
    assert pl.read_csv(tmp_path / "out/imputations.csv").select("key", "status").rows() == [(EX + "b7", "applied")]
    whole = rdf.canonical_file(rdf.write_turtle(tmp_path / "whole.ttl", lines))
    assert rdf.canonical_file(tmp_path / "out/tables/books.ttl") == whole
    row = pl.read_csv(tmp_path / "out/imputations.csv")["row"].item()
    assert "Book" in cli("explain", "Resource", row, "floor", "--store", location).out
