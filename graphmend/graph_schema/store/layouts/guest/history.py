"""What earlier runs left in the owner's graph, and removing what no longer belongs there."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.backends.server.schema import drop_labels, until_none_left
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import (
    Undone,
    by_field,
    cell_id,
    live_runs,
    read_decisions,
    schema_of_run,
    take_back,
    undo_run,
)
from graphmend.graph_schema.store.layouts.guest.cells import LinkCells
from graphmend.graph_schema.store.layouts.guest.presence import has_moved_in
from graphmend.graph_schema.store.layouts.guest.survey import MARKS
from graphmend.graph_schema.store.layouts.loaded.cells import Cells


def earlier_cells(store: Store, status: Status) -> Iterator[tuple[Cells, pl.DataFrame]]:
    """The stored decisions of a status, each located by the schema of its own run."""
    runs = "MATCH (i:Imputation {status: $status})-[:IN_RUN]->(r:CleaningRun) RETURN DISTINCT r.id"
    for (run,) in store.run(runs, status=status.value):
        schema = schema_of_run(store, run)
        for of, cells in by_field(store, schema, read_decisions(store, schema, run=run, status=status)):
            yield of, of.locate(cells).drop_nulls("place")


def tidy(store: Store, snapshot: Snapshot) -> None:
    """Withdraw inferred relationships that the owner has overruled, and suggestions whose hole is gone."""
    if not has_moved_in(store):
        return
    for of, cells in earlier_cells(store, Status.APPLIED):
        if isinstance(of, LinkCells):
            take_back(store, of.schema, of.overruled(cells).drop("place"))
    open_statuses = [Status.SUGGESTED.value, Status.SKIPPED.value]
    stored = store.run("MATCH (i:Imputation) WHERE i.status IN $of RETURN collect(i.id)", of=open_statuses)[0][0]
    gone = pl.Series("id", stored, pl.String)
    for field in snapshot.schema.fields:
        keys = snapshot.frames[field.label].get_column(snapshot.schema.tables[field.label].identity)
        blank = to_text(keys.filter(snapshot.values(field).is_null())).to_frame("key")
        blank = blank.with_columns(label=pl.lit(field.label), property=pl.lit(field.name))
        gone = gone.filter(~gone.is_in(blank.select(cell_id(snapshot.schema)).to_series().implode()))
    for batch in gone.to_frame().iter_slices(store.batch_rows):
        store.each(batch, "MATCH (i:Imputation {id: id}) WHERE i.status IN $of DETACH DELETE i", of=open_statuses)


def purge(store: Store) -> list[Undone]:
    """Undo every run, and remove every node, mark and constraint of graphmend's. Changed and accepted values stay."""
    if not store.is_shared or store.run("MATCH (s:GraphmendStore {id: 'store'}) RETURN 1"):
        raise InputError(
            f"--purge is for a graph that graphmend did not load, and it loaded {store.location}. "
            "Use `graphmend undo` for each run."
        )
    undone = []
    if has_moved_in(store):
        undone = [undo_run(store, schema_of_run(store, run), run) for run in reversed(live_runs(store))]
        marked = " OR ".join(f"n.{mark} IS NOT NULL" for mark in MARKS)
        for pattern in ("(n)", "()-[n]->()"):
            until_none_left(store, f"{pattern} WHERE {marked}", "REMOVE " + ", ".join(f"n.{mark}" for mark in MARKS))
    drop_labels(store, [])
    return undone
