"""`graphmend.toml`: what users declare in place of what graphmend would infer."""

import re
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import Field, Schema, ValueType

FILE_NAME = "graphmend.toml"


class Kind(StrEnum):
    """What a property means, which decides how it is compared and filled."""

    IDENTIFIER = "identifier"
    CATEGORY = "category"
    TEXT = "text"
    WHOLE = "whole"
    REAL = "real"
    DATE = "date"
    FLAG = "flag"

    @property
    def is_quantity(self) -> bool:
        return self in (Kind.WHOLE, Kind.REAL)


class _Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ColumnConfig(_Section, frozen=True):
    type: ValueType | None = None
    kind: Kind | None = None
    null_markers: tuple[str, ...] | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    distance: str | None = None
    tolerance: Annotated[float, Meta(ge=0)] | None = None
    blanks: Literal["missing", "meant"] | None = None

    def __post_init__(self) -> None:
        if re.search("%[:#]*[zZ+]", self.date_format or ""):
            raise ValueError("times are stored with no zone, so write the offset in a date_format as it stands")


class LinkConfig(_Section, frozen=True):
    columns: tuple[str, ...]
    to: str
    key: tuple[str, ...] | None = None


class TableConfig(_Section, frozen=True):
    key: tuple[str, ...] | None = None
    links: tuple[LinkConfig, ...] | None = None
    encoding: str | None = None
    delimiter: Annotated[str, Meta(max_length=1, pattern=r'[^"\r\n]')] | None = None
    quote: Literal['"', "'", ""] | None = None
    escape: Literal["\\", ""] | None = None
    title_rows: Annotated[int, Meta(ge=0)] | None = None
    header: bool | None = None
    row_names: bool | None = None
    keep_all_rows: bool = False
    time: str | None = None
    series: str | None = None
    columns: dict[str, ColumnConfig] = {}


class Config(_Section, frozen=True):
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    tables: dict[str, TableConfig] = {}
    null_markers: tuple[str, ...] | None = None

    def table(self, label: str) -> TableConfig:
        return self.tables.get(label, TableConfig())

    def column(self, field: Field) -> ColumnConfig:
        return self.table(field.label).columns.get(field.name, ColumnConfig())

    def null_markers_of(self, field: Field) -> tuple[str, ...] | None:
        own = self.column(field).null_markers
        return self.null_markers if own is None else own

    def with_column(self, field: Field, **settings: object) -> "Config":
        table, replace = self.table(field.label), msgspec.structs.replace
        columns = table.columns | {field.name: replace(self.column(field), **settings)}
        return replace(self, tables=self.tables | {field.label: replace(table, columns=columns)})

    def check_names(self, schema: Schema) -> None:
        """Refuse a misspelt table or column, since its settings would be ignored in silence."""
        for label, table in self.tables.items():
            if label not in schema.tables:
                raise InputError(f"{FILE_NAME} names the table {label!r}. Use one of: {', '.join(schema.tables)}.")
            known = schema.tables[label].properties
            for name in {*table.columns, *filter(None, (table.time, table.series))} - known.keys():
                raise InputError(f"{FILE_NAME} names the column {name!r} of {label}. Use one of: {', '.join(known)}.")


def read_config(path: Path) -> Config:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Config)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot use {path}: {error}. docs/configuration.md lists the settings.") from error


def find_fields(schema: Schema, name: str) -> list[Field]:
    """Resolve `column` or `table.column`, as users write them in options."""
    found = [field for field in schema.fields if name in (field.name, str(field))]
    if not found:
        names = [str(field) if "." in name else field.name for field in schema.fields]
        close = "".join(f" Did you mean {other!r}?" for other in get_close_matches(name, names, n=1))
        raise InputError(f"There is no column {name!r}.{close} `graphmend profile` lists the tables and their columns.")
    return found
