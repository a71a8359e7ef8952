"""Typed values as text cells, and back. Every format is read as text, so that one inference serves them all."""

import datetime as dt
import json
from collections.abc import Callable, Sequence
from decimal import Decimal

import polars as pl

from graphmend.graph_schema.model.schema import ValueType


class SpelledNumber(str):
    """A real number that is held as its text, so that 1.50 stays 1.50."""

    __slots__ = ()


_TYPES: dict[type, ValueType] = {
    bool: ValueType.BOOLEAN,
    int: ValueType.INTEGER,
    float: ValueType.REAL,
    SpelledNumber: ValueType.REAL,
    Decimal: ValueType.REAL,
    dt.date: ValueType.DATE,
    dt.datetime: ValueType.DATETIME,
}


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(value, Decimal):
        return format(value, "f")
    return value.hex() if isinstance(value, bytes | memoryview) else str(value)


def as_cells(values: Sequence[object]) -> pl.Series:
    return pl.Series([as_text(value) for value in values], dtype=pl.String)


def type_of(values: Sequence[object]) -> ValueType | None:
    """The type of the values that are not text, if they have one. Text among them may be a null marker."""
    types = {_TYPES.get(kind) for kind in set(map(type, values)) - {str, type(None)}}
    if types == {ValueType.INTEGER, ValueType.REAL}:
        return ValueType.REAL
    return types.pop() if len(types) == 1 else None


def types_of(columns: Sequence[Sequence[object]]) -> dict[int, ValueType]:
    return {place: found for place, values in enumerate(columns) if (found := type_of(values))}


def as_value(text: str, value_type: ValueType | None) -> object:
    """Reverse `as_text`. Text that is no value of the type stays text, and an empty one is None."""
    if not text or value_type is None:
        return text or None
    value = value_type.from_text(pl.Series([text]))[0]
    return text if value is None else value


def reader_like(values: Sequence[object]) -> Callable[[str], object]:
    """Reverse `as_text` for a column. A value that it holds comes back as it is, and any other in its type and zone."""
    held, value_type = {as_text(value): value for value in reversed(values)}, type_of(values)
    example = next((value for value in values if type(value) not in (str, type(None))), None)

    def read(text: str) -> object:
        if text and text in held:
            return held[text]
        value = as_value(text, value_type)
        if isinstance(value, float) and isinstance(example, Decimal):
            return Decimal(text)
        if isinstance(value, dt.datetime) and isinstance(example, dt.datetime) and example.tzinfo:
            return value.replace(tzinfo=dt.UTC).astimezone(example.tzinfo)
        return SpelledNumber(text) if isinstance(value, float) and isinstance(example, SpelledNumber) else value

    return read
