"""A graph as plain tables, in which a relationship's ends and an element's tags are columns like any other."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, ROW, Field, Schema, Table, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up, pick

Sheets = dict[str, pl.DataFrame]
ENDS = ("_src", "_dst")
"""The rows of a relationship's start and end. No property can have these names."""
TAG_SEPARATOR = "\0"
"""No name holds it."""


def as_sheets(graph: Snapshot, tags: dict[str, pl.Series] | None = None) -> Sheets:
    sheets = {}
    for label, table in graph.schema.tables.items():
        ends = (
            graph.frames[end.target][ROW].gather(pl.Series(graph.parents[end]).replace(-1, None)).alias(name)
            for name, end in zip(ENDS, table.ends, strict=False)
        )
        joined = tags[label].list.join(TAG_SEPARATOR) if tags else pl.lit(None, pl.String)
        sheets[label] = graph.frames[label].with_columns(*ends, joined.alias(IMPUTED))
    return sheets


def as_graph(sheets: Sheets, like: Snapshot) -> Snapshot:
    """The rows that `like` has too keep their marks."""
    schema, marks = like.schema, {}
    frames = {label: pick(sheets[label], like.frames[label].columns) for label in schema.tables}
    ends = {
        end: places_of(frames[end.target], sheets[label][name])
        for label, table in schema.tables.items()
        for name, end in zip(ENDS, table.ends, strict=False)
    }
    for field, states in like.marks.items():
        marks[field] = np.append(states, np.uint8(0))[places_of(like.frames[field.label], frames[field.label][ROW])]
    return replace(like, parents=ends, marks=marks).with_frames(frames)


def tags_of(sheets: Sheets) -> dict[str, pl.Series]:
    return {label: sheet[IMPUTED].str.split(TAG_SEPARATOR) for label, sheet in sheets.items()}


def places_of(sheet: pl.DataFrame, rows: pl.Series) -> Positions:
    return look_up(rows.to_frame(), sheet.select(ROW))


def type_of(table: Table, name: str) -> ValueType:
    return ValueType.INTEGER if name in ENDS else ValueType.TEXT if name == IMPUTED else table.type_of(name)


def as_keys(values: pl.Series, of: ValueType) -> pl.Series:
    """The two sides of a foreign key may differ in type."""
    is_number = of.is_number and values.dtype.is_numeric()
    return values.cast(of.dtype, strict=False) if is_number else of.from_text(to_text(values))


def with_cells(sheets: Sheets, schema: Schema, field: Field, at: Positions, values: pl.Series) -> Sheets:
    """A property whose value changes is tagged."""
    sheet = sheets[field.label]
    differs = sheet[field.name].gather(at).ne_missing(values)
    at, values = at[differs.to_numpy()], values.filter(differs)
    if not len(at):
        return sheets
    sheet = sheet.with_columns(sheet[field.name].clone().scatter(at, values))
    if field.name in schema.tables[field.label].properties:
        earlier = sheet[IMPUTED].gather(at).str.split(TAG_SEPARATOR).fill_null([])
        tags = earlier.list.concat(pl.Series([[field.name]])).list.unique(maintain_order=True).list.join(TAG_SEPARATOR)
        sheet = sheet.with_columns(sheet[IMPUTED].clone().scatter(at, tags))
    return sheets | {field.label: sheet}
