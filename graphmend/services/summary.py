"""A run in a few numbers."""

import polars as pl

from graphmend.graph_schema.decision import Status
from graphmend.graph_schema.schema import Field
from graphmend.imputer.measures import Measured


def by_property(decisions: pl.DataFrame, measures: dict[Field, Measured]) -> pl.DataFrame:
    """For each property: how many holes have each status, how many stand apart, and the hidden cells' accuracy."""
    counts = {status.value: (pl.col("status") == status.value).sum() for status in Status}
    is_apart = (pl.col("status") == Status.SUGGESTED.value) & pl.col("confidence").is_null()
    frame = decisions.group_by("label", "property", maintain_order=True).agg(
        holes=pl.len(), **counts, apart=is_apart.sum()
    )
    fields = (Field(*names) for names in frame.select("label", "property").iter_rows())
    return frame.with_columns(
        accuracy=pl.Series([measures[f].accuracy if f in measures else None for f in fields], dtype=pl.Float64)
    )
