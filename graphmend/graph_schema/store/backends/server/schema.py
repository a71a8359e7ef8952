"""The constraints and labels that graphmend adds to a Neo4j server, and their removal."""

from collections.abc import Sequence
from math import ceil

from graphmend.graph_schema.model.schema import OWN_LABELS
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.batches import TOUCHED_CELLS, in_halves

SAMPLE = 100
DELETED_PARTS = {"GraphmendSource": 25, "GraphmendModel": 25}
"""Each of these nodes holds a part of a file."""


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
        until_none_left(store, f"(n:{quote(label)})", "DETACH DELETE n", DELETED_PARTS.get(label))


def until_none_left(store: Store, matches: str, change: str, most: int | None = None) -> None:
    """Make a change after which `n` no longer matches, in transactions that fit the server's memory."""

    def change_some(batch: range) -> int:
        return int(store.run(f"MATCH {matches} WITH n LIMIT $most {change} RETURN count(*)", most=len(batch))[0][0])

    while width := store.run(f"MATCH {matches} WITH n LIMIT {SAMPLE} RETURN max(size(keys(n))) + 1")[0][0]:
        in_halves(change_some, range(min(most or store.batch_rows, ceil(TOUCHED_CELLS / width))))
