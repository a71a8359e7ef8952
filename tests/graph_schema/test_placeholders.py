import datetime as dt

import polars as pl
import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.model.schema import Field
from tests.support import graphs

DAYS = [dt.date(2020, 1, 1) + dt.timedelta(n * 9) for n in range(60)]


def taken_out(values, config=None):
    snapshot = graphs.frozen(t={"v": values * 2}).snapshot
    masked, _ = without_placeholders(snapshot, config or Config())
    assert len(masked.holes(Field("t", "v"))) == 2 * values.count(None)
    return set(values) - set(masked.values(Field("t", "v")))


@pytest.mark.parametrize(
    ("values", "placeholders"),
    [
        ([*range(-20, 40), None], [-9999]),
        ([n / 10 for n in range(200)], [999.9]),
        ([1, 2, 3, 4, 5] * 5, [98, 99]),
        ([*range(18, 85)], [99] * 9),
        ([*range(0, 5_000, 7)], [-999]),
        ([*range(0, 300, 7)], [-1] * 6),
        ([*range(0, 5_000, 70)], [999] * 15),
        (DAYS, [dt.date(1900, 1, 1), dt.date(9999, 12, 31)]),
        (["red", "green", None], ["Unknown", "N/A", " "]),
    ],
)
def test_placeholders_are_neither_values_nor_holes(values, placeholders):
    assert taken_out(values + placeholders) == set(placeholders)


@pytest.mark.parametrize(
    "values",
    [
        [*range(100)] + [99] * 20,
        [-1, 0, 1] * 9,
        [*range(-9, 30)],
        [*range(100, 2_000, 31), 999],
        [199, 299, 499, 799, 999],
        [9.99, 19.99, 49.99, 99.99],
        [0, 999] * 9,
        ["NA", "EU", "none", "-"],
    ],
)
def test_real_values_that_look_like_them_stay(values):
    assert not taken_out(values)


def test_the_user_has_the_last_word():
    values, field = [*range(1, 30), 0, -999], Field("t", "v")
    assert taken_out(values, Config().with_column(field, placeholders=(0,))) == {0}
    assert not taken_out(values, Config().with_column(field, placeholders=()))


def test_a_key_and_what_names_it_are_no_placeholders():
    keys = [*range(1, 12), 999]
    graph = graphs.frozen(shop={"shop_id": keys}, sale={"shop_id": keys * 5 + [-999]})
    masked, notes = without_placeholders(graph.snapshot, Config())
    assert masked.values(Field("shop", "shop_id")).to_list() == keys
    assert masked.values(Field("sale", "shop_id")).to_list() == [*keys * 5, None]
    assert len(notes) == 1


def test_the_note_names_each_with_its_count():
    snapshot = graphs.frozen(t=pl.DataFrame({"v": [0.5, 1.5, 2.0, -999.0, -999.0, 9999.0]})).snapshot
    assert "'-999' in 2, '9999' in 1" in without_placeholders(snapshot, Config())[1][0]
