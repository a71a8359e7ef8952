"""All that the page shows of one item. Values go as text, since JavaScript would round a long whole number."""

from typing import Any

import polars as pl

from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR, SURVIVOR
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.services.review.page.graph import Graph
from graphmend.services.review.page.walks import drawing

ENDS = ("", "other_")


def detail(store: Store, graph: Graph, records: pl.DataFrame) -> dict[str, Any]:
    """`records` are those of one item."""
    if records["kind"][0] == Kind.DUPLICATES:
        return _of_group(graph, records)
    cell = credited(records).row(0, named=True)
    if cell["kind"] == Kind.LINKS:
        return {"cell": cell} | _of_link(graph, cell)
    shown = credited(graph.spellings.cell(records)).with_columns(old="shown_old").row(0, named=True)
    return {"cell": shown} | _of_cell(store, graph, cell, shown)


def key_named_by(schema: Schema, field: Field) -> Field | None:
    """The column whose values a foreign key takes."""
    link = next(iter(schema.links_through(field)), None)
    return Field(link.target, link.target_columns[link.columns.index(field.name)]) if link else None


def _of_cell(store: Store, graph: Graph, cell: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
    layout, field = layout_of(graph.schema).as_in_run(store, cell["run"]), Field(cell["label"], cell["property"])
    own, donors = layout.read_evidence(store, cell)
    if not own.values:  # a merge has taken it
        own = _element(graph, cell, "", "")
    target = key_named_by(graph.schema, field)
    stored, spelled = ([of["value"], of["old"], *(of["alternatives"] or ())] for of in (cell, shown))
    values = [value for value in stored if value]
    places = {value: graph.position_of_value(target, value) for value in values} if target else {}
    named = {value: at for value, at in places.items() if at is not None}
    return {
        "record": _shown(graph, own),
        "donors": [_shown(graph, donor) for donor in donors],
        "neighbours": [_shown(graph, record) for record in layout.read_neighbours(store, cell)],
        "example": layout.schema.type_of(field).example
        + ", or as its file spells it" * _has_own_spelling(graph, field),
        "target": target
        and {
            "label": target.label,
            "captions": [
                (text, graph.caption(target.label, named.get(of))) for of, text in zip(stored, spelled, strict=True)
            ],
            "records": [
                _shown(graph, graph.record(target.label, named[cell[side]], side))
                for side in ("old", "value")
                if cell[side] in named
            ],
        },
    }


def _has_own_spelling(graph: Graph, field: Field) -> bool:
    table = graph.spellings.tables.get(field.label)
    return bool(table and table.layout.spellings[field.name].pattern not in ("", "%Y-%m-%d"))


def _of_link(graph: Graph, link: dict[str, Any]) -> dict[str, Any]:
    ends = [_element(graph, link, end, role) for end, role in zip(ENDS, ("start", "end"), strict=True)]
    return {"drawing": drawing(graph, link), "ends": [_shown(graph, end) for end in ends if end.values]}


def _of_group(graph: Graph, records: pl.DataFrame) -> dict[str, Any]:
    """An answer that has outlasted its group shows its two records."""
    members = credited(records.filter(~IS_PAIR).sort(~IS_SURVIVOR, "label", "row")).to_dicts()
    if not members:
        pair = records.row(0, named=True)
        return {"cell": pair, "members": [_shown(graph, _element(graph, pair, end, "")) for end in ENDS]}
    shown = [
        _shown(graph, _element(graph, member, "", "kept in a merge" * (member["method"] == SURVIVOR)))
        | {name: member[name] for name in ("id", "confidence", "reason")}
        for member in members
    ]
    return {"cell": members[-1], "members": shown}


def _element(graph: Graph, record: dict[str, Any], end: str, role: str) -> Record:
    label, row, key = (record[f"{end}{name}"] for name in ("label", "row", "key"))
    position = graph.position(label, row, key)
    return Record(label, graph.name(row, key), {}, role) if position is None else graph.record(label, position, role)


def _shown(graph: Graph, record: Record) -> dict[str, object]:
    return record._asdict() | {"values": list(graph.spellings.record(record).values.items())}
