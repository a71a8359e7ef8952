"""A graph of triples in Neo4j: classes are labels, predicates are types, and several values are a list."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from graphmend.graph_schema.model.facts import as_facts, mark
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import INFERRED, Schema, ValueType
from graphmend.graph_schema.model.vocabulary import RESOURCE, URI
from graphmend.graph_schema.store.backends.server.types import as_series
from graphmend.graph_schema.store.dialect import NEO4J
from graphmend.graph_schema.store.updates import Statement

Pages = Callable[[str, str], Iterator[tuple[Any, ...]]]
"""Given what to match for the nodes `n`, and what to collect, it gives a record for each page of them."""
NODE = f"MATCH (n:{RESOURCE} {{{URI}: key}})"
ENDS = f"{NODE} MATCH (m:{RESOURCE} {{{URI}: value}})"


def creating(schema: Schema, facts: pl.DataFrame) -> Iterator[Statement]:
    """A label or member that graphmend had added is the source's own from now on."""
    disown = f"SET n.{INFERRED} = CASE WHEN n.{INFERRED} <> [mark] THEN [m IN n.{INFERRED} WHERE m <> mark] END"
    yield Statement(f"{ENDS} CREATE (n)-[:$(type)]->(m)", _rows(facts, Form.RELATIONSHIP).drop("mark"))
    yield Statement(f"{NODE} SET n:$(value) {disown}", _rows(facts, Form.LABEL))
    for stored, rows in _members(schema, facts):
        others = f"[item IN coalesce({stored}, []) WHERE item <> value]"
        yield Statement(f"{NODE} CALL (*) {{ SET {stored} = {others} + value {disown} }}", rows)


def removing(schema: Schema, facts: pl.DataFrame) -> Iterator[Statement]:
    edges = _rows(facts, Form.RELATIONSHIP).drop("mark")
    yield Statement(f"{ENDS} MATCH (n)-[r]->(m) WHERE type(r) = type DELETE r", edges)
    yield Statement(f"{NODE} REMOVE n:$(value)", _rows(facts, Form.LABEL))
    for stored, rows in _members(schema, facts):
        rest = f"CASE WHEN {stored} <> [value] THEN [item IN {stored} WHERE item <> value] END"
        yield Statement(f"{NODE} CALL (*) {{ SET {stored} = {rest} }}", rows)


def read_triples(schema: Schema, of_nodes: Pages, of_starts: Pages) -> pl.DataFrame:
    """A type or label that the files do not have has no IRI, and is left out."""
    assert schema.vocabulary
    nodes = f"MATCH (n:{RESOURCE})"

    def read(matching: str, name: str, end: str, is_added: str, pages: Pages = of_nodes) -> pl.DataFrame:
        collecting = f"{matching} RETURN collect([n.{URI}, {name}, {end}, {is_added}])"
        rows = [row for (page,) in pages(nodes, collecting) for row in page]
        dtypes = {"start": pl.String(), "type": pl.String(), "end": pl.String(), "added": pl.Boolean()}
        columns = [as_series(n, [row[i] for row in rows], of) for i, (n, of) in enumerate(dtypes.items())]
        return pl.DataFrame(columns).drop_nulls(["start", "end"]).rename({"added": "is_added"})

    def listed(form: Form, items: str, name: str) -> pl.DataFrame:
        facts = as_facts(read(f"UNWIND {items} AS item", NEO4J.literal(name), "item", "null"), form, RESOURCE)
        marked = facts.with_columns(mark=mark()).join(marks, ["start", "mark"], "left", maintain_order="left")
        return marked.with_columns(is_added=pl.col("is_marked").is_not_null()).drop("mark", "is_marked")

    marks = read(f"UNWIND n.{INFERRED} AS item", "''", "item", "true").select("start", mark="end", is_marked=True)
    edges = read(f"MATCH (n)-[r]->(m:{RESOURCE})", "type(r)", f"m.{URI}", f"r.{INFERRED} IS NOT NULL", of_starts)
    edges = edges.filter(pl.col("type").is_in(list(schema.vocabulary.types)))
    return pl.concat(
        [
            as_facts(edges, Form.RELATIONSHIP, RESOURCE, end_table=RESOURCE),
            listed(Form.LABEL, "labels(n)", "").filter(pl.col("end").is_in(list(schema.vocabulary.labels))),
            *(listed(Form.MEMBER, f"n.{NEO4J.name(name)}", name) for name in schema.vocabulary.lists),
        ]
    )


def _rows(facts: pl.DataFrame, form: Form) -> pl.DataFrame:
    return facts.filter(form=form).select("type", key="start", value="end", mark=mark())


def _members(schema: Schema, facts: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    for (name,), rows in _rows(facts, Form.MEMBER).group_by("type", maintain_order=True):
        assert schema.vocabulary
        typed = ValueType(schema.vocabulary.member_types[name]).from_text(rows["value"])
        yield f"n.{NEO4J.name(name)}", rows.with_columns(typed)
