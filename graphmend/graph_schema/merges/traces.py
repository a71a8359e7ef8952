"""What a merge took away, cell by cell, so that it can be put back. The record of each merged row keeps its share."""

import numpy as np
import polars as pl

from graphmend.graph_schema.merges.sheets import Sheets, places_of, type_of
from graphmend.graph_schema.model.schema import ROW, Schema, to_text

TRACE = pl.Schema(
    {
        "label": pl.String(),
        "row": pl.Int64(),
        "property": pl.String(),  # `_row`, for the removal of the row itself
        "old": pl.String(),
        "new": pl.String(),
        "edge": pl.String(),  # in place of a property: the type of a relationship with the `Imputation` in `old`
    }
)
TRACES = pl.Schema({"id": pl.String(), **TRACE})
"""With the id of the record that keeps it."""


def traces_between(before: Sheets, after: Sheets, causes: pl.DataFrame) -> pl.DataFrame:
    """`causes` has an `id` for the `label` and `row` of each row that may differ."""
    parts = [TRACES.to_frame()]
    for (label,), rows in causes.unique(["label", "row"], keep="first", maintain_order=True).group_by("label"):
        was, now = (places_of(sheets[label], rows["row"]) for sheets in (before, after))
        for column in before[label]:
            old, new = column.gather(was), after[label][column.name].gather(pl.Series(now).replace(-1, None))
            cells = rows.with_columns(property=pl.lit(column.name), old=to_text(old), new=to_text(new))
            parts.append(cells.filter(old.ne_missing(new)))
    return pl.concat(parts, how="diagonal").sort("label", "row", "property")


def restored(sheets: Sheets, schema: Schema, traces: pl.DataFrame) -> Sheets:
    """A cell that someone has changed since the merge stays as it is."""
    sheets = dict(sheets)
    for (label,), cells in traces.drop_nulls("property").group_by("label"):
        removed = cells.filter(property=ROW).select(pl.col("row").alias(ROW)).join(sheets[label], on=ROW, how="anti")
        sheet = pl.concat([sheets[label], removed], how="diagonal").sort(ROW)
        for (name,), part in cells.filter(pl.col("property") != ROW).group_by("property"):
            value_type, at = type_of(schema.tables[label], name), places_of(sheet, part["row"])
            is_as_left = sheet[name].gather(np.maximum(at, 0)).eq_missing(value_type.from_text(part["new"]))
            is_as_left &= pl.Series(at >= 0)
            if is_as_left.any():
                old = value_type.from_text(part["old"].filter(is_as_left))
                sheet = sheet.with_columns(sheet[name].clone().scatter(at[is_as_left.to_numpy()], old))
        sheets[label] = sheet
    return sheets


def as_texts(traces: pl.DataFrame) -> pl.DataFrame:
    """The `old` of each `id`, in JSON."""
    texts = traces.select("id", old=pl.struct(TRACE.names()).struct.json_encode()).group_by("id").agg("old")
    return texts.with_columns(old="[" + pl.col("old").list.join(",") + "]")


def traces_in(records: pl.DataFrame) -> pl.DataFrame:
    """Reverse `as_texts`."""
    decoded = records.drop_nulls("old").select("id", trace=pl.col("old").str.json_decode(pl.List(pl.Struct(TRACE))))
    return decoded.explode("trace").unnest("trace")
