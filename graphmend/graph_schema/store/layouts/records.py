"""A node or relationship as people are shown it: a cell's own, a donor, or one that is a link away."""

from typing import Any, NamedTuple

from graphmend.graph_schema.model.schema import Schema


class Record(NamedTuple):
    label: str
    name: str
    """Its row, as in "row 4". In a graph that graphmend did not load, its key."""
    values: dict[str, object]
    link: str = ""
    row: int | None = None
    """In its file, if it has one."""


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
