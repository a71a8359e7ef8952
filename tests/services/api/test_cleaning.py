import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import graphmend
from tests.support import data
from tests.support.frames import mixed_frame, punched


def test_a_frame_keeps_its_index_order_and_dtypes_and_is_not_changed():
    whole = mixed_frame()
    holed = punched(whole)
    result = graphmend.clean(holed, engine="rules")
    pd.testing.assert_frame_equal(result.data, whole, check_exact=True)
    pd.testing.assert_frame_equal(holed, punched(whole))
    assert result.tables["table"] is result.data
    assert result.imputations[["row", "column"]].values.tolist()[:2] == [[11, "group"], [18, "word"]]
    explained = pickle.loads(pickle.dumps(result)).explain("table", 11, "group")
    assert {donor.values["group"] for donor in explained.donors} == {"g2"}
    assert explained.imputation["rule"] in result.rules["text"].tolist()
    assert "10 filled" in result._repr_html_()
    assert "<h1>" not in result._repr_html_()


def test_frames_link_through_a_named_index(shop):
    source, truth = shop
    tables = {path.stem: pd.read_csv(path) for path in source.iterdir()}
    tables["products"] = tables["products"].set_index("product_id")
    result = graphmend.clean(tables, engine="rules", leave="mood")
    assert list(result.data) == list(tables)
    assert result.data["lines"]["price"][0] == float(truth["lines", 1, "price"])
    assert any("products" in text for text in result.rules["text"])
    pd.testing.assert_frame_equal(result.data["products"], tables["products"])
    assert result.imputations.query("column == 'mood'")["status"].tolist() == ["skipped"]


def test_polars_in_gives_polars_out():
    whole = pl.DataFrame({"code": ["a", "b"] * 30, "size": [1, 2] * 30}, {"code": pl.Categorical, "size": pl.UInt8})
    result = graphmend.clean(whole.with_columns(whole["size"].clone().scatter(5, None)), engine="rules")
    assert result.data.schema == whole.schema
    assert result.data.equals(whole)
    assert result.imputations["status"].to_list() == ["applied"]


def test_paths_give_the_tables_and_leave_files_only_on_request(tmp_path, monkeypatch):
    rows = [{"code": "ab"[n % 2], "size": "" if n == 4 else n % 2} for n in range(60)]
    monkeypatch.chdir(data.write_tables(tmp_path, {"t": rows}))
    assert graphmend.clean("t.csv", engine="rules").tables["t"]["size"].tolist() == [0, 1] * 30
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    graphmend.clean([tmp_path / "t.csv"], out="out", engine="rules")
    assert data.imputations(tmp_path / "out")["t", 5, "size"]["value"] == "0"


def test_a_graph_comes_back_as_a_filled_copy():
    graph = nx.path_graph(60)
    for node, attributes in graph.nodes(data=True):
        attributes.update(team=f"t{node % 3}", floor=node % 3 + 1)
    del graph.nodes[10]["floor"]
    filled = graphmend.clean(graph, engine="rules").data
    assert filled.nodes[10] == {"team": "t1", "floor": 2}
    assert "floor" not in graph.nodes[10]
    assert list(filled.edges) == list(graph.edges)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (np.zeros((2, 2)), {}, "ndarray cannot be cleaned"),
        ({"a": [1, 2]}, {}, "dict of DataFrames"),
        (pd.DataFrame({"a": []}), {}, "no rows"),
        ("gone.csv", {}, "no file or folder"),
        (mixed_frame(), {"min_confidence": 90}, "from 0 to 1"),
        (mixed_frame(), {"engine": "best"}, "Use one of: auto"),
        (mixed_frame(), {"seed": "one"}, "seed"),
        (mixed_frame(), {"tolerance": {"smal": 1}}, "no column 'smal'"),
    ],
)
def test_bad_input_names_its_cause(given, options, message):
    with pytest.raises(graphmend.GraphmendError, match=message):
        graphmend.clean(given, **options)


def test_a_sparse_column_stays_sparse_and_an_infinity_stays_where_it_is():
    sparse = pd.arrays.SparseArray([1.0, 2.0] * 30 + [np.nan])
    frame = pd.DataFrame(
        {"code": ["a", "b"] * 30 + ["a"], "sparse": sparse, "rate": [np.inf, 2.5] + [1.5, 2.5] * 29 + [1.5]}
    )
    filled = graphmend.clean(frame, engine="rules").data
    assert (filled["sparse"].dtype, filled["sparse"][60], filled["rate"][0]) == (sparse.dtype, 1, np.inf)
