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
            doubt = 1 - is_stray.sum() / max(loaded.count(), len(rows))
            is_sure = doubt >= settings.min_confidence
            repairs = cells.filter(is_as_loaded).with_columns(
                label=pl.lit(label),
                property=pl.lit(name),
                value="old",
                status=pl.lit((Status.APPLIED if is_sure else Status.SUGGESTED).value),
                cause=pl.lit((Cause.SURE if is_sure else Cause.UNSURE).value),
                fault=pl.lit(Fault.SPACING.value),
                doubt=pl.lit(round(doubt, 4)),
                confidence=pl.lit(round(doubt, 4)),
            )
            yield pl.concat([REPAIRS.to_frame(), repairs], how="diagonal")
