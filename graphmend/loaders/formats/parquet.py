"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import PurePath

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ValueType, to_text
from graphmend.graph_schema.spill import Content, batch_rows, spilled_arrow, spilled_column, spilled_file
from graphmend.loaders.formats.arrow_cells import is_off_calendar, is_span, to_cells, value_type_of, with_cells
from graphmend.loaders.formats.parquet_size import check_size
from graphmend.loaders.raw import CellEdits, Edits, RawTable, numbered

NANOSECOND_YEARS = range(1678, 2262)
"""All that 64 bits of nanoseconds reach."""


class Parquet(Struct, frozen=True, tag="parquet"):
    exact_times: bool = False
    """Without it, as in some stored layouts, times are local microseconds, and durations are not loaded."""

    @classmethod
    def detect(cls, name: str, content: Content, config: Config) -> "Parquet":
        with _reading(name):
            check_size(name, content)
        return cls(exact_times=True)

    def read(self, name: str, content: Content) -> list[RawTable]:
        table = self._table(name, content)
        types = self._types(table)
        with _reading(name):
            columns = [spilled_column(self._cells(table.column(index))) for index in types]
        others = ", ".join(header for index, header in enumerate(table.column_names) if index not in types)
        notes = [f"{others}: not loaded, since no property holds such values. Export keeps them."] if others else []
        headers, rows = [table.column_names[index] for index in types], numbered(len(table))
        return [
            RawTable(PurePath(name).stem, headers, rows, columns, notes=notes, types=dict(enumerate(types.values())))
        ]

    def patch(self, name: str, content: Content, edits: list[Edits]) -> Content:
        [edit] = edits
        table = self._table(name, content)
        added = dict(enumerate(edit.added_rows, start=len(table) + 1))
        edited = pl.concat(CellEdits.of(cells).frame for cells in (edit.cells, added))
        if edit.added_rows:
            blank = pa.table(
                [pa.nulls(len(edit.added_rows), field.type) for field in table.schema], schema=table.schema
            )
            table = pa.concat_tables([table, blank])
        for place, index in enumerate(self._types(table)):
            if len(own := edited.filter(place=place)):
                field, cells = table.field(index), own["text"].replace("", None)
                if zone := self._local_zone(field.type):
                    local = ValueType.DATETIME.from_text(cells).dt.replace_time_zone(zone, ambiguous="earliest")
                    cells = to_text(local.dt.convert_time_zone("UTC"))
                with _fitting(name, field):
                    column = with_cells(table.column(index), own["row"] - 1, cells)
                table = table.set_column(index, field, spilled_arrow(pa.table({"": column})).column(0))
        if edit.deleted_rows:
            ends = [0, *sorted(edit.deleted_rows), len(table) + 1]
            table = pa.concat_tables(table[start : end - 1] for start, end in pairwise(ends))
        int96 = bool(_int96_columns(content))
        return spilled_file(len(content), partial(pq.write_table, table, use_deprecated_int96_timestamps=int96))

    def check_cells(self, name: str, content: Content, header: str, cells: pl.Series) -> None:
        """Refuse what `patch` would, without reading any row."""
        field = next(field for field in pq.read_schema(pa.BufferReader(content)) if field.name == header)
        with _fitting(name, field):
            with_cells(pa.chunked_array([pa.nulls(len(cells), field.type)]), numbered(len(cells)) - 1, cells)

    def _table(self, name: str, content: Content) -> pa.Table:
        with _reading(name):
            unit = _int96_unit(content) if self.exact_times else None
            file = pq.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit=unit)
            rows = batch_rows(len(file.schema_arrow))
            if file.metadata.num_rows <= rows:
                return file.read()
            # A batch cannot span the dictionaries of two row groups.
            batches = (batch for group in range(file.num_row_groups) for batch in file.iter_batches(rows, [group]))
            return pa.concat_tables(spilled_arrow(pa.table(batch)) for batch in batches)

    def _types(self, table: pa.Table) -> dict[int, ValueType]:
        """The columns that are loaded, by index."""
        return {index: found for index, column in enumerate(table.columns) if (found := self._type(column))}

    def _type(self, column: pa.ChunkedArray) -> ValueType | None:
        if self.exact_times and is_span(column.type):
            return ValueType.TEXT
        return None if self.exact_times and is_off_calendar(column) else value_type_of(column.type)

    def _cells(self, column: pa.ChunkedArray) -> pl.Series:
        if pa.types.is_timestamp(column.type) and not self.exact_times:
            return to_text(pl.Series(column).dt.cast_time_unit("us"))
        return to_cells(column)

    def _local_zone(self, of: pa.DataType) -> str | None:
        return of.tz if pa.types.is_timestamp(of) and not self.exact_times else None


@contextmanager
def _fitting(name: str, field: pa.Field) -> Iterator[None]:
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        raise InputError(
            f"{name}: {field.name} is {field.type}, which cannot hold all of its new values. Save it with a wider type."
        ) from error


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, pl.exceptions.ComputeError) as error:
        raise InputError(f"{name} cannot be read as Parquet ({error}). Check that it is whole.") from error


def _int96_columns(content: Content) -> list[str]:
    """Times as Spark and Hive write them."""
    return [
        column.path for column in pq.read_metadata(pa.BufferReader(content)).schema if column.physical_type == "INT96"
    ]


def _int96_unit(content: Content) -> str:
    """In nanoseconds, 9999-12-31 would turn into another date without a word."""
    file = pq.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
    times = [column for column in file.read(_int96_columns(content)).columns if pa.types.is_timestamp(column.type)]
    years = [year for column in times for year in pc.min_max(pc.year(column)).as_py().values() if year is not None]
    return "ns" if all(year in NANOSECOND_YEARS for year in years) else "us"
