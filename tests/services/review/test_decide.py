"""A review from a file, and undoing less than a run. Both start from decisions that are made up, to save a run."""

import json

import polars as pl
import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.cells import decided

RULE = parse_rule("FOR (x:shops), (y:shops) IF x.code = y.code THEN x.town = y.town")
HEADER = "table,row,column,value,status\n"


@pytest.fixture
def shops(cli, location, tmp_path):
    """The towns of rows 1 and 2 are applied, row 1's by a rule. The rest of row 1 is suggested, and row 3 skipped."""
    rows = [
        {
            "shop_id": 100 + n,
            "code": f"0{1000 + n % 7}",
            "town": "Aue",
            "rent": f"${n},200.50",
            "opened": f"{n + 10}/03/2024",
        }
        for n in range(1, 21)
    ]
    rows[0] |= dict.fromkeys(["code", "town", "rent", "opened"], "")
    rows[1]["town"] = rows[2]["town"] = ""
    cli("load", data.write_tables(tmp_path / "data", {"shops": rows}), "--store", location)
    keys, town = {n: 100 + n for n in range(1, 4)}, Field("shops", "town")
    suggested = {"code": "01003", "rent": 1200.5, "opened": "2024-03-31"}
    decisions = [
        decided({town: {1: "=Aue"}}, keys=keys).with_columns(rule=pl.lit(rule_id(RULE))),
        decided({town: {2: "Aue"}}, keys=keys),
        decided({town: {3: None}}, "skipped", keys),
        decided({Field("shops", name): {1: value} for name, value in suggested.items()}, "suggested", keys),
    ]
    with open_store(location) as store:
        save_rules(store, [RuleRecord(RULE, Strength(9, 0, 0.9))])
        write_decisions(store, read_catalog(store).schema, Run.start("{}"), pl.concat(decisions))
    return location


@pytest.fixture
def decide(cli, tmp_path):
    def run(location, text, encoding="utf-8", **error):
        (tmp_path / "review.csv").write_text(text, encoding, newline="")
        return cli("decide", tmp_path / "review.csv", "--store", location, **error)

    return run


def stored(location):
    with open_store(location) as store:
        found = read_decisions(store, read_catalog(store).schema)
        return {
            (row, name): rest for row, name, *rest in found["row", "property", "status", "value", "proposed"].rows()
        }


def exported(cli, location, out):
    cli("export", "--store", location, "--out", out)
    return [list(row.values())[1:] for row in data.read_rows(out / "tables/shops.csv")[:3]]


def test_values_are_accepted_corrected_and_rejected_and_all_that_can_be_taken_back(shops, decide, cli, tmp_path):
    lines = [
        "shops,1,town,'=Aue,accepted",
        "shops,2,town,Aue, Rejected",
        "shops,3,town,Düren,accepted",
        'shops,1,rent,"$2,500.00",accepted',
        "shops,1,opened,01/04/2024,accepted",
        "shops,1,code,01004,suggested",
    ]
    assert "4 cells were accepted and 1 rejected" in decide(shops, HEADER + "\n".join(lines)).out
    first, second, third = exported(cli, shops, tmp_path / "out")
    assert (first, second[1], third[1]) == (["", "=Aue", "$2,500.00", "01/04/2024"], "", "Düren")
    assert stored(shops)[1, "opened"] == ["accepted", "2024-04-01", "2024-03-31"]
    assert "5 were decided like this already" in decide(shops, HEADER + "\n".join(lines)).out

    decide(shops, HEADER + "shops,1,town,Bonn,accepted\nshops,1,rent,,rejected")
    assert exported(cli, shops, tmp_path / "again")[0] == ["", "Bonn", "", "01/04/2024"]
    with open_store(shops) as store:
        ReviewList(store).decide(Decision("reopen", Filter()))
    assert stored(shops)[1, "town"] == ["suggested", "=Aue", None]
    assert stored(shops)[3, "town"] == ["skipped", None, None]
    assert exported(cli, shops, tmp_path / "back")[0] == ["", "", "", ""]


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_what_a_spreadsheet_respelled_is_no_edit(shops, decide, encoding):
    lines = ["1;code;1003", "1;rent;1200,5", "1;opened;31.03.2024", "3;town;Düren"]
    decide(
        shops, "row;column;value;table;status\r\n" + "".join(f"{line};shops;accepted\r\n" for line in lines), encoding
    )
    now = stored(shops)
    assert [now[1, name][1:] for name in ("code", "rent", "opened")] == [
        ["01003", None],
        ["1200.5", None],
        ["2024-03-31", None],
    ]
    assert now[3, "town"][1] == "Düren"
    decide(shops, HEADER + "shops,1,code,1005,accepted")
    assert stored(shops)[1, "code"][1] == "01005"
    decide(shops, HEADER.replace(",", ";") + "shops;1;rent;1,250;accepted", error="could be 1.25 or 1250.0")


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
def test_after_any_mistake_nothing_is_decided_and_each_is_named_by_its_line(shops, decide):
    with open_store(shops) as store:
        store.run("MATCH (n:shops {_row: 2}) SET n.town = 'own'")
    before = stored(shops)
    lines = {
        'shops,1,town,"two\nlines",accepted,101': None,
        "shops,1,town,,rejected,101": "Line 4: Line 2 decides this cell otherwise",
        "shops,1,rent,lots,accepted,": "Line 5: shops.rent cannot hold 'lots'",
        "shops,9,town,Aue,accepted,": "Line 6: No run has looked at shops.town for the row '9'",
        "shop,1,town,Aue,accepted,": "Line 7: There is no table 'shop'",
        "shops,1,code,,acepted,": "Line 8: The status 'acepted' is unknown",
        "shops,3,town,,accepted,": "Line 9: There is no value to accept",
        "shops,1,opened,,accepted,107": "Line 10: This row has the key 101 now",
        "shops,2,town,,rejected,": "Line 11: Someone has changed this cell",
    }
    said = decide(shops, HEADER.replace("\n", ",key\n") + "\n".join(lines), error="Nothing was decided").err
    assert [mistake for mistake in lines.values() if mistake and mistake not in said] == []
    assert stored(shops) == before
    decide(shops, HEADER + "shops,1,code,01003,suggested", error="No line")
    decide(shops, "", error="must start with the names of its columns")


def test_one_value_one_rule_or_one_column_is_undone(shops, cli):
    undo = ("undo", "--store", shops)
    cli(*undo, "--row", 1, error="needs a --column")
    cli(*undo, "--column", "town", "--row", 3, error="No applied value of town has the row 3")
    cli(*undo, "--rule", "none", error="No rule has the id")
    assert "1 values were taken back" in cli(*undo, "--rule", rule_id(RULE)).out
    assert [row for row, name in stored(shops) if name == "town"] == [2, 3]
    assert "1 values were taken back" in cli(*undo, "--column", "shops.town", "--row", 2).out
    cli(*undo, "--column", "town", error="No applied value fits")
    assert len(stored(shops)) == 4
    assert cli("query", "MATCH (n:shops) RETURN count(n.town)", "--store", shops).out.split()[-1] == "17"


def test_a_guests_cells_go_by_key(neo4j_location, decide, cli):
    with open_store(neo4j_location) as store:
        store.run(
            "CREATE (a:Hub {id: 1}), (:Hub {id: 2}) WITH a UNWIND range(11, 20) AS i CREATE (n:T {id: i}) "
            "WITH * WHERE i > 12 CREATE (n)-[:AT]->(a)"
        )
        cells = decided({Field("T", "AT"): {1: 1, 2: 1}}, keys={1: 11, 2: 12})
        write_decisions(store, read_catalog(store).schema, Run.start("{}"), cells)
    decide(neo4j_location, HEADER + "T,11,AT,3,accepted", error="Line 2: No row of Hub has the key 3")
    decide(neo4j_location, "table,row,key,column,value,status\nT,2,11,AT,2,accepted")
    cli("undo", "--store", neo4j_location, "--column", "AT", "--row", 12)
    links = "MATCH (n:T)-->(hub) WHERE n.id < 13 RETURN n.id AS n, hub.id AS hub"
    assert json.loads(cli("query", links, "--store", neo4j_location, "--format", "json").out) == [{"n": 11, "hub": 2}]
