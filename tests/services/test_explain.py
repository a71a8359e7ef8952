"""`explain` for each kind of fault, and values in their file's spelling, there and on the review page."""

import pickle

import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import reviewing
from tests.support.repairs import repair
from tests.support.reviewing import page_of
from tests.support.servers import slow_on_neo4j


@pytest.fixture
def german(cli, tmp_path):
    lines = [f"{n};{n % 28 + 1:02}.03.2024;1.{n:03},50;{'Ulm ' if n == 3 else 'Ulm'}" for n in range(1, 41)]
    (tmp_path / "paid-orders.csv").write_text("\n".join(["order_id;day;total;town", *lines, ""]))
    cli("load", tmp_path / "paid-orders.csv", "--store", tmp_path / "graph")
    wanted = {(1, "day"): "2024-04-30", (2, "total"): "2500.5", (3, "town"): "Ulm"}
    with open_store(str(tmp_path / "graph")) as store:
        repair(store, {("paid-orders", *cell): value for cell, value in wanted.items()}, fixes=False)
        store.run("MATCH (c:GraphmendChange {property: 'town'}) SET c.fault = 'spacing'")
    return tmp_path / "graph"


def test_explain_spells_values_and_names_tables_as_their_file_does(cli, german):
    told = cli("explain", "paid-orders", 2, "total", "--store", german).out
    assert "total = 2.500,50\n  in place of  1.002,50\n" in told
    assert "day=03.03.2024, total=1.002,50" in told
    assert "in place of  Ulm␣" in cli("explain", "paid-orders", 3, "town", "--store", german).out


def test_the_page_shows_finds_and_takes_values_as_their_file_spells_them(german):
    with open_store(str(german)) as store:
        sitting = ReviewList(store)
        shown = {cell["property"]: cell for cell in page_of(sitting)["cells"]}
        assert {name: (cell["old"], cell["value"]) for name, cell in shown.items()} == {
            "day": ("02.03.2024", "30.04.2024"),
            "total": ("1.002,50", "2.500,50"),
            "town": ("Ulm␣", "Ulm"),
        }
        assert page_of(sitting, text="30.04.")["total"] == 1
        with pytest.raises(InputError, match=r"could be 1,234 or 1\.234,00"):
            sitting.decide(Decision("accept", Filter(id=shown["total"]["id"]), "1.234"))
        for name, typed in (("total", "1234,0"), ("day", "01.05.2024")):
            sitting.decide(Decision("accept", Filter(id=shown[name]["id"]), typed))
        assert sitting.state()["undo"]["title"].startswith("Put “01.05.2024” in")
        assert store.run("MATCH (n:`paid-orders` {_row: 2}) RETURN n.total") == [(1234.0,)]
        detail = sitting.reader.detail(shown["total"]["id"])
        assert detail["cell"]["reason"] == "A person chose this in place of 2.500,50."
        assert detail["item"]["value"] == dict(detail["record"]["values"])["total"] == "1.234,00"
        sitting.decide(Decision("reopen", Filter(id=shown["total"]["id"])))
        assert sitting.reader.detail(shown["total"]["id"])["item"]["value"] == "2.500,50"


@slow_on_neo4j
def test_a_link_a_merged_record_and_a_duplicate_are_explained(cli, location, tmp_path):
    reviewing.load(location, tmp_path)

    def explain(*named, **expected):
        return cli("explain", *named, "--store", location, **expected).out

    link = explain("--link", 1, "likes", "s4")
    assert link.startswith("1 -[likes]-> s4\n  status       suggested")
    assert "70% sure that the link is true" in link
    assert "songs row 4: song_id=s4, title=Song 4" in link
    merged = explain("people", 51)
    assert "graphmend merged it into people row 50" in merged
    assert "record       person_id=51, name=Name51" in merged
    assert "merged the others into it" in explain("people", 50)
    with open_store(location) as store:
        ReviewList(store).decide(Decision("accept", Filter(id="group:g70")))
    accepted = explain("people", 72)
    assert accepted.startswith("people row 72: the same thing as 2 other records\n  status       accepted")
    assert accepted.count("  same as") == 2
    explain("people", 1, error="in no group of duplicates")
    explain("nobody", 1, error="no table 'nobody'")
    explain("--link", 1, "likes", "s8", error="No run has listed a link")
    explain("--link", 1, "likes", error="--link needs")


def test_a_guests_link_and_duplicate_are_explained_by_key(cli, neo4j_location):
    with open_store(neo4j_location) as store:
        reviewing.build_guest(store)
        reviewing.plant(store)
    assert "title=Song 4" in cli("explain", "--link", 1, "likes", "s4", "--store", neo4j_location).out
    told = cli("explain", "people", 51, "--store", neo4j_location).out
    assert "linked them by SAME_AS" in told
    assert "same as      people 50: " in told


def test_a_result_explains_a_record_that_its_merge_took():
    people = pl.DataFrame({"name": [f"Name {n * 7919} of {n}" for n in range(60)], "born": range(1900, 1960)})
    result = graphmend.clean(pl.concat([people, people[4]]), only="duplicates", fix="duplicates", effort="fast")
    explained = pickle.loads(pickle.dumps(result)).explain("table", 61)
    assert explained.record.values == explained.donors[0].values == people.row(4, named=True)
    assert "merged it into table row 5" in repr(explained)
