"""Added relationships: plain ones, those of a table of relationships, and the rows of a link table."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, ROW, Link, Table
from graphmend.graph_schema.model.vocabulary import RELATED
from graphmend.graph_schema.store.base import Rows
from graphmend.graph_schema.store.links.writer import LinkWriter, Nodes

ADDED_ROWS = (-(2**62), -(2**40))
"""The `_row` of what has no place in a file is drawn from here. Snapshots read none below 1, and an update that moves
rows makes them only slightly negative for a while."""
IS_ADDED = f"r.{ROW} < {ADDED_ROWS[1]}"
MOST_NAMED_STARTS = 2_000
"""Ladybug reads all relationships of a type unless a list names their starts. A longer list costs more than that."""


class Cypher(NamedTuple):
    """Its variables are the ends `n` and `m`, and the type's `name`. `r` is the relationship, or the row."""

    pattern: str
    is_alike: str
    is_ours: str
    creating: str
    deleting: str = "DELETE r"
    disowning: str = ""
    is_barred: str = ""
    """Whether the ends can take none, although they lack it."""


class Relationships(LinkWriter):
    def __init__(self, start: Nodes, end: Nodes, cypher: Cypher) -> None:
        super().__init__(start, end)
        self._cypher = cypher
        # Two patterns in one MATCH would be joined as a cross product.
        from_start = f"{start.match()} WITH n, id, other_place, name, own_row"
        self._both_ends = f"{from_start} {end.match('m', 'other_place')} WITH n, m, id, name, own_row"
        at_ends = f"{start.is_at('n', 'place')} AND {end.is_at('m', 'other_place')}"
        self._between = f"MATCH {cypher.pattern} WHERE {at_ends} AND {cypher.is_alike}"

    def ours(self, links: pl.DataFrame) -> pl.DataFrame:
        return links.filter(self._is_found(links, f"{self._alike(links)} AND {self._cypher.is_ours}"))

    def disown(self, links: pl.DataFrame) -> None:
        if self._cypher.disowning:
            self._each(links, f"{self._alike(links)} {self._cypher.disowning}")

    def _add(self, links: pl.DataFrame) -> pl.DataFrame:
        links = links.filter(~self._is_found(links, self._alike(links)))
        if self._cypher.is_barred:
            links = links.filter(~self._is_found(links, f"{self._both_ends} WHERE {self._cypher.is_barred}"))
        return links.filter(self._is_found(links, f"{self._both_ends} {self._cypher.creating}"))

    def _remove(self, links: pl.DataFrame) -> None:
        self._each(links, f"{self._alike(links)} AND {self._cypher.is_ours} {self._cypher.deleting}")

    def _is_found(self, links: pl.DataFrame, statement: str) -> pl.Expr:
        found = self._each(links, f"{statement} RETURN collect(id)")
        return pl.col("id").is_in([id for (ids,) in found for id in ids or ()])

    def _each(self, links: pl.DataFrame, statement: str) -> Rows:
        own_rows = np.random.default_rng().integers(*ADDED_ROWS, len(links))
        rows = links.select("id", "place", "other_place", name="property", own_row=own_rows)
        places = {"places": links["place"].unique().to_list()} if self._names_starts(links) else {}
        return self.store.each(rows, statement, **places)

    def _alike(self, links: pl.DataFrame) -> str:
        return self._between + f" AND n.{ROW} IN $places" * self._names_starts(links)

    def _names_starts(self, links: pl.DataFrame) -> bool:
        return not self.store.is_shared and len(links) <= MOST_NAMED_STARTS


def plain(start: Nodes, end: Nodes, name: str) -> Relationships:
    """Among triples, and in a guest graph. There, one to which the owner has added a property is theirs."""
    if not start.store.is_shared:
        creating = f"CREATE (n)-[:{RELATED} {{type: name, {INFERRED}: true}}]->(m)"
        pattern = f"{start.pattern('n')}-[r:{RELATED}]->{end.pattern('m')}"
        return Relationships(start, end, Cypher(pattern, "r.type = name", f"r.{INFERRED}", creating))
    literal, quoted = start.store.dialect.literal, start.store.dialect.name(name)
    filled_as_hole = [
        f"{literal(column)} IN {node}.{IMPUTED}"
        for node, nodes in (("n", start), ("m", end))
        for column, step in (nodes.table.guest.steps if nodes.table.guest else {}).items()
        if (step.type, step.incoming) == (name, node == "m")
    ]
    cypher = Cypher(
        f"{start.pattern('n')}-[r:{quoted}]->{end.pattern('m')}",
        "true",
        f"r.{INFERRED} AND size(keys(r)) = 1",
        f"CREATE (n)-[:{quoted} {{{INFERRED}: true}}]->(m)",
        disowning=f"REMOVE r.{INFERRED}",
        is_barred=" OR ".join(filled_as_hole),
    )
    return Relationships(start, end, cypher)


def in_table(start: Nodes, end: Nodes, name: str) -> Relationships:
    """The embedded store has no column for the usual mark."""
    quoted, mark = start.store.dialect.name(name), f", {INFERRED}: true" * start.store.is_shared
    creating = f"CREATE (n)-[:{quoted} {{{ROW}: own_row{mark}}}]->(m)"
    return Relationships(
        start, end, Cypher(f"{start.pattern('n')}-[r:{quoted}]->{end.pattern('m')}", "true", IS_ADDED, creating)
    )


def as_rows(start: Nodes, end: Nodes, table: Table, links: list[Link]) -> Relationships:
    """A row is a node with its two foreign keys, which are marked as filled ones are."""
    quote, literal = start.store.dialect.name, start.store.dialect.literal
    keys = {
        column: f"{node}.{quote(key)}"
        for node, link in zip("nm", links, strict=True)
        for column, key in zip(link.columns, link.target_columns, strict=True)
    }
    values = "".join(f"{quote(column)}: {key}, " for column, key in keys.items())
    row = f"(r:{quote(table.label)} {{{ROW}: own_row, {values}{IMPUTED}: [{', '.join(map(literal, keys))}]}})"
    first, second = (quote(link.type) for link in links)
    creating = f"CREATE (n)<-[:{first} {{{INFERRED}: true}}]-{row}-[:{second} {{{INFERRED}: true}}]->(m)"
    pattern = f"{start.pattern('n')}<-[:{first}]-(r:{quote(table.label)})-[:{second}]->{end.pattern('m')}"
    return Relationships(start, end, Cypher(pattern, "true", IS_ADDED, creating, "DETACH DELETE r"))
