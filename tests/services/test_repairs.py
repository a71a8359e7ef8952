"""Wrong values, from the command line and from Python."""

import json

import pandas as pd
import pytest

import graphmend
from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.repairs import listed, repair, shops, statuses
from tests.support.reviewing import page_of
from tests.support.servers import slow_on_neo4j

QUICK = ("--effort", "fast", "--engine", "rules")
TYPO, PADDED = ("shops", 8, "town"), ("shops", 21, "town")
CORRECTED = "table,row,column,value\n"


@pytest.fixture
def source(tmp_path):
    return data.write_tables(
        tmp_path / "in", shops({(8, "town"): "Chemmitz", (21, "town"): "Düsseldorf ", (30, "town"): ""})
    )


def towns(out, *rows):
    found = data.read_rows(out / "tables/shops.csv")
    return [found[row - 1]["town"] for row in rows]


@slow_on_neo4j
def test_a_known_value_changes_only_when_asked_and_comes_back(cli, source, location, tmp_path):
    out = tmp_path / "out"
    clean = ("clean", source, "--out", out, "--store", location, *QUICK)
    assert "Repairs 2 values." in cli(*clean).out
    assert towns(out, 8, 21, 30) == ["Chemmitz", "Düsseldorf ", "Augsburg"]
    assert {cell: (line["old"], line["value"], line["status"]) for cell, line in listed(out).items()} == {
        TYPO: ("Chemmitz", "Chemnitz", "suggested"),
        PADDED: ("Düsseldorf ", "Düsseldorf", "suggested"),
    }
    files = []
    for _ in range(2):
        assert "Of 2 suspect values, 2 were repaired" in cli(*clean, "--fix", "errors", "--fix", "holes").out
        files.append([(out / name).read_bytes() for name in ("repairs.csv", "imputations.csv", "tables/shops.csv")])
    assert files[0] == files[1]
    assert towns(out, 8, 21, 30) == ["Chemnitz", "Düsseldorf", "Augsburg"]
    assert "in place of  Chemmitz" in cli("explain", *TYPO, "--store", location).out
    assert json.loads(cli("check", "--store", location, "--format", "json").out) == []
    assert "3 values were taken back" in cli("undo", "--store", location).out
    cli("undo", "--store", location, error="no run to undo")
    cli("export", "--store", location, "--out", tmp_path / "back")
    assert (tmp_path / "back/tables/shops.csv").read_bytes() == (source / "shops.csv").read_bytes()


def test_a_run_does_no_work_for_other_kinds_and_leaves_them_as_they_are(cli, source, tmp_path):
    out = tmp_path / "out"
    clean = ("clean", source, "--out", out, "--verbose", *QUICK)
    assert "Step errors" not in cli(*clean, "--only", "holes").err
    assert not (out / "repairs.csv").exists()
    assert "Step plan" not in cli(*clean, "--only", "errors", "--fix", "errors").err
    assert towns(out, 8, 30) == ["Chemnitz", "Augsburg"]
    again = cli(*clean, "--reuse")
    assert "Step errors" not in again.err
    assert "2 applied lines of repairs.csv are from an earlier run" in again.out
    assert "1 values were taken back" in cli("undo", "--store", out / "graph", "--column", "town", "--row", 8).out
    cli(*clean, "--only", "holes", "--fix", "errors", error="Add --only errors")
    cli("impute", "--store", out / "graph", "--fix", "errors", error="use `graphmend clean --store`")


def test_a_suspect_cell_is_no_evidence_and_no_hole(cli, tmp_path):
    tables = shops({(8, "town"): "Chemmitz"})
    for row, shop in enumerate(tables["shops"]):
        shop |= {"pair": f"p{row % 120}", "sign": shop["town"]}
    tables["shops"][7]["sign"] = ""
    source = data.write_tables(tmp_path / "in", tables)
    cli("load", source, "--store", tmp_path / "graph")
    clean = ("clean", "--store", tmp_path / "graph", "--out", tmp_path / "out", "--only", "holes", *QUICK)
    with open_store(str(tmp_path / "graph")) as store:
        repair(store, {TYPO: None})
    cli(*clean)
    assert {cell: line["value"] for cell, line in data.imputations(tmp_path / "out").items()} == {
        ("shops", 8, "sign"): "Chemnitz"
    }
    assert towns(tmp_path / "out", 8) == ["Chemmitz"]


def test_corrections_are_written_and_kept(cli, source, tmp_path):
    location = str(tmp_path / "graph")
    out, file = tmp_path / "out", tmp_path / "checked.csv"
    lines = [
        "8,town,Chemmitz",
        "21,town,Düsseldorf",
        "30,town,Ulm",
        "2,town,",
        '3,rent,"1234,50 €"',
        "4,code,1004",
        "5,town,'=x",
    ]
    file.write_text(CORRECTED + "".join(f"shops,{line}\n" for line in lines), "utf-8-sig")
    clean = ("clean", source, "--out", out, "--store", location, "--fix", "errors", "--fix", "holes", *QUICK)
    assert "has 7 checked cells, and gives 5 another value" in cli(*clean, "--corrected", file).out
    for again in ((), ("--corrected", file)):
        cli(*clean, *again)
        assert towns(out, 8, 21, 30, 2, 5) == ["Chemmitz", "Düsseldorf", "Ulm", "", "=x"]
        assert data.read_rows(out / "tables/shops.csv")[2]["rent"] == "1234,50 €"
        assert [row for (_, row, _), line in listed(out).items() if line["status"] == "accepted"] == [2, 3, 5, 21]
        assert [line["status"] for line in data.imputations(out).values()] == ["accepted"]
    with open_store(location) as store:
        assert ReviewList(store).undo()["changed"] == 5
    cli("export", "--store", location, "--out", tmp_path / "back")
    assert (tmp_path / "back/tables/shops.csv").read_bytes() == (source / "shops.csv").read_bytes()


@slow_on_neo4j
def test_the_same_corrections_go_into_no_other_row_once_rows_have_moved(cli, location, tmp_path):
    (tmp_path / "checked.csv").write_text(CORRECTED + "shops,1,town,Ulm\n")
    clean = ("clean", tmp_path / "in", "--out", tmp_path / "out", "--store", location, "--only", "duplicates")
    for first in (2, 1):
        data.write_tables(tmp_path / "in", shops(rows=range(first, 30)))
        said = cli(*clean, "--corrected", tmp_path / "checked.csv").out
    assert "1 lines of checked.csv were taken before the data changed" in said
    assert towns(tmp_path / "out", 1, 2) == ["Bremen", "Ulm"]


def test_after_any_mistake_nothing_is_corrected(cli, source, tmp_path):
    file, graph = tmp_path / "checked.csv", tmp_path / "graph"
    cli("load", source, "--store", graph)
    lines = {
        "shops,1,town,Ulm": "",
        "shops,1,town,Hof": "Line 3: Line 2 decides this cell otherwise",
        "shops,241,town,Ulm": "Line 4: shops has no row '241'",
        "shop,1,town,Ulm": "Line 5: There is no table 'shop'",
        "shops,1,city,Ulm": "Line 6: shops has no column 'city'",
        "shops,2,rent,lots": "Line 7: shops.rent cannot hold 'lots'",
        "shops,2,shop_id,103": "Line 8: The cell is part of a key",
        "shops,2,town,a,b": "Line 9: It has more cells than the header",
    }
    clean = ("clean", "--store", graph, "--corrected", file)
    file.write_text(CORRECTED + "\n".join(lines))
    said = cli(*clean, error="Nothing was decided").err
    assert [mistake for mistake in lines.values() if mistake not in said] == []
    file.write_text("table,row,column,value,status\n")
    cli(*clean, error="use `graphmend decide`")
    file.write_text("table,row,column\n")
    cli(*clean, error="table, row, column, value")
    with open_store(str(graph)) as store:
        assert statuses(store) == {}


@slow_on_neo4j
def test_repairs_are_decided_in_their_file_and_follow_their_rows(cli, location, tmp_path):
    wrong = {(row, "town"): "x" for row in (1, 2, 3, 4, 5, 6)}
    source, file = data.write_tables(tmp_path / "in", shops(wrong)), tmp_path / "repairs.csv"
    cli("load", source, "--store", location)
    with open_store(location) as store:
        repair(store, {("shops", row, "town"): None if row == 4 else "Ulm" for row in range(1, 7)})
    lines = ["1,x,Ulm,accepted", "2,x,Hof,accepted", "3,x,Ulm,rejected", "4,x,,accepted", "5,x,Ulm,applied"]
    file.write_text("table,column,row,old,value,status\n" + "".join(f"shops,town,{line}\n" for line in lines))
    assert "3 cells were accepted and 1 rejected" in cli("decide", file, "--store", location).out

    def reloaded(tables):
        cli("load", data.write_tables(source, tables), "--store", location)
        cli("export", "--store", location, "--out", tmp_path / "out")
        with open_store(location) as store:
            return {row: status for (_, row, _), status in statuses(store).items()}

    tables = shops(wrong | {(6, "town"): "Kiel"})
    second = tables["shops"].pop(1)
    assert reloaded(tables) == {1: "accepted", 2: "rejected", 3: "accepted", 4: "applied"}
    assert towns(tmp_path / "out", 1, 2, 3, 4, 5) == ["Ulm", "x", "", "Ulm", "Kiel"]
    tables["shops"].insert(0, second)
    assert reloaded(tables) == {1: "accepted", 2: "accepted", 3: "rejected", 4: "accepted", 5: "applied"}
    assert towns(tmp_path / "out", 1, 2, 3, 4, 5) == ["Hof", "Ulm", "x", "", "Ulm"]


def test_a_repair_is_reviewed_like_a_hole(cli, source, tmp_path):
    cli("load", source, "--store", tmp_path / "graph")
    with open_store(str(tmp_path / "graph")) as store:
        repair(store, {TYPO: "Chemnitz"}, fixes=False)
        review, errors = ReviewList(store), Filter(kind="errors")
        [cell] = page_of(review, kind="errors")["cells"]
        assert (cell["old"], cell["value"], review.reader.detail(cell["id"])["cell"]["doubt"]) == (
            "Chemmitz",
            "Chemnitz",
            0.99,
        )
        for action, value, town in [
            ("accept", None, "Chemnitz"),
            ("accept", "Ulm", "Ulm"),
            ("reject", None, "Chemmitz"),
        ]:
            assert review.decide(Decision(action, errors, value)) == {"changed": 1, "stale": 0}
            assert store.run("MATCH (n:shops {_row: 8}) RETURN n.town") == [(town,)]
            review.undo()
            assert page_of(review, kind="errors")["cells"] == [cell]
            assert store.run("MATCH (n:shops {_row: 8}) RETURN n.town") == [("Chemmitz",)]


def test_python_gives_repairs_and_takes_corrections():
    frame = pd.DataFrame(shops({(8, "town"): "Chemmitz", (21, "town"): " Düsseldorf"})["shops"]).assign(rent=2.5)
    checked = pd.DataFrame({"table": "table", "row": [1, 2], "column": ["rent", "town"], "value": [4.0, None]})
    result = graphmend.clean(frame, only="errors", fix="errors", corrected=checked, effort="fast")
    assert result.repairs.set_index("row")["status"][[1, 2, 8, 21]].tolist() == [
        "accepted",
        "accepted",
        "applied",
        "applied",
    ]
    assert result.data["town"][[7, 20]].tolist() == ["Chemnitz", "Düsseldorf"]
    assert (result.data["rent"][0], pd.isna(result.data["town"][1])) == (4.0, True)
    assert "Chemmitz" in repr(result.explain("table", 8, "town"))


def test_a_guest_is_repaired_only_with_apply(cli, neo4j_location, tmp_path):
    (tmp_path / "checked.csv").write_text("table,key,column,value\nShop,101,town,Ulm")
    clean = ("clean", "--store", neo4j_location, "--out", tmp_path / "out", "--only", "errors", "--fix", "errors")
    with open_store(neo4j_location) as store:
        store.run("UNWIND $rows AS row CREATE (n:Shop) SET n = row", rows=shops({(8, "town"): "Chemmitz"})["shops"])
        statement = "MATCH (n:Shop) WHERE n.shop_id IN [101, 108] RETURN n.town ORDER BY n.shop_id"
        assert "with --apply" in cli(*clean).out
        cli(*clean, "--corrected", tmp_path / "checked.csv", error="Add --apply")
        assert store.run(statement) == [("Bremen",), ("Chemmitz",)]
        cli(*clean, "--apply", "--corrected", tmp_path / "checked.csv")
        assert store.run(statement) == [("Ulm",), ("Chemnitz",)]
        assert "in place of  Chemmitz" in cli("explain", "Shop", 108, "town", "--store", neo4j_location).out
