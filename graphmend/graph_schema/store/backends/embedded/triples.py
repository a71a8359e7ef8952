"""A graph of triples in the embedded store: one table of nodes with lists, and one of relationships."""

import polars as pl

from graphmend.graph_schema.model.facts import as_facts, mark
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import INFERRED, ROW, Schema, Table, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Snapshot, pick
from graphmend.graph_schema.model.vocabulary import LABELS, RELATED, RESOURCE, URI
from graphmend.graph_schema.store.backends.embedded.some_rows import read_rows
from graphmend.graph_schema.store.base import Store


def lists_of(schema: Schema, table: Table) -> dict[str, ValueType]:
    """The columns of lists that a table has besides its properties, with the type of their members."""
    if not schema.vocabulary or table.label != RESOURCE:
        return {}
    properties = {name: ValueType(of) for name, of in schema.vocabulary.member_types.items()}
    return {LABELS: ValueType.TEXT, **properties, INFERRED: ValueType.TEXT}


def lists(graph: Snapshot, table: Table) -> list[pl.Series]:
    columns = []
    for name, of in lists_of(graph.schema, table).items():
        held = (
            graph.facts.filter(form=Form.LABEL) if name == LABELS else graph.facts.filter(form=Form.MEMBER, type=name)
        )
        grouped = held.select("start", end=of.from_text(held["end"])).group_by("start").agg("end")
        nodes = graph.frames[RESOURCE].select(start=URI)
        columns.append(nodes.join(grouped, "start", "left", maintain_order="left")["end"].alias(name))
    return columns


def relationships(graph: Snapshot) -> pl.DataFrame:
    edges = with_rows(graph.facts.filter(form=Form.RELATIONSHIP), pick(graph.frames[RESOURCE], [URI, ROW]))
    return edges.select("source", "target", "type", inferred=pl.lit(None, pl.Boolean))


def with_rows(edges: pl.DataFrame, nodes: pl.DataFrame) -> pl.DataFrame:
    """Add the `source` and `target` row, by which alone the store finds a node quickly."""
    for end, row in (("start", "source"), ("end", "target")):
        edges = edges.join(nodes.rename({URI: end, ROW: row}), end, maintain_order="left")
    return edges


def read_triples(store: Store, schema: Schema, rows: pl.Series | None, starts: pl.Series | None) -> pl.DataFrame:
    def read(match: str, only: pl.Series | None, returned: str, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
        if only is None:
            return store.read_frame(f"{match} {returned}", dtypes)
        return read_rows(store, match, only, returned, dtypes)

    types = lists_of(schema, schema.tables[RESOURCE])
    dtypes = {URI: pl.String(), ROW: pl.Int64()} | {name: pl.List(of.dtype) for name, of in types.items()}
    values = ", ".join(f"n.{store.dialect.name(name)} AS c{index}" for index, name in enumerate(dtypes))
    nodes = read(f"MATCH (n:{RESOURCE})", rows, f"RETURN {values}", dtypes).sort(ROW)
    edges = read(
        f"MATCH (n:{RESOURCE})-[r:{RELATED}]->(m:{RESOURCE})",
        starts,
        f"RETURN n.{ROW}, r.type, m.{ROW}, r.{INFERRED}",
        {"start": pl.Int64(), "type": pl.String(), "end": pl.Int64(), "is_added": pl.Boolean()},
    )
    edges = edges.filter(pl.col("end").is_in(nodes[ROW].implode())).sort("start", "type", "end")
    names = (nodes[URI].gather(nodes[ROW].search_sorted(edges[end])).alias(end) for end in ("start", "end"))
    edges = edges.with_columns(*names, pl.col("is_added").fill_null(False))
    parts = [as_facts(edges, Form.RELATIONSHIP, RESOURCE, end_table=RESOURCE)]
    for name in [name for name in types if name != INFERRED]:
        held = nodes.select(start=URI, end=nodes[name], marks=INFERRED).explode("end").drop_nulls("end")
        held = held.with_columns(end=to_text(held["end"]))
        facts = as_facts(held, Form.LABEL, RESOURCE) if name == LABELS else as_facts(held, Form.MEMBER, RESOURCE, name)
        parts.append(facts.with_columns(is_added=pl.col("marks").list.contains(mark()).fill_null(False)).drop("marks"))
    return pl.concat(parts)
