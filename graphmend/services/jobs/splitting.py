"""Dividing a graph that does not fit in memory into parts.

A part is a stripe: blocks of neighbouring rows from all over each large table. So every part is a fair sample of the
graph that keeps its rows' order, and what is learned and calibrated on one holds for the others.
"""

from itertools import accumulate, count
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.model.schema import Link, Schema
from graphmend.graph_schema.store.queries.reach import Stripe
from graphmend.services.jobs.reading import Reading

WHOLE_SHARE = 0.2
"""Of a part's cells, for the small tables that each part reads whole."""
OWN_SHARE, OWN_SHARE_WITH_FAMILIES = 0.8, 0.5
"""For those tables, its own rows and their ancestors. The rest is for further evidence."""
SMALL_FAMILY = 20
"""Children of a parent, on average. Up to so many are read together, like an invoice's lines."""
ANCESTORS = 4
"""Steps. A rule follows three relationships, of which one may be a table with two ends."""
BLOCKS = 8
"""Of a stripe, and up to twice as many. More make a fairer sample, and fewer are quicker to read and write."""


class Split(Struct, frozen=True):
    reading: Reading
    sizes: dict[str, int]
    """The rows of each table that the run needs."""
    cells: int
    """The most that a part may hold."""
    whole: tuple[str, ...]
    """The tables that every part reads whole."""
    striped: tuple[str, ...]
    """Those of which each part cleans a stripe. The first part cleans the others."""
    families: tuple[Link, ...]
    """The links whose sources are read together with their target if they fit, the smallest families first."""
    stripes: int
    related: int = 0
    """The relationships of a graph of triples, which are in no table."""
    only: dict[str, list[int | str]] | None = None
    """The places of the elements to clean, if not all. They are one part, and the first stripe is their evidence."""
    dependants: dict[str, list[int | str]] = {}
    """Those of them that are cleaned only because a donor has changed."""

    @property
    def asked_stripes(self) -> int:
        """If the large tables are only evidence, a sample of them is enough."""
        asked = {field.label for field in self.reading.scope.fields(self.reading.schema)}
        return self.stripes if asked & set(self.striped) and self.only is None else 1

    def stripe(self, label: str, part: int) -> Stripe:
        """Blocks are a power of two, so that they stay where they are while the table grows."""
        return Stripe(1 << max(self.sizes[label] // (self.stripes * BLOCKS), 1).bit_length() - 1, part, self.stripes)

    def cells_with_ancestors(self, label: str, rows: float, steps: int = ANCESTORS) -> float:
        """At most, without those of the tables that are read whole anyway."""
        schema = self.reading.schema
        parents = [link.target for link in schema.links_from(label) if steps and link.target not in self.whole]
        above = (self.cells_with_ancestors(parent, min(rows, self.sizes[parent]), steps - 1) for parent in parents)
        return rows * width(schema, label) + sum(above)


def width(schema: Schema, label: str) -> int:
    return len(schema.tables[label].properties) + 1


def cells_in(schema: Schema, sizes: dict[str, int]) -> int:
    return sum(rows * width(schema, label) for label, rows in sizes.items())


def split_graph(reading: Reading, sizes: dict[str, int], cells: int) -> Split:
    """Into the fewest parts of at most so many `cells`."""
    schema = reading.schema
    whole = _small_tables(schema, sizes, WHOLE_SHARE * cells)
    large = [label for label in sizes if label not in whole]
    families = sorted(
        (
            link
            for link in schema.links
            if link.source in large and sizes[link.source] <= SMALL_FAMILY * sizes[link.target]
        ),
        key=lambda link: sizes[link.source] / max(sizes[link.target], 1),
    )
    striped = dict.fromkeys([*large, *(link.target for link in families)])
    split = Split(reading, sizes, cells, tuple(whole), tuple(striped), tuple(families), 1)
    room = (OWN_SHARE_WITH_FAMILIES if families else OWN_SHARE) * cells
    room -= cells_in(schema, {label: sizes[label] for label in whole})
    least = ceil(cells_in(schema, {label: sizes[label] for label in large}) / room)
    for stripes in count(max(least, 1)):
        if sum(split.cells_with_ancestors(label, sizes[label] / stripes) for label in large) <= room:
            break
    return replace(split, stripes=stripes)


def _small_tables(schema: Schema, sizes: dict[str, int], most_cells: float) -> list[str]:
    """The smallest that fit together. One with a large parent is not among them, as it may lead to all of that."""
    by_size = sorted(sizes, key=lambda label: sizes[label] * width(schema, label))
    totals = accumulate(sizes[label] * width(schema, label) for label in by_size)
    small = [label for label, total in zip(by_size, totals, strict=True) if total <= most_cells]
    while children := {link.source for link in schema.links if link.source in small and link.target not in small}:
        small = [label for label in small if label not in children]
    return small
