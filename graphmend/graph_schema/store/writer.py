"""Adding and deleting graphmend's records, and the relationships of foreign keys."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import INFERRED, OWN_LABELS, ROW, Link
from graphmend.graph_schema.store.dialect import Dialect


class EdgeTable(NamedTuple):
    """The relationships of one type between two labels."""

    type: str
    start: str
    end: str


def key_of(label: str) -> str:
    return "id" if label in OWN_LABELS else ROW


class Writer:
    """One element at a time, as any store can do it."""

    def __init__(self, each: Callable[[pl.DataFrame, str], list[tuple[Any, ...]]], dialect: Dialect) -> None:
        self._each, self._quote = each, dialect.name

    def add(self, label: str, records: pl.DataFrame) -> None:
        self._each(records, f"CREATE (:{label} {{{', '.join(f'{name}: {name}' for name in records.columns)}}})")

    def relate(self, edges: EdgeTable, pairs: pl.DataFrame) -> None:
        """`pairs` has the keys of both ends. One whose end is not in the store is left out."""
        start, end = (f"{self._quote(label)} {{{key_of(label)}" for label in (edges.start, edges.end))
        self._each(
            pairs.select(source=pl.first(), target=pl.last()).drop_nulls(),
            # Two patterns in one MATCH would be joined as a cross product.
            f"MATCH (a:{start}: source}}) WITH a, target MATCH (b:{end}: target}}) CREATE (a)-[:{edges.type}]->(b)",
        )

    def forget(self, label: str, ids: pl.Series) -> None:
        self._each(ids.unique().to_frame("id"), f"MATCH (n:{label} {{id: id}}) DETACH DELETE n")

    def link(self, link: Link, rows: pl.Series, with_parent: str, *, is_inferred: bool) -> None:
        """`with_parent` is Cypher that binds `n` to each of the rows, and the `first` row that it is to lead to."""
        properties = f" {{{INFERRED}: true}}" * is_inferred
        self._each(
            rows.to_frame("place"),
            f"{with_parent} MATCH (parent:{self._quote(link.target)} {{{ROW}: first}}) "
            f"CREATE (n)-[:{self._quote(link.type)}{properties}]->(parent)",
        )

    def unlink(self, link: Link, rows: pl.Series, *, only_inferred: bool) -> None:
        step = f"(n)-[r:{self._quote(link.type)}]->"
        step += f"() WHERE r.{INFERRED}" if only_inferred else f"(:{self._quote(link.target)})"
        self._each(rows.to_frame("row"), f"MATCH (n:{self._quote(link.source)} {{{ROW}: row}}) MATCH {step} DELETE r")

    def settle_links(self) -> None:
        """See that all that was to be unlinked is gone, before relationships are made in its place."""
