"""The store interface: the few things that each database does in its own way.

The modules beside this one build every operation from these, once for both databases.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, TypeVar

import polars as pl

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.schema import Link, Schema, Table
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.dialect import LOCK, Dialect
from graphmend.graph_schema.store.updates import GraphUpdate, Statement
from graphmend.graph_schema.store.writer import Writer

T = TypeVar("T")
Rows = list[tuple[Any, ...]]
FORMAT = 2


class Store(ABC):
    location: str
    dialect: Dialect
    batch_rows: int
    """How many cells one transaction should write."""
    batch_tables = sys.maxsize
    """Of how many tables."""
    is_shared = False
    """Whether other programs can keep a graph of their own in it."""
    keeps_types = True
    """Whether the `key` and `value` of an `Imputation` have their own types, or are text."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    def discard_if_new(self) -> None:  # noqa: B027
        """Remove a store that did not exist before it was opened. A server stays."""

    def replacing_at_once(self) -> AbstractContextManager[None]:
        """If the block drops the graph, that and all after it count only once the block ends. A server cannot wait."""
        return nullcontext()

    def in_bulk(self, records: int, *, removing: bool = False) -> AbstractContextManager[None]:
        """The block writes so many records. If that is quicker, its transactions count only together, at its end."""
        return nullcontext()

    @property
    def writer(self) -> Writer:
        return Writer(self.each, self.dialect)

    @abstractmethod
    def run(self, statement: str, **parameters: object) -> Rows: ...

    def release_memory(self, cells: int) -> None:
        """Give back what reading or writing so many cells has left in this process."""
        give_back(cells)

    def flush(self) -> None:  # noqa: B027
        """Move the changes of an `in_bulk` block so far from memory to disk."""

    @abstractmethod
    def read_frame(self, statement: str, dtypes: dict[str, pl.DataType], **parameters: object) -> pl.DataFrame:
        """`run`, for many rows."""

    @abstractmethod
    def read_among(
        self, match: str, among: dict[str, pl.Series], rest: str, dtypes: dict[str, pl.DataType], **parameters: object
    ) -> pl.DataFrame:
        """`read_frame` of `match`, a WHERE that keeps its expressions to the distinct rows of `among`, and `rest`.

        It takes one pass at most, with or without an index.
        """

    @abstractmethod
    def each(self, rows: pl.DataFrame, statement: str, **parameters: object) -> Rows:
        """Run a statement for each of the rows, whose columns it sees as variables."""

    def execute(self, statement: Statement) -> None:
        if statement.rows is None:
            self.run(statement.text, **statement.parameters or {})
        else:
            self.each(statement.rows, statement.text, **statement.parameters or {})

    @abstractmethod
    def query(self, statement: str) -> tuple[list[str], Rows]:
        """Run a user's statement, and refuse it if it would write."""

    @abstractmethod
    def atomically(self, work: Callable[[], T]) -> T:
        """Do the work in one transaction. It may be tried again, so it must touch nothing but the store."""

    @abstractmethod
    def lock(self, table: Table, rows: pl.Series) -> None:
        """Keep other writers from these elements until the transaction ends."""

    @abstractmethod
    def has_label(self, label: str) -> bool: ...

    @abstractmethod
    def create_graph(self, graph: Snapshot, describe: Callable[[], None]) -> None:
        """Create the graph, then call `describe` to store what goes with it. On failure, leave nothing."""

    @abstractmethod
    def update_graph(self, update: GraphUpdate, describing: list[Statement], digest: str) -> None:
        """Change the load that has this digest, then run `describing`. After a kill, all of it counts or none."""

    def reshape_graph(self, update: GraphUpdate, finishing: list[Statement], digest: str) -> None:
        """`update_graph`, if no table and no element's row changes. The update need hold only some of the elements."""
        self.update_graph(update, finishing, digest)

    @abstractmethod
    def recover(self) -> None:
        """Remove what a `create_graph` that was killed has left, or finish an `update_graph`."""

    @abstractmethod
    def drop_graph(self, schema: Schema) -> None:
        """Remove the graph, and everything of graphmend's."""

    @abstractmethod
    def read_table(self, table: Table, rows: pl.Series | None = None) -> tuple[pl.DataFrame, dict[str, list[int]]]:
        """Read `_row` and the properties, of all elements or of these `rows`, in any order.

        A value of another type is null, and its row is listed.
        """

    @abstractmethod
    def read_link(self, schema: Schema, link: Link, rows: pl.Series | None = None) -> pl.DataFrame:
        """Match a one-hop pattern, and read the `source` and `target` row of each match that starts at the `rows`."""

    @abstractmethod
    def read_triples(
        self, schema: Schema, rows: pl.Series | None = None, starts: pl.Series | None = None
    ) -> pl.DataFrame:
        """The `FACTS` of a graph that was loaded from triples, each with whether it `is_added` by graphmend.

        If given, only the labels and lists of these `rows`, and the relationships that lead to them from the `starts`.
        """

    @abstractmethod
    def add_imputations(self, schema: Schema, run: str, decisions: pl.DataFrame) -> None:
        """Store decisions, which have an `id` too, as `Imputation` nodes with their relationships."""


def check_format(store: Store, stored: int) -> None:
    if stored > FORMAT:
        raise StoreError(f"{store.location} has format {stored}, from a later graphmend. Upgrade graphmend.")


def take_turn(store: Store) -> None:
    """Keep other runs from replacing the rules or the models until this transaction ends."""
    if store.is_shared:
        store.run(f"MATCH (n:GraphmendStore) {LOCK}")


def link_matches(dialect: Dialect, schema: Schema, link: Link) -> str:
    return f"MATCH {dialect.elements(schema.tables[link.source])} {dialect.step(schema, link, 'n', 'm')}"


def edges_of(graph: Snapshot, link: Link) -> pl.DataFrame:
    """The `source` and `target` row of each of a link's relationships."""
    parents = graph.parents[link]
    linked = parents >= 0
    return pl.DataFrame({"source": graph.rows(link.source)[linked], "target": graph.rows(link.target)[parents[linked]]})


def stored_donors() -> list[pl.Expr]:
    """An `Imputation`'s `donors`, such as `['Customer 17']`, and the `donor_labels` that those start with."""
    donors, label, key = pl.col("donors").list, *(pl.element().struct.field(name) for name in ("label", "key"))
    return [donors.eval(pl.concat_str(label, key, separator=" ")), donors.eval(label).alias("donor_labels")]


def evidence_of(schema: Schema, decisions: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """For each label of nodes: the `id` of an imputation, and the `row` of one of its donors."""
    donors = decisions.select("id", "donors").explode("donors").drop_nulls().unnest("donors")
    groups = donors.group_by("label", maintain_order=True)
    return {label: g.select("id", "row") for (label,), g in groups if not schema.tables[label].relationship}
