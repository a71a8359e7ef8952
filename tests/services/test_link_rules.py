"""Listing, disabling and adding rules about links."""

import io

import polars as pl
import pytest

from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.store import open_store
from graphmend.rule_miner.links import firing
from graphmend.rule_miner.links.network import Network
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.kinds.links import numbered_graph
from tests.graph_schema.test_link_rules import RULES, TURTLE
from tests.support import rdf
from tests.support.rdf import EX
from tests.support.servers import slow_on_neo4j

FAST = ("--only", "links", "--effort", "fast")
OWN = 'FOR (x)-[:author]->(a) IF a.name = "Writer 3" THEN (a)-[:wrote]->(x)'


def rules(cli, store, *options):
    return pl.read_csv(io.StringIO(cli("rules", "--store", store, "--format", "csv", *options).out), infer_schema=False)


@pytest.fixture
def people(cli, tmp_path):
    (tmp_path / "people.ttl").write_text(TURTLE)
    cli("load", tmp_path / "people.ttl", "--store", tmp_path / "graph")
    return tmp_path / "graph"


def test_a_rule_fires_where_its_cypher_does(people):
    with open_store(str(people)) as store:
        prepared = prepare_graph(store)
    for text, wanted in RULES.items():
        rule = parse_any_rule(text)
        network = Network(numbered_graph(prepared, [rule]).graph)
        predicate, starts, ends, matches = firing.fired_by(network, rule)
        new = matches.filter(~network.has(2 * predicate, starts, ends))
        concluded = sorted(type(rule)((), (), (), rule.then).variables)
        found = {" ".join(network.names[node].removeprefix(EX) for node in row) for row in new[concluded].rows()}
        assert found == wanted, text


def test_a_rule_that_does_not_fit_is_refused(cli, people, tmp_path, monkeypatch):
    monkeypatch.setattr(firing, "MOST_MATCHES", 10)
    for text, message in {
        "FOR (x)-[:likes]->(y) THEN (x)-[:knows]->(y)": "line 1: the graph has no relationship likes",
        "FOR (x)-[:knows]->(y) THEN (x)-[:likes]->(y)": "has no likes that could gain links",
        "FOR (x:Robot) THEN (x:Author)": "no node has the label Robot",
        "FOR (x), (y) THEN (x)-[:knows]->(y)": "over 10 matches",
    }.items():
        (tmp_path / "own.rules").write_text(text)
        cli("rules", "--store", people, "--add", tmp_path / "own.rules", error=message)


@slow_on_neo4j
def test_rules_are_listed_disabled_and_added_and_stay_so(cli, location, tmp_path):
    books = rdf.write_turtle(tmp_path / "books.ttl", [line for line in rdf.library() if line != ":w3 :wrote :b6 ."])

    def applied():
        cli("clean", books, "--out", tmp_path / "out", "--store", location, *FAST, "--fix", "links")
        return pl.read_csv(tmp_path / "out/links.csv", infer_schema=False).filter(status="applied")

    [cited] = applied()["rule"]
    [mined] = rules(cli, location).filter(text=cited)["id"]
    (tmp_path / "own.rules").write_text(OWN)
    assert rules(cli, location, "--disable", mined)["origin", "enabled"].rows() == [("mined", "false")]
    assert applied().is_empty()
    added = rules(cli, location, "--add", tmp_path / "own.rules")
    assert added["origin", "violations"].rows() == [("user", "1")]
    cli("load", rdf.write_turtle(tmp_path / "other.ttl", [":a :likes :b ."]), "--store", location, "--replace")
    cli("load", books, "--store", location, "--replace")
    lines = applied()
    assert set(lines["rule", "end"].rows()) == {(OWN, EX + "b6")}
    assert EX + "w3" in lines["reason"][0]
    rules(cli, location, "--enable", mined, "--disable", added["id"][0])
    assert applied()["rule"].to_list() == [cited]
