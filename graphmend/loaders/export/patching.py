"""Giving each file back, with the values that the graph holds now."""

import polars as pl

from graphmend.graph_schema.merges.sheets import ENDS
from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.spill import Content, gathered, spilled
from graphmend.loaders.export.added_rows import with_added
from graphmend.loaders.packing import repack
from graphmend.loaders.raw import CellEdits, Edits
from graphmend.loaders.sources import Source, SourceTable

EDITED = pl.Schema({"label": pl.String(), "property": pl.String(), "row": pl.Int64(), "value": pl.String()})
"""What the graph's values do not show: the cells that are repaired, and the `ENDS` that have moved to another id."""
NO_CELLS = EDITED.to_frame()


def export_source(
    source: Source,
    frames: dict[str, pl.DataFrame],
    edited: pl.DataFrame = NO_CELLS,
    added: dict[str, pl.DataFrame] | None = None,
) -> Content:
    """The `edited` cells are spelled anew even where their value is the same.

    `added` has new rows by label, as `spelled_rows` gives them.
    """
    changed = {}
    for part in source.parts:
        tables = {table.layout.label: table for table in source.tables if table.part is part}
        edits = [
            with_added(find_edits(table, frames[label], edited), table, (added or {}).get(label))
            for label, table in tables.items()
        ]
        if any(edits):
            changed[part.name] = part.patch(edits)
    return repack(source.name, source.content, changed) if changed else source.content


def find_edits(table: SourceTable, current: pl.DataFrame, edited: pl.DataFrame = NO_CELLS) -> Edits:
    loaded = table.frame()
    positions = look_up(loaded.select(ROW), current.select(ROW))
    deleted_rows = frozenset(loaded[ROW].filter(positions < 0))
    is_read = pl.Series(positions >= 0) & ~loaded[ROW].is_in(list(table.raw.unread_lines))
    parts = [CellEdits.COLUMNS.to_frame()]
    for name, place in zip(table.layout.spellings, table.layout.places, strict=True) if len(current) else ():
        values = current[name].gather(positions)
        is_repaired = loaded[ROW].is_in(edited.filter(label=table.layout.label, property=name)["row"].implode())
        if (differs := (values.ne_missing(loaded[name]) | is_repaired) & is_read).any():
            spelled = table.spell(name, values.filter(differs)).fill_null("")
            cells = pl.DataFrame({"row": loaded[ROW].filter(differs), "place": place, "text": spelled})
            parts.append(spilled(cells.cast(CellEdits.COLUMNS)))
    cells = pl.concat(parts)
    in_order = CellEdits(gathered(cells, cells.select(pl.arg_sort_by("row", maintain_order=True)).to_series()))
    moved: dict[int, dict[int, str]] = {}
    for row, end, node in edited.filter(pl.col("property").is_in(ENDS), label=table.layout.label)[
        "row", "property", "value"
    ].rows():
        moved.setdefault(row, {})[ENDS.index(end)] = node
    return Edits(in_order, deleted_rows, moved_edges=moved)
