"""Which cells are holes, and so may be overwritten."""

import io
import json
import random
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.profile import profile
from graphmend.graph_schema.model.schema import ROW, ValueType
from graphmend.loaders.dataset import read_dataset, tables_of
from graphmend.loaders.inference.inferred import inferred_config
from tests.support import data

ROWS = 120
TOWNS = ["Bonn", "Celle", "Essen", "Fulda"]


def csv(**columns):
    """Each column's cells are repeated to fill the table."""
    rows = [[f"k{row}", *(str(cells[row % len(cells)]) for cells in columns.values())] for row in range(ROWS)]
    return {"t.csv": "".join(";".join(row) + "\n" for row in [["key", *columns], *rows])}


def drawn(*cells):
    return random.Random(0).choices(cells, k=ROWS)


def with_some(mark, cells):
    return [mark if row % 11 == 5 else cells[row % len(cells)] for row in range(ROWS)]


def holes(dataset, name="c"):
    """The texts of the cells that may be filled."""
    table = tables_of(dataset.sources)["t"]
    frame, kept = table.frame(), dataset.graph.schema.tables["t"].kept_rows.get(name, ())
    return set(table.cells(name).filter(frame[name].is_null() & ~frame[ROW].is_in(list(kept))))


@pytest.mark.parametrize("cells", [["1.5", "2"], ["2024-03-14", "2024-03-15"], ["TRUE", "FALSE"]])
def test_marks_among_quantities_are_blanks_unless_they_may_mean_nothing(load, cells):
    blanks = ["NA", "N/A", "n.a.", "\\N", "NULL", "nan", "?", ".", "..", "\u2026", ":", "***", "---", "Unknown", "[x]"]
    dataset = load(csv(c=[*cells, "", *blanks, "-", "\u2013", "--", "$ -", "none", "None", "nil", "*"]))
    assert dataset.graph.schema.tables["t"].properties["c"] is not ValueType.TEXT
    assert holes(dataset) == {"", *blanks}


@pytest.mark.parametrize(
    "columns",
    [
        {"c": drawn("APAC", "LATAM", "NA"), "n": [1, "NA"]},
        {"c": drawn("Asia", "Europe", "NA"), "n": [1, "NA"]},
        {"c": drawn("ZA", "BW", "NA"), "n": [1, "NA"]},
        {"c": with_some("NA", ["ZA", "BW"]), "currency": with_some("rand", ["rand", "pula"])},
        {"c": ["West", "East", "NA"], "office": ["a", "b", "c", "d", "e", "f"]},
        {"c": drawn("K", "CL", "HCO", "NA")},
        {"c": drawn("Rest", "NA")},
        {"c": drawn("SMITH", "JONES", "NULL")},
        {"c": drawn("string", "number", "null")},
        {"c": drawn("yes", "no", "N/A"), "d": drawn("N/A", "no", "yes")},
        {"c": drawn("yes", "no", "?")},
        {"c": drawn("word", "!", ".", "?"), "n": [1, "?", "."]},
        {"c": drawn("+", "++", "-"), "n": [1, "-"]},
        {"c": with_some("-", TOWNS), "zip": [1, 2, 3, 4]},
        {"c": drawn("mild", "severe", "none", "unknown"), "n": [1, "unknown"]},
        {"c": drawn(*TOWNS, "NA"), "n": [1, ""]},
    ],
)
def test_a_value_that_looks_like_a_marker_is_no_hole(load, columns):
    assert not load(csv(**columns)).graph.frames["t"]["c"].has_nulls()


@pytest.mark.parametrize(
    ("mark", "columns"),
    [
        ("\\N", {"c": drawn("EU", "US", "\\N"), "n": [1, ""]}),
        ("NA", {"c": drawn(*TOWNS, "NA")}),
        ("NA", {"c": drawn("MALE", "FEMALE", "NA"), "n": [1, "NA", ""]}),
        ("NA", {"c": drawn("Asia", "North America", "NA")}),
        ("NA", {"c": with_some("NA", ["TX", "NY", "CA", "OH"]), "zip": [1, 2, 3, 4]}),
        ("N/A", {"c": with_some("N/A", TOWNS), "zip": [1, 2, 3, 4], "n": [1, ""]}),
        ("..", {"c": drawn(*TOWNS, ".."), "n": [1, ".."]}),
        ("?", {"c": drawn(*TOWNS, "?"), "d": drawn("?", "a", "b")}),
        ("NULL", {"c": drawn("WA", "BC", "NULL"), "d": drawn("NULL", "X1", "")}),
    ],
)
def test_a_marker_among_words_is_a_hole_where_the_table_shows_it(load, mark, columns):
    assert holes(load(csv(**columns))) == {mark}


@pytest.fixture(params=["json", "parquet", "sqlite"])
def typed(request, tmp_path):
    """Read a table from a source that has a null."""
    frame = pl.DataFrame({"k": range(7), "c": ["Bonn", "Celle", "NA", "\\N", "", " ", None]})
    path = tmp_path / f"t.{request.param}"
    if request.param == "sqlite":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE t (k, c)").executemany("INSERT INTO t VALUES (?, ?)", frame.rows())
    else:
        getattr(frame, f"write_{request.param}")(path)
    return lambda config: read_dataset([path], config)


def test_a_source_with_a_null_has_only_the_markers_that_are_named(typed):
    assert holes(typed(Config())) == {None}
    assert holes(typed(Config(null_markers=("NA", "")))) - {" "} == {None, "NA", ""}


def test_nan_is_the_null_of_real_numbers_and_text_among_them_is_kept(load):
    records = [{"k": row, "c": cell} for row, cell in enumerate([1.5, float("nan"), "NA", None])]
    dataset = load({"t.json": json.dumps(records)})
    assert dataset.graph.frames["t"]["c"].to_list() == [1.5, None, None, None]
    assert holes(dataset) == {"nan", None}
    content = io.BytesIO()
    pl.DataFrame({"c": [1.5, float("nan")]}).write_parquet(content)
    assert holes(load({"t.parquet": content.getvalue()})) == {"NaN"}


def test_each_mark_is_named_with_its_count(load):
    dataset = load(csv(a=[1, 2, "NA"], b=[1, "NA", "-", 4], c=["EU", "AS", "NA", "EU"]))
    cure = "If it means missing, list it under null_markers in graphmend.toml."
    assert dataset.notes == [
        't.csv: "NA" is read as a blank in 70 cells of a (40), b (30).',
        f't.csv: "-" may be meant, so it is left as it is in 30 cells of b. {cure}',
        f't.csv: "NA" is read as a value in 30 cells of c. {cure}',
    ]


def test_the_inferred_settings_give_the_same_reading(load):
    files = csv(a=[1, "NA", "-"], b=drawn(*TOWNS, "NA"), c=["EU", "NA"])
    first = load(files)
    config = inferred_config(first.graph.schema, tables_of(first.sources), profile(first.graph, Config()), Config())
    assert load(files, config).digest == first.digest


def test_clean_leaves_a_dash_and_fills_the_markers_beside_it(cli, tmp_path):
    fees = [f"{10 * (row % 4 + 1)}.00" if row % 30 else "-" for row in range(ROWS)]
    whole = csv(plan="abcd", fee=fees)["t.csv"]
    (tmp_path / "t.csv").write_text(whole.replace("k7;d;40.00", "k7;d;.."))
    cli("clean", tmp_path / "t.csv", "--out", tmp_path / "out", "--engine", "rules")
    assert (tmp_path / "out/tables/t.csv").read_text() == whole
    assert list(data.imputations(tmp_path / "out")) == [("t", 8, "fee")]


@pytest.mark.parametrize(
    ("is_dash", "applied"),
    [(lambda row: row % 4 == 3, [6]), (drawn(True, False).__getitem__, [])],
    ids=["one plan is free", "any fee may be waived"],
)
def test_a_hole_that_may_well_be_a_dash_is_not_filled(cli, tmp_path, is_dash, applied):
    fees = ["" if row in (5, 7) else "-" if is_dash(row) else 10 * (row % 4 + 1) for row in range(ROWS)]
    (tmp_path / "t.csv").write_text(csv(plan="abcd", fee=fees)["t.csv"])
    cli("clean", tmp_path / "t.csv", "--out", tmp_path / "out", "--engine", "rules")
    found = data.imputations(tmp_path / "out")
    assert [row for (_, row, _), line in found.items() if line["status"] == "applied"] == applied
    assert found["t", 8, "fee"]["blank"] == "unclear"
