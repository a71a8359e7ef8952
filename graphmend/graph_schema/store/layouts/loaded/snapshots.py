"""Reading a graph into a snapshot."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.graph_schema.store.layouts.guest.snapshots import read_guest_snapshot


def count_cells(store: Store, schema: Schema) -> int:
    """From the counts that the database keeps. A guest's tables may share a label, and then count as the narrowest."""
    quote, widths = store.dialect.name, {}
    for table in sorted(schema.tables.values(), key=lambda table: -len(table.properties)):
        label_sets = table.guest.label_sets if table.guest else [(table.label,)]
        patterns = [f"(n:{':'.join(map(quote, labels))})" for labels in label_sets if labels]
        for pattern in [f"()-[n:{quote(table.relationship.type)}]->()"] if table.relationship else patterns:
            widths[pattern] = len(table.properties) + 1
    return sum(width * store.run(f"MATCH {pattern} RETURN count(n)")[0][0] for pattern, width in widths.items())


def read_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Read what may serve as evidence. Values that graphmend wrote, and their links, are left out."""
    if schema.is_guest:
        return read_guest_snapshot(store, schema)
    frames, settled, unusable = {}, {}, {}
    applied, rejected = (
        read_decisions(store, schema, ["value"], status=status).partition_by("label", "property", as_dict=True)
        for status in (Status.APPLIED, Status.REJECTED)
    )
    for label, table in schema.tables.items():
        frame, misfits = store.read_table(table)
        frame = frame.sort(ROW).rechunk()
        for name, value_type in table.properties.items() if len(frame) else ():
            values, field = frame.get_column(name), Field(label, name)
            left = [*table.kept_rows.get(name, ()), *(rejected[field]["row"] if field in rejected else ())]
            blank = _positions(frame, left)
            no_evidence = [_positions(frame, [*table.unread_rows, *misfits.get(name, [])])]
            if values.dtype.is_float():
                no_evidence.append((~values.is_finite()).arg_true().to_numpy())
            if len(positions := np.setdiff1d(np.concatenate(no_evidence), -1)):
                unusable[field] = positions
            no_evidence.append(blank[values.gather(blank).is_null().to_numpy()])
            if field in applied:
                at, written = _positions(frame, applied[field]["row"]), value_type.from_text(applied[field]["value"])
                no_evidence.append(at[values.gather(at).eq_missing(written).to_numpy()])
            if len(positions := np.setdiff1d(np.concatenate(no_evidence), -1)):
                settled[field] = positions
                frame = frame.with_columns(values.clone().scatter(positions, None))
        frames[label] = frame
    parents = {link: _read_parents(store, schema, link, frames, settled) for link in schema.links}
    return Snapshot(schema, frames, parents, settled, unusable=unusable)


def _positions(frame: pl.DataFrame, rows: pl.Series | list[int]) -> Positions:
    """A row that someone has deleted is -1."""
    own, wanted = frame[ROW].to_numpy(), np.asarray(rows, np.int64)
    if len(own) and own[0] == 1 and own[-1] == len(own):
        return np.where((wanted > 0) & (wanted <= len(own)), wanted - 1, -1)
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


def with_reviews(store: Store, snapshot: Snapshot) -> Snapshot:
    """Count how people have decided each property's unclear blanks."""
    decided = [read_decisions(store, snapshot.schema, ["blank"], status=status) for status in REVIEWED]
    unclear = [Counter(cells.filter(blank=Verdict.UNCLEAR.value)["label", "property"].rows()) for cells in decided]
    reviewed = {Field(*field): np.array([of[field] for of in unclear]) for field in unclear[0] | unclear[1]}
    return replace(snapshot, reviewed=reviewed)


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
