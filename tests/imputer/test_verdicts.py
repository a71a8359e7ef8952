"""What a blank means: one test for each kind of evidence."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import CellState
from graphmend.imputer.questions.blanks.verdicts import column_verdicts, judged_holes
from graphmend.imputer.settings import Settings
from graphmend.services.prepared_graph import PreparedGraph
from tests.support import data, graphs
from tests.support.graphs import blanked

SIZE = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def parcels(rng):
    """The depot gives the region and the fee."""
    depot = rng.integers(0, 20, SIZE)
    return pl.DataFrame(
        {
            "id": np.arange(SIZE),
            "depot": [f"D{d}" for d in depot],
            "region": [f"region {d % 9}" for d in depot],
            "fee": depot % 5 + 3,
            "state": rng.choice(["delivered", "returned", "lost"], SIZE, p=[0.8, 0.14, 0.06]),
            "weight": rng.uniform(0.1, 30, SIZE).round(2),
        }
    )


def verdicts(graph, name, label="t"):
    """The positions of each verdict's holes."""
    found = {}
    for holes, verdict, _ in judged_holes(graph.context([], Settings()), Field(label, name)):
        found[verdict] = sorted([*found.get(verdict, []), *holes])
    return found


def evidence(graph):
    return " ".join(found.evidence for found in column_verdicts(graph.context([], Settings())))


def where(mask):
    return list(np.flatnonzero(mask))


def without(table, mask, *names):
    for name in names:
        table = blanked(table, name, where(mask))
    return table


@pytest.mark.parametrize(
    ("share", "verdict"), [(0.02, "missing"), (0.09, "missing"), (0.25, "unclear"), (0.8, "unclear")]
)
def test_blanks_at_random_are_missing_only_while_they_are_few(parcels, rng, share, verdict):
    lost = rng.random(SIZE) < share
    assert verdicts(graphs.frozen(t=without(parcels, lost, "region")), "region") == {verdict: where(lost)}


def test_a_column_of_one_value_is_a_tick(parcels):
    graph = graphs.frozen(t=blanked(parcels.with_columns(insured=True), "insured", [4, 90]))
    assert verdicts(graph, "insured") == {"meant": [4, 90]}


def test_another_columns_value_says_which_are_meant_and_the_others_are_missing(parcels):
    is_meant = (parcels["state"] == "lost").to_numpy()
    lost = where(~is_meant)[::40]
    graph = graphs.frozen(t=blanked(without(parcels, is_meant, "fee"), "fee", lost))
    assert verdicts(graph, "fee") == {"meant": where(is_meant), "missing": lost}
    assert f"all {is_meant.sum()} rows where state is lost" in evidence(graph)


@pytest.mark.parametrize(
    "condition",
    [
        pl.col("weight") < 1.5,
        (pl.col("state") == "returned") & (pl.col("fee") == 3),
        pl.col("depot").is_in(["D3", "D17"]),
    ],
    ids=["threshold", "two columns", "several values"],
)
def test_other_conditions_are_found_too(parcels, condition):
    is_meant = parcels.select(condition).to_series().to_numpy()
    assert verdicts(graphs.frozen(t=without(parcels, is_meant, "region")), "region") == {"meant": where(is_meant)}


def test_the_only_row_with_its_status_is_unclear(parcels):
    table = parcels.with_columns(parcels["state"].scatter(70, "cancelled"))
    assert verdicts(graphs.frozen(t=blanked(table, "fee", [3, 70])), "fee") == {"unclear": [70], "missing": [3]}


def test_a_placeholder_in_another_column_can_say_it_too(parcels):
    is_meant = (parcels["state"] == "lost").to_numpy()
    graph = graphs.frozen(t=without(parcels.with_columns(pl.col("state").replace("lost", "missing")), is_meant, "fee"))
    assert verdicts(PreparedGraph.of(graph.snapshot, graph.config), "fee") == {"meant": where(is_meant)}


def test_two_columns_being_equal_can_say_it(parcels, rng):
    table = parcels.with_columns(to=pl.Series([f"D{d}" for d in rng.integers(0, 20, SIZE)]))
    is_local = (table["to"] == table["depot"]).to_numpy()
    assert verdicts(graphs.frozen(t=without(table, is_local, "fee")), "fee") == {"meant": where(is_local)}


def test_of_two_columns_a_row_may_have_only_one(parcels, rng):
    abroad = rng.random(SIZE) < 0.05
    table = without(without(parcels.with_columns(customs=rng.random(SIZE)), ~abroad, "customs"), abroad, "region")
    assert verdicts(graphs.frozen(t=table), "region") == {"meant": where(abroad)}


def test_blanks_that_crowd_in_a_group_are_unclear(parcels, rng):
    lost = (parcels["state"] == "returned").to_numpy() & (rng.random(SIZE) < 0.5)
    assert verdicts(graphs.frozen(t=without(parcels, lost, "region")), "region") == {"unclear": where(lost)}


@pytest.mark.parametrize("is_kept", [pl.Expr.is_first_distinct, pl.Expr.is_last_distinct])
def test_a_value_may_stand_on_one_row_of_its_group(parcels, rng, is_kept):
    table = parcels.with_columns(consignment=pl.Series(np.cumsum(rng.random(SIZE) < 0.93)).cast(pl.String))
    is_meant = table.select(~is_kept(pl.col("consignment"))).to_series().to_numpy()
    assert verdicts(graphs.frozen(t=without(table, is_meant, "fee")), "fee") == {"meant": where(is_meant)}


@pytest.mark.parametrize("name", ["parent_id", "lead"], ids=["linked", "not linked"])
def test_the_tops_of_a_hierarchy_have_no_parent(name):
    table = pl.DataFrame({"id": np.arange(300) + 1, name: np.arange(300) // 20 * 20 + 1})
    graph = graphs.frozen(t=blanked(table, name, range(0, 300, 20)))
    assert bool(graph.snapshot.schema.links) == (name == "parent_id")
    assert verdicts(graph, name) == {"meant": list(range(0, 300, 20))}


def test_a_row_without_children_has_no_summary_of_them(rng):
    people = pl.DataFrame({"person_id": np.arange(200), "last_size": rng.integers(1, 4, 200)})
    idle = np.arange(200) % 17 == 3
    visits = {"visit_id": np.arange(800), "person_id": np.resize(np.flatnonzero(~idle), 800)}
    graph = graphs.frozen(person=without(people, idle, "last_size"), visit=visits)
    assert verdicts(graph, "last_size", "person") == {"meant": where(idle)}


def test_columns_that_are_blank_together_are_missing_only_if_agreeing_rows_give_them_all(parcels, rng):
    lost = rng.random(SIZE) < 0.05
    assert verdicts(graphs.frozen(t=without(parcels, lost, "region", "fee")), "fee") == {"missing": where(lost)}
    assert verdicts(graphs.frozen(t=without(parcels, lost, "weight", "fee")), "fee") == {"unclear": where(lost)}


def test_a_formula_does_not_show_that_columns_were_lost(rng):
    planned, delay = rng.integers(0, 1_000, SIZE), rng.integers(0, 60, SIZE)
    table = pl.DataFrame({"planned": planned, "delay": delay, "left": planned + delay, "next": planned + 30})
    graph = graphs.frozen(t=without(table, np.arange(SIZE) % 30 == 7, "left", "next"))
    assert set(verdicts(graph, "left")) == set(verdicts(graph, "next")) == {"unclear"}


def test_amounts_and_dates_that_repeat_by_luck_do_not_show_it_either(rng):
    due, issued = rng.integers(10, 400, SIZE), pl.Series(np.arange(SIZE) // 3).cast(pl.Date)
    table = pl.DataFrame({"due": due, "paid": due, "issued": issued, "paid_on": issued + dt.timedelta(30)})
    assert set(verdicts(graphs.frozen(t=without(table, rng.random(SIZE) < 0.07, "paid", "paid_on")), "paid")) == {
        "unclear"
    }


def test_one_row_that_lacks_most_of_its_cells_is_unclear(parcels):
    graph = graphs.frozen(t=without(parcels, np.arange(SIZE) == 9, "region", "fee", "weight", "state"))
    assert verdicts(graph, "region") == {"unclear": [9]}


def shop_with(orders):
    tables = {label: pl.DataFrame(rows) for label, rows in data.shop().items()}
    return graphs.frozen(**tables | {"orders": orders(tables["orders"])})


def test_a_batch_is_missing_where_linked_records_hold_its_values():
    batch = pl.Series(["old"] * 180 + ["new"] * 60)
    graph = shop_with(lambda orders: blanked(orders.with_columns(batch=batch), "town", range(180, 240)))
    assert verdicts(graph, "town", "orders") == {"missing": list(range(180, 240))}


@pytest.mark.parametrize("order", ["id", "pickup"], ids=["as they came", "sorted by the cause"])
def test_a_linked_record_does_not_outweigh_a_cause(rng, order):
    def picked_up(orders):
        orders = orders.with_columns(id=orders[:, 0], pickup=rng.random(240) < 0.2).sort(order, maintain_order=True)
        return without(orders, orders["pickup"].to_numpy(), "town").drop("id")

    assert set(verdicts(shop_with(picked_up), "town", "orders")) == {"meant"}


def test_a_run_with_a_status_of_its_own_is_no_batch():
    handover = pl.Series(["by post"] * 200 + ["picked up"] * 40)
    graph = shop_with(lambda orders: blanked(orders.with_columns(handover=handover), "town", range(200, 240)))
    assert verdicts(graph, "town", "orders") == {"meant": list(range(200, 240))}


@pytest.mark.parametrize("name", ["fee", "day"])
def test_blanks_after_the_last_known_date_are_unclear(parcels, name):
    days = pl.Series([dt.date(2024, 1, 1) + dt.timedelta(n // 3) for n in range(SIZE)])
    graph = graphs.frozen(t=blanked(parcels.with_columns(day=days), name, [50, 300, *range(SIZE - 6, SIZE)]))
    assert verdicts(graph, name) == {"missing": [50, 300], "unclear": list(range(SIZE - 6, SIZE))}


def test_a_condition_that_the_user_states_divides_the_column(parcels, rng):
    lost = rng.random(SIZE) < 0.5
    graph = graphs.frozen(t=without(parcels, lost, "fee"))
    graph = graphs.configured(graph, Field("t", "fee"), meant_if={"state": ("lost", "returned")})
    is_delivered = (parcels["state"] == "delivered").to_numpy()
    assert verdicts(graph, "fee") == {"meant": where(lost & ~is_delivered), "missing": where(lost & is_delivered)}


@pytest.mark.parametrize(
    ("counts", "verdict"), [((6, 0), "missing"), ((0, 6), "meant"), ((6, 6), "unclear"), ((2, 0), "unclear")]
)
def test_reviews_that_agree_answer_the_question(parcels, rng, counts, verdict):
    graph = graphs.frozen(t=without(parcels, rng.random(SIZE) < 0.3, "fee"))
    graph = replace(graph, snapshot=replace(graph.snapshot, reviewed={Field("t", "fee"): np.array(counts)}))
    assert set(verdicts(graph, "fee")) == {verdict}


def test_cells_that_an_earlier_run_filled_still_count_as_blanks(parcels, rng):
    lost = where(rng.random(SIZE) < 0.3)
    graph = graphs.frozen(t=blanked(parcels, "fee", lost))
    graph = replace(graph, snapshot=graph.snapshot.marking(CellState.WRITTEN, {Field("t", "fee"): np.array(lost[5:])}))
    assert verdicts(graph, "fee") == {"unclear": lost[:5]}


def test_rare_blanks_with_no_true_value_are_found_in_a_long_table():
    order, retired = np.arange(400_000) % 20, np.arange(400_000) % 4_001 == 0
    table = pl.DataFrame({"order": order, "outcome": np.where(retired, "retired", "finished"), "place": order})
    graph = graphs.frozen(t=blanked(without(table, retired, "place"), "place", [7, 90_001]))
    assert verdicts(graph, "place") == {"meant": where(retired), "missing": [7, 90_001]}


def test_new_holes_are_not_doubted_for_being_new(rng):
    holes = np.flatnonzero(rng.random(40_000) < 0.05)
    table = pl.DataFrame({"day": np.arange(40_000) // 2_000, "size": np.arange(40_000) % 3})
    graph = graphs.frozen(t=blanked(table, "size", holes))
    answered = {Field("t", "size"): holes[holes < 38_000]}
    graph = replace(graph, snapshot=graph.snapshot.marking(CellState.ANSWERED, answered))
    assert verdicts(graph, "size") == {"missing": list(holes[holes >= 38_000])}


@given(st.integers(0, 2**32), st.integers(100, 1_500), st.integers(2, 40), st.floats(0.05, 0.6))
@settings(max_examples=40)
def test_blanks_that_a_value_decides_are_never_missing(seed, size, values, share):
    rng = np.random.default_rng(seed)
    cause = rng.integers(0, values, size)
    is_meant = cause < max(1, share * values)
    table = pl.DataFrame({"cause": cause.astype(str), "noise": rng.random(size), "kind": rng.integers(0, 3, size)})
    found = verdicts(graphs.frozen(t=without(table, is_meant, "kind")), "kind")
    assert "missing" not in found or is_meant.sum() < 4


def test_few_random_blanks_are_seldom_doubted(parcels):
    found = []
    for seed in range(40):
        random, table = np.random.default_rng(seed), parcels
        for name in table.columns[1:]:
            table = without(table, random.random(SIZE) < 0.04, name)
        found += column_verdicts(graphs.frozen(t=table).context([], Settings()))
    assert sum(f.holes for f in found if f.verdict == "missing") > 0.99 * sum(f.holes for f in found)


def by_age(seed, size, chance, decimals):
    """A table whose `pay` is blank with a chance that depends on the standard score of `age`."""
    rng = np.random.default_rng(seed)
    score = rng.normal(size=size)
    age = (40 + 3 * score).round(decimals)
    table = pl.DataFrame({"age": age, "side": rng.choice(["a", "b"], size), "pay": rng.normal(size=size).round(3)})
    return graphs.frozen(t=without(table, rng.random(size) < chance((age - 40) / 3), "pay"))


@pytest.mark.parametrize(("size", "steepness", "decimals"), [(200, 1.5, 2), (5_000, 2.5, 2), (5_000, 2, 0)])
def test_the_far_end_of_a_slope_is_not_meant(size, steepness, decimals):
    tables = (by_age(seed, size, lambda z: expit(steepness * z - 1), decimals) for seed in range(4_000 // size + 2))
    assert not any("meant" in verdicts(graph, "pay") for graph in tables)


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize(("inside", "outside"), [(1, 0), (0.98, 0.05), (1, 0.3)])
def test_a_threshold_is_meant_despite_wrong_entries_and_other_losses(inside, outside, decimals):
    graph = by_age(0, 2_000, lambda z: np.where(z > 0.75, inside, outside), decimals)
    assert len(verdicts(graph, "pay")["meant"]) > 350
