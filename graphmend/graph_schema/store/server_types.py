"""Neo4j's types, and their columns."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from graphmend.graph_schema.schema import ValueType, to_text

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


def as_series(name: str, cells: Sequence[Any], dtype: pl.DataType) -> pl.Series:
    """Where text is wanted, values of any type are spelled. Neo4j has its own classes for times."""
    kinds = set(map(type, cells)) - {type(None)}
    if dtype != pl.String or kinds <= {str}:
        return pl.Series(name, cells, dtype)
    texts = pl.Series(name, dtype=pl.String).clear(len(cells))
    for kind in kinds:
        places = [place for place, cell in enumerate(cells) if type(cell) is kind]
        values = [cells[place].to_native() if hasattr(kind, "to_native") else cells[place] for place in places]
        texts.scatter(places, to_text(pl.Series(values)))
    return texts
