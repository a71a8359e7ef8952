"""The elements that are one link away from an element."""

from graphmend.graph_schema.schema import ROW, Schema
from graphmend.graph_schema.store.base import Store

MOST_INCOMING = 3


def read_neighbours(store: Store, schema: Schema, label: str, row: int) -> list[tuple[str, tuple[str, int]]]:
    """Each link's name with a label and row: all that the element points to, and a few that point to it."""
    dialect, found = store.dialect, []
    for link in schema.links:
        source, step, name = schema.tables[link.source], dialect.step(schema, link, "n", "m"), link.type.strip("_")
        if link.source == label:
            rows = store.run(f"MATCH {dialect.elements(source, row='$row')} {step} RETURN m.{ROW}", row=row)
            found += [(f"{name} →", (link.target, target)) for (target,) in rows]
        if link.target == label:
            rows = store.run(
                f"MATCH {dialect.elements(source)} {step} WHERE m.{ROW} = $row "
                f"RETURN n.{ROW} ORDER BY n.{ROW} LIMIT {MOST_INCOMING}",
                row=row,
            )
            found += [(f"← {name}", (link.source, child)) for (child,) in rows]
    return found
