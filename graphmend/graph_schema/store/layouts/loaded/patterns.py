"""Counting the matches of a pattern."""

from graphmend.graph_schema.model.schema import ROW, Path, Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.store.base import Store


def count_matches(store: Store, schema: Schema, shape: Shape) -> int:
    dialect = store.dialect

    def start(path: Path) -> str:
        return f"MATCH {dialect.elements(schema.tables[path[0].source])}"

    def follow(path: Path, prefix: str) -> tuple[str, str]:
        """The clauses that walk a path from `n`, and the variable at its end."""
        clauses, tip = [], "n"
        for index, link in enumerate(path):
            if link in schema.tables[link.source].ends:
                tip += link.type  # `elements` has bound it
            else:
                clauses.append(dialect.step(schema, link, tip, tip := f"{prefix}{index}"))
        return " ".join(clauses), tip

    if not shape.meet:
        steps = f"{follow(shape.left, 'a')[0]} {follow(shape.right, 'b')[0]}"
        return int(store.run(f"{start(shape.right)} {steps} RETURN count(*)")[0][0])

    def degrees(path: Path) -> dict[int, int]:
        steps, hub = follow(path, "a")
        return dict(store.run(f"{start(path)} {steps} RETURN {hub}.{ROW}, count(*)"))

    # Multiplying degrees counts the pairs around a hub without making them.
    right = degrees(shape.right)
    return sum(degree * right.get(hub, 0) for hub, degree in degrees(shape.left).items())
