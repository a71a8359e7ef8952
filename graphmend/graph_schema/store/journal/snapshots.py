"""A graph together with its journal: which of its cells graphmend wrote, and which a person decided."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.merges.sheets import as_graph, as_sheets
from graphmend.graph_schema.merges.traces import restored, traces_in
from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED, SEEN_CHANGES
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import CORRECTIONS
from graphmend.graph_schema.model.schema import ROW, Field, Schema
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.makers import by_maker
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.repairs import IN_CELL
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.layouts import GraphLayout, layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, Places

STATES = {Status.APPLIED: CellState.WRITTEN, Status.ACCEPTED: CellState.ACCEPTED, Status.REJECTED: CellState.REJECTED}
FOUND = {"table": pl.String, "position": pl.Int64, "is_in_force": pl.Boolean}
NEEDED = ["id", "key", "value", "status", "blank", "run"]


class WithJournal(NamedTuple):
    snapshot: Snapshot
    imputations: pl.DataFrame
    """As `found_in` gives them."""
    changes: pl.DataFrame
    """As `Maker.as_seen` gives them."""
    places: Places
    """Of each row."""


def read_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Read what may serve as evidence. What graphmend wrote is left out, and what it replaced or merged is back."""
    return read_with_journal(store, schema).snapshot


def read_with_journal(
    store: Store,
    schema: Schema,
    columns: list[str] = NEEDED,
    *,
    with_open: bool = False,
    excerpt: Excerpt | None = None,
) -> WithJournal:
    """Open imputations are the suggested and the skipped.

    An excerpt comes with the records of its own cells alone, and lacks the rows that are merged into others.
    """
    layout = layout_of(schema)
    graph = layout.read_graph(store, excerpt.read if excerpt else None)
    among = addresses_in(graph.snapshot) if excerpt else None
    recorded = read_changes(store, among)
    if not excerpt and len(traces := traces_in(recorded.filter(kind=Kind.DUPLICATES.value))):
        whole = as_graph(restored(as_sheets(graph.snapshot), schema, traces), graph.snapshot)
        graph = GraphAsRead(whole, {label: frame[ROW] for label, frame in whole.frames.items()})
    # This comes last, so that it also covers whatever another run wrote during the reading.
    statuses = list(Status if with_open else STATES)
    if among is None:
        stored = pl.concat(read_stored(store, schema, columns, status=status) for status in statuses)
    else:  # a guest's node may have moved to another table
        stored = read_stored(store, schema, columns, among if layout.has_files else among.select("key").unique())
        stored = stored.filter(pl.col("status").is_in(statuses))
    stored = found_in(store, layout, graph, stored)
    snapshot, changes = graph.snapshot, [SEEN_CHANGES.to_frame()]
    for maker, part in by_maker(store, schema, recorded):
        snapshot, seen = maker.as_seen(graph, snapshot, part)
        changes.append(seen)
    for status, state in STATES.items():
        snapshot = snapshot.marking(state, positions_by_field(stored.filter("is_in_force", status=status)))
    written = {field: snapshot.cells_in(field, CellState.WRITTEN) for field in snapshot.marks}
    snapshot = replace(snapshot.emptying(written), reviewed=_count_unclear(store) if snapshot.cells else {})
    snapshot = excerpt.marked(snapshot, graph.places, stored) if excerpt else snapshot
    return WithJournal(snapshot, stored, pl.concat(changes), graph.places)


def addresses_in(snapshot: Snapshot, *, only_own: bool = False) -> pl.DataFrame:
    """The `label` of each element, and its `row` or `key`, as records name it."""
    layout, parts = layout_of(snapshot.schema), []
    for label, frame in snapshot.frames.items():
        names = frame[ROW] if layout.address == "row" else snapshot.keys(label, np.arange(len(frame)))
        names = names.filter(snapshot.is_own(label)) if only_own else names
        parts.append(names.to_frame(layout.address).with_columns(label=pl.lit(label)))
    return pl.concat(parts).unique(maintain_order=True)


def found_in(store: Store, layout: GraphLayout, graph: GraphAsRead, stored: pl.DataFrame) -> pl.DataFrame:
    """Add each decision's `table` and `position`, and `is_in_force`: whether its cell is still as it left it."""
    parts, fields = [stored.clear().hstack(pl.DataFrame(schema=FOUND))], set(layout.schema.fields)
    for of, cells in layout.by_run_and_field(store, stored):
        for (label,), part in layout.find_rows(graph, of.field, of.locate(cells)).group_by(
            "table", maintain_order=True
        ):
            in_force = part.clear()
            if (field := Field(label, of.field.name)) in fields:
                positions, is_rejected = part["position"].to_numpy(), part["status"] == Status.REJECTED.value
                values = graph.snapshot.values(field).gather(positions)
                is_written = part["status"].is_in([Status.APPLIED.value, Status.ACCEPTED.value])
                is_empty = graph.snapshot.blanks(field)[positions]
                # A suggestion for an element that now has another key would stand beside the next one.
                named = part.select("property", "row", label="table", key=graph.snapshot.keys(label, positions))
                is_empty &= ((named.select(layout.cell_id()).to_series() == part["id"]) | is_rejected).to_numpy()
                still_ours = of.still_ours(part.filter(is_written), values.filter(is_written))
                in_force = pl.concat([still_ours, part.filter(~is_written, is_empty)])
            is_in_force = pl.col("place").is_in(in_force["place"].implode()).fill_null(False)
            parts.append(part.with_columns(is_in_force=is_in_force).select(parts[0].columns))
    return pl.concat(parts)


def corrections_in(snapshot: Snapshot, imputations: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    """What people have decided about cells, as `CORRECTIONS`. The frames are those of `WithJournal`."""
    repairs = changes.filter("is_in_force", IS_REVIEWED, kind=Kind.ERRORS.value).with_columns(value=IN_CELL)
    holes = [
        part.with_columns(
            label="table",
            row=snapshot.rows(label)[part["position"]],
            old=pl.lit(None, pl.String),
            value=pl.when(IS_MADE).then("value"),
        )
        for (label,), part in imputations.filter("is_in_force", IS_REVIEWED).group_by("table")
    ]
    return pl.concat(part.select(CORRECTIONS.names()) for part in (repairs, *holes)).sort("label", "property", "row")


def positions_by_field(found: pl.DataFrame) -> dict[Field, Positions]:
    return {Field(*field): part["position"].to_numpy() for field, part in found.group_by("table", "property")}


def _count_unclear(store: Store) -> dict[Field, tuple[int, int]]:
    counts = ", ".join(f"count(CASE WHEN i.status = '{status}' THEN 1 END)" for status in REVIEWED)
    found = store.run(
        f"MATCH (i:Imputation) WHERE i.status IN $reviewed AND i.blank = $unclear RETURN i.label, i.property, {counts}",
        reviewed=list(map(str, REVIEWED)),
        unclear=Verdict.UNCLEAR.value,
    )
    return {Field(label, name): (accepted, rejected) for label, name, accepted, rejected in found}
