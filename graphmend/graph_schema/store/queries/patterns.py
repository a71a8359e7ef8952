"""Counting the matches of a pattern."""

import polars as pl

from graphmend.graph_schema.model.schema import Path, Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.queries.evidence import Evidence
from graphmend.graph_schema.store.queries.groups import Grouping, ranges, read, run
from graphmend.graph_schema.store.queries.guest_tables import tables_in
from graphmend.graph_schema.store.queries.scan import Scan

SAMPLED_MATCHES = 2_000
"""Of each path. Two paths that often meet do so among these."""


class PatternCounter:
    def __init__(self, store: Store, schema: Schema) -> None:
        self._tables = tables_in(store, schema, Evidence(store, schema))
        self._sampled: dict[Path, pl.DataFrame] = {}

    def count(self, shape: Shape, enough: int | None = None) -> int:
        """Given `enough`, it stops at a sample that has so many, and reads the whole graph only for a rare pattern."""
        tables, paths = self._tables, (shape.left, shape.right)
        if not shape.meet:
            scan = Scan(tables, shape.roots[0], paths)
            first = f"WITH {tables.place(scan.var(()))} AS place LIMIT {enough}" if enough else ""
            return int(run(tables, f"{scan} {first} RETURN count(*)")[0][0])
        if enough:
            sampled = [self._sample(path) for path in paths]
            if (pairs := _pairs(*sampled)) >= enough or all(side["degree"].sum() < SAMPLED_MATCHES for side in sampled):
                return pairs
        sides = [self._by_hub(path) for path in paths]
        return sum(_pairs(*(self._degrees(side.rows(test)) for side in sides)) for test in ranges(tables, sides, []))

    def _sample(self, path: Path) -> pl.DataFrame:
        if path not in self._sampled:
            self._sampled[path] = self._degrees(f"{self._by_hub(path).rows()}WITH k0 LIMIT {SAMPLED_MATCHES}\n")
        return self._sampled[path]

    def _by_hub(self, path: Path) -> Grouping:
        scan = Scan(self._tables, path[0].source, [path])
        return Grouping(scan.root, str(scan), [], [self._tables.place(scan.var(path))], {})

    def _degrees(self, rows: str) -> pl.DataFrame:
        return read(self._tables, f"{rows}RETURN k0, count(*)", {"hub": pl.String(), "degree": pl.Int64()})


def _pairs(left: pl.DataFrame, right: pl.DataFrame) -> int:
    """Multiplying degrees counts the pairs around a hub without making them."""
    both = left.join(right, on="hub")
    return int((both["degree"] * both["degree_right"]).sum())
