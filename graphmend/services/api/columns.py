"""pandas columns as polars ones, and new values back into them. Known cells never make the round trip."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.loaders.formats.arrow_cells import is_off_calendar

Column = Any
"""A pandas Series."""
NATIVE = {"integer", "floating", "mixed-integer-float", "boolean", "string", "date", "datetime64"}
"""What pandas calls the values that polars may hold. Any others, categories too, are known by their text."""


def to_polars(column: Column) -> pl.Series:
    values = _native(column)
    return as_texts(column) if values is None else values


def as_texts(column: Column) -> pl.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):  # with a hole, pandas would hand out (0, 18] as (0.0, 18.0]
        codes = pl.Series(column.cat.codes.to_numpy(np.int64))
        return as_texts(column.cat.categories.to_series()).gather(codes.replace(-1, None))
    try:
        return pl.Series(
            [None if blank else str(value).strip() for value, blank in zip(column, column.isna(), strict=True)],
            dtype=pl.String,
        )
    except (UnicodeError, OverflowError) as error:
        raise InputError(f"The column {column.name} holds a value that cannot be spelled ({error}).") from error


def originals(column: Column) -> dict[str, Any]:
    """The value behind each text that `to_polars` made up. Of times that it turned into UTC, one, for its zone."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = column.cat.categories
    elif _native(column) is None:
        known = column.dropna()
    else:
        known = [pd.Timestamp(0, tz=zone)] if (zone := _zone(column)) else []
    return {str(value).strip(): value for value in known}


def with_values(column: Column, positions: Positions, values: pl.Series, behind: Mapping[str, Any]) -> Column:
    """A copy with these values. Its dtype is the column's, unless that cannot hold them."""
    new = [behind.get(value, value) for value in values]
    if isinstance(values.dtype, pl.Datetime):
        zone = _zone(column) or getattr(next(iter(behind.values()), None), "tzinfo", None)
        new = [pd.Timestamp(value, tz="UTC").tz_convert(zone) for value in values]
    if isinstance(column.dtype, pd.CategoricalDtype):
        places = {category: place for place, category in enumerate(column.cat.categories)}
        codes = column.cat.codes.to_numpy(np.int64, copy=True)
        codes[positions] = [places.setdefault(value, len(places)) for value in new]
        unseen = list(places)[len(column.cat.categories) :]
        wider = column.cat.add_categories(unseen) if unseen else column
        return pd.Series(pd.Categorical.from_codes(codes, dtype=wider.dtype), column.index, name=column.name)
    order = np.arange(len(column))
    order[positions] = len(column) + np.arange(len(new))
    added = _in_type_of(column, new)
    both: Column = pd.concat(
        [column if added.dtype == column.dtype else column.astype(object), added], ignore_index=True
    )
    return both.take(order).set_axis(column.index).rename(column.name)


def _in_type_of(column: Column, new: list[Any]) -> Column:
    objects = pd.Series(new, dtype=object)
    # pandas takes a column of nothing for numbers or times, whatever it is meant to hold.
    if isinstance(column.dtype, np.dtype) and column.isna().all():
        kind = objects.infer_objects().dtype.kind
        if kind != column.dtype.kind and not {kind, column.dtype.kind} <= set("iuf"):
            return objects
    try:
        return objects.astype(column.dtype)
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        return objects


def _native(column: Column) -> pl.Series | None:
    """The column in polars, if a property can hold its values as they are."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    kind = pd.api.types.infer_dtype(column.dropna() if column.dtype == object else column)
    if kind not in NATIVE:
        return None
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if kind == "date" and any(isinstance(value, dt.datetime) for value in column.dropna()):
        return None  # Arrow would drop their times
    try:
        array = pa.array(_plain_objects(column) if column.dtype == object else column, from_pandas=True)
        if pa.types.is_timestamp(array.type):
            array = array.cast(pa.timestamp("us"))  # refuses to lose nanoseconds
        elif pa.types.is_uint64(array.type):
            array.cast(pa.int64())  # refuses what no property holds
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    if is_off_calendar(array):
        return None
    values = pl.Series(array)
    return values.fill_nan(None) if values.dtype.is_float() else values


def _plain_objects(column: Column) -> list[object]:
    plain = (value.item() if isinstance(value, np.number | np.bool_) else value for value in column)
    return [None if blank else value for value, blank in zip(plain, column.isna(), strict=True)]


def _zone(column: Column) -> Any:
    return getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)
