"""What duplicates mean for the other kinds of fault."""

import polars as pl
import pytest

import graphmend
from tests.support.people import copied, people, with_more

HOLES = range(301, 381)
"""So many that they would be unclear, were it not for the duplicates."""


@pytest.fixture(scope="module")
def cleaned():
    records, _ = with_more(people(300), copies=(copied, 120), again=(lambda record, _: record, 1))
    for row in HOLES:
        records[row - 1] = records[row - 1] | {"phone": None}
    # No column of this copy is equal to the others', so no rule ties it to them.
    records.append(
        {name: f"{value[:3]}{value[4:]}" for name, value in records[120].items() if name != "born"} | {"born": None}
    )
    return records, graphmend.clean(pl.DataFrame(records), effort="fast")


def test_a_duplicate_fills_its_twins_holes(cleaned):
    records, result = cleaned
    filled = result.imputations.filter(status="applied")
    assert len(filled := filled.filter(column="phone")) >= 0.9 * len(HOLES)
    assert set(filled.select("row", "value").rows()) <= {(row, records[row - 301]["phone"]) for row in HOLES}


def test_duplicates_show_a_typo(cleaned):
    records, result = cleaned
    repairs = result.repairs.filter(pl.col("doubt") >= 0.5, row=len(records), column="phone")
    assert repairs.select("column", "value").rows() == [("phone", records[120]["phone"])]


def test_a_duplicate_is_no_second_witness_for_a_rule(cleaned):
    records, result = cleaned
    by_phone = pl.col("text").str.contains("x.phone = y.phone", literal=True)
    assert result.rules.filter(by_phone).is_empty()
    assert len(graphmend.clean(pl.DataFrame(records).drop_nulls(), only="holes").rules.filter(by_phone))
