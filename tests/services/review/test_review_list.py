import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.reviewing import page_of
from tests.support.servers import slow_on_neo4j
from tests.support.suggestions import suggest_sizes

LINKS = "MATCH (o:orders {_row: 7})-[r:HAS_CUSTOMER]->(c) RETURN c.customer_id, r._inferred"


def find(review_list, label, name):
    return Filter(
        id=min(page_of(review_list, field=(label, name), status="suggested")["cells"], key=lambda cell: cell["row"])[
            "id"
        ]
    )


@slow_on_neo4j
def test_later_runs_respect_decisions(cli, shop, location, tmp_path):
    source, truth = shop
    clean = ("clean", source, "--out", tmp_path / "out", "--store", location, "--engine", "rules")
    cli(*clean, "--min-confidence", 1)
    with open_store(location) as store:
        review_list = ReviewList(store)
        customer = find(review_list, "orders", "customer_id")
        review_list.decide(Decision("accept", customer))
        assert store.run(LINKS) == [(int(truth["orders", 7, "customer_id"]), True)]
        detail = review_list.reader.detail(customer.id)
        assert detail["donors"]
        assert {row["label"] for row in detail["neighbours"]} == {"customers", "lines"}
        review_list.undo()
        assert store.run(LINKS) == []
        review_list.decide(Decision("accept", find(review_list, "customers", "mood"), "=merry"))
        review_list.decide(Decision("reject", find(review_list, "orders", "town")))

    assert "2 cells stay as they were decided" in cli(*clean, "--min-confidence", 0).out
    found = data.imputations(tmp_path / "out")
    edited = found["customers", 9, "mood"]
    assert (edited["status"], edited["value"], edited["confidence"]) == ("accepted", "'=merry", "")
    assert found["orders", 3, "town"]["status"] == "rejected"
    assert data.read_rows(tmp_path / "out/tables/customers.csv")[8]["mood"] == "=merry"
    assert data.read_rows(tmp_path / "out/tables/orders.csv")[2]["town"] == ""
    with open_store(location) as store:
        assert ReviewList(store).undo() == {"changed": 1, "stale": 0}
    cli(*clean)
    assert data.imputations(tmp_path / "out")["orders", 3, "town"]["status"] == "applied"


def test_a_graph_that_graphmend_did_not_load_is_reviewed_by_key(cli, neo4j_location):
    with open_store(neo4j_location) as store:
        store.run(
            "UNWIND range(0, 2) AS k CREATE (t:Team {name: 'team ' + k}) WITH t, k UNWIND range(1, 30) AS n "
            "CREATE (p:Person {id: 'p' + (100 * k + n), floor: k, tags: ['t' + k]})-[:IN]->(t)"
        )
        store.run("MATCH (p:Person {id: 'p105'}) REMOVE p.floor, p.tags")
        store.run("MATCH (:Person {id: 'p7'})-[r]->() DELETE r")
        cli("impute", "--store", neo4j_location, "--engine", "rules")
        assert "evidence     Person p1" in cli("explain", "Person", "p105", "floor", "--store", neo4j_location).out
        review_list = ReviewList(store)
        floor, tags, team = (find(review_list, "Person", name) for name in ("floor", "tags", "IN"))
        detail = review_list.reader.detail(floor.id)
        assert detail["record"]["values"] == [("id", "p105")]
        assert [(row["link"], row["values"]) for row in detail["neighbours"]] == [("IN →", [("name", "team 1")])]
        for cell, message in ((tags, "cannot be typed"), (team, "No row of Team has the key")):
            with pytest.raises(InputError, match=message):
                review_list.decide(Decision("accept", cell, "other"))
        assert review_list.decide(Decision("accept", Filter())) == {"changed": 3, "stale": 0}
        assert store.run("MATCH (p:Person {id: 'p105'}) RETURN p.floor, p.tags") == [(1, ["t1"])]


@pytest.mark.parametrize("value", ["2.6", "many", " ", "9" * 30])
def test_an_edit_must_fit_the_type(tmp_path, value):
    with open_store(str(tmp_path / "store"), create=True) as store:
        suggest_sizes(store, 1)
        with pytest.raises(InputError, match="Type a whole number"):
            ReviewList(store).decide(Decision("accept", Filter(), value))
        assert ReviewList(store).counts()["suggested"] == 1
