"""What is said about the groups, and what people's answers do to them."""

import datetime as dt
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.duplicate_reasons import with_duplicate_reasons
from graphmend.graph_schema.model.duplicates import DUPLICATES, MERGED_VALUES
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.grouping import Judged, grouped
from tests.support.duplicates import found_in, pairs_at
from tests.support.graphs import frozen, rule
from tests.support.people import columns, copied, people, twin, with_more, word


def groups_of(chances, apart=()):
    pairs, nobody = Pairs(*np.array(list(chances)).T), np.zeros(len(chances), bool)
    ones, is_apart = np.ones(len(chances)), np.array([pair in apart for pair in chances])
    group = grouped(
        pairs.second.max() + 1, Judged(pairs, np.array([*chances.values()]), ones, ones, nobody, is_apart)
    ).group
    return sorted(np.flatnonzero(group == number).tolist() for number in set(group))


def test_one_likely_pair_does_not_chain_two_groups():
    chances = {(0, 1): 0.99, (2, 3): 0.99, (1, 2): 0.95, (0, 2): 0.1, (0, 3): 0.1, (1, 3): 0.1}
    assert groups_of(chances) == [[0, 1], [2, 3]]


def test_records_that_are_apart_are_not_joined_through_a_third():
    assert groups_of({(0, 1): 0.99, (1, 2): 0.9, (0, 2): 0.99}, apart=[(0, 2)]) == [[0, 1], [2]]


def test_each_record_cites_a_rule_that_holds_for_it_and_its_match():
    records, _ = with_more(people(200), copies=(copied, 40))
    found = found_in(people=records)
    texts = {rule_id(record.rule): rule_text(record.rule) for record in found.rules}
    assert set(texts) == set(found.records["rule"])
    for row, match, cited in found.records.select("row", "match_row", "rule").rows()[::8]:
        assert texts[cited].endswith("THEN id(x) = id(y)")
        pair = frozen(people=columns([records[row - 1], records[match - 1]]))
        assert rule(pair, texts[cited]).strength.violations


def test_the_reason_has_the_values_that_differ():
    records = people(50)
    found = found_in(people=[*records, records[0] | {"last_name": records[0]["last_name"].upper(), "phone": "0999-1"}])
    name, phone = records[0]["last_name"], records[0]["phone"]
    assert with_duplicate_reasons(found.records)["reason"][0].endswith(
        "The two agree in first_name, born, street, town. "
        f'They nearly agree in last_name ("{name}", "{name.upper()}"). '
        f'They differ in phone ("{phone}", "0999-1").'
    )


def test_answers_bind():
    records, made = with_more(people(200), copies=(copied, 20))
    found = found_in([(1, 201, False), (50, 60, True)], people=records)
    assert pairs_at(found, 0.9) >= {(50, 60)}
    assert pairs_at(found, 0.5) == made["copies"] - {(1, 201)} | {(50, 60)}
    assert found.records.filter(status="accepted")["row"].to_list() == [50, 60]


def test_answers_teach_that_another_first_name_is_a_nickname():
    records, made = with_more(people(300), copies=(copied, 20), renamed=(twin, 20))
    answered = sorted(made["renamed"])[:6]
    assert not pairs_at(found_in(people=records), 0.5) & made["renamed"]
    assert (
        pairs_at(found_in([(*pair, True) for pair in answered], people=records), 0.5)
        == made["copies"] | made["renamed"]
    )


def test_answers_teach_that_another_address_is_another_thing():
    def branch(record, chance):
        return record | {"street": f"{chance.randrange(200)} {word(chance)} Way"}

    records, made = with_more(people(300), copies=(lambda record, _: record, 40), branches=(branch, 12))
    answered = sorted(made["branches"])[:5]
    assert pairs_at(found_in(people=records), 0.9) == made["copies"] | made["branches"]
    assert pairs_at(found_in([(*pair, False) for pair in answered], people=records), 0.5) == made["copies"]


def test_a_group_keeps_its_name_when_rows_move_or_join():
    records, _ = with_more(people(100), copies=(copied, 10))
    first = found_in(people=records).records
    assert set(found_in(people=records[::-1]).records["entity"]) == set(first["entity"])

    newcomer = records[0] | {
        "first_name": records[0]["first_name"].upper()
    }  # it comes first in its group, and so would name it anew
    assert found_in(people=[*records, newcomer]).records["entity"][0] != first["entity"][0]
    later = found_in(earlier=first.select("entity", "label", "row"), people=[*records, newcomer]).records
    assert later.filter(entity=first["entity"][0])["row"].to_list() == [1, 101, 111]


def test_the_survivor_gets_the_best_supported_values():
    records, _ = with_more(people(100), copies=(copied, 10))
    right = records.pop(50)
    three = [
        right | {"last_name": right["last_name"][:-1], "street": None},
        right | {"phone": None},
        right | {"town": None},
    ]
    found = found_in(people=records + three)
    assert found.records.filter("survivor", pl.col("row") >= 110)["row"].to_list() == [111]
    assert found.values.filter(row=111).select("property", "value", "donor_row").rows() == [
        ("phone", right["phone"], 110)
    ]


def test_the_tidy_spelling_survives():
    records = people(50)
    found = found_in(people=[records[7] | {"street": records[7]["street"].replace(" ", "  ")}, *records])
    assert found.records.filter("survivor")["row"].to_list() == [9]
    assert found.values.is_empty()


def test_three_sources_make_one_group_for_each_thing():
    chance, everyone = random.Random(0), people(60)
    tables = {"a": everyone, "b": [copied(r, chance) for r in everyone], "c": [copied(r, chance) for r in everyone]}
    assert found_in([(1, 1, False)], **tables).records.filter(row=1).height == 2
    found = found_in(**tables)
    groups = found.records.group_by("entity").agg(pl.col("label").sort(), pl.col("row").unique())
    assert sorted(groups.drop("entity").rows()) == [(["a", "b", "c"], [row]) for row in range(1, 61)]


TEXTS = ["Ann Lee", "Ann  Lee", "Anne Lee", "Bob Ray", "-", "", " ", "é", "李小龍", "A-1", "x" * 999, "12 34", "\u0301"]
VALUES = [
    TEXTS,
    [0, 1, -5, 2**62, 1234, 1235],
    [0.0, 1.5, 1e300, -1e-9],
    [True, False],
    [dt.date(1, 1, 1), dt.date.max],
]


@st.composite
def tables(draw):
    size = draw(st.integers(0, 14))
    names = draw(
        st.lists(
            st.sampled_from(["name", "literal", "a b", "id", "city", "{}", "row"]), min_size=1, max_size=4, unique=True
        )
    )
    kinds = [draw(st.sampled_from([TEXTS, *VALUES])) for _ in names]
    cells = [draw(st.lists(st.sampled_from([*kind, None]), min_size=size, max_size=size)) for kind in kinds]
    return {
        name: pl.Series(values, dtype=pl.Series(kind).dtype)
        for name, kind, values in zip(names, kinds, cells, strict=True)
    }


@pytest.mark.filterwarnings("error::RuntimeWarning:graphmend.imputer.*")
@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    tables(),
    tables(),
    st.integers(0, 2),
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.booleans()), max_size=2),
)
def test_any_tables_give_well_formed_groups(one, other, second, judged):
    found = found_in(judged, one=one, **[{}, {"other": one}, {"other": other}][second])
    records = found.records
    assert (records.schema, found.values.schema) == (DUPLICATES, MERGED_VALUES)
    assert not records.select("label", "row").is_duplicated().any()
    assert records.select((pl.len().over("entity") > 1).all(), pl.col("confidence").is_between(0.5, 1).all()).row(
        0
    ) == (True, True)
    assert (records.group_by("entity", "label").agg(pl.col("survivor").sum())["survivor"] == 1).all()
    assert records["match_row"].null_count() == 0
