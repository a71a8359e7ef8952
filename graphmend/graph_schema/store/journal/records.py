"""The records around a cell, as people are shown them: its own, its donors', and those one link away."""

from typing import Any, NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, IMPUTED, OWN_TYPES, ROW, Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import read_donors, read_record
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.elements import Elements

MOST_INCOMING = 3
MOST_NEIGHBOURS = 8


class Record(NamedTuple):
    label: str
    name: str
    """Its row, as in "row 4". In a graph that graphmend did not load, its key."""
    values: dict[str, object]
    link: str = ""


def name_of(schema: Schema) -> pl.Expr:
    """`Record.name` for rows of `read_decisions`."""
    return pl.col("key") if layout_of(schema).address == "key" else pl.format("row {}", "row")


def named_donors(schema: Schema, cell: dict[str, Any]) -> list[tuple[str, str]]:
    """The label and key of each donor. Format 1 stored no `donor_labels`, so there any label that fits is taken."""
    names = cell["donors"] or ()
    labels = [[label] for label in cell["donor_labels"]] if cell["donor_labels"] else [schema.tables] * len(names)
    return [
        (label, name.removeprefix(f"{label} "))
        for name, possible in zip(names, labels, strict=True)
        for label in possible
        if name.startswith(f"{label} ")
    ]


def read_evidence(store: Store, schema: Schema, cell: dict[str, Any]) -> tuple[Record, list[Record]]:
    """The record of a row of `read_decisions`, and those of its donors."""
    if layout_of(schema).address == "key":
        own, *donors = (
            _by_key(store, schema, *at) for at in [(cell["label"], cell["key"]), *named_donors(schema, cell)]
        )
    else:
        own, *donors = (
            _by_row(store, schema, *at) for at in [(cell["label"], cell["row"]), *read_donors(store, cell["id"])]
        )
    return own, [donor for donor in donors if donor.values]


def read_neighbours(store: Store, schema: Schema, cell: dict[str, Any]) -> list[Record]:
    """All that the cell's element points to, and a few that point to it."""
    if layout_of(schema).address == "key":
        return _owners_neighbours(store, schema, cell["label"], cell["key"])
    dialect, found = store.dialect, []
    for link in schema.links:
        source, step, name = schema.tables[link.source], dialect.step(schema, link, "n", "m"), link.type.strip("_")
        if link.source == cell["label"]:
            rows = store.run(f"MATCH {dialect.elements(source, row='$row')} {step} RETURN m.{ROW}", row=cell["row"])
            found += [_by_row(store, schema, link.target, row, f"{name} →") for (row,) in rows]
        if link.target == cell["label"]:
            rows = store.run(
                f"MATCH {dialect.elements(source)} {step} WHERE m.{ROW} = $row "
                f"RETURN n.{ROW} ORDER BY n.{ROW} LIMIT {MOST_INCOMING}",
                row=cell["row"],
            )
            found += [_by_row(store, schema, link.source, row, f"← {name}") for (row,) in rows]
    return found


def _by_row(store: Store, schema: Schema, label: str, row: int, link: str = "") -> Record:
    return Record(label, f"row {row}", read_record(store, schema, label, row), link)


def _by_key(store: Store, schema: Schema, label: str, key: str) -> Record:
    found = _at_key(store, schema, label, key, "RETURN properties(n)")
    return Record(label, key, _owners(found[0][0]) if found else {})


def _owners_neighbours(store: Store, schema: Schema, label: str, key: str) -> list[Record]:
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

    return {name: as_plain(values[name]) for name in sorted(values.keys() - {IMPUTED, GUEST_KEY})}
