"""Neo4j's types, and their columns."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from graphmend.graph_schema.schema import ValueType

TYPE_NAMES = {
    ValueType.TEXT: "STRING",
    ValueType.INTEGER: "INTEGER",
    ValueType.REAL: "INTEGER | FLOAT",
    ValueType.DATE: "DATE",
    ValueType.DATETIME: "LOCAL DATETIME",
    ValueType.BOOLEAN: "BOOLEAN",
}


def to_series(name: str, cells: Sequence[Any], value_type: ValueType) -> pl.Series:
    """Times come as Neo4j's `toString` spells them."""
    if not value_type.is_time:
        return pl.Series(name, cells, value_type.dtype, strict=False)
    iso = pl.Series(name, cells, pl.String).str.replace(r"T(\d\d:\d\d)$", "T${1}:00")
    return value_type.from_text(iso.str.replace("T", " "))
