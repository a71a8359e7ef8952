"""A written value stays as long as its evidence, and no longer."""

import json

import pytest

from graphmend.graph_schema.model.decision import Flag
from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.guest import Owner
from tests.support.reviewing import page_of

QUICK = ("--engine", "rules", "--effort", "fast")


def shops():
    """A town follows from a postcode. Nothing gives a mood."""
    rows = [
        {"shop_id": n, "postcode": f"P{n % 4}", "town": f"T{n % 4}", "mood": "abcde"[n * n * 7 % 11 % 5]}
        for n in range(1, 201)
    ]
    tables = {"shops": rows}
    data.punch(tables, [("shops", 5, "town"), ("shops", 6, "town"), ("shops", 5, "mood"), ("shops", 9, "mood")])
    return tables


@pytest.fixture
def clean(cli, tmp_path):
    def run(tables, *options):
        folder = data.write_tables(tmp_path / "data", tables)
        result = cli("clean", folder, "--out", tmp_path / "out", "--store", tmp_path / "graph", *QUICK, *options)
        return result.out, data.imputations(tmp_path / "out")

    return run


def accept(location, cell_row, value):
    with open_store(str(location)) as store:
        review_list = ReviewList(store)
        [cell] = (c for c in page_of(review_list, kind="holes")["cells"] if (c["row"], c["property"]) == cell_row)
        review_list.decide(Decision("accept", Filter(id=cell["id"]), value))


def test_clean_replaces_a_value_and_flags_an_accepted_one_whose_row_changed(clean, cli, tmp_path):
    tables, store = shops(), ("--store", tmp_path / "graph")
    clean(tables)
    accept(tmp_path / "graph", (5, "mood"), "a")
    tables["shops"] = tables["shops"][100:] + tables["shops"][:100]
    for row in tables["shops"]:
        row["added"] = row["shop_id"] % 3
    said, cells = clean(tables)
    assert "flagged" not in said
    assert "judged again" not in said

    tables["shops"][104]["postcode"] = "P3"
    said, cells = clean(tables)
    assert "0 were confirmed, 1 replaced and 0 withdrawn" in said
    assert "1 accepted values are flagged, since their row has changed: mood of shops 5" in said
    assert [cells["shops", 105, name]["value"] for name in ("town", "mood")] == ["T3", "a"]
    assert [cell for cell, line in cells.items() if line["flag"]] == [("shops", 105, "mood")]
    assert "row has changed" in cli("explain", "shops", 105, "mood", *store).out

    cli("decide", tmp_path / "out/imputations.csv", *store)
    with open_store(str(tmp_path / "graph")) as opened:
        review_list = ReviewList(opened)
        assert review_list.decide(Decision("accept", Filter(flag=Flag.ROW_CHANGED)))["changed"] == 1
    assert "flagged" not in clean(tables)[0]
    tables["shops"][104]["postcode"] = "P1"
    assert "1 accepted values are flagged" in clean(tables)[0]
    tables["shops"][104]["postcode"] = "P3"
    assert "flagged" not in clean(tables)[0]
    assert "2 values were taken back" in cli("undo", *store).out
    cli("undo", *store, error="no run to undo")


def test_clean_keeps_a_value_that_it_would_now_doubt_unless_its_settings_differ(clean):
    tables = shops()
    first = clean(tables)[1]
    tables["shops"] += [{"shop_id": n, "postcode": f"P{n % 4}", "town": "", "mood": "a"} for n in range(201, 301)]
    said, cells = clean(tables)
    assert cells["shops", 250, "town"]["status"] == "suggested"
    assert [cells["shops", row, "town"] for row in (5, 6)] == [first["shops", row, "town"] for row in (5, 6)]
    assert "Of 104 holes, 2 were applied" in said
    assert clean(tables, "--min-confidence", 0.8)[1]["shops", 5, "town"]["status"] == "suggested"


def test_clean_withdraws_a_value_whose_blank_new_rows_show_to_be_meant(clean):
    tables = shops()
    for row in tables["shops"]:
        row["kind"] = "online" if row["shop_id"] in (5, 7, 8, 9, 10, 11, 12) else "street"
    assert clean(tables)[1]["shops", 5, "town"]["status"] == "applied"
    tables["shops"] += [
        {"shop_id": n, "postcode": f"P{n % 4}", "town": "" if n % 3 else f"T{n % 4}", "mood": "a"}
        | {"kind": "online" if n % 3 else "street"}
        for n in range(201, 501)
    ]
    cells = clean(tables)[1]
    assert [cells["shops", row, "town"]["status"] for row in (5, 6)] == ["skipped", "applied"]


def test_a_total_goes_with_its_terms_and_with_the_written_values_among_them(cli, tmp_path):
    tables, store = data.shop(), ("--store", tmp_path / "graph")
    last = tables["lines"][-1]
    data.punch(tables, [("lines", 1, "price"), ("orders", 1, "total"), ("orders", 240, "total")])

    def impute():
        cli("load", data.write_tables(tmp_path / "data", tables), *store)
        said = cli("impute", *store, *QUICK).out
        found = "MATCH (o:orders) WHERE o.order_id IN [1, 240] RETURN o.total AS total ORDER BY o.order_id"
        return said, [row["total"] for row in json.loads(cli("query", found, *store, "--format", "json").out)]

    before = impute()[1]
    assert "no new holes" in impute()[0]
    tables["products"][tables["lines"][0]["product_id"] - 1]["price"] = price = "77.00"
    for line in tables["lines"][1:]:
        line["price"] = price if line["product_id"] == tables["lines"][0]["product_id"] else line["price"]
    tables["lines"].append(last | {"line_id": last["line_id"] + 1, "quantity": 1})
    said, after = impute()
    assert "3 values of earlier runs were judged again" in said
    assert after[0] != before[0]
    assert after[1] == pytest.approx(before[1] + float(last["price"]))


def test_a_value_goes_when_the_user_speaks_against_it(clean, cli, tmp_path):
    store = ("--store", tmp_path / "graph")
    rule = clean(shops())[1]["shops", 5, "town"]["rule"]
    said = cli("impute", *store, *QUICK, "--leave-if", "town:postcode=P2").out
    assert "1 values of earlier runs were judged again" in said
    assert "1 withdrawn" in said
    rules = json.loads(cli("rules", *store, "--format", "json").out)
    cli("rules", *store, "--disable", next(one["id"] for one in rules if one["text"] == rule))
    assert "1 values of earlier runs were judged again" in cli("impute", *store, *QUICK).out
    assert rule not in cli("explain", "shops", 5, "town", *store).out


@pytest.fixture
def owner(neo4j_location):
    application = Owner(neo4j_location)
    with application.driver:
        application.run(
            "UNWIND range(0, 3) AS k CREATE (r:Region {id: k}) WITH * UNWIND range(1 + k, 200, 4) AS i "
            "CREATE (n:Shop {id: i, postcode: 'P' + k, town: CASE WHEN i % 41 > 0 THEN 'T' + k END}) "
            "WITH * WHERE i <> 9 CREATE (n)-[:IN]->(r)"
        )
        yield application


@pytest.fixture
def impute(cli, neo4j_location):
    return lambda *options: cli("impute", "--store", neo4j_location, *QUICK, *options).out


def towns(owner):
    return dict(owner.run("MATCH (n:Shop) WHERE n.id % 41 = 0 RETURN n.id, n.town"))


def test_a_guests_values_follow_the_owners_changes(owner, impute, cli, neo4j_location):
    impute("--apply")
    owner.run("MATCH (n:Shop) SET n.visits = n.id % 7")
    assert "judged again" not in impute("--apply", "--reuse")

    owner.run(
        "MATCH (n:Shop {id: 41})-[r]->(), (to:Region {id: 2}) SET n.postcode = 'P2' DELETE r CREATE (n)-[:IN]->(to)"
    )
    owner.run("MATCH (n:Shop {id: 82})-[r]->() SET n.postcode = 'new' DELETE r")
    owner.run("MATCH (n:Shop {id: 123}) DETACH DELETE n")
    owner.run("MATCH (n:Shop {id: 9}) SET n.postcode = 'P3', n.town = 'T3'")
    assert "values of earlier runs are flagged" in impute()
    assert "2 values of earlier runs are flagged" in impute("--apply", "--reuse", "--property", "IN")
    assert towns(owner) == {41: "T0", 82: "T1", 164: "T3"}
    assert "outdated" in cli("explain", "Shop", 41, "town", "--store", neo4j_location).out

    impute("--apply", "--reuse")
    assert towns(owner) == {41: "T2", 82: None, 164: "T3"}
    assert owner.run("MATCH (:Shop {id: 9})-[r]->(to) RETURN to.id, r._inferred") == [(3, True)]
    assert owner.one("MATCH (n:Shop {id: 82}) RETURN n._imputed") is None
    assert not owner.run("MATCH (i:Imputation) WHERE i.key = 123 OR i.flag IS NOT NULL RETURN i")


def test_a_value_whose_donor_is_gone_gets_another(owner, impute):
    impute("--apply")
    cited = "MATCH (i:Imputation {key: 41}) RETURN i.donors"
    donor = next(name for name in owner.one(cited) if name.startswith("Shop"))
    owner.run("MATCH (n:Shop {id: $id}) DETACH DELETE n", id=int(donor.split()[1]))
    assert "0 replaced and 0 withdrawn" in impute("--apply", "--reuse")
    assert towns(owner)[41] == "T0"
    assert donor not in owner.one(cited)


def test_what_was_previewed_is_applied_where_it_still_holds(owner, impute, cli, neo4j_location):
    impute("--fill", "town")
    owner.run("MATCH (n:Shop {id: 82})-[r]->() SET n.postcode = 'new' DELETE r")
    owner.run("MATCH (n:Shop {id: 123}) SET n.town = 'own'")
    assert "3 have a value" in impute("--reuse", "--dry-run")
    assert "2 previewed values stay" in impute("--apply", "--reuse", "--property", "IN")
    assert "2 were applied" in impute("--apply", "--reuse")
    assert towns(owner) == {41: "T0", 82: None, 123: "own", 164: "T3"}
    explained = cli("explain", "Shop", 41, "town", "--store", neo4j_location).out
    assert "evidence" in explained
    assert "--apply" not in explained
    assert "no new holes" in impute("--apply", "--reuse")
    assert "2 values were taken back" in cli("undo", "--store", neo4j_location, owner.one(APPLYING_RUN)).out


APPLYING_RUN = "MATCH (:Imputation {key: 41})-[:IN_RUN]->(r) RETURN r.id"
