"""Fitting values to a property's type and precision, and telling whether a value is right."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Floats, Mask
from graphmend.graph_schema.model.profile import MOST_DECIMALS, PropertyProfile
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.rules.rule import SLACK


def conform(values: pl.Series, described: PropertyProfile) -> pl.Series:
    """Cast to the property's type, and round to its precision. What cannot be a value of it becomes null."""
    if values.dtype.is_float() and described.type.is_number:
        values = pl.Series(rounded(values.to_numpy(), described), nan_to_null=True)
    if values.dtype == pl.String and described.type is not ValueType.TEXT:
        return described.type.from_text(values)
    return values.cast(described.type.dtype, strict=False)


def conformed(column: Column, described: PropertyProfile, own: Column) -> Column:
    """`own` is the property's column, whose values fit as they are."""
    if column.domain is own.domain:
        return column
    return column.mapped(("conform", described.type, described.decimals), lambda values: conform(values, described))


def rounded(numbers: Floats, described: PropertyProfile) -> Floats:
    if described.decimals >= MOST_DECIMALS:
        return numbers
    with np.errstate(all="ignore"):
        # Past 2**53 a number has no decimals left, and scaling it up might overflow. Adding 0 turns -0.0 into 0.0.
        return np.where(np.abs(numbers) < 2.0**53, numbers.round(described.decimals), numbers) + 0.0


def is_right(values: Column, truth: Column, described: PropertyProfile) -> Mask:
    if described.tolerance:
        return np.abs(values.numbers - truth.numbers) <= described.tolerance * (1 + SLACK)
    return truth.known & np.equal(values.codes_in(truth.domain), truth.codes)
