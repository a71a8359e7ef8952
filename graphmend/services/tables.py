"""Cells as users know them: by table and column, spelled as in their file, and safe in a spreadsheet."""

import io
from collections.abc import Iterable

import polars as pl

from graphmend.graph_schema.spill import Content, spilled_bytes
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.loaders.sources import SourceTable

IMPUTATION_COLUMNS = [
    "table",
    "row",
    "column",
    "value",
    "status",
    "confidence",
    "low",
    "high",
    "method",
    "rule",
    "reason",
    "blank",
    "flag",
    "key",
]


def spelled(cells: pl.DataFrame, tables: dict[str, SourceTable], values: list[str]) -> pl.DataFrame:
    """Turn `label` and `property` into `table` and `column`, and respell the columns named in `values`."""
    parts = [cells.clear()]
    for (label, name), part in cells.group_by("label", "property", maintain_order=True):
        if table := tables.get(label):
            value_type = table.layout.spellings[name].type
            respelled = {column: table.spell(name, value_type.from_text(part[column])) for column in values}
            part = part.with_columns(label=pl.lit(table.raw.name), **respelled)
        parts.append(part)
    return pl.concat(parts).rename({"label": "table", "property": "column"})


def spelled_repairs(repairs: pl.DataFrame, tables: dict[str, SourceTable]) -> pl.DataFrame:
    """`spelled`, with `old` as in its file."""
    parts = [repairs.clear()]
    for (label, name), part in repairs.group_by("label", "property", maintain_order=True):
        if table := tables.get(label):
            part = part.with_columns(old=as_in_file(table, name, part))
        parts.append(part)
    return spelled(pl.concat(parts), tables, ["value"])


def as_in_file(table: SourceTable, name: str, cells: pl.DataFrame) -> pl.Series:
    """The `old` of each `row` just as the file has it, unless someone has since set another value in the graph."""
    old, at = table.table.type_of(name).from_text(cells["old"]), positions_of(table.frame(), cells["row"])
    own, is_as_loaded = table.cells(name).gather(at), old.eq_missing(table.frame()[name].gather(at))
    return own if is_as_loaded.all() else own.zip_with(is_as_loaded, table.spell(name, old))


def imputation_lines(imputations: pl.DataFrame) -> pl.DataFrame:
    bounds = pl.col("low", "high").cast(pl.String).str.strip_suffix(".0")
    return imputations.with_columns(bounds).select(IMPUTATION_COLUMNS)


def csv_of_batches(batches: Iterable[pl.DataFrame]) -> Content:
    return spilled_bytes(safe_csv(batch, has_header=not index) for index, batch in enumerate(batches))


def safe_csv(frame: pl.DataFrame, *, has_header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(texts: pl.Series) -> pl.Series:
        risky = texts.str.contains(r"^[=+\-@\t\r]").arg_true()
        risky = risky.filter(~texts[risky].str.contains(r"^[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?$"))
        return texts.clone().scatter(risky, "'" + texts[risky]) if len(risky) else texts

    columns = [guarded(column) if column.dtype == pl.String else column for column in frame]
    header = guarded(pl.Series(frame.columns))
    file = io.BytesIO()
    pl.DataFrame([column.alias(name) for column, name in zip(columns, header, strict=True)]).write_csv(
        file, include_header=has_header
    )
    return file.getvalue()
