"""Rare is not wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.model.repair import REPAIRS
from tests.support.wrong_values import TOWNS, errors_in, shops, spoiled

RANDOM = np.random.default_rng(0)
RIGHT = {
    "a rare code like a common one": ["TV-MA"] * 200 + ["TV-14"] * 150 + ["TV-Y"] * 48 + ["TV-Y7", "TV-G"],
    "signs that mean something": ["A", "B", "C"] * 132 + ["A+", "A-", "B+", "C-"],
    "case that means something": ["aa"] * 300 + ["Aa"] * 97 + ["AA"] * 3,
    "a word like a common one": ["Australia"] * 200 + ["Canada"] * 199 + ["Austria"],
    "a singular": ["2 laps"] * 200 + ["3 laps"] * 199 + ["1 lap"],
    "words after some numbers": ["1", "2", "3", "4"] * 99 + ["1OT", "2OT", "4+", "<1"],
    "a long tail": RANDOM.pareto(0.8, 400).round(3).tolist(),
    "small counts": [1, *RANDOM.integers(7, 22, 399).tolist()],
    "a code that spells a placeholder": ["UNK", *(f"A{chr(65 + n % 26)}{chr(65 + n % 7)}" for n in range(399))],
    "markup": [f"<b>R&amp;D {n % 90}</b>" for n in range(400)],
}


@pytest.mark.parametrize("kind", RIGHT)
def test_right_values_raise_no_alarm(kind):
    assert errors_in(shop=shops() | {"other": RIGHT[kind]}).repairs.is_empty()


def test_an_outlier_is_right_where_the_rest_of_its_row_is_as_extreme():
    heights = np.random.default_rng(0).uniform(1, 2, 200).round(2)
    animals = {"height": [*heights.tolist(), 3.4], "weight": [*(40 * heights + heights % 0.07).round(1).tolist(), 7e4]}
    assert errors_in(animal=animals).repairs.is_empty()
    assert errors_in(animal=spoiled(animals, "height", {200: 1.5})).repairs["row"].to_list() == [201]


def test_exceptions_that_make_up_a_group_are_facts_about_it():
    states = ["al"] * 580 + ["ak"] * 20
    measures = [f"measure {chr(97 + n % 20) * 3}" for n in range(600)]
    codes = [f"{state}_{measure}" for state, measure in zip(states, measures, strict=True)]
    found = errors_in(result={"site": [n // 20 for n in range(600)], "measure": measures, "code": codes})
    assert found.repairs.is_empty()


def test_two_usual_ways_to_write_a_value_are_both_right():
    numbers = [f"{200 + n % 150}{'/-'[n // 150 % 2]}555-{1000 + 7 * (n % 150)}" for n in range(260)]
    assert errors_in(shop={"name": [f"shop {n % 150}" for n in range(260)], "phone": numbers}).repairs.is_empty()


def test_a_value_that_changes_over_the_years_is_no_dispute_between_sources():
    random = np.random.default_rng(0)
    moves = random.integers(1, 12, 100)
    rows = [
        (f"p{n}", f"wave {year}", f"{TOWNS[(n + (year > moves[n])) % 8]} {n}") for n in range(100) for year in range(8)
    ]
    panel = dict(zip(("person", "wave", "address"), map(list, zip(*rows, strict=True)), strict=True))
    assert errors_in(panel=panel).repairs.filter(status="applied").is_empty()


@pytest.mark.parametrize("seed", range(4))
def test_applied_repairs_are_right_and_confidence_is_honest(seed):
    random, right = np.random.default_rng(seed), shops(1500)
    table = right
    for column in ("town", "postcode", "kind"):
        slips = [str.swapcase, lambda text: text[:2] + text[3:], lambda _, c=column: str(random.choice(right[c]))]
        cells = random.choice(1500, 45, replace=False)
        table = spoiled(table, column, {cell: slips[cell % 3] for cell in cells.tolist()})
    repairs = errors_in(shop=table).repairs.drop_nulls("value")
    is_right = np.array([right[c][row - 1] == value for c, row, value in repairs["property", "row", "value"].rows()])
    is_applied = (repairs["status"] == "applied").to_numpy()
    assert is_applied.sum() > 50
    assert is_right[is_applied].mean() >= 0.97
    assert repairs["confidence"].mean() <= is_right.mean() + 0.03
    assert (repairs["confidence"] <= repairs["doubt"]).all()


TEXTS = st.sampled_from(
    ["", "a", "A", "a ", "ab*", "$1", "1", "1.0", "-999", "\ufffd", "Ã©", "\\", "{}", "9 9", "1e400"]
)
NUMBERS = st.sampled_from([0.0, 1.0, -1.0, 1e-300, 1e300, -999.0, 99.0, 0.99, float("inf")])
COLUMNS = st.one_of(
    *(
        st.lists(st.none() | values, min_size=1, max_size=6).filter(lambda some: some.count(None) < len(some))
        for values in (TEXTS, st.text(max_size=5), NUMBERS, st.integers(-(2**63), 2**63 - 1), st.booleans(), st.dates())
    )
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(COLUMNS, min_size=1, max_size=4), st.sampled_from([1, 7, 60]), st.integers(0, 99))
def test_any_table_gets_well_formed_findings_twice_the_same(pools, rows, seed):
    random, table = np.random.default_rng(seed), {}
    for name, pool in zip(["text", "{}", "value", "position"], pools, strict=False):
        known = [value for value in pool if value is not None]
        picks = np.where(random.random(rows) < 0.9, np.arange(rows) % 2, random.integers(len(pool), size=rows))
        table[name] = [known[0], *(pool[pick % len(pool)] for pick in picks)]
    repairs = errors_in(t=table).repairs
    assert repairs.equals(errors_in(t=table).repairs)
    assert set(repairs.columns) >= set(REPAIRS) - {"source", "source_rule"}
    assert repairs["doubt"].is_between(0.5, 1).all()
    assert repairs["old"].ne_missing(repairs["value"]).all()
    assert (repairs["value"].is_null() == (repairs["status"] == "skipped")).all()
