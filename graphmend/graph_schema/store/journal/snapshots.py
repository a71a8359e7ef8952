"""A graph together with its journal: which of its cells graphmend wrote, and which a person decided."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.graph_schema.model.schema import ROW, Field, Schema
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.layouts import GraphLayout, layout_of
from graphmend.graph_schema.store.layouts.interface import GraphAsRead

STATES = {Status.APPLIED: CellState.WRITTEN, Status.ACCEPTED: CellState.ACCEPTED, Status.REJECTED: CellState.REJECTED}
FOUND = {"table": pl.String, "position": pl.Int64, "is_in_force": pl.Boolean}
NEEDED = ["id", "key", "value", "status", "blank", "run"]


def read_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Read what may serve as evidence. Values that graphmend wrote, and their links, are left out."""
    return read_with_journal(store, schema)[0]


def read_with_journal(store: Store, schema: Schema, columns: list[str] = NEEDED) -> tuple[Snapshot, pl.DataFrame]:
    """The snapshot, and the applied and reviewed decisions as `found_in` gives them."""
    layout = layout_of(schema)
    graph = layout.read_graph(store)
    # This comes last, so that it also covers whatever another run wrote during the reading.
    stored = found_in(store, layout, graph, pl.concat(read_stored(store, schema, columns, status=s) for s in STATES))
    snapshot = graph.snapshot
    for status, state in STATES.items():
        snapshot = snapshot.marking(state, positions_by_field(stored.filter("is_in_force", status=status)))
    written = {field: snapshot.cells_in(field, CellState.WRITTEN) for field in snapshot.marks}
    return replace(snapshot.emptying(written), reviewed=_count_unclear(stored)), stored


def found_in(store: Store, layout: GraphLayout, graph: GraphAsRead, stored: pl.DataFrame) -> pl.DataFrame:
    """Add each decision's `table` and `position`, and `is_in_force`: whether its cell is still as it left it."""
    parts, fields = [stored.clear().hstack(pl.DataFrame(schema=FOUND))], set(layout.schema.fields)
    for of, cells in layout.by_run_and_field(store, stored):
        for (label,), part in layout.find_rows(graph, of.field, of.locate(cells)).group_by(
            "table", maintain_order=True
        ):
            in_force = part.clear()
            if (field := Field(label, of.field.name)) in fields:
                values = graph.snapshot.values(field).gather(part["position"])
                is_written = part["status"].is_in([Status.APPLIED.value, Status.ACCEPTED.value])
                is_empty = graph.snapshot.blanks(field)[part["position"].to_numpy()]
                still_ours = of.still_ours(part.filter(is_written), values.filter(is_written))
                in_force = pl.concat([still_ours, part.filter(~is_written, is_empty)])
            is_in_force = pl.col("place").is_in(in_force["place"].implode()).fill_null(False)
            parts.append(part.with_columns(is_in_force=is_in_force).select(parts[0].columns))
    return pl.concat(parts)


def positions_by_field(found: pl.DataFrame) -> dict[Field, Positions]:
    return {Field(*field): part["position"].to_numpy() for field, part in found.group_by("table", "property")}


def _count_unclear(stored: pl.DataFrame) -> dict[Field, tuple[int, int]]:
    accepted, rejected = (
        Counter(stored.filter(status=status, blank=Verdict.UNCLEAR)["label", "property"].rows()) for status in REVIEWED
    )
    return {Field(*field): (accepted[field], rejected[field]) for field in accepted | rejected}


def with_answered_holes(store: Store, snapshot: Snapshot) -> Snapshot:
    """Mark the holes that an earlier run has made a suggestion for, or skipped."""
    answered, schema, name = {}, snapshot.schema, layout_of(snapshot.schema).address
    statement = f"MATCH (i:Imputation) WHERE i.status IN $open RETURN i.label, i.property, collect(i.{name})"
    for label, column, found in store.run(statement, open=[Status.SUGGESTED.value, Status.SKIPPED.value]):
        if (field := Field(label, column)) in schema.fields:
            own = snapshot.values(Field(label, schema.tables[label].identity if name == "key" else ROW))
            found = pl.Series([str(one) for one in found] if name == "key" else found)
            is_answered = own.cast(found.dtype).is_in(found.implode()).to_numpy()
            answered[field] = np.intersect1d(np.flatnonzero(is_answered), snapshot.holes(field))
    return snapshot.marking(CellState.ANSWERED, answered)
