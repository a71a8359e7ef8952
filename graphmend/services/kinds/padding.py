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


def padded_cells(snapshot: Snapshot, tables: Tables, settings: Settings) -> Iterator[pl.DataFrame]:
    """As `REPAIRS`, with the same `old` and `value`. The doubt is the share of the column's values that have none."""
    for label, table in tables.items():
        for name in () if table.raw.triples else table.layout.spellings:
            is_stray = stray_padding(table.cells(name)) & ~table.raw.rows.is_in(table.table.kept_rows.get(name, []))
            if not is_stray.any():
                continue
            loaded, rows = table.frame()[name], table.raw.rows.filter(is_stray)
            at = positions_of(snapshot.frames[label], rows)
            now = snapshot.values(Field(label, name)).gather(at.clip(0))
            is_as_loaded = (now == loaded.filter(is_stray)).fill_null(False) & pl.Series(at >= 0)
            cells = pl.DataFrame({"row": rows, "key": snapshot.keys(label, at.clip(0)), "old": to_text(now)})
            share = 1 - is_stray.sum() / max(loaded.count(), len(rows))
            repeated = to_text(loaded.filter(is_stray)).filter(loaded.filter(is_stray).is_duplicated())
            is_habit = pl.col("old").is_in(
                repeated.filter(~repeated.is_in(to_text(loaded.filter(~is_stray)).implode())).implode()
            )
            doubt = pl.when(is_habit).then(min(share, DOUBT_IF_ALWAYS_PADDED)).otherwise(share).round(4)
            is_sure = pl.when(doubt >= settings.min_confidence)
            repairs = cells.filter(is_as_loaded).with_columns(
                label=pl.lit(label),
                property=pl.lit(name),
                value="old",
                status=is_sure.then(pl.lit(Status.APPLIED.value)).otherwise(pl.lit(Status.SUGGESTED.value)),
                cause=is_sure.then(pl.lit(Cause.SURE.value)).otherwise(pl.lit(Cause.UNSURE.value)),
                fault=pl.lit(Fault.SPACING.value),
                doubt=doubt,
                confidence=doubt,
            )
            yield pl.concat([REPAIRS.to_frame(), repairs], how="diagonal")
