"""Giving data back with the rows and relationships that were added to it."""

from typing import Any

import pandas as pd
import polars as pl

from graphmend.graph_schema.model.schema import ROW
from graphmend.loaders.sources import SourceTable


def with_typed_rows(
    frames: dict[str, pl.DataFrame], tables: dict[str, SourceTable], added: dict[str, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    """`added` is by label, as `spelled_rows` gives them."""
    grown = dict(frames)
    for label, rows in added.items():
        if not (table := tables[label]).raw.edges:
            typed = pl.DataFrame([table.layout.spellings[cells.name].parse(cells).alias(cells.name) for cells in rows])
            numbered = typed.with_columns(pl.int_range(1, len(rows) + 1).alias(ROW) + table.raw.rows[-1])
            grown[label] = pl.concat([frames[label], numbered], how="diagonal")
    return grown


def with_pandas_rows(table: pd.DataFrame, rows: pl.DataFrame) -> pd.DataFrame:
    """`rows` has the table's columns, and then the named levels of its index. Any other index goes on counting."""
    if rows.is_empty():
        return table
    new, width = rows.to_pandas(), table.shape[1]
    levels, new = new.iloc[:, width:], new.iloc[:, :width].set_axis(table.columns, axis=1)
    for place, (_, column) in enumerate(table.items()):
        if not new.iloc[:, place].hasnans and column.dtype != "category":
            new.isetitem(place, new.iloc[:, place].astype(column.dtype).array)
    if levels.shape[1] == table.index.nlevels:
        new = new.set_index([levels[name] for name in levels]).rename_axis(table.index.names)
    else:
        first = table.index.max() + 1 if pd.api.types.is_integer_dtype(table.index) else len(table)
        new = new.set_axis(pd.RangeIndex(first, first + len(new)))
    return pd.concat([table, new])


def add_networkx_edges(
    graph: Any, original: Any, tables: dict[str, SourceTable], added: dict[str, pl.DataFrame]
) -> None:
    """Each gets the attribute that gives the others of its table their type."""
    nodes, edges = list(original), [data for *_, data in original.edges(data=True)]
    named = {
        own: nodes[row - 1]
        for table in tables.values()
        if table.raw.ids is not None
        for own, row in zip(table.raw.ids, table.raw.rows, strict=True)
    }
    for label, ends in added.items():
        raw = tables[label].raw
        assert raw.edges
        model = edges[raw.rows[0] - 1].items()
        typing = {k: v for k, v in model if k not in raw.headers and isinstance(v, str) and v.strip() == raw.edges.type}
        graph.add_edges_from((named[start], named[end], typing) for start, end in ends.iter_rows())
