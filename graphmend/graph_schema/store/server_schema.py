"""The constraints and labels that graphmend adds to a Neo4j server, and their removal."""

from collections.abc import Sequence

from graphmend.graph_schema.schema import OWN_LABELS
from graphmend.graph_schema.store.base import Store


def require_unique(store: Store, labels: Sequence[str], name: str) -> None:
    quote = store.dialect.name
    for label in labels:
        constraint = quote(f"graphmend {label}")
        store.run(f"CREATE CONSTRAINT {constraint} IF NOT EXISTS FOR (n:{quote(label)}) REQUIRE n.{name} IS UNIQUE")


def drop_labels(store: Store, labels: Sequence[str]) -> None:
    """Delete the nodes of these labels and of graphmend's own, and graphmend's constraints and indexes."""
    quote = store.dialect.name
    for kind, plural in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
        for (name,) in store.run(f"SHOW {plural} YIELD name WHERE name STARTS WITH 'graphmend ' RETURN name"):
            store.run(f"DROP {kind} {quote(name)}")
    # The store's own node goes last, so that a drop that is cut short can be repeated.
    for label in sorted([*labels, *OWN_LABELS], key=lambda label: label == "GraphmendStore"):
        until_none_left(store, f"(n:{quote(label)})", "DETACH DELETE n")


def until_none_left(store: Store, matches: str, change: str) -> None:
    """Make a change after which `n` no longer matches, in transactions that fit the server's memory."""
    while store.run(f"MATCH {matches} WITH n LIMIT {store.batch_rows} {change} RETURN count(*)")[0][0]:
        pass
