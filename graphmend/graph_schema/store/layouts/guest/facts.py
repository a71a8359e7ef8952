"""What the owner's graph holds that its tables do not show."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.facts import FACTS, as_facts
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import INFERRED, Table, to_text
from graphmend.graph_schema.store.layouts.guest.elements import Element, Elements
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES

Nodes = dict[str, tuple[str, str]]
"""The table and key of the node at each place."""
Edge = tuple[str, str, str]
"""The place of its start, its type, and the place of its end."""


def node_facts(table: Table, rows: list[Element]) -> Iterator[pl.DataFrame]:
    """Labels, and the members of lists. A node without a label is in no frame, so its other values come too."""
    assert table.guest is not None

    def facts(form: Form, name: str, pairs: list[tuple[object, object]]) -> pl.DataFrame:
        texts = pl.DataFrame([(str(a), str(b)) for a, b in pairs], {"start": pl.String, "end": pl.String}, orient="row")
        return as_facts(texts, form, table.label, name)

    yield facts(Form.LABEL, "", [(row.key, label) for row in rows for label in row.around])
    for index, (name, cypher_type) in enumerate(table.guest.cypher_types.items()):
        if name in table.guest.lists:
            members = [(row, item) for row in rows if isinstance(row.values[index], list) for item in row.values[index]]
            own = [(row.key, item) for row, item in members if f"{name}:{item}" not in (row.inferred or ())]
            yield facts(Form.MEMBER, name, own)
        elif not table.label:
            values = to_text(NATIVES[cypher_type].column(name, [row.values[index] for row in rows]))
            yield facts(Form.VALUE, name, [(row.key, v) for row, v in zip(rows, values, strict=True) if v is not None])


def edges_around(elements: Elements) -> list[Edge]:
    returned = "elementId(startNode(r)), type(r), elementId(endNode(r))"
    return elements.store.run(f"{elements.all} MATCH (n)-[r]-() WHERE r.{INFERRED} IS NULL RETURN {returned}")


def edge_facts(edges: list[Edge], nodes: Nodes) -> pl.DataFrame:
    rows = [(Form.RELATIONSHIP.value, *nodes[a], name, *nodes[b]) for a, name, b in edges if a in nodes and b in nodes]
    return pl.DataFrame(rows, FACTS, orient="row")
