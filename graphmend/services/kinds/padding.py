"""Cells with stray spaces around their value. Loading strips those, so only the files show them."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.repair import REPAIRS, Fault
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.settings import Settings
from graphmend.loaders.cell_types.spelling import stray_padding
from graphmend.services.kinds.finder import Tables

DOUBT_IF_ALWAYS_PADDED = 0.75
"""A value that repeats, and never without its spaces, splits no group. Other systems may know it just so."""


def padded_cells(snapshot: Snapshot, tables: Tables, settings: Settings) -> pl.DataFrame:
    """As `REPAIRS`, with the same `old` and `value`."""
    if not (columns := list(_by_column(snapshot, tables))):
        return REPAIRS.to_frame()
    is_habit = pl.col("old").is_duplicated() & ~pl.col("occurs_plain").any().over("old")
    doubt = pl.when(is_habit).then(pl.col("doubt").clip(upper_bound=DOUBT_IF_ALWAYS_PADDED)).otherwise("doubt")
    is_sure = pl.when(doubt >= settings.min_confidence)
    repairs = pl.concat(columns).with_columns(
        value="old",
        status=is_sure.then(pl.lit(Status.APPLIED.value)).otherwise(pl.lit(Status.SUGGESTED.value)),
        cause=is_sure.then(pl.lit(Cause.SURE.value)).otherwise(pl.lit(Cause.UNSURE.value)),
        fault=pl.lit(Fault.SPACING.value),
        doubt=doubt,
        confidence=doubt,
    )
    return pl.concat([REPAIRS.to_frame(), repairs.drop("occurs_plain")], how="diagonal")


def _by_column(snapshot: Snapshot, tables: Tables) -> Iterator[pl.DataFrame]:
    """The doubt is the share of the column's values that have no stray spaces."""
    for label, table in tables.items():
        for name in () if table.raw.triples else table.layout.spellings:
            is_stray = stray_padding(table.cells(name)) & ~table.raw.rows.is_in(table.table.kept_rows.get(name, []))
            if not is_stray.any() or snapshot.frames[label].is_empty():
                continue
            loaded, rows = table.frame()[name], table.raw.rows.filter(is_stray)
            at = positions_of(snapshot.frames[label], rows)
            now = snapshot.values(Field(label, name)).gather(at.clip(0))
            is_as_loaded = (now == loaded.filter(is_stray)).fill_null(False) & pl.Series(at >= 0)
            cells = pl.DataFrame({"row": rows, "key": snapshot.keys(label, at.clip(0)), "old": to_text(now)})
            yield cells.filter(is_as_loaded).with_columns(
                label=pl.lit(label),
                property=pl.lit(name),
                doubt=round(1 - len(rows) / max(loaded.count(), len(rows)), 4),
                occurs_plain=pl.col("old").is_in(to_text(loaded.filter(~is_stray)).implode()),
            )
