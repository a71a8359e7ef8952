"""Items as people are told of them."""

from typing import Any

import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.services.review.page.graph import Graph
from graphmend.services.templates import clipped, with_spaces_shown

NAMED_ITEMS = 3
LONGEST_VALUE = 40
NOUNS = {Kind.HOLES: "holes", Kind.ERRORS: "wrong values", Kind.LINKS: "links", Kind.DUPLICATES: "groups of duplicates"}
LISTED = (
    *("id", "kind", "label", "property", "row", "status", "blank"),
    *("confidence", "doubt", "flag", "group", "size", "fault"),
)


def listed(graph: Graph, items: pl.DataFrame) -> list[dict[str, Any]]:
    """The lines of a list. Long values are cut here, and whole in an item's detail."""
    return [_line(graph, item) for item in items.iter_rows(named=True)]


def named(graph: Graph, items: pl.DataFrame) -> str:
    """The first few by name, so that undo and redo can say what they are about."""
    names = [_name(graph, item) for item in items.head(NAMED_ITEMS).iter_rows(named=True)]
    if len(items) == 1:
        return names[0]
    noun = NOUNS[items["kind"][0]] if items["kind"].n_unique() == 1 else "changes"
    more = f" and {len(items) - len(names):,} more" * (len(items) > len(names))
    return f"{len(items):,} {noun}: {', '.join(names)}{more}"


def _line(graph: Graph, item: dict[str, Any]) -> dict[str, Any]:
    line = {name: item[name] for name in LISTED}
    line |= {name: item[name] and with_spaces_shown(clipped(item[name])) for name in ("old", "value")}
    line["confidence"] = item["confidence"] if item["proposed"] is None else None
    line["name"], line["caption"] = graph.name(item["row"], item["key"]), _caption(graph, item, "")
    if item["kind"] == Kind.LINKS:
        line["start"] = line["caption"] or item["key"]
        line["end"] = item["value"] or _caption(graph, item, "other_") or item["other_key"]
    return line


def _caption(graph: Graph, item: dict[str, Any], end: str) -> str:
    label, row, key = (item[f"{end}{name}"] for name in ("label", "row", "key"))
    return graph.caption(label, graph.position(label, row, key))


def _name(graph: Graph, item: dict[str, Any]) -> str:
    place = graph.name(item["row"], item["key"])
    if item["kind"] == Kind.LINKS:
        end = item["value"] or item["other_key"]
        return f"{item['key']} → {item['property'] or 'label'} → {clipped(end, LONGEST_VALUE)}"
    if item["kind"] == Kind.DUPLICATES:
        return f"the duplicates of {item['label']} {place}"
    return f"{item['label']}.{item['property']} of {place}"
