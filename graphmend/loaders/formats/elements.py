"""A property graph's nodes and relationships as tables: one for each label, and each type between two labels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl

from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.names import unused
from graphmend.loaders.raw import Edges, End, RawTable

NODE_LABEL_NAMES = ("labels", "labelV", "label", "type")
EDGE_TYPE_NAMES = ("labelE", "type", "label")
MOST_LABELS = 50
DEFAULT_LABEL, DEFAULT_TYPE = "Node", "RELATED_TO"

Group = TypeVar("Group", bound=Hashable)


@dataclass(frozen=True)
class Element:
    ids: tuple[str, ...]
    """A node's own, or those of a relationship's two ends."""
    cells: dict[str, str]
    label: str = ""
    """The labels or the type, if the file states them outside the cells."""


def grouped(groups: Iterable[Group | None]) -> dict[Group, list[int]]:
    """The indices at which each group occurs."""
    indices: dict[Group, list[int]] = {}
    for index, group in enumerate(groups):
        if group is not None:
            indices.setdefault(group, []).append(index)
    return indices


def first_label(labels: str | None, default: str) -> str:
    """
    >>> first_label(":Movie:Sequel", "Node"), first_label("Movie;Sequel", "Node"), first_label("", "Node")
    ('Movie', 'Movie', 'Node')
    """
    return (labels or "").lstrip(":").replace(";", ":").partition(":")[0].strip() or default


def element_tables(
    nodes: list[Element], edges: list[Element], types: dict[tuple[str, str], ValueType]
) -> list[RawTable]:
    """Rows count all nodes, or all relationships. A node table's first column is the id."""
    label_name, type_name = _grouping(nodes, NODE_LABEL_NAMES), _grouping(edges, EDGE_TYPE_NAMES)
    labels = [first_label(node.label or node.cells.get(label_name), DEFAULT_LABEL) for node in nodes]
    label_of = {node.ids[0]: label for node, label in reversed(list(zip(nodes, labels, strict=True)))}

    def table(name: str, elements: list[Element], indices: list[int], kind: str, grouping: str) -> RawTable:
        members = [elements[index] for index in indices]
        headers = list(dict.fromkeys(header for member in members for header in member.cells))
        if len({member.cells.get(grouping) for member in members}) == 1 and grouping in headers:
            headers.remove(grouping)
        columns = [pl.Series([member.cells.get(header) for member in members], dtype=pl.String) for header in headers]
        if kind == "node":
            headers.insert(0, unused("id", headers))
            columns.insert(0, pl.Series([member.ids[0] for member in members]))
        declared = {place: types[kind, header] for place, header in enumerate(headers) if (kind, header) in types}
        return RawTable(name, headers, pl.Series(indices) + 1, columns, types=declared, links=())

    tables = []
    for label, indices in grouped(labels).items():
        raw = table(label, nodes, indices, "node", label_name)
        tables.append(replace(raw, key=(raw.headers[0],), ids=raw.columns[0]))
    groups = [
        ((edge.label or edge.cells.get(type_name, "")).strip() or DEFAULT_TYPE, *(label_of[end] for end in edge.ids))
        if all(end in label_of for end in edge.ids)
        else None
        for edge in edges
    ]
    for (edge_type, start, end), indices in grouped(groups).items():
        starts, ends = (pl.Series([edges[index].ids[side] for index in indices]) for side in (0, 1))
        raw = table(edge_type, edges, indices, "edge", type_name)
        tables.append(replace(raw, edges=Edges(edge_type, End(start, starts), End(end, ends))))
    if tables:
        tables[0].notes.extend(dangling_notes(groups.count(None)))
    return tables


def dangling_notes(count: int) -> list[str]:
    return [f"{count:,} relationships name no node. They stay in the file, but not in the graph."] if count else []


def _grouping(elements: list[Element], names: tuple[str, ...]) -> str:
    """The attribute that holds the label. `label` is often a caption, and a `type` with blanks is one to fill."""
    if stated := [element for element in elements if element.label]:
        return next((name for name in names if all(e.cells.get(name) == e.label for e in stated)), "")
    for name in names:
        values = {element.cells.get(name, "").strip() for element in elements}
        if name not in ("label", "type") and any(values):
            return name
        if all(values) and len(values) <= min(MOST_LABELS, max(1, len(elements) // 2)):
            return name if not any(value[0].isdigit() for value in values) else ""
    return ""
