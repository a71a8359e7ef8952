"""Formulas over times of day and dates: mined, solved for each cell, and in Cypher."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.rules.words import in_words
from graphmend.graph_schema.store.catalog import create_graph
from graphmend.graph_schema.store.queries.violations import violations_cypher
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.expectation import expectations
from graphmend.rule_miner.matching.plan import plan
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph
from tests.support.graphs import numbered, table_of

ROWS = 300
MIDNIGHT = dt.datetime(2024, 2, 27)
SPELLINGS = {
    "517": lambda time: time.hour * 100 + time.minute,
    "5:17": lambda time: f"{time.hour}:{time:%M}",
    "0517": lambda time: f"{time:%H%M}",
    "05:17:00": lambda time: f"{time:%H:%M:%S}",
    "5:17 AM": lambda time: f"{time:%I:%M %p}".lstrip("0"),
    "datetime": lambda time: time,
}


def trips(spelling):
    rng = np.random.default_rng(0)
    planned, delay = rng.integers(0, 1440, ROWS), rng.integers(-30, 900, ROWS)

    def spelled(minutes):
        return [SPELLINGS[spelling](MIDNIGHT + dt.timedelta(minutes=int(minute))) for minute in minutes]

    return {"planned": spelled(planned), "actual": spelled(planned + delay), "delay": delay}


def stays(added):
    rng = np.random.default_rng(0)
    first, nights = rng.integers(0, 700, ROWS), rng.integers(0, 60, ROWS)
    came, left = ([MIDNIGHT.date() + dt.timedelta(int(day)) for day in days] for days in (first, first + nights))
    return {"came": came, "went": left, "days": nights + added}


def graph_of(columns):
    frame = numbered(columns)
    return Snapshot(Schema({"T": table_of("T", frame)}), {"T": frame}, {})


@pytest.mark.parametrize("columns", [*map(trips, SPELLINGS), stays(0), stays(1)], ids=[*SPELLINGS, "nights", "days"])
def test_a_span_is_mined_and_gives_back_each_of_its_cells(columns):
    prepared = PreparedGraph.of(graph_of(columns), Config())
    [record] = [record for record in mine_rules(prepared, []).rules if "_between" in rule_text(record.rule)]
    assert record.strength.is_binding
    assert parse_rule(rule_text(record.rule)) == record.rule
    solved = list(expectations(plan(prepared.snapshot.schema, record.rule.dependencies[0])))
    assert {way.field.name for way in solved} == set(columns)
    hidden = np.arange(0, ROWS, 3)
    for way in solved:
        votes = way.votes(prepared.graph.hiding(way.field, hidden), hidden)
        assert votes.values.series().to_list() == list(columns[way.field.name][::3])


@pytest.mark.parametrize(
    ("spelling", "minutes", "text"),
    [
        ("datetime", 30 * 1440, "days_between(x.start, x.stop) = 30"),
        ("5:17", -120, "hours_between(x.stop, x.start) = 2"),
        ("517", 45, "minutes_between(x.start, x.stop) = 45"),
    ],
)
def test_a_fixed_span_gives_either_time(spelling, minutes, text):
    starts = [MIDNIGHT + dt.timedelta(minutes=int(n)) for n in np.random.default_rng(0).permutation(1440)[:ROWS]]
    times = {"start": starts, "stop": [start + dt.timedelta(minutes=minutes) for start in starts]}
    truth = pl.DataFrame({name: list(map(SPELLINGS[spelling], column)) for name, column in times.items()})
    given = truth.with_columns(truth["start"].clone().scatter([3, 40], None), truth["stop"].clone().scatter(90, None))
    result = graphmend.clean(given, only="holes", effort="fast")
    assert result.data.equals(truth)
    assert all(text in rule for rule in result.imputations["rule"])


def test_holes_are_filled_and_a_wrong_delay_is_found():
    truth = pl.DataFrame(trips("5:17"))
    given = truth.with_columns(
        truth["actual"].clone().scatter([3, 40], None), truth["delay"].clone().scatter([7, 90], None)
    )
    given[20, "delay"] *= 10
    result = graphmend.clean(given, effort="fast")
    assert result.data.remove(pl.int_range(ROWS) == 20).equals(truth.remove(pl.int_range(ROWS) == 20))
    assert result.repairs.select("row", "column", "value").rows() == [(21, "delay", str(truth[20, "delay"]))]


def test_each_store_reads_times_as_the_miner_does(store):
    texts = ["23:50", "11:50 p.m.", "2350", "23:50:00", "12:10 AM", "23:50:30", "11:50", "23:70", "soon", None]
    days = [dt.date(2024, 2, 28), dt.date(2024, 2, 29)] * 5
    numbers = [2350, 2400, 10, 2370, -5, 2350, 2350, 2350, 2350, None]
    graph = graph_of({"text": texts, "number": numbers, "day": days, "ten": [10] * 10})
    create_graph(store, graph, Config(), "digest", [])
    for then, broken in {
        "x.ten = minutes_between(x.text, 2400)": [5, 6, 7],
        'x.ten = minutes_between(x.number, "0:00")': [2, 3],
        "minutes_between(0, x.number, -60) = -10": [2, 3],
        'hours_between(x.day, datetime("2024-03-01T12:00")) = 60': [2, 4, 6, 8, 10],
    }.items():
        rule = parse_rule(f"FOR (x:T) THEN {then}")
        measured = agreement(plan(graph.schema, rule.dependencies[0]), EncodedGraph(graph))
        assert list(measured.rows[measured.agreeing < measured.matches] + 1) == broken, then
        assert sorted(row for (row,) in store.query(violations_cypher(store, graph.schema, rule))[1]) == broken


def test_a_span_in_words():
    rule = parse_rule("FOR (x:T) THEN x.delay = minutes_between(x.planned, x.actual, -60)")
    assert "the minutes from planned to actual" in in_words(rule, graph_of(trips("517")).schema)


@pytest.mark.parametrize(
    ("span", "cause"),
    [("days_between(x.came, x.days)", "two dates"), ("days_between(x.came, x.went, -3)", "Leave out")],
)
def test_a_span_that_makes_no_sense_is_refused(span, cause):
    with pytest.raises(RuleError, match=cause):
        plan(graph_of(stays(0)).schema, parse_rule(f"FOR (x:T) THEN x.days = {span}").dependencies[0])


def test_years_that_look_like_times_of_day_get_no_span():
    rng = np.random.default_rng(0)
    born, age = rng.integers(1900, 1925, ROWS), rng.integers(1, 35, ROWS)
    prepared = PreparedGraph.of(graph_of({"born": born, "died": born + age, "age": age, "adult": born + 21}), Config())
    texts = [rule_text(record.rule) for record in mine_rules(prepared, []).rules]
    assert [text for text in texts if "+" in text]
    assert not [text for text in texts if "_between" in text]
