"""The picture of the tables and their links. Graphviz places the boxes and routes the arrows, from left to right.

It is told only sizes and numbers. The template draws all text, so no name passes through Graphviz's own syntax.
"""

import json
from dataclasses import dataclass
from typing import NamedTuple

import pygraphviz
from rich.cells import cell_len, set_cell_size

from graphmend.graph_schema.model.schema import GUEST_KEY, Link, Schema
from graphmend.graph_schema.phrases import counted

MOST_TABLES, MOST_LINKS = 60, 150
"""More cannot be followed on a page, and are slow to place. The report says what it leaves out."""
LONGEST_LINE = 38
CHARACTER, LINE, MARGIN = 7.3, 18, 8
"""In pixels, for the fixed-width font of report.css."""
LOOP = 22
"""How far the arrow from a table to itself stands out. It fits between two columns of boxes."""
LAYOUT = "rankdir=LR ranksep=0.8 nodesep=0.25 edge [arrowsize=0.6]"


class Box(NamedTuple):
    label: str
    lines: list[tuple[str, str]]
    """Each is a style and a text."""
    x: float
    y: float
    width: float
    height: float
    arrows: list[str]
    """The SVG paths of its links."""


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    width: float
    height: float


def key_of(schema: Schema, label: str) -> str:
    return " + ".join(name for name in schema.tables[label].key if name != GUEST_KEY)


def link_text(link: Link) -> str:
    return f"{' + '.join(link.columns) or link.type.strip('_')} → {link.target}"


def draw_schema(schema: Schema, sizes: dict[str, int]) -> Diagram:
    """Past the limits, the tables with the most links are drawn."""
    ends = [label for link in schema.links for label in (link.source, link.target)]
    labels = sorted(schema.tables, key=lambda label: (-ends.count(label), -sizes[label]))[:MOST_TABLES]
    links = [link for link in schema.links if link.source in labels and link.target in labels][:MOST_LINKS]
    lines = {label: _lines(schema, label, sizes[label], links) for label in labels}
    statements = [_node(place, lines[label]) for place, label in enumerate(labels)]
    loops: dict[str, list[int]] = {label: [] for label in labels}
    for place, label in enumerate(labels):
        own = [link for link in links if link.source == label]
        for line, link in enumerate(own, len(lines[label]) - len(own)):
            if link.target == label:  # Graphviz would draw it across the neighbours
                loops[label].append(line)
            else:
                statements.append(f"{place}:p{line}:e -> {labels.index(link.target)}:p0:w")
    graph = pygraphviz.AGraph(string=f"digraph {{ {LAYOUT} {' '.join(statements)} }}")
    placed = json.loads(graph.draw(format="json0", prog="dot"))
    _, _, width, height = map(float, placed["bb"].split(","))
    boxes = []
    for node in placed.get("objects", []):
        label, (x, y) = labels[int(node["name"])], map(float, node["pos"].split(","))
        wide, high = _width(lines[label]), LINE * len(lines[label]) + MARGIN
        arrows = [_path(edge["pos"], height) for edge in placed.get("edges", []) if edge["tail"] == node["_gvid"]]
        left, top = x - wide / 2, height - y - high / 2
        arrows += [_loop(left + wide, top + MARGIN + LINE / 2, LINE * line) for line in loops[label]]
        boxes.append(Box(label, lines[label], left, top, wide, high, arrows))
    return Diagram(boxes, width + LOOP, height)


def _lines(schema: Schema, label: str, rows: int, links: list[Link]) -> list[tuple[str, str]]:
    """The links come last."""
    key = key_of(schema, label)
    lines = [("name", label), ("soft", counted(rows, "row")), ("primary", f"key: {key}") if key else ("soft", "no key")]
    lines += [("foreign", link_text(link)) for link in links if link.source == label]
    return [
        (style, text if cell_len(text) <= LONGEST_LINE else f"{set_cell_size(text, LONGEST_LINE - 1)}…")
        for style, text in lines
    ]


def _width(lines: list[tuple[str, str]]) -> int:
    return round(CHARACTER * max(cell_len(text) for _, text in lines)) + 2 * MARGIN


def _node(place: int, lines: list[tuple[str, str]]) -> str:
    """An empty cell for each line, from which an arrow can start."""
    cell = '<tr><td port="p{}" fixedsize="true" width="{}" height="{}"></td></tr>'
    rows = "".join(cell.format(line, _width(lines), LINE + MARGIN * (line == 0)) for line in range(len(lines)))
    return f'{place} [shape=plain label=<<table border="0" cellspacing="0" cellpadding="0">{rows}</table>>]'


def _loop(x: float, y: float, drop: float) -> str:
    return f"M{x:.0f} {y + drop:.0f}c{LOOP} 0 {LOOP} {-drop} 0 {-drop}"


def _path(spline: str, height: float) -> str:
    """Graphviz gives the tip of the arrow as `e,x,y`, and then the points of a curve. Its y runs upwards."""
    pairs = (point.split(",")[-2:] for point in spline.split())
    tip, start, *curve = (f"{float(x):.0f} {height - float(y):.0f}" for x, y in pairs)
    return f"M{start}C{' '.join(curve)}L{tip}"
