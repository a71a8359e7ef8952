"""Finding the places of some elements without reading their table: a stripe of it, their relatives, their like."""

from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import BETWEEN_RESOURCES, IMPUTED, INFERRED, ROW, Field, Link, Schema
from graphmend.graph_schema.spill import batches_of, spilled, spilled_batches
from graphmend.graph_schema.store.backends.server.types import TYPE_NAMES
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES
from graphmend.graph_schema.store.queries.guest_tables import tables_in

ENOUGH_WITNESSES = 2
PAIRS_AT_ONCE = 200_000
"""From a server, each of whose values is a Python object for a while."""


class Stripe(NamedTuple):
    """Every `of`th block of a table, starting with the block `number`."""

    block_rows: int
    number: int
    of: int

    def of_element(self, schema: Schema) -> str:
        """Cypher for the number of the stripe of this kind that holds `n`."""
        return f"({number_of(schema)} / {self.block_rows}) % {self.of}"


def number_of(schema: Schema, var: str = "n") -> str:
    """A whole number for an element. Neo4j gives them in turn, so what was made together is close there too."""
    return f"{var}.{ROW}" if layout_of(schema).has_files else f"id({var})"


def at_once(store: Store) -> str:
    """On Neo4j, a clause that makes `own` a map of `n`. Each property that is read alone is searched for anew."""
    return "WITH *, properties(n) AS own" * store.is_shared


class Reach:
    """Values and relationships that graphmend wrote lead nowhere, so what it finds is the same before and after."""

    def __init__(self, store: Store, schema: Schema) -> None:
        self._store, self._schema, self._tables = store, schema, tables_in(store, schema, None)
        self._is_guest = not layout_of(schema).has_files
        self._place = self._tables.place("n")
        self.nowhere = pl.Series("place", [], pl.String if self._is_guest else pl.Int64)

    def count_rows(self, label: str) -> int:
        return int(self._store.run(f"{self._match(label)} RETURN count(n)")[0][0])

    def count_blanks(self, label: str) -> dict[Field, int]:
        """With the cells that graphmend has filled."""
        fields = [Field(label, name) for name in self._schema.tables[label].properties]
        counts = []
        for field in fields:
            link = self._tables.link_in(field)
            step = link and f"EXISTS {{ {self._tables.step(link, 'n', '', '').pattern} }}"
            counts.append(f"count(CASE WHEN NOT ({step or self.is_known(field)}) THEN 1 END)")
        [found] = self._store.run(f"{self._match(label)} RETURN {', '.join(counts)}") if fields else [()]
        return dict(zip(fields, found, strict=True))

    def stripe(self, label: str, stripe: Stripe) -> pl.Series:
        is_inside = f"{stripe.of_element(self._schema)} = {stripe.number}"
        statement = f"{self._match(label)} WHERE {is_inside} RETURN {self._place}"
        return self._places(self._store.read_frame(statement, {"place": self.nowhere.dtype}))

    def numbered(self, label: str, numbers: pl.Series) -> pl.Series:
        among, dtypes = {number_of(self._schema): numbers}, {"place": self.nowhere.dtype}
        return self._places(self._store.read_among(self._match(label), among, f"RETURN {self._place}", dtypes))

    def targets(self, link: Link, sources: pl.Series) -> pl.Series:
        """Where the link leads from these elements."""
        match, is_theirs, target = self._hop(link)
        rest = f"AND {is_theirs} RETURN DISTINCT {self._tables.place(target)}"
        return self._places(self._store.read_among(match, {self._place: sources}, rest, {"place": self.nowhere.dtype}))

    def sources(self, link: Link, targets: pl.Series, most: int | None = None) -> pl.Series:
        """The elements from which the link leads to these, or the first that are found."""
        match, is_theirs, target = self._hop(link)
        is_theirs += f" AND {number_of(self._schema)} >= 0"
        rest = f"AND {is_theirs} RETURN {self._place} {f'LIMIT {most}' if most else ''}"
        found = self._store.read_among(
            match, {self._tables.place(target): targets}, rest, {"place": self.nowhere.dtype}
        )
        return self._places(found)

    def count_pairs(self, link: Link) -> int:
        return int(self._store.run(f"{self._hop(link)[0]} RETURN count(*)")[0][0])

    def numbers(self, label: str) -> pl.DataFrame:
        """The `number` and `place` of each element, in the order of those numbers."""
        dtypes = {"number": pl.Int64(), "place": self.nowhere.dtype}
        returned = f"{number_of(self._schema)} AS number, {self._place} AS place"
        return spilled(self._in_pages(self._match(label), "true", returned, dtypes).sort("number"))

    def pairs(self, link: Link) -> pl.DataFrame:
        """The number of the `source` and of the `target` of each of the link's relationships."""
        match, is_theirs, target = self._hop(link)
        returned = f"{number_of(self._schema)}, {number_of(self._schema, target)}"
        return self._in_pages(match, is_theirs, returned, {"source": pl.Int64(), "target": pl.Int64()})

    def witnesses(self, field: Field, key: tuple[str, ...], asking: Stripe | pl.Series) -> pl.DataFrame:
        """For each blank: the `place` of two elements that share its `key` and have a value, and the `part` that asks.

        Given a stripe, each of its kind asks, unless it holds two such elements. Given places, those ask as part 0.
        """
        terms, places = [Field(field.label, name) for name in key], self.nowhere.dtype
        found = [pl.DataFrame(schema={"part": pl.Int64, "place": places})]
        if not all(map(self.is_comparable, [field, *terms])):
            return found[0]
        dtypes = {f"key{index}": self._schema.type_of(term).dtype for index, term in enumerate(terms)}
        keys = ", ".join(f"{self._tables.value(term, 'n')} AS {name}" for term, name in zip(terms, dtypes, strict=True))
        match, names, has_key = self._match(field.label), ", ".join(dtypes), " AND ".join(map(self.is_known, terms))
        part = asking.of_element(self._schema) if isinstance(asking, Stripe) else "0"
        of_blanks = f"{has_key} AND NOT {self.is_known(field)} RETURN DISTINCT {keys}, {part} AS part"
        if isinstance(asking, Stripe):
            blanks = self._store.read_frame(f"{match} WHERE {of_blanks}", dtypes | {"part": pl.Int64()})
        else:
            among = {self._place: asking}
            blanks = self._store.read_among(match, among, f"AND {of_blanks}", dtypes | {"part": pl.Int64()})
        is_served = f"known >= {ENOUGH_WITNESSES}" if isinstance(asking, Stripe) else "false"
        of_groups = (
            f"AND {has_key} AND {self.is_known(field)} "
            f"WITH {keys}, {part} AS part, count(*) AS known, min({self._place}) AS low, max({self._place}) AS high "
            f"RETURN {names}, min(low), max(high), collect(CASE WHEN {is_served} THEN part ELSE -1 END)"
        )
        returned = dtypes | {"first": places, "last": places, "served": pl.List(pl.Int64)}
        for batch in batches_of(blanks):
            wanted = {self._stored(term): of for term, of in zip(terms, batch.select(*dtypes).unique(), strict=True)}
            groups = batch.join(self._store.read_among(match, wanted, of_groups, returned), on=list(dtypes))
            groups = groups.filter(~pl.col("served").list.contains(pl.col("part")))
            found += [groups.select("part", place=end) for end in ("first", "last")]
        borrowed = pl.concat(found).unique().sort("part", "place")
        return borrowed if self._is_guest else borrowed.filter(pl.col("place") > 0)

    def holders(self, field: Field, values: pl.Series) -> pl.DataFrame:
        """The `place` and `value` of each element that has one of the values, whoever wrote it."""
        dtypes = {"place": self.nowhere.dtype, "value": values.dtype}
        rest = f"RETURN {self._place}, {self._tables.value(field, 'n')}"
        return self._store.read_among(self._match(field.label), {self._stored(field): values.unique()}, rest, dtypes)

    def is_comparable(self, field: Field) -> bool:
        """Whether a value that was read can be sent back as it is, to be looked for."""
        guest = self._schema.tables[field.label].guest
        if guest is None:
            return True
        return field.name in guest.cypher_types and not NATIVES[guest.cypher_types[field.name]].is_disguised

    def _stored(self, field: Field, var: str = "n") -> str:
        return f"{var}.{self._store.dialect.name(field.name)}"

    def is_known(self, field: Field, var: str = "n") -> str:
        """Cypher for whether an element has a value of its own."""
        is_written = f"coalesce({self._store.dialect.literal(field.name)} IN {var}.{IMPUTED}, false)"
        has_type = f" AND {self._stored(field, var)} IS :: {TYPE_NAMES[self._schema.type_of(field)]}"
        is_typed = self._store.is_shared and not self._is_guest  # on a server, the user may have stored anything
        return f"({self._tables.value(field, var)} IS NOT NULL{has_type * is_typed} AND NOT {is_written})"

    def _match(self, label: str) -> str:
        return f"MATCH {self._store.dialect.elements(self._schema.tables[label])}"

    def _hop(self, link: Link) -> tuple[str, str, str]:
        """A MATCH from `n` along the link, the test that graphmend did not make it, and the variable at its end."""
        if link == BETWEEN_RESOURCES:
            edge = "r" if self._store.is_shared else f"r:{link.type}"
            return f"MATCH (n:{link.source})-[{edge}]->(m:{link.target})", f"r.{INFERRED} IS NULL", "m"
        if not link.columns:
            return self._match(link.source), "true", f"n{link.type}"
        step = self._tables.step(link, f"n:{self._store.dialect.name(link.source)}", "r", "m").pattern
        return f"MATCH {step}", f"r.{INFERRED} IS NULL", "m"

    def _in_pages(self, match: str, test: str, returned: str, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
        number = number_of(self._schema)
        tested = f"{match} WHERE {test} AND {number} >= 0"
        pages = self._store.run(f"{match} RETURN count(*)")[0][0] // PAIRS_AT_ONCE + 1 if self._store.is_shared else 1
        statements = (f"{tested} AND {number} % {pages} = {page} RETURN {returned}" for page in range(pages))
        return spilled_batches(self._store.read_frame(statement, dtypes) for statement in statements)

    def _places(self, found: pl.DataFrame) -> pl.Series:
        """The rows that graphmend adds to a table of links have negative numbers."""
        places = found["place"].drop_nulls().unique().sort()
        return places if self._is_guest else places.filter(places > 0)
