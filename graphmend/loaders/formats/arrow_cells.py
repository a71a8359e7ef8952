"""Arrow columns as text cells, and new cells back in the column's own type."""

import datetime as dt
from decimal import Context, Decimal

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from graphmend.graph_schema.model.schema import ValueType, to_text
from graphmend.loaders.values import as_cells

TYPE_TESTS = {
    ValueType.INTEGER: [pa.types.is_integer],
    ValueType.REAL: [pa.types.is_floating, pa.types.is_decimal],
    ValueType.BOOLEAN: [pa.types.is_boolean],
    ValueType.DATE: [pa.types.is_date],
    ValueType.DATETIME: [pa.types.is_timestamp],
    ValueType.TEXT: [pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view],
}
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
FIRST_DAY, LAST_DAY = ((day - dt.date(1970, 1, 1)).days for day in (dt.date.min, dt.date.max))
DAY_SECONDS = 86_400


def value_type_of(of: pa.DataType) -> ValueType | None:
    return next((found for found, tests in TYPE_TESTS.items() if any(test(plain(of)) for test in tests)), None)


def plain(of: pa.DataType) -> pa.DataType:
    return of.value_type if pa.types.is_dictionary(of) else of


def is_span(of: pa.DataType) -> bool:
    """A time of day or a duration, which is the text 30:15:00."""
    return bool(pa.types.is_time(of) or pa.types.is_duration(of))


def is_off_calendar(column: pa.ChunkedArray) -> bool:
    """Whether it has a date before the year 1 or after 9999, as some programs write for "never"."""
    of = column.type
    if not (pa.types.is_timestamp(of) or pa.types.is_date32(of)):
        return False
    per_day = DAY_SECONDS * PER_SECOND[of.unit] if pa.types.is_timestamp(of) else 1
    ends = pc.min_max(_counts(column)).as_py().values()
    return any(end is not None and not FIRST_DAY <= end // per_day <= LAST_DAY for end in ends)


def to_cells(column: pa.ChunkedArray) -> pl.Series:
    """Times with a zone are in UTC, where no hour comes twice."""
    of = plain(column.type)
    column = column.cast(of)
    if pa.types.is_decimal256(of):  # too wide for polars
        return as_cells(column.to_pylist())
    if is_span(of):
        counts = pl.Series(_counts(column))
        distinct = counts.drop_nulls().unique()
        texts = [_spell_span(count, PER_SECOND[of.unit]) for count in distinct]
        return counts.replace_strict(distinct, texts, default=None, return_dtype=pl.String).cast(pl.String)
    return to_text(pl.Series(column.cast(pa.timestamp(of.unit)) if pa.types.is_timestamp(of) else column))


def from_cells(cells: pl.Series, of: pa.DataType) -> pa.Array:
    """Raises a ValueError or an ArithmeticError for a cell that the type cannot hold."""
    if pa.types.is_dictionary(of):
        return from_cells(cells, of.value_type).dictionary_encode().cast(of)
    if pa.types.is_decimal(of):
        step, context = Decimal(1).scaleb(-of.scale), Context(of.precision)
        return pa.array([cell and Decimal(cell).quantize(step, context=context) for cell in cells], of)
    if is_span(of):
        return pa.array([cell and _read_span(cell, PER_SECOND[of.unit]) for cell in cells], of)
    texts = pa.array(cells.to_list(), pa.string())
    if pa.types.is_timestamp(of):
        return texts.cast(pa.timestamp("ns" if of.unit == "ns" else "us")).cast(of, safe=False)
    return texts.cast(pa.date32() if pa.types.is_date(of) else of).cast(of)


def with_cells(column: pa.ChunkedArray, positions: pl.Series, cells: pl.Series) -> pa.ChunkedArray:
    """The other cells are moved as they are, and never pass through text."""
    of = pa.large_string() if pa.types.is_string_view(column.type) else column.type  # views cannot be gathered
    order = pl.int_range(len(column), eager=True)
    order.scatter(positions, len(column) + pl.int_range(len(cells), eager=True))
    both = pa.chunked_array([*column.cast(of).chunks, from_cells(cells, of)])
    return both.take(order.to_arrow()).cast(column.type)


def _counts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())


def _spell_span(count: int, per_second: int) -> str:
    """
    >>> _spell_span(108_900, 1), _spell_span(-1_500, 1_000)
    ('30:15:00', '-00:00:01.5')
    """
    seconds, nanoseconds = divmod(abs(count) * 10**9 // per_second, 10**9)
    fraction = f".{nanoseconds:09}".rstrip("0") if nanoseconds else ""
    return f"{'-' * (count < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def _read_span(cell: str, per_second: int) -> int:
    hours, minutes, seconds = map(Decimal, cell.removeprefix("-").split(":"))
    count = int((3600 * hours + 60 * minutes + seconds) * per_second)
    return -count if cell.startswith("-") else count
