import datetime as dt
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Relationship
from graphmend.loaders.memory import dataset_from_frames, dataset_from_networkx, filled_frames, filled_networkx

NOON = dt.datetime(2024, 3, 4, 12)


def forward_filled(dataset):
    return {label: frame.fill_null(strategy="forward") for label, frame in dataset.graph.frames.items()}


def test_frames_keep_their_types_in_and_out():
    frame = pl.DataFrame(
        {
            "digits": ["12", None],
            "small": pl.Series([7, None], dtype=pl.Int8),
            "single": pl.Series([0.1, None], dtype=pl.Float32),
            "price": [Decimal("1.50"), None],
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "level": pl.Series(["low", None], dtype=pl.Enum(["low", "high"])),
            "day": [NOON.date(), None],
            "zoned": pl.Series([NOON, None]).dt.replace_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
            "flag": [True, None],
            "list": [[1], [2, 3]],
        }
    )
    dataset = dataset_from_frames({"t": frame}, Config())
    types = ["text", "integer", "real", "real", "text", "text", "date", "datetime", "boolean"]
    assert list(dataset.graph.schema.tables["t"].properties.values()) == types
    assert dataset.graph.frames["t"]["single"][0] == 0.1
    [filled] = filled_frames(dataset, forward_filled(dataset))
    assert_frame_equal(filled, frame.fill_null(strategy="forward"))


def test_a_value_too_large_for_its_column_is_refused():
    dataset = dataset_from_frames({"t": pl.DataFrame({"n": pl.Series([7, None], dtype=pl.Int8)})}, Config())
    with pytest.raises(InputError, match="n is int8"):
        filled_frames(dataset, {"t": dataset.graph.frames["t"].fill_null(300)})


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_a_networkx_graph_comes_back_as_a_filled_copy(kind):
    graph = kind()
    graph.add_node(1, label="Person", age=np.int64(30), born=NOON.date(), code="12", vector=[1, 2])
    graph.add_node("1", label="Person", age=float("nan"))
    graph.add_nodes_from([(0, 0), (0, 1)], label="Town")
    graph.add_edge(1, (0, 0), type="VISITS", times=2)
    graph.add_edge("1", (0, 1), type="VISITS")
    dataset = dataset_from_networkx(graph, Config())
    assert dataset.graph.schema.tables["VISITS"].relationship == Relationship("VISITS", "Person", "Town")
    filled = filled_networkx(graph, dataset, forward_filled(dataset))
    assert filled.nodes["1"] == {"label": "Person", "age": 30, "born": NOON.date(), "code": "12"}
    assert filled.nodes[1] == graph.nodes[1]
    assert [times for *_, times in filled.edges(data="times")] == [2, 2]
    assert [times for *_, times in graph.edges(data="times")] == [2, None]


@pytest.mark.parametrize("blank", [None, float("nan"), pd.NA, pd.NaT])
def test_a_graphs_filled_attributes_are_like_their_donors(blank):
    donor = {
        "zoned": NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=5.5))),
        "nanoseconds": pd.Timestamp(1_700_000_000_000_000_001),
        "numpy": np.datetime64("2024-03-04T12:00:00.000000001"),
        "starts": dt.time(8, 30),
        "lasts": dt.timedelta(hours=30),
        "price": Decimal("1.50"),
        "long": Decimal("0.12345678901234567891"),
        "region": "NA",
    }
    graph = nx.Graph()
    graph.add_nodes_from([(1, donor), (2, dict.fromkeys(donor, blank))])
    dataset = dataset_from_networkx(graph, Config())
    assert repr(filled_networkx(graph, dataset, forward_filled(dataset)).nodes[2]) == repr(donor)
