"""Frames of every dtype, dealt at random, come back with each hole filled by the very value of its donors."""

import random

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import graphmend
from tests.support.dtypes import ARROW, PANDAS

ROWS = 60
HANDS = 6
OPTIONS = {"engine": "rules", "effort": "fast"}
POLARS = {
    **{name: pl.Series(array) for name, array in ARROW.items() if "decimal256" not in name and name != "+05:30"},
    "int128": pl.Series([1, 2**100, 2**100 + 1], dtype=pl.Int128),
    "enum": pl.Series(list("cab"), dtype=pl.Enum(list("bcad"))),
}


def dealt(dtypes, hand):
    """Some of the dtypes, each with the place of its value in each row. Each column has one hole, which is None."""
    names = random.Random(0).sample(list(dtypes), len(dtypes))[hand::HANDS]
    groups = random.Random(hand).sample([0, 1, 2] * (ROWS // 3), ROWS)
    holed = {name: [None if row == 2 * at else g for row, g in enumerate(groups)] for at, name in enumerate(names)}
    return [f"g{group}" for group in groups], dict.fromkeys(names, groups), holed


def pandas_frame(groups, places):
    def column(name):
        values = PANDAS[name].array.take([-1 if place is None else place for place in places[name]], allow_fill=True)
        return pd.Series(values, dtype=PANDAS[name].dtype)

    return pd.DataFrame({"group": groups, **{name: column(name) for name in places}})


@pytest.mark.parametrize("hand", range(HANDS))
def test_pandas(hand):
    groups, *places = dealt(PANDAS, hand)
    whole, holed = (pandas_frame(groups, one) for one in places)
    pd.testing.assert_frame_equal(graphmend.clean(holed, min_confidence=0.5, **OPTIONS).data, whole, check_exact=True)
    imputer = graphmend.Imputer(**OPTIONS).fit(holed)
    pd.testing.assert_frame_equal(imputer.transform(holed), whole, check_exact=True)
    # A row that was a Series holds objects in every column.
    row = whole.astype(object).iloc[1]
    assert imputer.transform(row.mask(row.index == "group").to_frame().T).iloc[0].tolist() == row.tolist()


@pytest.mark.parametrize("hand", range(HANDS))
def test_polars(hand):
    groups, *places = dealt(POLARS, hand)
    whole, holed = (
        pl.DataFrame({"group": groups, **{name: POLARS[name].gather(pl.Series(at)) for name, at in one.items()}})
        for one in places
    )
    assert_frame_equal(graphmend.clean(holed, min_confidence=0.5, **OPTIONS).data, whole, check_exact=True)
    assert_frame_equal(graphmend.Imputer(**OPTIONS).fit_transform(holed), whole, check_exact=True)


def test_a_hole_in_a_row_of_objects_gets_the_zone_that_was_fitted():
    whole = pandas_frame(["a", "b", "c"] * 20, {"autumn": [0, 1, 2] * 20})
    row = pd.Series({"group": "b", "autumn": None}).to_frame().T.astype(object)
    assert repr(graphmend.Imputer(**OPTIONS).fit(whole).transform(row).iloc[0, 1]) == repr(whole.iloc[1, 1])


def test_a_value_that_only_another_column_holds_is_copied_in_its_type():
    periods = pd.Series(pd.interval_range(0.0, ROWS, ROWS))
    whole = pd.DataFrame({"planned": periods, "actual": periods})
    holed = whole.assign(actual=periods.mask(whole.index == 7))
    pd.testing.assert_frame_equal(graphmend.clean(holed, **OPTIONS).data, whole)
