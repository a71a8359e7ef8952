"""People's decisions, on both stores."""

import threading

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.provenance import read_decisions
from tests.support.suggestions import suggest_sizes


def sizes(store):
    return store.run("MATCH (n:things) RETURN n.size, n._imputed ORDER BY n._row")


def test_each_decision_is_stored_and_can_be_taken_back(store):
    schema = suggest_sizes(store, 4)
    before = read_decisions(store, schema)
    reviews.accept(store, schema, before[0])
    reviews.accept(store, schema, before[1], "99")
    reviews.reject(store, schema, before[2])
    assert sizes(store) == [(1, ["size"]), (99, ["size"]), (None, None), (None, None)]
    after = read_decisions(store, schema)
    assert reviews.credited(after).select("status", "value", "proposed", "confidence").rows() == [
        ("accepted", "1", None, 0.25),
        ("accepted", "99", "2", None),
        ("rejected", "3", None, 0.75),
        ("suggested", "4", None, 1.0),
    ]
    assert len(reviews.take_back(store, schema, after)) == 3
    assert read_decisions(store, schema).equals(before)
    assert sizes(store) == [(None, None)] * 4


def test_what_others_wrote_is_neither_overwritten_nor_taken_back(store):
    schema = suggest_sizes(store, 3)
    read_earlier = read_decisions(store, schema)
    store.run("MATCH (n:things {_row: 1}) SET n.size = 70")
    reviews.reject(store, schema, read_earlier[2])
    accepted = reviews.accept(store, schema, read_earlier)
    assert accepted["row"].to_list() == [2]
    store.run("MATCH (n:things {_row: 2}) SET n.size = 80")
    reviews.take_back(store, schema, accepted)
    assert sizes(store) == [(70, None), (80, None), (None, None)]


def test_an_accept_waits_for_the_owners_open_transaction(neo4j_location):
    with open_store(neo4j_location) as ours, open_store(neo4j_location) as owner:
        schema = suggest_sizes(ours, 1)
        accepting = threading.Thread(target=reviews.accept, args=(ours, schema, read_decisions(ours, schema)))

        def write_slowly():
            owner.run("MATCH (n:things) SET n.size = 70")
            accepting.start()
            accepting.join(1)

        owner.atomically(write_slowly)
        accepting.join()
        assert sizes(ours) == [(70, None)]
        assert read_decisions(ours, schema)["status"].to_list() == ["suggested"]
