"""The quick ways to code, find and group values, against the plain ones."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from graphmend.graph_schema.columns.coded import Column, count_in, group_ids, ranks_within, stable_order
from graphmend.graph_schema.model import snapshot
from graphmend.graph_schema.model.schema import Field
from tests.support.graphs import blanked, frozen

KINDS = [["", "a", "A", "é"], [0.0, -0.0, 1.0, 2.5], [-1, 0, 2**60, 2**60 + 1], [dt.date(2020, 1, 1), dt.date.min]]


@given(st.sampled_from(KINDS), st.data())
def test_a_key_is_found_at_its_first_place_by_dictionary_and_by_join(monkeypatch, kind, data):
    keys, among = (data.draw(st.lists(st.sampled_from([*kind, None]))) for _ in range(2))
    series = [pl.Series(values, dtype=pl.Series(kind).dtype) for values in (keys, among)]
    expected = [among.index(key) if key is not None and key in among else -1 for key in keys]
    for few in (1_000, -1):
        monkeypatch.setattr(snapshot, "FEW_KEYS", few)
        assert snapshot.look_up(*(values.to_frame() for values in series)).tolist() == expected
    if kind is not KINDS[2]:
        assert Column.of(series[0]).series().to_list() == keys


@given(st.lists(st.tuples(*[st.sampled_from([-1, 0, 1, 70_000])] * 4)))
def test_rows_share_a_group_just_where_all_their_codes_are_known_and_equal(rows):
    groups = group_ids(list(np.array(rows, np.int64).reshape(-1, 4).T), len(rows))
    assert count_in(groups, groups).tolist() == [0 if -1 in row else rows.count(row) for row in rows]
    order = stable_order(groups + 1)
    assert order.tolist() == sorted(range(len(rows)), key=groups.__getitem__)
    ordered = groups[order].tolist()
    assert ranks_within(groups[order]).tolist() == [ordered[:at].count(group) for at, group in enumerate(ordered)]


def test_a_changed_graph_shares_only_its_unchanged_columns():
    first = frozen(T={"same": ["a", "b", "a"], "other": ["x", "y", "z"]})
    frames = {"T": blanked(first.snapshot.frames["T"], "other", [1])}
    second = first.with_snapshot(replace(first.snapshot, frames=frames))
    assert second.graph.column(Field("T", "same")) is first.graph.column(Field("T", "same"))
    assert second.graph.column(Field("T", "other")).series().to_list() == ["x", None, "z"]
