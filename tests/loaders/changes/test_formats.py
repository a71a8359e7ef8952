"""A decision follows its row in every format."""

import json
import sqlite3
from contextlib import closing

import networkx as nx
import polars as pl
import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store import open_store
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.loading import load_dataset
from tests.loaders.changes.test_updating import decisions, write


def as_database(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_pandas().to_sql("Node", connection, index=False)


def as_graphml(frame, path):
    graph = nx.path_graph(len(frame))  # its ids are only places
    for node, row in enumerate(frame.to_dicts()):
        graph.add_node(node, **{name: value for name, value in row.items() if value is not None})
    nx.write_graphml(graph, path)


WRITERS = {
    "xlsx": pl.DataFrame.write_excel,
    "parquet": pl.DataFrame.write_parquet,
    "json": lambda frame, path: path.write_text(json.dumps(frame.with_columns(parts=[{"n": 1}]).to_dicts())),
    "sqlite": as_database,
    "graphml": as_graphml,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_value_follows_its_row(suffix, tmp_path):
    def put(frame):
        (path := tmp_path / f"Node.{suffix}").unlink(missing_ok=True)
        WRITERS[suffix](frame, path)
        load_dataset(store, read_dataset([path], Config()), Config())

    colours = ["red", None, "blue", None, "red", "blue", "red", "red"]
    frame = pl.DataFrame({"length": [n + 0.5 for n in range(8)], "width": [n / 8 for n in range(8)], "hue": colours})
    frame = frame.with_columns(weight=pl.col("width") * 3)
    with open_store(str(tmp_path / "store"), create=True) as store:
        put(frame)
        write(store, ("Node", 4, "hue", "teal", "applied", None))
        put(frame[1:].reverse().with_columns(pl.col("length").replace(3.5, 3.75), depth=2))
        assert store.run("MATCH (n:Node)-[:HAS_IMPUTATION]->(i) RETURN n._row, n.length, n.hue") == [(5, 3.75, "teal")]
        assert decisions(store, "row") == [(5,)]
