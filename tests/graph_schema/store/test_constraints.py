"""Values that the constraints and indexes of a graph's owner do not allow."""

import pytest

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.decision import Cause
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.reasons import SENTENCES
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.provenance import Run, live_runs, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from graphmend.services.summary import WHY_LEFT
from tests.support.cells import decided
from tests.support.suggestions import suggest_sizes


@pytest.fixture
def server(neo4j_location):
    with open_store(neo4j_location) as opened:
        yield opened


def write(server, cells):
    """Apply values to the holes of each field, in their order. Give the status and the value of each."""
    snapshot = prepare_graph(server).snapshot
    [label] = {field.label for field in cells}
    keys = dict(enumerate(to_text(snapshot.values(Field(label, snapshot.schema.tables[label].identity))), 1))
    rows = {field: dict(zip((snapshot.holes(field) + 1).tolist(), cells[field], strict=True)) for field in cells}
    write_decisions(server, snapshot.schema, Run.start(""), decided(rows, keys=keys))
    return read_decisions(server, snapshot.schema).select("status", "value").rows()


def test_a_run_suggests_the_value_that_collides_and_writes_the_rest(server, cli, neo4j_location):
    server.run("CREATE CONSTRAINT own FOR (n:Town) REQUIRE (n.name, n.country) IS UNIQUE")
    server.run(
        "UNWIND range(1, 300) AS i CREATE (:Town {id: i, name: 'n' + CASE i WHEN 30 THEN 33 ELSE i END, "
        "dial: 'd' + i % 3, country: CASE WHEN i % 30 > 0 THEN 'c' + i % 3 END})"
    )
    impute = ("impute", "--store", neo4j_location, "--engine", "rules")
    assert "Of 10 holes, 9 have a value" in cli(*impute, "--dry-run").out
    first = cli(*impute, "--apply").out
    assert "9 were applied, 1 suggested" in first
    assert WHY_LEFT[Cause.REFUSED] in " ".join(first.split())
    assert "0 were applied, 1 suggested" in cli(*impute, "--apply").out
    assert server.run("MATCH (n:Town) WHERE n.country IS NULL RETURN properties(n)") == [
        ({"id": 30, "name": "n33", "dial": "d0"},)
    ]
    assert server.run("MATCH (i:Imputation {status: 'suggested'}) RETURN i.key, i.value") == [(30, "c0")]


@pytest.mark.parametrize(("elements", "pattern"), [("(n:T)", "(:T {})"), ("()-[n:T]-()", "(:A)-[:T {}]->(:A)")])
def test_neither_of_two_values_that_collide_is_written(server, elements, pattern):
    server.run(f"CREATE CONSTRAINT own FOR {elements} REQUIRE n.code IS UNIQUE")
    server.run(f"UNWIND range(1, 10) AS i CREATE {pattern.format('{size: i, code: CASE WHEN i > 4 THEN i END}')}")
    found = write(server, {Field("T", "code"): [1, 1, 3, 10]})
    assert found == [("suggested", "1"), ("suggested", "1"), ("applied", "3"), ("suggested", "10")]


def test_the_server_has_the_last_word(server):
    """Neither value collides until the other is written, and an index takes no text of 9,000 letters."""
    server.run("CREATE CONSTRAINT own FOR (n:T) REQUIRE (n.a, n.b) IS UNIQUE")
    server.run("CREATE INDEX text FOR (n:T) ON n.c")
    server.run("CREATE (:T {id: 1}), (:T {id: 2, a: 9, b: 1})")
    server.run("UNWIND range(3, 9) AS i CREATE (:T {id: i, a: i, b: i, c: 'c'})")
    found = write(server, {Field("T", "a"): [3], Field("T", "b"): [3], Field("T", "c"): ["x" * 9000, "y"]})
    assert [status for status, _ in found] == ["applied", "suggested", "suggested", "applied"]
    assert server.run("MATCH (n:T {id: 1}) RETURN properties(n)") == [({"id": 1, "a": 3, "_imputed": ["a"]},)]
    reasons = server.run("MATCH (i:Imputation {status: 'suggested'}) RETURN DISTINCT i.reason")
    assert reasons == [(SENTENCES[Cause.REFUSED],)]


def test_a_review_accepts_all_but_the_value_that_collides_and_keeps_that_open(server):
    suggest_sizes(server, 6)
    server.run("CREATE CONSTRAINT own FOR (n:things) REQUIRE n.size IS UNIQUE")
    server.run("CREATE (:things {size: 3})")
    review_list = ReviewList(server)
    with pytest.raises(ConstraintError, match=r"5 cells were changed, and 1 stay .*`size` = 3"):
        review_list.decide(Decision("accept", Filter()))
    assert review_list.counts() == ReviewList(server).counts() == {"suggested": 1, "accepted": 5, "rejected": 0}
    with pytest.raises(ConstraintError, match=r"^A constraint .*`size` = 4"):
        review_list.decide(Decision("accept", Filter(), "4"))
    assert review_list.decide(Decision("accept", Filter(), "30")) == {"changed": 1, "stale": 0}


def test_undo_takes_back_all_but_a_value_that_must_exist_and_can_be_repeated(server, monkeypatch):
    """Only the Enterprise edition can require a property, so its refusal is played here."""
    server.run("UNWIND range(1, 9) AS i CREATE (:T {id: i, a: CASE WHEN i > 3 THEN i END})")
    write(server, {Field("T", "a"): [1, 2, 3]})
    schema, apply = prepare_graph(server).snapshot.schema, Cells.apply

    def refusing(self, change):
        cleared = apply(self, change)
        if "2" in change.cells["key"]:
            raise ConstraintError("It must have `a`.")
        return cleared

    with monkeypatch.context() as patch, pytest.raises(ConstraintError, match=r"1 values stay.*must have `a`"):
        patch.setattr(Cells, "apply", refusing)
        undo_run(server, schema)
    assert server.run("MATCH (n:T) WHERE n.id < 4 RETURN collect(n.a)") == [([2],)]
    assert undo_run(server, schema).removed == 1
    assert not live_runs(server)
