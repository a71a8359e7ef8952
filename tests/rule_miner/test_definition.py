"""The miner, and the Cypher that it prints, against a brute-force reading of the definition."""

from collections import Counter
from functools import partial

import pytest

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.profile import profile
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Total
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store.catalog import create_graph
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.graph_schema.store.queries.patterns import PatternCounter
from graphmend.graph_schema.store.queries.violations import violations_cypher
from graphmend.rule_miner.matching import agreement as agreement_module
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.mining import mine
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.rule_miner.patterns.terms import RuleBuilder
from graphmend.rule_miner.search import equalities
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.services.jobs.rule_search import frequent_shapes_in
from tests.rule_miner import oracle

PAIR = "FOR (x:Person), (y:Person)"
HOME = "FOR (x:Person)-[:LIVES_IN]->(t:Town)"
FRIENDS = "FOR (x:Person)-[k:KNOWS]->(y:Person)"
RULES = {
    "attribute and constant": [
        'FOR (x:Person) IF x.age = 2 THEN edit(x.name, "abd") <= 1',
        'FOR (x:Person) IF days(x.born, date("2020-02-01")) <= 1 THEN month(x.born) = 2',
        f"{FRIENDS} IF k.since = 2 THEN diff(y.size, 0.1) <= 0.2",
    ],
    "two attributes": [
        f"{PAIR} IF x.age = y.age THEN x.name = y.name",
        f"{PAIR} IF x.name = y.nick THEN x.age = y.size",
        f"{PAIR} IF edit(x.name, y.name) <= 2 AND left(x.nick, 1) = left(y.nick, 1) THEN diff(x.size, y.size) <= 0.1",
        f"{PAIR} IF token(x.name, y.name) <= 0.5 THEN days(x.born, y.born) <= 1",
        f"{HOME} THEN x.age = t.age + x.size / 2",
        f"{HOME}, (y:Person)-[:LIVES_IN]->(u:Town) "
        "IF km(point(t.lat, t.lon), point(u.lat, u.lon)) <= 120 THEN x.age = y.age",
        f"{FRIENDS}-[j:KNOWS]->(z:Person) IF k.since = j.since THEN x.name = z.nick",
    ],
    "entity and constant": [f'{HOME} IF id(t) = "p" THEN x.age = 1', f"{FRIENDS} IF k.since = 1 THEN id(y) = 12"],
    "two entities": [
        f"{PAIR} IF x.name = y.name THEN id(x) = id(y)",
        "FOR (t:Town)<-[:LIVES_IN]-(x:Person)-[k:KNOWS]->(y:Person)-[:LIVES_IN]->(u:Town) THEN id(t) = id(u)",
        f"{HOME}<-[:LIVES_IN]-(y:Person) THEN x.nick = y.nick",
    ],
    "relation and constant": [
        'FOR (x:Person) IF x->LIVES_IN = "q" THEN x.age = 3',
        'FOR (x:Person) IF x.age = 1 THEN x->LIVES_IN = "p"',
    ],
    "two relations": [
        f"{PAIR} IF x.age = y.age THEN x->LIVES_IN = y->LIVES_IN",
        f"{FRIENDS} IF x->LIVES_IN = y->LIVES_IN THEN x.age = y.age",
    ],
}
TEXTS = [text for texts in RULES.values() for text in texts]


def counts(graph, dependency):
    """Support and violations by the definition. A row that is compared with itself is no support."""
    found = oracle.judged(graph, dependency)
    if (fitted := plan(graph.schema, dependency)).is_mirror:
        first, second = (var for var, place in fitted.places.items() if not place.path)
        found = [(match, verdict) for match, verdict in found if match[first] != match[second]]
    return len(found), sum(not verdict for _, verdict in found)


@pytest.mark.parametrize("text", TEXTS)
def test_support_and_violations_follow_the_definition(text):
    [dependency] = parse_rule(text).dependencies
    violations = 0
    for seed in range(12):
        graph = oracle.random_graph(seed, people=7)
        measured = agreement(plan(graph.schema, dependency), EncodedGraph(graph))
        assert (measured.matches.sum(), measured.violations) == counts(graph, dependency)
        violations += measured.violations
    assert violations


def test_each_store_finds_the_same_matches_and_violations(store):
    graph = oracle.random_graph(int(store.is_shared))
    create_graph(store, graph, Config(), "digest", [])
    stored = EncodedGraph(read_snapshot(store, graph.schema))
    for text in TEXTS:
        [dependency] = parse_rule(text).dependencies
        assert agreement(plan(graph.schema, dependency), stored).violations == counts(graph, dependency)[1], text
        broken = [match for match, verdict in oracle.judged(graph, dependency) if not verdict]
        expected = Counter(
            tuple(oracle.row_of(graph, match[node.var]) for node in dependency.pattern.nodes) for match in broken
        )
        assert Counter(store.query(violations_cypher(store, graph.schema, parse_rule(text)))[1]) == expected, text

    people, towns = graph.frames["Person"], graph.frames["Town"]
    ages = {code: people.filter(town=code)["age"] for code in towns["code"]}
    wrong = [
        (row,)
        for row, code, age in towns.select("_row", "code", "age").rows()
        if age and len(ages[code]) and not ages[code].has_nulls() and ages[code].sum() != age
    ]
    assert wrong
    total = parse_rule(f"{HOME} THEN t.age = sum(x.age)")
    assert sorted(store.query(violations_cypher(store, graph.schema, total))[1]) == wrong
    assert agreement(plan(graph.schema, total.dependencies[0]), stored).violations == len(wrong)


def test_each_store_counts_patterns_as_the_definition_does(store):
    graph = oracle.random_graph(0, people=6)
    create_graph(store, graph, Config(), "digest", [])
    count = PatternCounter(store, graph.schema).count
    shapes = frequent_shapes_in(store, graph.schema)
    assert shapes == frequent_shapes(graph.schema, partial(count_in_snapshot, graph))
    assert any(shape.meet for shape in shapes)
    for shape in shapes[:: 4 if store.is_shared else 1]:
        builder = RuleBuilder(graph.schema, *shape.roots)
        if shape.meet:
            builder.meet(shape.left, shape.right)
        else:
            builder.var(0, shape.left), builder.var(0, shape.right)
        pattern = builder.dependency([], None).pattern
        assert count(shape) == len(list(oracle.matches(graph, pattern))), shape


@pytest.mark.parametrize("seed", range(4))
def test_mined_rules_hold_as_they_claim(seed, monkeypatch):
    for module in (agreement_module, equalities):  # graphs this small have only chance rules
        monkeypatch.setattr(module, "LEAST_SURPRISE", 0.5)
    graph = oracle.random_graph(seed, people=6)
    shapes = [shape for shape in frequent_shapes(graph.schema, lambda shape: 100) if len(shape.left + shape.right) <= 2]
    records = mine(
        Search(
            EncodedGraph(graph),
            profile(graph, Config()),
            shapes,
            options=MiningOptions(least_share=0.7, rules_per_property=2),
        )
    )
    assert records
    for record in records:
        assert parse_rule(rule_text(record.rule)) == record.rule
        [dependency] = record.rule.dependencies
        if not isinstance(dependency.then.right, Total) and len(dependency.pattern.nodes) <= 4:
            assert (record.strength.support, record.strength.violations) == counts(graph, dependency), rule_text(
                record.rule
            )
