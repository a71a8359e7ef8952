"""The values of a column whose type, or whose parents' keys, may have changed between two loads."""

from collections.abc import Mapping

import polars as pl

from graphmend.graph_schema.model.schema import ValueType, to_text
from graphmend.loaders.sources import SourceTable

NewKeys = Mapping[str, str | None]


def comparable(
    old: SourceTable, old_name: str, new: SourceTable, name: str, new_keys: NewKeys | None = None
) -> tuple[pl.Series, pl.Series]:
    """The two columns in one type, so that cells which say the same are equal."""
    was, now = old.frame()[old_name], new.frame()[name]
    if new_keys:
        return converted(was, old, new, name, new_keys), now
    if was.dtype == now.dtype:
        return was, now
    if was.dtype.is_numeric() and now.dtype.is_numeric():
        return was.cast(pl.Float64), now.cast(pl.Float64)
    return _as_spelled(old, old_name), _as_spelled(new, name)


def converted(
    values: pl.Series, old: SourceTable, new: SourceTable, name: str, new_keys: NewKeys | None = None
) -> pl.Series:
    """Values of the old column that they are named after, as the new one holds them. One that it cannot is null."""
    spelling = new.layout.spellings[name]
    if values.dtype == spelling.type.dtype:
        result = values
    elif values.dtype.is_numeric() and spelling.type.is_number:
        result = values.cast(spelling.type.dtype, strict=False)
        result = result.set((result != values).fill_null(False), None)
    else:
        spelled = old.spell(values.name, values)
        result = spelled if spelling.type is ValueType.TEXT else spelling.parse(spelled)
    if new_keys:
        texts = to_text(values)
        rekeyed = spelling.type.from_text(texts.replace_strict(dict(new_keys), default=None, return_dtype=pl.String))
        result = rekeyed.zip_with(texts.is_in(list(new_keys)).fill_null(False), result)
    return result.alias(name)


def _as_spelled(table: SourceTable, name: str) -> pl.Series:
    return table.cells(name).str.strip_chars().set(table.frame()[name].is_null(), None)
