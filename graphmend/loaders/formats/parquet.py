"""Parquet files."""

from pathlib import PurePath

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import ValueType, to_text
from graphmend.loaders.limits import check_columns, check_expansion
from graphmend.loaders.raw import Edits, RawTable, numbered


class Parquet(Struct, frozen=True, tag="parquet"):
    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "Parquet":
        return cls()

    def read(self, name: str, content: bytes) -> list[RawTable]:
        table = _read(name, content)
        types = _types(table)
        columns = [_as_cells(pl.Series(table.column(index))) for index in types]
        others = [header for index, header in enumerate(table.column_names) if index not in types]
        notes = [f"{', '.join(others)}: not loaded, since no property has such a type. Export keeps them."] * bool(
            others
        )
        headers, rows = [table.column_names[index] for index in types], numbered(len(table))
        return [
            RawTable(PurePath(name).stem, headers, rows, columns, notes=notes, types=dict(enumerate(types.values())))
        ]

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        [edit] = edits
        table = _read(name, content)
        for place, (index, value_type) in enumerate(_types(table).items()):
            if texts := {row - 1: cells[place] or None for row, cells in edit.cells.items() if place in cells}:
                column, field = pl.Series(table.column(index)), table.field(index)
                try:
                    values = _as_values(pl.Series(list(texts.values()), dtype=pl.String), value_type, column.dtype)
                except pl.exceptions.InvalidOperationError as error:
                    raise InputError(
                        f"{name}: {field.name} is {field.type}, which cannot hold all of its new values. "
                        "Save it with a wider type."
                    ) from error
                order = pl.int_range(len(column), eager=True).scatter(
                    list(texts), len(column) - 1 + numbered(len(texts))
                )
                patched = pl.concat([column, values]).gather(order).to_arrow(compat_level=pl.CompatLevel.oldest())
                table = table.set_column(index, field, patched.cast(field.type))
        sink = pa.BufferOutputStream()
        pq.write_table(table.filter((~numbered(len(table)).is_in(list(edit.deleted_rows))).to_arrow()), sink)
        return bytes(sink.getvalue())


def _read(name: str, content: bytes) -> pa.Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_columns(name, file.metadata.num_columns)
        unpacked = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
        check_expansion(name, len(content), max(unpacked, file.metadata.num_rows * file.metadata.num_columns))
        return file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet ({error}). Check that it is whole.") from error


def _types(table: pa.Table) -> dict[int, ValueType]:
    """The columns of single values, by index."""
    return {index: found for index, field in enumerate(table.schema) if (found := _type(field.type))}


def _type(of: pa.DataType) -> ValueType | None:
    if pa.types.is_dictionary(of):
        return _type(of.value_type)
    tests = {
        ValueType.INTEGER: [pa.types.is_integer],
        ValueType.REAL: [pa.types.is_floating, pa.types.is_decimal],
        ValueType.BOOLEAN: [pa.types.is_boolean],
        ValueType.DATE: [pa.types.is_date],
        ValueType.DATETIME: [pa.types.is_timestamp],
        ValueType.TEXT: [pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view],
    }
    return next((value_type for value_type in tests if any(test(of) for test in tests[value_type])), None)


def _as_cells(column: pl.Series) -> pl.Series:
    return to_text(column.dt.cast_time_unit("us") if isinstance(column.dtype, pl.Datetime) else column)


def _as_values(cells: pl.Series, value_type: ValueType, dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return value_type.from_text(cells).dt.replace_time_zone(dtype.time_zone, ambiguous="earliest").cast(dtype)
    return (cells if value_type.is_number else value_type.from_text(cells)).cast(dtype)
