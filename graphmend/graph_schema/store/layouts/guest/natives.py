"""The owner's types as columns.

The imputer knows text, numbers, flags, dates and local times. Any other value travels as text that turns back into
exactly that value, so it can be compared and copied, but not estimated.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.store.backends.server.types import TYPE_NAMES, to_series

LONGEST_LIST = 32
"""A longer list, such as an embedding, is not read."""
FRACTIONS_FROM = 0.05
"""Among integers, fewer floats than this share are mistakes."""


@dataclass(frozen=True)
class Native:
    column_type: ValueType
    reading: str = "{0}"
    writing: str = "value"
    items: pl.DataType | None = None
    """For a value that is read as a list, and travels as JSON."""

    @property
    def is_disguised(self) -> bool:
        return self.items is not None or self.writing != "value"

    def column(self, name: str, cells: Sequence[Any]) -> pl.Series:
        """A cell of another type, and a number that is not finite, become null."""
        fitting = [None if isinstance(cell, dict | bytes | bytearray) else cell for cell in cells]
        if self.items is not None:
            fitting = [_json(cell) for cell in fitting]
        column = to_series(name, fitting, self.column_type)
        return column.set(~column.is_finite().fill_null(True), None) if column.dtype.is_float() else column

    def parameters(self, texts: pl.Series) -> pl.Series:
        if self.items is None:
            return self.column_type.from_text(texts)
        try:
            return texts.str.json_decode(pl.List(self.items))
        except pl.exceptions.PolarsError as error:  # a reviewer typed it
            raise InputError("This property holds lists or points. Type one as JSON, like the others.") from error


NATIVES = {
    **{name: Native(of, "toString({0})" if of.is_time else "{0}") for of, name in TYPE_NAMES.items()},
    "ZONED DATETIME": Native(ValueType.TEXT, "toString({0})", "datetime(value)"),
    "ZONED TIME": Native(ValueType.TEXT, "toString({0})", "time(value)"),
    "LOCAL TIME": Native(ValueType.TEXT, "toString({0})", "localtime(value)"),
    "DURATION": Native(ValueType.TEXT, "toString({0})", "duration(value)"),
    "POINT": Native(
        ValueType.TEXT,
        "[{0}.srid, {0}.x, {0}.y] + CASE WHEN {0}.crs ENDS WITH '3d' THEN [{0}.z] ELSE [] END",
        "CASE size(value) WHEN 3 THEN point({srid: toInteger(value[0]), x: value[1], y: value[2]}) "
        "ELSE point({srid: toInteger(value[0]), x: value[1], y: value[2], z: value[3]}) END",
        pl.Float64(),
    ),
    **{
        f"LIST<{name}>": Native(
            ValueType.TEXT, f"CASE WHEN size({{0}}) <= {LONGEST_LIST} THEN {{0}} ELSE {{{{}}}} END", items=items
        )
        for name, items in {
            "STRING": pl.String(),
            "INTEGER": pl.Int64(),
            "FLOAT": pl.Float64(),
            "BOOLEAN": pl.Boolean(),
        }.items()
    },
}


def usual_type(counts: Counter[str]) -> str | None:
    """The type that most values of a property have, from how many have each `valueType`. None if it is not read."""
    counts = Counter({name: count for name, count in counts.items() if name != "LIST<NOTHING>"})
    if counts["FLOAT"] > FRACTIONS_FROM * counts["INTEGER"]:
        counts[TYPE_NAMES[ValueType.REAL]] = counts.pop("FLOAT") + counts.pop("INTEGER", 0)
    commonest = max(sorted(counts), key=counts.__getitem__, default=None)
    return commonest if commonest in NATIVES else None


def reading(value: str, cypher_type: str) -> str:
    """Cypher for a stored value as `Native.column` takes it. One of another type comes as a map."""
    fitting = NATIVES[cypher_type].reading.format(value)
    return f"CASE WHEN {value} IS NULL THEN null WHEN {value} IS :: {cypher_type} THEN {fitting} ELSE {{}} END"


def _json(items: list[Any] | None) -> str | None:
    if items is None or any(isinstance(item, float) and not math.isfinite(item) for item in items):
        return None
    return msgspec.json.encode(items).decode()
