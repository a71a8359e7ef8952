"""A short digest of each element, by which a later run finds the changed ones without reading the graph.

Neo4j has no hash function, so an element is spelled as one text, which is far quicker to send than its values.
"""

from collections.abc import Iterator
from math import ceil

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, IMPUTED, INFERRED, Field, Schema
from graphmend.graph_schema.spill import spilled_batches
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.queries.guest_tables import tables_in
from graphmend.graph_schema.store.queries.reach import at_once, number_of

DIGESTS = pl.Schema(
    {
        "number": pl.Int64(),  # as `number_of` gives it
        "key": pl.String(),  # in a guest; a loaded graph's key is of no use without its row
        "digest": pl.UInt32(),
        "theirs": pl.UInt32(),  # the digest without what graphmend wrote
    }
)
Digests = dict[str, pl.DataFrame]
"""By label. They are comparable only within one version of polars."""
PAGE_CELLS = 1_500_000
"""The server collects a page in its heap, at some 20 bytes a value."""


def read_digests(
    store: Store, schema: Schema, numbers: dict[str, list[int]] | None = None, *, with_theirs: bool = True
) -> Digests:
    """Of all elements, or of those with these `numbers`. Without `theirs`, that is the same as `digest`."""
    spelling = _Spelling(store, schema, with_theirs)
    return {
        label: spilled_batches([DIGESTS.to_frame(), *spelling.pages(label, numbers[label] if numbers else None)])
        for label in schema.tables
    }


class _Spelling:
    def __init__(self, store: Store, schema: Schema, with_theirs: bool) -> None:
        self._store, self._schema, self._with_theirs = store, schema, with_theirs
        self._tables, self._is_guest = tables_in(store, schema, None), not layout_of(schema).has_files

    def pages(self, label: str, numbers: list[int] | None) -> Iterator[pl.DataFrame]:
        store, table, number = self._store, self._schema.tables[label], number_of(self._schema)
        key = self._text(self._tables.address(table, "n")[0]) if self._is_guest else "''"
        theirs = f"CASE WHEN n.{IMPUTED} IS NULL THEN '' ELSE {self._line(label, only_theirs=True)} END"
        values = [number, key, self._line(label), theirs if self._with_theirs else "''"]
        match = f"MATCH {store.dialect.elements(table)}"
        columns = dict(zip(DIGESTS, (pl.Int64(), pl.String(), pl.String(), pl.String()), strict=True))
        returned = f"{at_once(store)} RETURN " + ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
        if numbers is not None:
            yield _hashed(store.read_among(match, {number: pl.Series(numbers, dtype=pl.Int64)}, returned, columns))
            return
        [(first, last)] = store.run(f"{match} WHERE {number} >= 0 RETURN min({number}), max({number})")
        size = ceil(PAGE_CELLS / (len(table.properties) + 1))
        for start in range(first or 0, 0 if last is None else last + 1, size):
            page = f"{match} WHERE {number} >= {start} AND {number} < {start + size}"  # Ladybug skips only by literals
            if store.is_shared:  # the driver's cost is per record
                collected = ", ".join(f"collect({value})" for value in values)
                [lists] = store.run(f"{page} {at_once(store)} RETURN {collected}")
                yield _hashed(pl.DataFrame(list(lists), columns, orient="col"))
            else:
                yield _hashed(store.read_frame(f"{page} {returned}", columns))

    def _line(self, label: str, *, only_theirs: bool = False) -> str:
        table, literal, parts = self._schema.tables[label], self._store.dialect.literal, []
        own = "own" if self._store.is_shared else "n"
        for field in (Field(label, name) for name in table.properties if name != GUEST_KEY):
            if not self._tables.link_in(field):
                text, is_ours = self._text(self._tables.value(field, own)), f"{literal(field.name)} IN {own}.{IMPUTED}"
                parts.append(f"CASE WHEN {is_ours} THEN '' ELSE {text} END" if only_theirs else text)
        if self._store.is_shared:  # only there do others make and delete relationships
            theirs = f" WHERE r.{INFERRED} IS NULL" * only_theirs
            for link in (link for link in self._schema.foreign_keys if link.source == label):
                step = self._tables.step(link, "n", "r", "m").pattern
                parts.append(f"toString(reduce(sum = 0, at IN [{step}{theirs} | id(m)] | sum + at + 1))")
            parts.append(self._surroundings(label))
        return " + '|' + ".join(parts) or "''"

    def _surroundings(self, label: str) -> str:
        if self._schema.tables[label].relationship:
            return "toString(id(n_start)) + '>' + toString(id(n_end))"
        return "reduce(text = '', name IN labels(n) | text + ':' + name)"

    def _text(self, value: str) -> str:
        text = f"toStringOrNull({value})" if self._store.is_shared else self._store.dialect.text.format(value)
        return f"coalesce({text}, '')"


def _hashed(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.with_columns(theirs=pl.when(pl.col("theirs") == "").then("digest").otherwise("theirs"))
    return lines.with_columns((pl.col("digest", "theirs").hash() % 2**32).cast(pl.UInt32))
