"""Counting the matches of a pattern."""

from graphmend.graph_schema.schema import ROW, Path, Schema
from graphmend.graph_schema.shape import Shape
from graphmend.graph_schema.store.base import Store


def count_matches(store: Store, schema: Schema, shape: Shape) -> int:
    def start(path: Path, var: str) -> str:
        return f"MATCH {store.dialect.elements(schema.tables[path[0].source], var)}"

    def follow(path: Path, root: str, prefix: str) -> str:
        names = [root, *(f"{prefix}{index}" for index in range(1, len(path))), f"{prefix}_tip"]
        return " ".join(store.dialect.step(schema, link, names[i], names[i + 1]) for i, link in enumerate(path))

    if not shape.meet:
        steps = f"{follow(shape.left, 'n', 'a')} {follow(shape.right, 'n', 'b')}"
        return int(store.run(f"{start(shape.right, 'n')} {steps} RETURN count(*)")[0][0])

    # Multiplying degrees counts the pairs around a hub without making them.
    def degrees(path: Path) -> dict[int, int]:
        return dict(store.run(f"{start(path, 'n')} {follow(path, 'n', 'a')} RETURN a_tip.{ROW}, count(*)"))

    right = degrees(shape.right)
    return sum(degree * right.get(hub, 0) for hub, degree in degrees(shape.left).items())
