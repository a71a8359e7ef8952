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


def count_matches(store: Store, schema: Schema, evidence: Evidence, shape: Shape, enough: int | None = None) -> int:
    """Given `enough`, it stops at a sample that has so many, and reads the whole graph only for a rare pattern."""
    tables = tables_in(store, schema, evidence)
    if not shape.meet:
        scan = Scan(tables, shape.roots[0], [shape.left, shape.right])
        first = f"WITH {tables.place(scan.var(()))} AS place LIMIT {enough}" if enough else ""
        return int(run(tables, f"{scan} {first} RETURN count(*)")[0][0])

    def by_hub(path: Path) -> Grouping:
        scan = Scan(tables, path[0].source, [path])
        return Grouping(scan.root, str(scan), [], [tables.place(scan.var(path))], {})

    def degrees(test: str, limit: str = "") -> list[pl.DataFrame]:
        dtypes = {"hub": pl.String(), "degree": pl.Int64()}
        return [read(tables, f"{side.rows(test)}WITH k0 {limit} RETURN k0, count(*)", dtypes) for side in sides]

    sides = [by_hub(shape.left), by_hub(shape.right)]
    if enough:
        sampled = degrees("true", f"LIMIT {SAMPLED_MATCHES}")
        if _pairs(*sampled) >= enough or all(side["degree"].sum() < SAMPLED_MATCHES for side in sampled):
            return _pairs(*sampled)
    return sum(_pairs(*degrees(test)) for test in ranges(tables, sides, []))


def _pairs(left: pl.DataFrame, right: pl.DataFrame) -> int:
    """Multiplying degrees counts the pairs around a hub without making them."""
    both = left.join(right, on="hub")
    return int((both["degree"] * both["degree_right"]).sum())
