"""Reading a graph into a snapshot."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.decision import Status
from graphmend.graph_schema.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.snapshot import Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.guest.snapshots import read_guest_snapshot
from graphmend.graph_schema.store.provenance import read_decisions


def count_cells(store: Store, schema: Schema) -> int:
    """From the counts that the database keeps. A guest's tables may share a label, and then count as the narrowest."""
    quote, widths = store.dialect.name, {}
    for table in sorted(schema.tables.values(), key=lambda table: -len(table.properties)):
        if edge := table.relationship:
            widths[f"()-[n:{quote(edge.type)}]->()"] = len(table.properties) + 3
        for labels in () if edge else table.guest.label_sets if table.guest else [(table.label,)]:
            widths[f"(n{''.join(f':{quote(label)}' for label in labels)})" if labels else ""] = (
                len(table.properties) + 1
            )
    return sum(width * store.run(f"MATCH {of} RETURN count(n)")[0][0] for of, width in widths.items() if of)


def read_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Read what may serve as evidence. Values that graphmend wrote, and their links, are left out."""
    if schema.is_guest:
        return read_guest_snapshot(store, schema)
    frames, settled = {}, {}
    applied = read_decisions(store, schema, ["value"], status=Status.APPLIED).partition_by(
        "label", "property", as_dict=True
    )
    rejected = read_decisions(store, schema, ["status"], status=Status.REJECTED)
    for label, table in schema.tables.items():
        frame, misfits = store.read_table(table)
        frame = frame.sort(ROW).rechunk()
        for name, value_type in table.properties.items() if len(frame) else ():
            values, cells = frame.get_column(name), applied.get((label, name))
            left_blank = [*rejected.filter(label=label, property=name)["row"], *table.kept_rows.get(name, ())]
            unread, blank = (
                _positions(frame, [*table.unread_rows, *misfits.get(name, [])]),
                _positions(frame, left_blank),
            )
            no_evidence = [unread, blank[values.gather(blank).is_null().to_numpy()]]
            if values.dtype.is_float():
                no_evidence.append((~values.is_finite()).arg_true().to_numpy())
            if cells is not None:
                at = _positions(frame, cells["row"])
                no_evidence.append(at[values.gather(at).eq_missing(value_type.from_text(cells["value"])).to_numpy()])
            if len(positions := np.setdiff1d(np.concatenate(no_evidence), -1)):
                settled[Field(label, name)] = positions
                frame = frame.with_columns(values.clone().scatter(positions, None))
        frames[label] = frame
    parents = {link: _read_parents(store, schema, link, frames, settled) for link in schema.links}
    return Snapshot(schema, frames, parents, settled)


def _positions(frame: pl.DataFrame, rows: pl.Series | list[int]) -> Positions:
    """A row that someone has deleted is -1."""
    own, wanted = frame[ROW].to_numpy(), np.asarray(rows, np.int64)
    found = np.searchsorted(own, wanted).clip(max=len(own) - 1)
    return np.where(own[found] == wanted, found, -1) if len(own) else found


def _read_parents(
    store: Store, schema: Schema, link: Link, frames: dict[str, pl.DataFrame], settled: dict[Field, Positions]
) -> Positions:
    matches = store.read_link(schema, link).sort("target", descending=True)  # of several, the first is set last
    sources, targets = (
        _positions(frames[label], matches[end]) for label, end in ((link.source, "source"), (link.target, "target"))
    )
    parents = np.full(len(frames[link.source]), -1)
    parents[sources[sources >= 0]] = targets[sources >= 0]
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
            found = pl.Series([str(one) for one in found] if schema.is_guest else found)
            seen[field] = np.flatnonzero(own.cast(found.dtype).is_in(found.implode()).to_numpy())
    return replace(snapshot, seen=seen)
