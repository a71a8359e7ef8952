"""The records around a cell of the owner's graph, found by key."""

from typing import Any

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, IMPUTED, INFERRED, OWN_TYPES, Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.records import Record

MOST_NEIGHBOURS = 8
"""So many fit the review page."""


def read_record(store: Store, schema: Schema, label: str, key: str) -> Record:
    found = _at_key(store, schema, label, key, "RETURN properties(n)")
    return Record(label, key, _owners(found[0][0]) if found else {})


def read_neighbours(store: Store, schema: Schema, label: str, key: str) -> list[Record]:
    if schema.tables[label].relationship:
        around = "UNWIND [['start →', n_start], ['end →', n_end]] AS pair WITH pair[0] AS link, pair[1] AS m"
    else:
        around = (
            f"MATCH (n)-[r]-(m) WHERE NOT r:{'|'.join(OWN_TYPES)} "
            "WITH m, startNode(r) = n AS is_outgoing, type(r) AS t "
            f"ORDER BY is_outgoing DESC, t LIMIT {MOST_NEIGHBOURS} "
            "WITH m, CASE WHEN is_outgoing THEN t + ' →' ELSE '← ' + t END AS link"
        )
    found = _at_key(store, schema, label, key, f"{around} RETURN labels(m), properties(m), link")
    return [Record(":".join(labels), "", _owners(values), link) for labels, values, link in found]


def _at_key(store: Store, schema: Schema, label: str, key: str, statement: str) -> list[tuple[Any, ...]]:
    elements = Elements(store, schema.tables[label])
    places = elements.confirmed(elements.locate(pl.DataFrame({"key": [key]}))).select("place").head(1)
    return store.each(places, f"{elements.match} {statement}")


def _owners(values: dict[str, object]) -> dict[str, object]:
    from graphmend.graph_schema.store.backends.server.values import as_plain  # it imports the driver

    return {name: as_plain(values[name]) for name in sorted(values.keys() - {IMPUTED, INFERRED, GUEST_KEY})}
