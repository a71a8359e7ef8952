"""Neo4j's types, and their columns."""

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from graphmend.graph_schema.model.schema import ValueType, to_text

TYPE_NAMES = {
    ValueType.TEXT: "STRING",
    ValueType.INTEGER: "INTEGER",
    ValueType.REAL: "INTEGER | FLOAT",
    ValueType.DATE: "DATE",
    ValueType.DATETIME: "LOCAL DATETIME",
    ValueType.BOOLEAN: "BOOLEAN",
}


def as_one_text(values: Iterable[str]) -> str:
    """Cypher for a text that is the same where all these values are."""
    return " + '\\u0000' + ".join(f"toStringOrNull({value})" for value in values)


def to_series(name: str, cells: Sequence[Any], value_type: ValueType) -> pl.Series:
    """Times come as Neo4j's `toString` spells them. Those outside Python's years, 1 to 9999, become null."""
    if not value_type.is_time:
        return pl.Series(name, cells, value_type.dtype, strict=False)
    iso = pl.Series(name, cells, pl.String).str.replace(r"T(\d\d:\d\d)$", "T${1}:00")
    times = value_type.from_text(iso.str.replace("T", " "))
    return times.set(~times.dt.year().is_between(dt.MINYEAR, dt.MAXYEAR).fill_null(True), None)


def as_series(name: str, cells: Sequence[Any], dtype: pl.DataType) -> pl.Series:
    """Where text is wanted, values of any type are spelled. Neo4j has its own classes for times."""
    kinds = set(map(type, cells)) - {type(None)}
    if dtype.is_temporal():
        return pl.Series(name, [cell and cell.to_native() for cell in cells], dtype)
    if dtype != pl.String or kinds <= {str}:
        return pl.Series(name, cells, dtype)
    texts = pl.Series(name, dtype=pl.String).clear(len(cells))
    for kind in kinds:
        places = [place for place, cell in enumerate(cells) if type(cell) is kind]
        values = [cells[place].to_native() if hasattr(kind, "to_native") else cells[place] for place in places]
        texts.scatter(places, to_text(pl.Series(values)))
    return texts
