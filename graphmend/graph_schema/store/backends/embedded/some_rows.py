"""Reading some rows of a table without a pass over all of it."""

import polars as pl

from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.store.base import Store

LEAST_RANGE = 256
"""So many rows in a row are worth a statement of their own, in which Ladybug skips the rest of the table."""


def between(first: int, last: int) -> str:
    """Ladybug skips the rest of a table only for bounds that are spelled out, and not for parameters."""
    return f"WHERE n.{ROW} >= {first:d} AND n.{ROW} <= {last:d}"


def read_rows(store: Store, match: str, rows: pl.Series, returned: str, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
    """`match` binds the table's elements to `n`."""
    row = pl.col("row")
    runs = rows.unique().sort().to_frame("row").with_columns(run=row - pl.int_range(pl.len()))
    is_long = pl.len().over("run") >= LEAST_RANGE
    ranges = runs.filter(is_long).group_by("run", maintain_order=True).agg(first=row.min(), last=row.max())
    found = [store.read_frame(f"{match} {between(first, last)} {returned}", dtypes) for _, first, last in ranges.rows()]
    return pl.concat([*found, store.read_among(match, {f"n.{ROW}": runs.filter(~is_long)["row"]}, returned, dtypes)])
