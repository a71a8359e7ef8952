"""A snapshot as coded columns, in which cells can be hidden or filled without copying the rest."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, follow
from graphmend.graph_schema.model.schema import Field, Link, Path
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up

T = TypeVar("T")


class EncodedGraph:
    def __init__(self, snapshot: Snapshot, like: "EncodedGraph | None" = None) -> None:
        """A column with the same values as in `like` is shared with it, and so is all that was computed from it."""
        self.snapshot, self._like = snapshot, like
        self.schema = snapshot.schema
        self._encoded: dict[Field, Column] = {}
        self._changed: dict[Field, Column] = {}
        self._parents: dict[Link, Positions] = dict(snapshot.parents)
        self._remembered: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the snapshot alone, and so is the same however cells are hidden or filled."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        result: T = self._remembered[key]
        return result

    def size(self, label: str) -> int:
        return len(self.snapshot.frames[label])

    def column(self, field: Field) -> Column:
        if field in self._changed:
            return self._changed[field]
        if field not in self._encoded:
            values, like = self.snapshot.values(field), self._like
            is_same = like is not None and values.equals(like.snapshot.values(field))
            self._encoded.setdefault(field, like.column(field) if like and is_same else Column.of(values))
        return self._encoded[field]

    def walk(self, rows: Positions, path: Path) -> Positions:
        for link in path:
            rows = follow(self._parents[link], rows)
        return rows

    def read(self, label: str, rows: Positions, path: Path, name: str) -> Column:
        """A property of the nodes that a path leads to from these rows."""
        if not path:
            column = self.column(Field(label, name))
            return Column(column.codes[rows], column.domain)
        return self.column(Field(path[-1].target, name)).take(self.walk(rows, path))

    def hiding(self, field: Field, rows: Positions) -> "EncodedGraph":
        """The same graph without these cells, and without the links that they make."""
        return self.with_codes(field, rows, -1)

    def with_codes(self, field: Field, rows: Positions, new_codes: Positions | int) -> "EncodedGraph":
        """`filling`, for values that the property has already."""
        column = self.column(field)
        codes = column.codes.copy()
        codes[rows] = new_codes
        return self._with(field, Column(codes, column.domain), rows)

    def filling(self, field: Field, rows: Positions, values: pl.Series) -> "EncodedGraph":
        """The same graph with these values, and with the links that they make."""
        column = self.column(field)
        new_codes = look_up(values.to_frame(), column.domain.values.to_frame())
        if (new_codes < 0).any():
            merged = Column.of(pl.concat([column.domain.values, values]))
            new_codes = merged.codes[len(column.domain) :]
            column = merged.take(column.codes)
        codes = column.codes.copy()
        codes[rows] = new_codes
        return self._with(field, Column(codes, column.domain), rows)

    def _with(self, field: Field, column: Column, rows: Positions) -> "EncodedGraph":
        graph = EncodedGraph(self.snapshot, self._like)
        graph._encoded, graph._changed = self._encoded, self._changed | {field: column}
        graph._parents, graph._remembered = dict(self._parents), self._remembered
        for link in self.schema.links_through(field):
            keys = [graph.read(link.source, rows, (), name).series().alias(name) for name in link.columns]
            targets = [self.snapshot.values(Field(link.target, name)) for name in link.target_columns]
            graph._parents[link] = np.array(self._parents[link])
            graph._parents[link][rows] = look_up(pl.DataFrame(keys), pl.DataFrame(targets))
        return graph
