"""`mine`, `rules` and `check`."""

import json

import pytest

from tests.support import data
from tests.support.servers import slow_on_neo4j

MINE = "FOR (x:customers), (y:customers) IF x.town = y.town THEN x.mood = y.mood"


def rows(cli, *arguments):
    return json.loads(cli(*arguments, "--format", "json").out)


@slow_on_neo4j
def test_added_and_switched_off_rules_survive_the_next_mine(cli, shop, location, tmp_path):
    cli("load", shop[0], "--store", location)
    cli("mine", "--store", location)
    total = next(rule for rule in rows(cli, "rules", "--store", location) if "sum(" in rule["text"])
    assert (
        cli("query", cli("rules", "--store", location, "--cypher", total["id"]).out, "--store", location).out
        == "order_row\n"
    )
    (tmp_path / "my.rules").write_text(f"# moods\n\n{MINE}\n")
    cli("rules", "--store", location, "--add", tmp_path / "my.rules", "--disable", total["id"])
    cli("mine", "--store", location)
    listed = rows(cli, "rules", "--store", location)
    assert [(rule["origin"], rule["enabled"]) for rule in listed if rule["text"] == MINE] == [("user", True)]
    assert [rule["enabled"] for rule in listed if "sum(" in rule["text"]] == [False]
    assert listed[-1]["text"] == MINE
    cli("impute", "--store", location, "--engine", "rules")
    assert "status       suggested" in cli("explain", "orders", 30, "total", "--store", location).out


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("FOR (x:customer) THEN x.town = 1", "there is no label 'customer'. The graph has customers"),
        ("FOR (x:customers) THEN x.twon = 1", "customers has no property 'twon'"),
        ("FOR (x:customers) THEN x.town = 1", "x.town = 1 compares text with integer"),
        ("FOR (x:customers) THEN x.town = y.town", "y is not in the pattern"),
        ("FOR (x:orders)-[:HAS_CUSTOMER]->(y:lines) THEN x.total = 1", "HAS_CUSTOMER leads to customers"),
        ('FOR (x:customers) THEN near(x.town, "a") <= 1', "there is no distance 'near'"),
        ("FOR (x:customers) x.town = 1", "'x' stands at column 19"),
    ],
)
def test_a_rule_file_with_a_mistake_gets_its_line_and_adds_nothing(cli, shop, tmp_path, rule, cause):
    cli("load", shop[0], "--store", tmp_path / "store")
    (tmp_path / "my.rules").write_text(f"{MINE}\n{rule}\n")
    cli("rules", "--store", tmp_path / "store", "--add", tmp_path / "my.rules", error=f"my.rules, line 2: {cause}")
    assert rows(cli, "rules", "--store", tmp_path / "store") == []


def test_check_finds_planted_errors_and_changes_nothing(cli, location, tmp_path):
    tables = data.shop()
    wrong = {
        ("orders", 10, "town"): "Bonn" if tables["orders"][9]["town"] != "Bonn" else "Aue",
        ("orders", 20, "total"): "1.23",
    }
    wrong["customers", 4, "postcode"] = tables["customers"][3]["postcode"].replace("0", "O", 1)
    truth = data.punch(tables, wrong)
    for (table, row, column), value in wrong.items():
        tables[table][row - 1][column] = value
    cli("load", data.write_tables(tmp_path / "in", tables), "--store", location)
    nodes = sorted(map(repr, rows(cli, "query", "MATCH (n) RETURN n", "--store", location)))
    found = {
        (r["table"], r["row"], r["column"]): (r["value"], r["expected"])
        for r in rows(cli, "check", "--store", location)
    }
    assert found == {cell: (wrong[cell], truth[cell]) for cell in wrong}
    assert sorted(map(repr, rows(cli, "query", "MATCH (n) RETURN n", "--store", location))) == nodes


def test_check_finds_the_errors_in_the_hospital_data(cli):
    dirty, clean = (data.read_rows(data.shared(f"raha_hospital/{name}.csv")) for name in ("dirty", "clean"))
    cells = ((row, name, pair) for row, pair in enumerate(zip(dirty, clean, strict=True), 1) for name in pair[0])
    errors = {(row, name) for row, name, (first, second) in cells if first[name] != second[name]}
    found = {(r["row"], r["column"]) for r in rows(cli, "check", data.shared("raha_hospital/dirty.csv"))}
    assert 2 * len(found & errors) / (len(found) + len(errors)) >= 0.95
