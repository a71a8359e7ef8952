"""A database's table as a CSV file, with what the database declares about it."""

from dataclasses import replace

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.config import LinkConfig
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.spill import Content
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.header import Header
from graphmend.loaders.raw import Edits, RawTable

CSV = Delimited("utf-8", ",", Header())


class Dump(Struct, frozen=True, tag="dump"):
    table: str
    headers: list[str]
    types: dict[int, ValueType]
    key: tuple[str, ...] | None
    links: tuple[LinkConfig, ...] | None

    def read(self, name: str, content: bytes) -> list[RawTable]:
        [raw] = CSV.read(name, content)
        raw = replace(raw, columns=_with_nulls(raw, content))
        return [replace(raw, name=self.table, headers=self.headers, types=self.types, key=self.key, links=self.links)]

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> Content:
        return CSV.patch(name, content, edits)


def _with_nulls(raw: RawTable, content: bytes) -> list[pl.Series]:
    """NULL is an empty field, and an empty text is `""`. Other CSV files make no such difference."""
    quoted = pl.read_csv(content, infer_schema=False)[raw.rows - 1]
    return [
        cells.set(other.is_null() & cells.eq_missing(""), None)
        for cells, other in zip(raw.columns, quoted, strict=True)
    ]
