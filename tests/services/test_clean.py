"""The whole job through the command line, on both stores."""

import json
import random
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support import data

PROVENANCE = (
    "MATCH (n)-[:HAS_IMPUTATION]->(i:Imputation)-[:BY_RULE]->(r:GddRule) WHERE i.status = 'applied' "
    "RETURN i.property, i.value, i.confidence, r.text"
)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def query(cli, location, statement):
    return json.loads(cli("query", statement, "--store", location, "--format", "json").out)


def test_clean_recovers_what_can_be_known_and_nothing_else(cli, shop, location, tmp_path):
    source, truth = shop
    before = files_in(source)
    summary = cli("clean", source, "--out", tmp_path / "out", "--store", location).out
    found = data.imputations(tmp_path / "out")
    assert found.keys() == truth.keys()
    assert "Of 11 holes, 10 were applied, 1 suggested and 0 skipped." in summary
    assert "\norders.town " in summary
    assert found.pop(("customers", 9, "mood"))["status"] == "suggested"
    assert {cell: row["value"] for cell, row in found.items()} == {cell: truth[cell] for cell in found}
    assert found["orders", 30, "total"]["method"] == "formula"

    expected = data.shop()
    data.punch(expected, [("customers", 9, "mood")])
    assert files_in(tmp_path / "out/tables") == files_in(data.write_tables(tmp_path / "expected", expected))
    assert files_in(source) == before

    rows = query(cli, location, PROVENANCE)
    assert len(rows) == 10
    assert all(row["i.confidence"] >= 0.9 and row["r.text"].startswith("FOR ") for row in rows)
    inferred = "MATCH (o:orders)-[r:HAS_CUSTOMER]->(c) WHERE r._inferred RETURN o._row, c.customer_id, o._imputed"
    assert sorted(tuple(row.values()) for row in query(cli, location, inferred)) == [
        (row, int(truth["orders", row, "customer_id"]), ["customer_id"]) for row in (7, 120)
    ]
    explanation = cli("explain", "orders", 3, "town", "--store", location).out
    assert f"town = {truth['orders', 3, 'town']}" in explanation
    assert "evidence     customers row" in explanation


def test_a_second_impute_adds_nothing_and_undo_gives_the_input_back(cli, shop, location, tmp_path):
    source, truth = shop
    cli("load", source, "--store", location)
    assert "already holds" in cli("load", source, "--store", location).out
    relationships = query(cli, location, "MATCH ()-[r]->() RETURN count(*) AS n")
    cli("mine", "--store", location)
    cli("impute", "--store", location)
    assert "Of 1 holes, 0 were applied" in cli("impute", "--store", location).out
    assert query(cli, location, "MATCH (i:Imputation) RETURN count(*) AS n") == [{"n": len(truth)}]

    assert "0 values were taken back" in cli("undo", "--store", location).out
    assert "10 values were taken back" in cli("undo", "--store", location).out
    cli("undo", "--store", location, error="no run to undo")
    cli("export", "--store", location, "--out", tmp_path / "back")
    assert files_in(tmp_path / "back/tables") == files_in(source)
    assert query(cli, location, "MATCH ()-[r]->() RETURN count(*) AS n") == relationships
    assert query(cli, location, "MATCH (n:orders) WHERE n._imputed IS NOT NULL RETURN n._row") == []


def test_cleaning_again_depends_only_on_the_input_and_settings(cli, shop, tmp_path):
    source, out = shop[0], tmp_path / "out"
    cli("clean", source, "--out", out)
    first = (out / "imputations.csv").read_bytes()
    assert "every estimate was written" in cli("clean", source, "--out", out, "--min-confidence", 0).out
    assert {row["status"] for row in data.imputations(out).values()} == {"applied"}
    cli("clean", source, "--out", out)
    assert (out / "imputations.csv").read_bytes() == first
    (source / "products.csv").unlink()
    cli("clean", source, "--out", out)
    assert files_in(out / "tables").keys() == files_in(source).keys()


@pytest.mark.faults
def test_both_stores_agree_on_chinook(cli, neo4j_location, tmp_path):
    uri = f"file:{data.shared('chinook/Chinook_Sqlite.sqlite')}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        database.row_factory = sqlite3.Row
        names = [row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        tables = {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in names}
    rng = random.Random(0)
    columns = [("Invoice", "Total"), ("Invoice", "CustomerId"), ("InvoiceLine", "UnitPrice"), ("Track", "GenreId")]
    truth = data.punch(
        tables, [(t, row, c) for t, c in columns for row in range(1, len(tables[t])) if rng.random() < 0.05]
    )
    source = data.write_tables(tmp_path / "chinook", tables)
    cli("clean", source, "--out", tmp_path / "embedded")
    cli("clean", source, "--out", tmp_path / "neo4j", "--store", neo4j_location)
    assert (tmp_path / "embedded/imputations.csv").read_bytes() == (tmp_path / "neo4j/imputations.csv").read_bytes()
    found = data.imputations(tmp_path / "embedded")
    totals = {cell: value for cell, value in truth.items() if cell[2] == "Total"}
    assert {cell: found[cell]["value"] for cell in totals if found[cell]["status"] == "applied"} == totals


def test_text_that_looks_like_a_formula_or_markup_stays_text(cli, tmp_path):
    rows = [{"<b>code</b>": f"k{n % 4}", "note": ["=1+1", "@cmd", "-5", "<script>"][n % 4]} for n in range(120)]
    data.punch({"t": rows}, [("t", row, "note") for row in (5, 6, 7, 8)] + [("t", 20, "<b>code</b>")])
    cli("clean", data.write_tables(tmp_path / "in", {"t": rows}), "--out", tmp_path / "out")
    found = data.imputations(tmp_path / "out")
    assert [found["t", row, "note"]["value"] for row in (5, 6, 7, 8)] == ["'=1+1", "'@cmd", "-5", "<script>"]
    assert data.read_rows(tmp_path / "out/tables/t.csv")[4]["note"] == "=1+1"
    report = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;code" in report
    assert "<b>code" not in report


def test_demo_mends_each_kind_of_fault_and_shows_a_value_with_its_evidence(cli, tmp_path):
    shown = cli("demo", "--out", tmp_path / "demo").out
    assert "status       applied" in shown
    assert "evidence     flights row" in shown
    for kind in ("holes", "errors", "links", "duplicates"):
        planted, _, written = re.search(rf"^{kind} +(\d+) +(\d+) +(\d+) ", shown, re.MULTILINE).groups()
        assert int(written) > int(planted) / 2
    assert (tmp_path / "demo/tables/flights.csv").exists()
