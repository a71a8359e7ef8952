"""Reading a graph that graphmend loaded."""

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot, resolve
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, Places


def read_graph(store: Store, schema: Schema, places: Places) -> GraphAsRead:
    frames, unusable = {}, {}
    for label, table in schema.tables.items():
        frame, misfits = store.read_table(table, places.get(label))
        frames[label] = frame = frame.sort(ROW).rechunk()
        for name in table.properties if len(frame) else ():
            values, odd = frame.get_column(name), [positions_of(frame, [*table.unread_rows, *misfits.get(name, [])])]
            if values.dtype.is_float():
                odd.append((~values.is_finite()).arg_true().to_numpy())
            unusable[Field(label, name)] = np.setdiff1d(np.concatenate(odd), -1)
    parents = {link: _parents(store, schema, link, frames, places.get(link.source)) for link in schema.links}
    snapshot = Snapshot(schema, frames, parents).marking(CellState.UNUSABLE, unusable).emptying(unusable)
    return GraphAsRead(snapshot, {label: frame[ROW] for label, frame in frames.items()})


def positions_of(frame: pl.DataFrame, rows: pl.Series | list[int]) -> Positions:
    """A row that someone has deleted is -1."""
    own, wanted = frame[ROW].to_numpy(), np.asarray(rows, np.int64)
    if not len(own) or (own[0] == 1 and own[-1] == len(own)):
        return np.where((wanted > 0) & (wanted <= len(own)), wanted - 1, -1)
    found = np.searchsorted(own, wanted).clip(max=len(own) - 1)
    return np.where(own[found] == wanted, found, -1)


def _parents(
    store: Store, schema: Schema, link: Link, frames: dict[str, pl.DataFrame], rows: pl.Series | None
) -> Positions:
    if rows is not None and link.columns:  # the key says the same as its relationship, which would take a pass to find
        return resolve(link, frames[link.source], frames[link.target])
    matches = store.read_link(schema, link, rows).sort("target", descending=True)  # of several, the first is set last
    sources, targets = (
        positions_of(frames[label], matches[end]) for label, end in ((link.source, "source"), (link.target, "target"))
    )
    parents = np.full(len(frames[link.source]), -1)
    parents[sources[sources >= 0]] = targets[sources >= 0]
    return parents
