"""Where each table and link of the schema goes in its picture. Links run from left to right."""

from dataclasses import dataclass

from graphmend.graph_schema.model.schema import Link, Table
from graphmend.graph_schema.model.snapshot import Snapshot

MOST_TABLES = 40
MOST_LINKS = 10
WIDTH, HEAD, LINE = 156, 46, 17
COLUMN_GAP, ROW_GAP = 56, 16


@dataclass
class Box:
    """A table. Each of its links has a line in the box, from which its arrow starts."""

    table: Table
    links: list[Link]
    x: float = 0
    y: float = 0
    width: int = WIDTH

    @property
    def height(self) -> int:
        return HEAD + LINE * len(self.links)

    def line(self, place: int) -> float:
        return self.y + HEAD + LINE * place + 3


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[str]
    """SVG paths."""
    width: float
    height: float


def draw_schema(snapshot: Snapshot) -> Diagram:
    schema = snapshot.schema
    labels = sorted(schema.tables, key=lambda label: -len(snapshot.frames[label]))[:MOST_TABLES]
    boxes = {
        label: Box(schema.tables[label], [k for k in schema.links_from(label) if k.target in labels][:MOST_LINKS])
        for label in labels
    }
    columns = _columns(boxes)
    heights = [sum(box.height + ROW_GAP for box in column) for column in columns]
    starts: dict[str, list[float]] = {label: [] for label in labels}
    for number, (column, height) in enumerate(zip(columns, heights, strict=True)):
        y = (max(heights) - height) / 2 + ROW_GAP
        # In the order in which their arrows start, so that few of them cross.
        for box in sorted(column, key=lambda box: min(starts[box.table.label], default=0)):
            box.x, box.y = 10 + number * (WIDTH + COLUMN_GAP), y
            y += box.height + ROW_GAP
            for place, link in enumerate(box.links):
                starts[link.target].append(box.line(place))
    arrows = [
        _arrow(box, place, boxes[link.target], columns)
        for box in boxes.values()
        for place, link in enumerate(box.links)
    ]
    return Diagram(list(boxes.values()), arrows, len(columns) * (WIDTH + COLUMN_GAP) - 10, max(heights) + ROW_GAP)


def _columns(boxes: dict[str, Box]) -> list[list[Box]]:
    """Peel off the tables that no other points to. In a cycle there is none, and the largest goes first."""
    columns, left = [], dict(boxes)
    while left:
        targets = {link.target for box in left.values() for link in box.links if link.target != link.source}
        free = [label for label in left if label not in targets] or list(left)[:1]
        columns.append([left.pop(label) for label in free])
    return columns


def _arrow(source: Box, place: int, target: Box, columns: list[list[Box]]) -> str:
    x, y, end_y = source.x + WIDTH, source.line(place), target.y + HEAD / 2
    if target.x <= source.x:
        return f"M{x} {y}C{x + 36} {y} {target.x + WIDTH + 36} {end_y} {target.x + WIDTH} {end_y}"
    path = f"M{x} {y}"
    for column in (column for column in columns if source.x < column[0].x < target.x):
        # It passes between the boxes, or it would seem to start from one of them.
        gaps = [edge for box in column for edge in (box.y - ROW_GAP / 2, box.y + box.height + ROW_GAP / 2)]
        gap = min((abs(edge - (y + end_y) / 2), edge) for edge in gaps)[1]
        path, y = f"{path}{_bend(column[0].x, y, gap)}h{WIDTH}", gap
    return path + _bend(target.x, y, end_y)


def _bend(x: float, start_y: float, end_y: float) -> str:
    return f"C{x - COLUMN_GAP / 2} {start_y} {x - COLUMN_GAP / 2} {end_y} {x} {end_y}"
