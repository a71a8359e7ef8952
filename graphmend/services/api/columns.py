"""pandas columns as polars ones, and new values back into them. Known cells never make the round trip."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from graphmend.graph_schema.snapshot import Positions

NATIVE = {"integer", "floating", "mixed-integer-float", "boolean", "string", "date", "datetime64"}
"""What pandas calls the values that polars holds as they are. Any others, categories too, are known by their text."""


def to_polars(column: "pd.Series[Any]") -> pl.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(column.dtype.subtype)
    if not _is_native(column):
        texts = [None if blank else str(value).strip() for value, blank in zip(column, column.isna(), strict=True)]
        return pl.Series(texts, dtype=pl.String)
    values = pl.from_pandas(column.rename("value")) if column.dtype != object else _from_objects(column)
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values.fill_nan(None) if values.dtype.is_float() else values


def originals(column: "pd.Series[Any]") -> dict[str, Any]:
    """The value behind each text that `to_polars` made up."""
    return {} if _is_native(column) else {str(value).strip(): value for value in column.dropna()}


def with_values(
    column: "pd.Series[Any]", positions: Positions, values: pl.Series, behind: Mapping[str, Any]
) -> "pd.Series[Any]":
    """A copy with these values. Its dtype is the column's, unless that cannot hold them."""
    if isinstance(column.dtype, pd.SparseDtype):  # it cannot be assigned to
        return with_values(column.astype(column.dtype.subtype), positions, values, behind).astype(column.dtype)
    new = pd.Series([behind.get(value, value) for value in values], dtype=object)
    if isinstance(values.dtype, pl.Datetime) and (zone := getattr(column.dtype, "tz", None)):
        new = pd.to_datetime(new, utc=True).dt.tz_convert(zone)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories([value for value in new.unique() if value not in column.cat.categories])
    elif column.isna().all() and column.dtype.kind == "f" and not values.dtype.is_numeric():
        column = column.astype(object)  # pandas takes a column of nothing for numbers
    filled = column.copy()
    filled.iloc[positions] = new.astype(column.dtype).array
    return filled


def _is_native(column: "pd.Series[Any]") -> bool:
    if column.dtype != object:
        return pd.api.types.infer_dtype(column) in NATIVE
    return pd.api.types.infer_dtype(column.dropna()) in NATIVE


def _from_objects(column: "pd.Series[Any]") -> pl.Series:
    plain = (value.item() if isinstance(value, np.generic) else value for value in column)
    return pl.Series(
        [None if blank else value for value, blank in zip(plain, column.isna(), strict=True)], strict=False
    )
