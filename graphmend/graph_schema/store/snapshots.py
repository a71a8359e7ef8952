"""Reading a graph into a snapshot."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.decision import Status
from graphmend.graph_schema.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.snapshot import Positions, Snapshot, look_up, pick
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.guest.snapshots import read_guest_snapshot
from graphmend.graph_schema.store.provenance import read_decisions


def read_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Read what may serve as evidence. Values that graphmend wrote, and their links, are left out."""
    if schema.is_guest:
        return read_guest_snapshot(store, schema)
    frames, settled = {}, {}
    applied = read_decisions(store, schema, status=Status.APPLIED).partition_by("label", "property", as_dict=True)
    rejected = read_decisions(store, schema, status=Status.REJECTED)
    for label, table in schema.tables.items():
        frame, misfits = store.read_table(table)
        frame = frame.sort(ROW).rechunk()
        for name, value_type in table.properties.items():
            values = frame.get_column(name)
            no_evidence = frame[ROW].is_in([*table.unread_rows, *misfits.get(name, [])])
            left_blank = [*rejected.filter(label=label, property=name)["row"], *table.kept_rows.get(name, ())]
            no_evidence |= frame[ROW].is_in(left_blank) & values.is_null()
            if values.dtype.is_float():
                no_evidence |= ~values.is_finite().fill_null(True)
            if (cells := applied.get((label, name))) is not None:
                written = pl.DataFrame([cells["row"], value_type.from_text(cells["value"])])
                no_evidence |= pl.Series(look_up(pick(frame, [ROW, name]), written) >= 0)
            if no_evidence.any():
                settled[Field(label, name)] = positions = np.flatnonzero(no_evidence.to_numpy())
                frame = frame.with_columns(values.clone().scatter(positions, None))
        frames[label] = frame
    parents = {link: _read_parents(store, schema, link, frames, settled) for link in schema.links}
    return Snapshot(schema, frames, parents, settled)


def _read_parents(
    store: Store, schema: Schema, link: Link, frames: dict[str, pl.DataFrame], settled: dict[Field, Positions]
) -> Positions:
    matches = store.read_link(schema, link).sort("target")
    found = look_up(frames[link.source].select(ROW), matches.select("source"))
    targets = look_up(matches.select("target"), frames[link.target].select(ROW))
    parents = np.append(targets, -1)[found]
    for column in link.columns:
        parents[settled.get(Field(link.source, column), [])] = -1
    return parents


def with_seen_holes(store: Store, snapshot: Snapshot) -> Snapshot:
    """Mark the holes that an earlier run has made a suggestion for, or skipped."""
    seen = {}
    schema = snapshot.schema
    name = "key" if schema.is_guest else "row"  # a guest's rows are renumbered by each run
    statement = f"MATCH (i:Imputation) WHERE i.status IN $open RETURN i.label, i.property, collect(i.{name})"
    for label, column, found in store.run(statement, open=[Status.SUGGESTED.value, Status.SKIPPED.value]):
        if (field := Field(label, column)) in schema.fields:
            own = snapshot.values(Field(label, schema.tables[label].identity if schema.is_guest else ROW))
            seen[field] = np.flatnonzero(own.cast(pl.String).is_in([str(one) for one in found]).to_numpy())
    return replace(snapshot, seen=seen)
