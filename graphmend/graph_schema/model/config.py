"""`graphmend.toml`: what users declare in place of what graphmend would infer."""

import re
from difflib import get_close_matches
from enum import StrEnum
from math import isfinite
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import polars as pl
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.conditions import Conditions, Scalar
from graphmend.graph_schema.model.schema import Field, Schema, ValueType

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
    blank_is: Scalar | None = None
    meant_if: Conditions = {}
    placeholders: tuple[Scalar, ...] | None = None

    def __post_init__(self) -> None:
        if re.search("%[:#]*[zZ+]", self.date_format or ""):
            raise ValueError("times are stored with no zone, so write the offset in a date_format as it stands")
        if self.blanks == "meant" and self.blank_is is not None:
            raise ValueError('blanks = "meant" leaves the blanks empty and blank_is fills them, so give only one')
        if self.blank_is == "":
            raise ValueError("a blank cannot stand for an empty text, so give a value or leave the column")

    @property
    def says_to_fill(self) -> bool:
        return self.blanks == "missing" or self.blank_is is not None or (bool(self.meant_if) and not self.blanks)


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
    triples: bool | None = None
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
            if table.triples:  # it names a file, and all of those make one table
                continue
            if label not in schema.tables:
                raise InputError(f"{FILE_NAME} names the table {label!r}. Use one of: {', '.join(schema.tables)}.")
            known = schema.tables[label].properties
            conditions = (name for column in table.columns.values() for name in column.meant_if)
            for name in {*table.columns, *conditions, *filter(None, (table.time, table.series))} - known.keys():
                raise InputError(f"{FILE_NAME} names the column {name!r} of {label}. Use one of: {', '.join(known)}.")
        self.check_values(schema)

    def check_values(self, schema: Schema) -> None:
        """Refuse a value that its column cannot hold before any work is done."""
        for field in schema.fields:
            column = self.column(field)
            conditions = [(Field(field.label, name), values) for name, values in column.meant_if.items()]
            for of, given in ((field, column.blank_is), (field, column.placeholders), *conditions):
                if given is not None:
                    declared_values(schema, of, given)


def declared_values(schema: Schema, field: Field, given: Scalar | tuple[Scalar, ...]) -> pl.Series:
    """What a user wrote for a column, as values of its type. An empty text is a blank."""
    value_type = schema.type_of(field)
    texts = [str(one).lower() if isinstance(one, bool) else str(one) for one in as_tuple(given)]
    spelled = pl.Series(texts, dtype=pl.String).replace("", None)
    values = value_type.from_text(spelled.str.to_lowercase() if value_type is ValueType.BOOLEAN else spelled)
    for text, value in zip(texts, values, strict=True):
        if text and (value is None or (value_type is ValueType.REAL and not isfinite(value))):
            raise InputError(f"{field} cannot hold {text!r}. Give {value_type.example}.")
    return values


def as_tuple(given: Scalar | tuple[Scalar, ...]) -> tuple[Scalar, ...]:
    return given if isinstance(given, tuple) else (given,)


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
