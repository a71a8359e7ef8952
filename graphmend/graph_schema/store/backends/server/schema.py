"""The constraints and labels that graphmend adds to a Neo4j server, and their removal."""

from collections.abc import Mapping, Sequence
from math import ceil

from graphmend.graph_schema.model.schema import OWN_LABELS
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.batches import TOUCHED_CELLS, in_halves

SAMPLE = 100
DELETED_PARTS = {"GraphmendSource": 25, "GraphmendModel": 25}
"""Each of these nodes holds a part of a file."""
USERS_RULE = "NOT n.retired AND (n.origin = 'user' OR NOT n.enabled)"
REVIEW_INDEXES = (("Imputation", "reviewed"), ("GraphmendChange", "reviewed"), ("GraphmendChange", "status", "entity"))
"""For what a review asks at every click. Few records have all these properties, so runs write no slower."""


def index_for_review(store: Store) -> None:
    """Neo4j builds them in the background."""
    for label, *names in REVIEW_INDEXES:
        index, properties = store.dialect.name(" ".join(["graphmend", label, *names])), ", n.".join(names)
        store.run(f"CREATE INDEX {index} IF NOT EXISTS FOR (n:{label}) ON (n.{properties})")


def require_unique(store: Store, labels: Sequence[str], name: str) -> None:
    quote = store.dialect.name
    for label in labels:
        constraint = quote(f"graphmend {label}")
        store.run(f"CREATE CONSTRAINT {constraint} IF NOT EXISTS FOR (n:{quote(label)}) REQUIRE n.{name} IS UNIQUE")


def drop_labels(store: Store, labels: Sequence[str], *, spared: Mapping[str, str] | None = None) -> None:
    """Delete the nodes of these labels and of graphmend's own, and graphmend's constraints and indexes.

    `spared` has, for some labels, a test in Cypher for the nodes `n` that stay.
    """
    quote = store.dialect.name
    for kind, plural in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
        for (name,) in store.run(f"SHOW {plural} YIELD name WHERE name STARTS WITH 'graphmend ' RETURN name"):
            store.run(f"DROP {kind} {quote(name)}")
    # The store's own node goes last, so that a drop that is cut short can be repeated.
    for label in sorted([*labels, *OWN_LABELS], key=lambda label: label == "GraphmendStore"):
        matches = f"(n:{quote(label)}) WHERE NOT ({(spared or {}).get(label, 'false')})"
        until_none_left(store, matches, "DETACH DELETE n", DELETED_PARTS.get(label))


def drop_loaded(store: Store, labels: Sequence[str]) -> None:
    """Drop a graph that has the marker `loading`. Users' rules wait for the next load, and the marker with them."""
    drop_labels(store, labels, spared={"GddRule": USERS_RULE, "GraphmendStore": "n.id = 'loading'"})
    store.run("MATCH (marker:GraphmendStore) SET marker.labels = []")
    if not store.has_label("GddRule"):
        store.run("MATCH (marker:GraphmendStore) DELETE marker")


def until_none_left(store: Store, matches: str, change: str, most: int | None = None) -> None:
    """Make a change after which `n` no longer matches, in transactions that fit the server's memory."""

    def change_some(batch: range) -> int:
        return int(store.run(f"MATCH {matches} WITH n LIMIT $most {change} RETURN count(*)", most=len(batch))[0][0])

    while width := store.run(f"MATCH {matches} WITH n LIMIT {SAMPLE} RETURN max(size(keys(n))) + 1")[0][0]:
        in_halves(change_some, range(min(most or store.batch_rows, ceil(TOUCHED_CELLS / width))))
