"""Cypher counts in each kind of store what the miner counts in a snapshot of it."""

import random
from collections import Counter
from functools import partial

import polars as pl
import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import create_graph
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.queries import counting, groups, patterns
from graphmend.graph_schema.store.queries.counting import count_dependency
from graphmend.graph_schema.store.queries.evidence import Evidence
from graphmend.graph_schema.store.queries.violations import violations_cypher
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.rule_search import counted_in_store, mine_rules
from tests.rule_miner import oracle
from tests.support.cells import decided
from tests.support.graphs import frozen
from tests.support.guest import Owner
from tests.support.repairs import repair

PAIR, HOME = "FOR (x:Person), (y:Person)", "FOR (x:Person)-[:LIVES_IN]->(t:Town)"
FRIENDS = "FOR (x:Person)-[k:KNOWS]->(y:Person)"
TEXTS = [
    'FOR (x:Person) IF x->LIVES_IN = "q" THEN edit(x.name, "abd") <= 1',
    'FOR (x:Person) IF days(x.born, date("2020-02-01")) <= 1 THEN month(x.born) = 2',
    f"{HOME} THEN diff(x.age, t.age + x.size / 2) <= 1",
    f"{HOME} IF x.age = 2 THEN diff(t.age, count(*)) <= 2",
    f"{FRIENDS} IF x->LIVES_IN = y->LIVES_IN THEN x.age = y.age",
    f"{FRIENDS} IF k.since = 1 THEN y.age = sum(k.since * x.age)",
    f"{PAIR} IF x.age = y.age AND left(x.nick, 1) = left(y.nick, 1) THEN x.name = y.name",
    f"{PAIR} IF x.born = y.born THEN x->LIVES_IN = y->LIVES_IN",
    f"{PAIR} THEN x.size = y.size",
    f"{PAIR} IF x.name = y.nick THEN x.age = y.size",
    f'{PAIR} IF x.name = y.nick AND y->LIVES_IN = "p" THEN x.age = y.age',
    f"{HOME}<-[:LIVES_IN]-(y:Person) THEN x.nick = y.nick",
    f"{FRIENDS}-[j:KNOWS]->(z:Person) IF k.since = j.since THEN x.name = z.nick",
]


def copy_as_owner(store, graph):
    """With a label that splits the people, and a person in two towns."""
    people, towns = (graph.frames[label].drop("_row") for label in ("Person", "Town"))
    store.run("UNWIND $rows AS row CREATE (t:Town) SET t = row", rows=towns.rename({"code": "id"}).to_dicts())
    store.run("UNWIND $rows AS row CREATE (p:Person) SET p = row", rows=people.to_dicts())
    store.run("MATCH (p:Person), (t:Town {id: p.town}) CREATE (p)-[:LIVES_IN]->(t) REMOVE p.town")
    starts, ends = (people["id"].gather(graph.parents[end]) for end in graph.schema.tables["KNOWS"].ends)
    knowing = "MATCH (a:Person {id: a_id}), (b:Person {id: b_id}) CREATE (a)-[:KNOWS {since: since}]->(b)"
    store.each(pl.DataFrame({"a_id": starts, "b_id": ends, "since": graph.frames["KNOWS"]["since"]}), knowing)
    store.run("UNWIND range(100, 109) AS id CREATE (:Person:Robot {id: id, age: 1, name: 'ab', volts: 5})")
    store.run("MATCH (p:Person {id: 11}), (t:Town) CREATE (p)-[:LIVES_IN]->(t)")
    store.run("MATCH (p:Person {id: 12}) SET p.age = 'old', p.size = 0.0 / 0.0")


def mend(store, rng):
    """Fill every hole of some properties, accept a third of those values, and repair a few known ones."""
    snapshot = prepare_graph(store).snapshot
    link, filled = snapshot.schema.foreign_keys[0].columns[0], []
    for field in [*(Field("Person", name) for name in (link, "name", "age", "born")), Field("KNOWS", "since")]:
        known = snapshot.values(field).drop_nulls().to_list()
        keys = dict(enumerate(snapshot.keys(field.label, range(len(snapshot.rows(field.label)))), 1))
        filled.append(decided({field: {at + 1: rng.choice(known) for at in snapshot.holes(field).tolist()}}, keys=keys))
    write_decisions(store, snapshot.schema, Run.start("{}"), pl.concat(filled))
    chosen = read_decisions(store, snapshot.schema).gather_every(3)
    reviews.decide(
        store, snapshot.schema, chosen.with_columns(new_status=pl.lit(Status.ACCEPTED), new_value="value"), "now"
    )
    known = snapshot.values(Field("Person", "age")).is_not_null().arg_true().to_list()
    repair(store, {("Person", at + 1, "age"): 7 for at in rng.sample(known, 4)})


@pytest.fixture(params=["embedded", "neo4j", "neo4j-guest"])
def mended(request, tmp_path):
    """A store with a random graph, in which graphmend and a person have written. One name is a placeholder."""
    location = str(tmp_path / "store") if request.param == "embedded" else request.getfixturevalue("neo4j_location")
    graph = oracle.random_graph(request.param_index, people=60)
    graph.frames["Person"] = graph.frames["Person"].with_columns(pl.col("name").replace("hen", "unknown"))
    with open_store(location, create=True) as store:
        if request.param == "neo4j-guest":
            copy_as_owner(store, graph)
        else:
            create_graph(store, graph, Config(), "digest", [])
        mend(store, random.Random(request.param_index))
        yield store


def test_rules_and_patterns_count_as_in_a_snapshot(mended, monkeypatch):
    prepared = prepare_graph(mended)
    schema = prepared.snapshot.schema
    evidence = Evidence(mended, schema, prepared.placeholders)
    assert len(prepared.placeholders)
    assert set(evidence.behind_tags(Field("Person", "age"))["is_accepted"]) == {True, False}
    taken = []

    def noting_ranges(*arguments):
        taken.append([])
        for test in groups.ranges(*arguments):
            taken[-1].append(test)
            yield test

    monkeypatch.setattr(counting, "ranges", noting_ranges)
    for at_once, texts in ((groups.GROUPS_AT_ONCE, TEXTS), (7, [TEXTS[5], TEXTS[6], TEXTS[10]])):
        monkeypatch.setattr(groups, "GROUPS_AT_ONCE", at_once)
        for text in texts:
            [dependency] = parse_rule(text).dependencies
            expected = agreement(plan(schema, dependency), prepared.graph).counts
            assert expected.support, text
            assert count_dependency(mended, schema, evidence, dependency) == pytest.approx(expected), text

    assert any(len(tests) > 1 for tests in taken), "no count was made in ranges"

    in_memory = partial(count_in_snapshot, prepared.snapshot)
    monkeypatch.setattr(patterns, "SAMPLED_MATCHES", 2)
    counter = patterns.PatternCounter(mended, schema)
    for shape in frequent_shapes(schema, in_memory)[::12]:
        assert counter.count(shape) == in_memory(shape), shape
        assert 5 <= counter.count(shape, enough=5) <= in_memory(shape), shape


def test_a_guests_own_types_labels_and_keyless_nodes_count_and_are_listed(neo4j_location):
    owner = Owner(neo4j_location)
    with owner.driver, open_store(neo4j_location) as store:
        owner.build()
        owner.run("MATCH (n:Person {id: 7}) SET n.tags = ['odd'], n.place = point({latitude: 1, longitude: 2})")
        prepared = prepare_graph(store)
        schema, [desk] = prepared.snapshot.schema, prepared.snapshot.keys("Desk", [0])
        spelled = [
            prepared.snapshot.values(Field("Person", name))[0].replace("\\", "\\\\").replace('"', '\\"')
            for name in ("tags", "place", "seen")
        ]
        for text in [
            f'FOR (x:Person) IF x.tags = "{spelled[0]}" AND x.seen = "{spelled[2]}" THEN x.place = "{spelled[1]}"',
            f'FOR (x:Person) IF x.floor = 0 THEN x->SEATS_reversed = "{desk}"',
            "FOR (x:Manager), (y:Manager) IF x->SEATS_reversed = y->SEATS_reversed THEN x.codes = y.codes",
            f"{PAIR} IF x.notice = y.notice THEN x.tags = y.tags",
        ]:
            rule = parse_rule(text)
            expected = agreement(plan(schema, rule.dependencies[0]), prepared.graph)
            assert expected.counts.support, text
            assert count_dependency(store, schema, Evidence(store, schema), rule.dependencies[0]) == pytest.approx(
                expected.counts
            )
            names, listed = store.query(violations_cypher(store, schema, rule))
            assert len(listed) == expected.violations, text
        assert names == ["x_key", "y_key"]
        assert Counter(key for pair in listed for key in pair)[7] == len(listed) > 0


def test_rules_from_a_sample_get_the_whole_graphs_counts_or_go(tmp_path):
    rows = range(600)
    columns = {"zone": [f"z{n % 20}" for n in rows], "serial": [n * 7919 % 601 for n in rows]}
    columns["exact"] = [f"e{n % 20 % 3}" for n in rows]
    columns["nearly"] = [f"n{n if n == 599 else n % 2}" for n in rows]
    columns["lost"] = [f"l{n if n > 400 else n % 20 // 10}" for n in rows]
    own = RuleRecord(parse_rule('FOR (x:T) THEN x.zone = "z0"'), Strength(1, 0, 0.2), Origin.USER)
    sample = frozen(T={name: values[:300] for name, values in columns.items()})
    mined = mine_rules(sample, [own]).rules
    by_zone = "FOR (x:T), (y:T) IF x.zone = y.zone THEN "
    assert f"{by_zone}x.exact = y.exact AND x.nearly = y.nearly AND x.lost = y.lost" in [
        rule_text(r.rule) for r in mined
    ]
    with open_store(str(tmp_path / "store"), create=True) as store:
        create_graph(store, frozen(T=columns).snapshot, Config(), "digest", [])
        counted = {rule_text(r.rule): r.strength for r in counted_in_store(store, sample, mined)}
    assert {
        text.removeprefix(by_zone): (of.support, of.violations) for text, of in counted.items() if by_zone in text
    } == {
        "x.exact = y.exact": (20 * 30 * 29, 0),
        "x.nearly = y.nearly": (20 * 30 * 29, 2 * 29),
    }
    assert counted[rule_text(own.rule)].violations == 570


def test_a_written_link_is_left_out_in_the_middle_of_a_long_pattern(tmp_path):
    rng = random.Random(0)
    lands, halls = rng.choices("ab", k=20), rng.choices(range(20), k=200)
    graph = frozen(
        land={"land_id": list("abcde")},
        hall={"hall_id": range(20), "land_id": lands},
        show={"hall_id": [None] * 7 + halls[7:], "land_id": [lands[hall] for hall in halls]},
    ).snapshot
    pattern = "(x:show)-[:HAS_LAND]->(a:land), (x)-[:HAS_HALL]->(h:hall)-[:HAS_LAND]->(b:land)"
    [dependency] = parse_rule(f"FOR {pattern} THEN id(a) = id(b)").dependencies
    with open_store(str(tmp_path / "store"), create=True) as store:
        create_graph(store, graph, Config(), "digest", [])
        filled = decided({Field("show", "hall_id"): dict(enumerate(halls[:7], 1))})
        write_decisions(store, graph.schema, Run.start("{}"), filled)
    with open_store(str(tmp_path / "store")) as store:
        assert count_dependency(store, graph.schema, Evidence(store, graph.schema), dependency)[:2] == (193, 193)
