import re

import pytest

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.link_words import link_rule_in_words
from graphmend.graph_schema.rules.parser import parse_any_rule, parse_rule
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.link_cypher import missing_links_cypher

TURTLE = """@prefix : <http://example.org/> .
:ann a :Person, :Author ; :knows :bo, :cy ; :wrote :emma ; :town "Leeds" ; :tags "a", "b" .
:bo a :Person ; :knows :ann ; :wrote :kim ; :town "Leeds" ; :tags "a", "c" .
:cy a :Person ; :town "York" .
"""
RULES = {
    "FOR (y)-[:knows]->(x) THEN (x)-[:knows]->(y)": {"cy ann"},
    "FOR (x)-[:knows]->(a)-[:knows]->(y) THEN (x)-[:knows]->(y)": {"bo cy"},
    "FOR (x)-[:wrote]->(a) THEN (x:Author)": {"bo"},
    'FOR (x:Author), (y) IF id(y) = "http://example.org/kim" THEN (x)-[:wrote]->(y)': {"ann kim"},
    "FOR (a)-[:wrote]->(y), (x) IF x.town = a.town THEN (x)-[:wrote]->(y)": {"ann kim", "bo emma"},
    'FOR (x) IF x.town = "Leeds" THEN "b" IN x.tags': {"bo"},
    'FOR (x) IF "c" IN x.tags THEN (x:Author)': {"bo"},
    "FOR (x) IF known(x.town) THEN (x:Author)": {"bo", "cy"},
    "FOR (a)-[:knows]->(y), (x) IF overlap(x.tags, a.tags) THEN (x)-[:knows]->(y)": {"bo cy"},
    "FOR (x)-[:knows]->(a) THEN a.tags IN x.tags": {"ann bo", "bo ann"},
}


@pytest.mark.parametrize("text", [*RULES, 'FOR (x:`a b`) IF x.in = true THEN date("2020-01-02") IN x.`if`'])
def test_a_rule_about_links_parses_back_and_has_words(text):
    assert rule_text(parse_any_rule(text)) == text
    words = link_rule_in_words(parse_any_rule(text), {})
    assert all(name in words for name in re.findall(r"(?<=\[:)\w+|(?<=[xa]\.)\w+", text))
    assert not re.search(r"(?i)\b[xy]\b", words)
    with pytest.raises(RuleError, match="concludes a link"):
        parse_rule(text)


def test_its_cypher_lists_what_the_graph_lacks(cli, location, tmp_path):
    (tmp_path / "people.ttl").write_text(TURTLE)
    cli("load", tmp_path / "people.ttl", "--store", location)
    with open_store(location, read_only=True) as store:
        schema = read_catalog(store).schema
        for text, lacking in RULES.items():
            rows = store.run(missing_links_cypher(parse_any_rule(text), schema, store.dialect))
            assert {" ".join(node["uri"].split("/")[-1] for node in row) for row in rows} == lacking, text


def test_its_cypher_goes_through_a_link_table(cli, location, tmp_path):
    files = {"films": "film_id,title\n1,A\n2,B\n", "actors": "actor_id,name\n7,C\n8,D\n"}
    for name, text in (files | {"roles": "film_id,actor_id\n1,7\n1,8\n2,7\n"}).items():
        (tmp_path / f"{name}.csv").write_text(text)
    cli("load", *tmp_path.glob("*.csv"), "--store", location)
    for text in (
        "FOR (x)-[:roles]->(a)<-[:roles]-(b)-[:roles]->(y) THEN (x)-[:roles]->(y)",
        'FOR (x:films), (y:actors) IF id(y) = "8" THEN (x)-[:roles]->(y)',
    ):
        with open_store(location, read_only=True) as store:
            rows = store.run(missing_links_cypher(parse_any_rule(text), read_catalog(store).schema, store.dialect))
            assert [(film["title"], actor["name"]) for film, actor in rows] == [("B", "D")]
