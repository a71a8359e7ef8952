"""What is applied, and what must not be."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.settings import Engine
from tests.support import data, graphs
from tests.support.graphs import blanked


def decided(graph, rules=None, **options):
    return graphs.decisions(graph, rules, **{"engine": Engine.RULES, **options})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["town", "customer_id", "total"])
def test_nothing_in_a_scrambled_column_is_applied(name, seed):
    tables = {label: pl.DataFrame(rows) for label, rows in data.shop(seed).items()}
    orders = tables["orders"].cast({"total": pl.Float64})
    tables["orders"] = blanked(orders.with_columns(orders[name].shuffle(seed)), name, range(3, 240, 9))
    found = decided(graphs.frozen(**tables))
    assert len(found) == 27
    assert "applied" not in found["status"]
    assert found["confidence"].mean() < 0.35


def test_confidence_is_the_share_that_is_right():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 30, 6_000)
    is_usual = rng.random(6_000) < np.where(group < 15, 0.97, 0.55)
    truth = pl.DataFrame(
        {"group": group.astype(str), "label": np.where(is_usual, group % 7, rng.integers(7, 12, 6_000)).astype(str)}
    )
    graph = graphs.frozen(t=blanked(truth, "label", rng.choice(6_000, 1_200, replace=False)))
    found = decided(graphs.configured(graph, Field("t", "label"), blanks="missing"))
    found = found.with_columns(right=found["value"] == truth["label"][found["row"] - 1])
    for status, rate in (("applied", 0.97), ("suggested", 0.55)):
        assert found.filter(status=status)["right"].mean() == pytest.approx(rate, abs=0.05)
        assert found.filter(status=status)["confidence"].mean() == pytest.approx(rate, abs=0.05)


def race(size=900):
    rng = np.random.default_rng(0)
    order, outcome = rng.integers(1, 20, size), rng.choice(["finished", "engine", "crash"], size, p=[0.7, 0.2, 0.1])
    lost = np.flatnonzero(outcome == "finished")[::30]
    table = pl.DataFrame({"order": order, "outcome": outcome, "place": order})
    return graphs.frozen(t=blanked(table, "place", [*np.flatnonzero(outcome != "finished"), *lost])), lost


def test_blanks_with_no_true_value_are_left_even_at_no_minimum_confidence():
    graph, lost = race()
    found = decided(graph, min_confidence=0)
    assert found.filter(status="applied")["row"].to_list() == list(lost + 1)
    meant = found.filter(pl.col("status") != "applied")
    assert set(meant["status", "blank"].rows()) == {("skipped", "meant")}
    assert meant["reason"].str.contains("where outcome is engine or crash").all()
    assert meant["confidence"].min() > 0.9  # which holds if they are missing after all


def test_thousands_of_blanks_with_no_true_value_get_no_guess():
    graph, lost = race(9_000)
    found = decided(graph)
    assert found.filter(status="applied")["row"].to_list() == list(lost + 1)
    assert found.filter(pl.col("status") != "applied")["value"].is_null().all()
    assert len(found) == graph.profile[Field("t", "place")].holes


@pytest.mark.parametrize(("blanks", "status"), [("missing", "applied"), ("meant", "skipped")])
def test_users_can_declare_blanks_either_way(blanks, status):
    assert set(decided(graphs.configured(race()[0], Field("t", "place"), blanks=blanks))["status"]) == {status}


def test_a_batch_is_filled_from_linked_records():
    tables = {label: pl.DataFrame(rows) for label, rows in data.shop().items()}
    orders = tables["orders"].with_columns(batch=pl.Series(["old"] * 180 + ["new"] * 60))
    found = decided(graphs.frozen(**tables | {"orders": blanked(orders, "town", range(180, 240))}))
    assert found.filter(status="applied")["value"].to_list() == orders["town"][180:].to_list()


def test_doubt_carries_on_into_a_further_pass():
    tables = {label: pl.DataFrame(rows) for label, rows in data.shop().items()}
    tables = {
        label: t.with_columns(pl.col(c).cast(float) for c in ("price", "total") if c in t)
        for label, t in tables.items()
    }
    holes = {"lines": blanked(tables["lines"], "price", [0]), "orders": blanked(tables["orders"], "total", [0, 9])}
    found = decided(graphs.frozen(**tables | holes))
    chained, direct = found.filter(property="total").to_dicts()
    assert (float(chained["value"]), chained["status"]) == (tables["orders"]["total"][0], "applied")
    assert chained["confidence"] < min(direct["confidence"], found.filter(property="price")["confidence"].item())


def test_values_that_break_a_rule_together_are_not_both_applied():
    known = [(f"z{n % 12}", f"town{n % 12}", f"shop{n % 12}") for n in range(240)]
    table = pl.DataFrame(
        [*known, ("new", None, "shop1"), ("new", None, "shop2")], ["zip", "town", "shop"], orient="row"
    )
    graph = graphs.configured(graphs.frozen(t=table), Field("t", "town"), blanks="missing")
    rules = [
        graphs.rule(graph, f"FOR (x:t), (y:t) IF x.{name} = y.{name} THEN x.town = y.town") for name in ("zip", "shop")
    ]
    found = decided(graph, rules, min_confidence=0)
    assert found["value"].to_list() == ["town1", "town2"]
    assert (found["status"] == "applied").sum() <= 1
    assert set(found.filter(status="suggested")["reason"].str.contains("that has no exception")) == {True}


def test_a_tolerance_decides_when_an_estimate_is_applied():
    rng = np.random.default_rng(0)
    cause = rng.uniform(0, 30, 800).round(2)
    truth = pl.DataFrame({"cause": cause, "temp": (cause + rng.normal(0, 0.4, 800)).round(2)})
    graph = graphs.frozen(t=blanked(truth, "temp", rng.choice(800, 150, replace=False)))
    graph = graphs.configured(graph, Field("t", "temp"), blanks="missing")
    found = decided(graph)
    assert set(found["status"]) == {"suggested"}
    assert 0.82 < truth["temp"][found["row"] - 1].is_between(found["low"], found["high"]).mean() < 0.98
    assert (found["high"] - found["low"]).mean() < 2
    assert (decided(graphs.configured(graph, Field("t", "temp"), tolerance=1.5))["status"] == "applied").mean() > 0.9


def test_a_value_can_be_spelled_from_other_cells():
    rng = np.random.default_rng(0)
    first, last = (["".join(rng.choice(list("abdeiklmnorsu"), 6)).title() for _ in range(150)] for _ in range(2))
    mail = [f"{a[0]}.{b}@example.org".lower() for a, b in zip(first, last, strict=True)]
    found = decided(
        graphs.frozen(t=blanked(pl.DataFrame({"first": first, "last": last, "mail": mail}), "mail", [4, 70]))
    )
    assert found.filter(status="applied")["value"].to_list() == [mail[4], mail[70]]


COLUMNS = {
    pl.Int64: st.integers(-3, 3) | st.integers(-(2**62), 2**62),
    pl.Float64: st.sampled_from([0.5, 1e300, -1e300, 1e-300]) | st.floats(allow_nan=False, allow_infinity=False),
    pl.String: st.sampled_from("ab") | st.text(min_size=1, max_size=6),
    pl.Date: st.dates(),
    pl.Boolean: st.booleans(),
}


@st.composite
def odd_tables(draw):
    size = draw(st.integers(1, 40))
    dtypes = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))
    cells = (draw(st.lists(st.none() | COLUMNS[dtype], min_size=size, max_size=size)) for dtype in dtypes)
    return pl.DataFrame(
        [pl.Series(f"c{i}", values, dtype) for i, (dtype, values) in enumerate(zip(dtypes, cells, strict=True))]
    )


@given(odd_tables())
@settings(max_examples=80)
def test_every_hole_gets_a_finite_value_of_its_type_or_a_reason(table):
    graph = graphs.frozen(t=table)
    found = decided(graph, min_confidence=0)
    assert len(found) == table.null_count().sum_horizontal().item()
    assert not found["reason"].has_nulls()
    assert not found["blank"].has_nulls()
    assert ((found["value"].is_null() | (found["blank"] == "meant")) == (found["status"] == "skipped")).all()
    assert set(found.filter(status="applied")["blank"]) <= {"missing"}
    for (name,), cells in found.drop_nulls("value").group_by("property"):
        values = graph.snapshot.schema.type_of(Field("t", name)).from_text(cells["value"])
        assert not values.has_nulls()
        assert not values.dtype.is_float() or values.is_finite().all()


def test_blanks_that_share_the_sign_of_those_with_no_true_value_are_left_too():
    rng = np.random.default_rng(0)
    planned, fate = (
        rng.integers(0, 50, 12_000),
        rng.choice(["flew", "cancelled", "diverted"], 12_000, p=[0.92, 0.07, 0.01]),
    )
    table = pl.DataFrame({"planned": planned, "left": planned % 7, "landed": planned + 9, "fuel": rng.random(12_000)})
    table = blanked(table, "left", np.flatnonzero(fate == "cancelled"))
    for name, rate in (("landed", 0.05), ("fuel", 0.08)):
        table = blanked(table, name, np.flatnonzero((fate != "flew") | (rng.random(12_000) < rate)))
    applied = decided(graphs.frozen(t=table)).filter(property="landed", status="applied")
    assert set(fate[applied["row"] - 1]) == {"flew"}
    assert len(applied) > 450


def test_the_log_says_what_each_step_decided(caplog):
    size = np.random.default_rng(0).uniform(1, 9, 90).round(2)
    table = pl.DataFrame({"size": size, "mass": (size**2).round(1)})
    with caplog.at_level("INFO", "graphmend"):
        graphs.decisions(graphs.frozen(t=blanked(table, "mass", [7, 40])))
    for said in ("2 blanks are missing", "gig skipped: ", "sources that solve", "blends linear", "right on"):
        assert f"t.mass: {said}" in caplog.text
