"""What the search finds, and what it leaves out."""

import datetime as dt
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.text import rule_text
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services.jobs.rule_search import mine_rules
from tests.rule_miner import oracle
from tests.support import graphs


def mined(graph, **options):
    records = mine_rules(graph, [], MiningOptions(**options)).rules
    return [rule_text(record.rule.of(dependency)) for record in records for dependency in record.rule.dependencies]


@pytest.mark.parametrize("seed", range(5))
def test_planted_rules_are_recovered_under_noise(seed):
    texts = mined(graphs.frozen(t=oracle.planted(seed, noise=0.02)))
    assert "FOR (x:t), (y:t) IF x.zone = y.zone THEN x.area = y.area" in texts
    assert "FOR (x:t), (y:t) IF x.kind = y.kind AND x.shift = y.shift THEN x.crew = y.crew" in texts
    assert "FOR (x:t) THEN x.amount = x.count * x.price" in texts
    assert any("IF diff(x.height, y.height) <=" in text and "THEN diff(x.echo, y.echo) <=" in text for text in texts)


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_columns_give_no_rules(seed):
    table = oracle.planted(seed).with_columns(rare=pl.Series(["usual"] * 570 + ["rare"] * 30))
    assert (
        mined(graphs.frozen(t=pl.DataFrame([column.shuffle(100 * seed + i) for i, column in enumerate(table)]))) == []
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_cover_of_exact_dependencies_is_complete_and_minimal(seed):
    rng = np.random.default_rng(seed)
    columns = [rng.integers(0, 5, 1_500) for _ in range(3)]
    for _ in range(3):
        first, second = rng.choice(len(columns), 2)
        columns.append(rng.integers(0, 5, (5, 5))[columns[first], columns[second]])
    table = pl.DataFrame({f"c{i}": [f"c{i}v{value}" for value in column] for i, column in enumerate(columns)})
    records = mine_rules(graphs.frozen(t=table), [], MiningOptions(least_share=1, rules_per_property=99)).rules
    dependencies = [d for record in records for d in record.rule.dependencies if len(d.pattern.nodes) == 2]
    cover = [({constraint.left.name for constraint in d.given}, d.then.left.name) for d in dependencies]

    def closure(names, rules):
        reached = {then for given, then in rules if given <= names} | names
        return names if reached == names else closure(reached, rules)

    for names in (set(chosen) for size in (1, 2, 3) for chosen in combinations(table.columns, size)):
        determined = {
            other for other in table.columns if table.n_unique([*{*names, other}]) == table.n_unique([*names])
        }
        assert closure(names, cover) == determined
    assert not any(then in closure(given, [rule for rule in cover if rule != (given, then)]) for given, then in cover)


def test_rules_over_links_dates_and_shared_neighbours_are_found():
    rng = np.random.default_rng(0)
    days = [dt.date(2000, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(0, 9_000, 60)]
    entries = pl.DataFrame(
        [(race, driver) for race in range(1, 61) for driver in range(1, 9)], ["race_id", "driver_id"], orient="row"
    )
    entries = entries.filter(rng.random(480) < 0.7)
    entries = entries.with_columns(car=pl.Series(rng.integers(1, 99, len(entries))))
    entries = entries.vstack(entries[:1])  # so that neither table has a key for the other to link to
    starters = entries.group_by("race_id").len().sort("race_id")["len"].cast(pl.Int64)
    races = {"race_id": range(1, 61), "day": days, "season": [day.year for day in days], "starters": starters}
    texts = mined(
        graphs.frozen(
            race=races,
            driver={"driver_id": range(1, 9)},
            entry=entries,
            result=entries.rename({"car": "kart"}),
        )
    )
    assert "FOR (x:race) THEN x.season = year(x.day)" in texts
    assert "FOR (x:entry)-[:HAS_RACE]->(race:race) THEN race.starters = count(*)" in texts
    assert any("<-[:HAS_DRIVER]-(y:result) IF x->HAS_RACE = y->HAS_RACE THEN x.car = y.kart" in text for text in texts)


def test_properties_of_relationships_are_mined():
    graph = oracle.random_graph(0, people=200)
    ages = graph.frames["Person"]["age"].gather(graph.parents[graph.schema.tables["KNOWS"].ends[1]])
    graph.frames["KNOWS"] = graph.frames["KNOWS"].with_columns(since=ages)
    frozen = replace(
        graphs.frozen(t={"a": [1]}), snapshot=graph, shapes=frequent_shapes(graph.schema, lambda shape: 100)
    )
    assert "FOR (start:Person)-[x:KNOWS]->(end:Person) THEN x.since = end.age" in mined(frozen)


def test_a_hub_with_a_million_neighbours_is_counted_and_not_paired():
    size = 1_000_000
    hubs = np.append(np.ones(size, np.int64), 2)
    graph = graphs.frozen(
        hub={"hub_id": [1, 2]}, spoke={"hub_id": hubs, "colour": np.append(np.zeros(size - 1, np.int64), [5, 5])}
    )
    strength = graphs.rule(
        graph, "FOR (x:spoke)-[:HAS_HUB]->(h:hub)<-[:HAS_HUB]-(y:spoke) THEN x.colour = y.colour"
    ).strength
    assert (strength.support, strength.violations) == (size * (size - 1), 2 * (size - 1))


def test_a_search_that_is_cut_short_says_what_it_left():
    notes = mine_rules(graphs.frozen(t=oracle.planted(0)), [], MiningOptions(budget=0.01)).notes
    assert any("budget ended among the premises" in note and "were not searched" in note for note in notes)


def test_a_users_own_distance_is_mined(tmp_path):
    from graphmend.rule_miner.matching.distances import register_file

    (tmp_path / "mine.py").write_text("def clock(a, b):\n    return min((a - b) % 360, (b - a) % 360)\n")
    register_file(tmp_path / "mine.py")
    angle = np.random.default_rng(0).uniform(0, 360, 300).round(1)
    graph = graphs.frozen(t={"angle": angle, "north": np.cos(np.radians(angle)).round(3)})
    assert any(
        "IF clock(x.angle, y.angle) <=" in text
        for text in mined(graphs.configured(graph, Field("t", "angle"), distance="clock"))
    )
