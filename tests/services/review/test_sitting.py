"""A sitting among changes of every kind, without a browser."""

import random

import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.services.jobs.exporting import export
from graphmend.services.merges import layer
from graphmend.services.review.page.decisions import Settlement
from graphmend.services.review.page.reading import Search
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.repairs import repair, shops
from tests.support.reviewing import RULE, page_of, person


def everything(store):
    schema = read_catalog(store).schema
    tables = [store.read_table(table)[0].sort("_row").rows() for table in schema.tables.values()]
    links = [sorted(store.read_link(schema, link).rows()) for link in schema.links]
    return tables, links, read_decisions(store, schema).rows(), read_changes(store).drop("old").rows()


def listed(review_list):
    return {cell["id"]: (cell["status"], cell["value"], cell["size"]) for cell in page_of(review_list)["cells"]}


def test_any_steps_are_undone_and_redone_exactly_and_the_page_agrees_with_the_store(planted):
    rng, review_list, states = random.Random(0), ReviewList(planted), [everything(planted)]
    steps = review_list.settle(Settlement(("people", "firm"), are_lost=True))["changed"] > 0
    while steps < 16:
        item = rng.choice([id for id, (status, value, size) in listed(review_list).items() if value or size > 1])
        steps += review_list.decide(Decision(rng.choice(["accept", "reject", "reopen"]), Filter(id=item)))["changed"]
    assert listed(review_list) == listed(ReviewList(planted))
    states.append(everything(planted))
    for travel, state in zip((review_list.undo, review_list.redo), states, strict=True):
        assert [travel()["stale"] for _ in range(steps)] == [0] * steps
        assert everything(planted) == state
        assert listed(review_list) == listed(ReviewList(planted))


def test_merges_are_made_again_only_for_a_click_that_concerns_them(planted, monkeypatch, tmp_path):
    unmerged, unmerge = [], layer.unmerge
    monkeypatch.setattr(layer, "unmerge", lambda store: unmerged.append(unmerge(store)))
    review_list = ReviewList(planted)
    visitor = Filter(id=page_of(review_list, field=("visits", "person_id"))["cells"][0]["id"])
    for cells in (visitor, Filter(kind="links"), Filter(kind="duplicates"), Filter(id="group:g50")):
        assert review_list.decide(Decision("accept", cells))["changed"]
    assert not unmerged
    found = review_list.reader.search(Search(Field("visits", "person_id"), "name5"))["found"]
    assert [record["value"] for record in found[:3]] == ["5", "50", "52"]
    review_list.decide(Decision("accept", visitor, "51"))
    assert len(unmerged) == 1
    assert planted.run("MATCH (v:visits {_row: 1})-[]->(p:people) RETURN v.person_id, p.name") == [(50, "Name50")]


def test_like_changes_are_grouped_and_those_that_teach_most_come_first(planted):
    review_list = ReviewList(planted)
    groups = page_of(review_list, kind="errors")["groups"]["first"]
    assert [(group["size"], group["property"]) for group in groups] == [(3, "weight"), (1, "name"), (1, "name")]
    assert "No repair is known" in groups[2]["title"]
    assert review_list.decide(Decision("accept", Filter(kind="errors")))["changed"] == 4
    assert person(planted, 22, "name") == "???"
    assert review_list.decide(Decision("accept", Filter(group=groups[2]["group"])))["changed"] == 1
    assert person(planted, 22, "name") is None


def test_estimates_that_are_hardly_ever_exact_come_after_values_that_may_be_right(planted):
    planted.run("MATCH (i:Imputation {property: 'town'}) SET i.confidence = 0.001, i.low = 1.5, i.high = 2500.0")
    planted.run("MATCH (i:Imputation {property: 'rooms'}) SET i.confidence = 0.99")
    review_list = ReviewList(planted)
    shown = page_of(review_list, kind="holes", status="suggested", least=0)
    assert [group["property"] for group in shown["groups"]["first"]][-2:] == ["rooms", "town"]
    assert "estimates" in shown["groups"]["first"][-1]["title"]
    assert review_list.reader.detail(shown["cells"][-1]["id"])["cell"]["interval"] == "1.5 to 2500"


def test_a_decision_and_its_undo_delete_no_record_of_a_run(planted, monkeypatch):
    """In the embedded store, each such deletion searches all the run's records."""
    statements, run = [], planted.run
    monkeypatch.setattr(planted, "run", lambda text, **values: statements.append(text) or run(text, **values))
    review_list = ReviewList(planted)
    for kind in ("errors", "links"):
        assert review_list.decide(Decision("accept", Filter(kind=kind)))["changed"] == review_list.undo()["changed"] > 1
    assert not [text for text in statements if "GraphmendChange" in text and "DELETE" in text]
    review_list.decide(Decision("accept", Filter(kind="duplicates")))
    assert read_changes(planted, fault="pair")["run"][0] not in read_changes(planted, kind="links")["run"]


def test_an_accepted_value_is_evidence_for_the_next_until_it_is_undone(planted):
    planted.run("MATCH (n:people) WHERE n._row IN [1, 2] SET n.postcode = 'P9'")
    review_list = ReviewList(planted)
    first, second = (
        Filter(id=cell["id"])
        for cell in page_of(review_list, field=("people", "town"), status="suggested")["cells"][:2]
    )
    review_list.decide(Decision("accept", first, "Ulm"))
    with pytest.raises(InputError, match="Jena breaks a rule"):
        review_list.decide(Decision("accept", second, "Jena"))
    review_list.undo()
    assert review_list.decide(Decision("accept", second, "Jena"))["changed"] == 1


def test_a_rule_that_no_longer_fits_the_graph_checks_nothing(planted):
    planted.run("MATCH (r:GddRule) SET r.text = $text", text=RULE.replace("postcode", "gone"))
    review_list = ReviewList(planted)
    town = Filter(id=page_of(review_list, field=("people", "town"), status="suggested")["cells"][0]["id"])
    assert review_list.decide(Decision("accept", town, "Ulm"))["changed"] == 1


def test_a_value_that_its_file_cannot_hold_is_refused_here_and_by_decide(cli, tmp_path):
    source, graph, file = data.write_tables(tmp_path / "in", shops()), tmp_path / "graph", tmp_path / "answers.csv"
    (source / "shops.csv").write_bytes((source / "shops.csv").read_text("utf-8").encode("cp1252"))
    cli("load", source, "--store", graph)
    with open_store(str(graph)) as store:
        repair(store, {("shops", 8, "town"): "Ulm", ("shops", 9, "town"): "Ulm"}, fixes=False)
        with pytest.raises(InputError, match="has no 'Ł'"):
            ReviewList(store).decide(Decision("accept", Filter(text="108"), "Łódź"))
        assert ReviewList(store).decide(Decision("accept", Filter(text="108"), "Köln"))["changed"] == 1
        export(store, tmp_path / "out")
    file.write_text(
        "table,row,column,status,value\nshops,9,town,accepted,Gießen\nshops,8,town,accepted,Łódź\n", "utf-8"
    )
    cli("decide", file, "--store", graph, error="Line 3: Its file could not take this")
