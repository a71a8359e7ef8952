"""Missing links from end to end: finding, listing, adding, deciding, predicting and undoing."""

import io
import json
import random

import networkx as nx
import pandas as pd
import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.model.vocabulary import RDF_TYPE
from tests.support import data, rdf
from tests.support.guest import Owner
from tests.support.rdf import EX

LOST = {
    ":w3 :wrote :b6 .": (EX + "w3", EX + "wrote", EX + "b6"),
    ":b20 :author :w10 .": (EX + "b20", EX + "author", EX + "w10"),
    ':b0 :topic "topic 3b"@en .': (EX + "b0", EX + "topic", "topic 3b"),
}
TRIPLE = ["start", "type", "end"]
FAST = ("--only", "links", "--effort", "fast")


@pytest.fixture
def books(tmp_path):
    assert LOST.keys() <= set(rdf.library())
    return rdf.write_turtle(tmp_path / "books.ttl", [line for line in rdf.library() if line not in LOST])


def listed(out, status):
    return set(pl.read_csv(out / "links.csv", infer_schema=False).filter(status=status).select(TRIPLE).rows())


def test_links_are_added_explained_exported_and_undone(cli, books, location, tmp_path):
    out = tmp_path / "out"
    cli("clean", books, "--out", out, "--store", location, *FAST, "--fix", "links")
    assert listed(out, "applied") == set(LOST.values())
    line = pl.read_csv(out / "links.csv").filter(start=EX + "w3", status="applied").row(0, named=True)
    assert "author" in line["rule"]
    assert f"{EX}b6 is linked by author to {EX}w3. The data has such a link for " in line["reason"]
    told = cli("explain", "--link", *(line[name] for name in TRIPLE), "--store", location).out
    assert "graphmend added it" in told
    assert line["reason"] in told
    whole = rdf.canonical_file(rdf.write_turtle(tmp_path / "whole.ttl", rdf.library()))
    assert rdf.canonical_file(out / "tables/books.ttl") == whole
    assert rdf.canonical_file(out / "added.nt") == whole - rdf.canonical_file(books)
    assert "1 values were taken back" in cli("undo", "--store", location, "--rule", line["rule"]).out
    cli("undo", "--store", location)
    cli("export", "--store", location, "--out", tmp_path / "undone")
    assert [path.read_bytes() for path in (tmp_path / "undone").rglob("[!.]*.*")] == [books.read_bytes()]


def test_suggested_links_are_predicted_and_decided_and_stay_so(cli, books, tmp_path):
    out, (first, second, _), typing = tmp_path / "out", LOST.values(), (EX + "w5", RDF_TYPE, EX + "Writer")
    books.write_text(books.read_text().replace(":w5 a :Writer .", ""))
    assert "graphmend review" in cli("clean", books, "--out", out, *FAST).out
    assert listed(out, "suggested") >= set(LOST.values())
    assert (out / "tables/books.ttl").read_bytes() == books.read_bytes()

    def predict(*questions):
        pl.DataFrame(questions, TRIPLE, orient="row").write_csv(tmp_path / "questions.csv")
        text = cli("predict", tmp_path / "questions.csv", "--store", out / "graph", "--top", 1, "--format", "csv").out
        return pl.read_csv(io.StringIO(text))

    questions = [
        (*first[:2], ""),
        (EX + "nobody", first[1], ""),
        ("", *second[1:]),
        (f"<{typing[0]}>", "rdf:type", ""),
        second,
    ]
    answers = predict(*questions)
    assert answers.select("question", *TRIPLE).rows() == [(1, *first), (3, *second), (4, *typing), (5, *second)]
    assert answers.filter(pl.col("type") != RDF_TYPE)["confidence"].min() > 0.9

    decisions = pl.DataFrame([(*first, "accepted"), (*second, "rejected")], [*TRIPLE, "status"], orient="row")
    pl.concat([decisions, decisions.head(1).with_columns(end=pl.lit("other"))]).write_csv(tmp_path / "decided.csv")
    cli("decide", tmp_path / "decided.csv", "--store", out / "graph", error="Line 4: No run has listed this link")
    decisions.write_csv(tmp_path / "decided.csv")
    assert (
        "1 links were accepted and 1 rejected" in cli("decide", tmp_path / "decided.csv", "--store", out / "graph").out
    )
    answers = predict(*questions)
    assert not {first, second} & set(answers.filter(pl.col("question") < 5).select(TRIPLE).rows())
    assert answers["confidence"][-1] == 0

    cli("clean", books, "--out", out, *FAST, "--fix", "links")
    assert (listed(out, "accepted"), listed(out, "rejected")) == ({first}, {second})
    cli("undo", "--store", out / "graph")
    cli("export", "--store", out / "graph", "--out", tmp_path / "undone")
    assert (tmp_path / "undone/added.nt").read_text() == "<{}> <{}> <{}> .\n".format(*first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n", "start, type and end"),
        ("start,type,end\nx,knows,\n,knows,\n", "Question 2"),
        ("", "is empty"),
    ],
)
def test_questions_that_cannot_be_answered_are_refused(cli, books, tmp_path, text, message):
    cli("load", books, "--store", tmp_path / "graph")
    (tmp_path / "questions.csv").write_text(text)
    cli("predict", tmp_path / "questions.csv", "--store", tmp_path / "graph", error=message)


def friendships():
    """Both ways, but for the three that are lost."""
    rng = random.Random(0)
    pairs = sorted({tuple(sorted(rng.sample(range(1, 121), 2))) for _ in range(400)})
    both = [(f"p{a}", f"p{b}") for pair in pairs for a, b in (pair, pair[::-1])]
    lost = {both[10], both[301], both[600]}
    return [pair for pair in both if pair not in lost], lost


@pytest.mark.parametrize("library", [pd, pl])
def test_a_link_table_from_python_gains_its_rows(library, tmp_path):
    kept, lost = friendships()
    tables = {
        "people": library.DataFrame({"person_id": [f"p{n}" for n in range(1, 121)]}),
        "friends": library.DataFrame(dict(zip(("person_id", "friend_id"), zip(*kept, strict=True), strict=True))),
    }
    result = graphmend.clean(tables, only="links", fix="links", effort="fast", store=tmp_path / "graph")
    friends = result.data["friends"]
    assert list(zip(friends["person_id"], friends["friend_id"], strict=True)) == kept + sorted(lost)
    assert list(result.links["type"][:3]) == ["friends"] * 3
    start, end = min(lost)
    assert f"people {end} is linked by friends to people {start}." in repr(result.explain_link(start, "friends", end))
    answers = graphmend.predict([(*kept[0][:1], "friends", kept[0][1])], tmp_path / "graph")
    assert answers["confidence"].tolist() == [1]


def test_a_networkx_graph_gains_its_edges():
    kept, lost = friendships()
    graph = nx.DiGraph()
    graph.add_edges_from(kept, type="KNOWS")
    filled = graphmend.clean(graph, only="links", fix="links", effort="fast").data
    assert {(a, b): data for a, b, data in filled.edges(data=True) if not graph.has_edge(a, b)} == {
        pair: {"type": "KNOWS"} for pair in lost
    }


def test_ordinary_tables_have_no_links_to_find_or_predict(cli, shop, tmp_path):
    cli("clean", shop[0], "--out", tmp_path / "out", *FAST)
    assert pl.read_csv(tmp_path / "out/links.csv").is_empty()


def test_a_guest_graph_gains_links_only_with_apply(cli, neo4j_location, tmp_path):
    kept, lost = friendships()
    owner, out = Owner(neo4j_location), tmp_path / "out"
    owner.run("UNWIND range(1, 120) AS n CREATE (:Person {name: 'p' + n}), (:Town {name: 't' + n})")
    owner.run("UNWIND $pairs AS p MATCH (a {name: p[0]}), (b {name: p[1]}) CREATE (a)-[:KNOWS]->(b)", pairs=kept)
    owner.run("MATCH (n:Person) WHERE n.name =~ 'p[1-5]7' REMOVE n:Person")
    before, wanted = (
        owner.dump(),
        {(a, "KNOWS", b) for a, b in lost} | {(f"p{n}7", ":LABEL", "Person") for n in range(1, 6)},
    )
    options = ("clean", "--store", neo4j_location, "--out", out, *FAST, "--fix", "links", "--min-confidence", 0.6)
    cli(*options)
    assert not listed(out, "applied")
    cli(*options, "--apply")
    applied = listed(out, "applied")
    assert len(lost) < len(applied & wanted) == len(applied)
    added = owner.run("MATCH (a:Person)-[r {_inferred: true}]->(b:Person) RETURN a.name, b.name")
    assert (set(added), owner.one("MATCH (n:Person) RETURN count(n)")) == (lost, 115 + len(applied) - len(lost))
    cli(*options, "--apply")
    assert listed(out, "applied") == applied, "a second run finds the same, and adds none twice"
    (tmp_path / "questions.csv").write_text("end;type;start\n;KNOWS;p1\n")
    assert json.loads(cli("predict", tmp_path / "questions.csv", "--store", neo4j_location, "--format", "json").out)
    cli("undo", "--purge", "--store", neo4j_location)
    assert owner.dump() == before
    owner.driver.close()


def test_a_relationship_that_the_rules_speak_against_is_listed_as_an_error(cli, tmp_path):
    path = rdf.write_turtle(tmp_path / "books.ttl", [*rdf.library(), ":b1 :author :b2 ."])
    cli("clean", path, "--out", tmp_path / "out", "--only", "errors", "--fix", "errors", "--effort", "fast")
    suspects = pl.read_csv(tmp_path / "out/repairs.csv").filter(pl.col("doubt") >= 0.5)
    assert suspects.select("key", "column", "old").rows() == [(EX + "b1", EX + "author", EX + "b2")]
    assert (tmp_path / "out/tables/books.ttl").read_bytes() == path.read_bytes()
    assert not (tmp_path / "out/links.csv").exists()
    suspects.with_columns(status=pl.lit("rejected")).write_csv(tmp_path / "decided.csv")
    assert "1 rejected" in cli("decide", tmp_path / "decided.csv", "--store", tmp_path / "out/graph").out
    assert "No known value seems" in cli("clean", path, "--out", tmp_path / "out", "--only", "errors").out


def test_a_table_that_names_both_ends_is_evidence_for_a_link_table(cli, tmp_path):
    rng = random.Random(0)
    pairs = rng.sample([(f"c{customer}", f"p{product}") for customer in range(40) for product in range(60)], 300)
    tables = {
        "customers": [{"customer_id": f"c{number}"} for number in range(40)],
        "products": [{"product_id": f"p{number}"} for number in range(60)],
        "orders": [{"order_id": n, "buyer": c, "item": p} for n, (c, p) in enumerate(pairs * 2, 1)],
        "bought": [{"customer_id": customer, "product_id": product} for customer, product in pairs[8:]],
    }
    cli("clean", data.write_tables(tmp_path / "in", tables), "--out", tmp_path / "out", *FAST, "--fix", "links")
    assert listed(tmp_path / "out", "applied") == {(customer, "bought", product) for customer, product in pairs[:8]}
    assert all(reason.startswith("orders ") for reason in pl.read_csv(tmp_path / "out/links.csv")["reason"])
