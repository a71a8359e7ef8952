"""Taking values back, with their links and their records."""

from dataclasses import dataclass

import polars as pl

from graphmend.graph_schema.errors import ConstraintError, InputError
from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.backends.server.schema import drop_labels, until_none_left
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import take_back_changes
from graphmend.graph_schema.store.journal.provenance import forget, in_transactions, live_runs, read_stored, with_stored
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.guest.layout import schema_of_run
from graphmend.graph_schema.store.layouts.guest.presence import has_moved_in
from graphmend.graph_schema.store.layouts.guest.survey import MARKS

TAKEN_BACK = ["id", "key", "value", "status", "run"]
"""What `take_back` needs of a decision, besides its cell."""


@dataclass(frozen=True)
class Undone:
    run: str | None
    removed: int
    changed_since: int


def undo_run(store: Store, schema: Schema, run: str | None = None) -> Undone:
    """Take back all that a run did, with its records. What someone has changed or reviewed stays."""
    run = checked_run(store, run)
    changes = read_changes(store, run=run).filter(~IS_REVIEWED)
    unmade = take_back_changes(store, schema, changes)
    holes = undo_holes(store, schema, run)
    return Undone(run, holes.removed + unmade, holes.changed_since + len(changes.filter(IS_MADE)) - unmade)


def undo_holes(store: Store, schema: Schema, run: str) -> Undone:
    """Take back a run's imputations. It counts as undone unless it has applied changes of another kind."""
    schema = layout_of(schema).as_in_run(store, run).schema
    decisions = read_stored(store, schema, TAKEN_BACK, run=run).filter(~IS_REVIEWED)
    removed = take_back(store, schema, decisions)
    if read_changes(store, run=run, status=Status.APPLIED).is_empty():
        store.run("MATCH (r:CleaningRun {id: $id}) SET r.undone = true", id=run)
    return Undone(run, removed, len(decisions.filter(status=Status.APPLIED)) - removed)


def close_empty_runs(store: Store, latest: str) -> None:
    """An earlier run whose records have all been replaced has nothing left to undo."""
    runs = live_runs(store)
    for run in runs[: runs.index(latest)] if latest in runs else ():
        statement = "MATCH (n:{})-[:IN_RUN]->(:CleaningRun {{id: $run}}) WHERE n.reviewed IS NULL RETURN 1 LIMIT 1"
        if not any(store.run(statement.format(label), run=run) for label in ("Imputation", "GraphmendChange")):
            store.run("MATCH (r:CleaningRun {id: $id}) SET r.undone = true", id=run)


def checked_run(store: Store, run: str | None) -> str:
    """By default, the latest."""
    runs = live_runs(store)
    if not runs:
        raise InputError("There is no run to undo.")
    run = run or runs[-1]
    if run not in runs:
        raise InputError(f"There is no run {run!r} to undo. These can be undone: {', '.join(runs)}.")
    return run


def take_back(store: Store, schema: Schema, decisions: pl.DataFrame) -> int:
    """Remove stored decisions, and those of their values that nobody has changed. Count those values."""

    def undo(of: Cells, cells: pl.DataFrame) -> int:
        held = of.hold(cells.filter(status=Status.APPLIED))
        # Someone may have reviewed a cell, or a later run replaced it, since the decisions were read.
        still = with_stored(store, cells).filter(stored_run=pl.col("run"), stored_status=pl.col("status"))
        is_ours = pl.col("id").is_in(still["id"].implode())
        removed = remove_values(of, held.filter(is_ours))
        forget(store, cells.filter(is_ours))
        return removed

    with store.in_bulk(len(decisions), removing=True):
        removed, refusals = in_transactions(store, schema, undo, decisions)
    if refusals:
        raise ConstraintError(
            f"{len(refusals):,} values stay, and the rest were taken back. {refusals[0].error} "
            "Drop the constraint or set those values yourself, and undo again."
        )
    return sum(removed)


def remove_values(of: Cells, held: pl.DataFrame) -> int:
    """Invert the writing of each `value`, and count those. A value that someone has changed since is theirs now."""
    removed = of.apply(Change.of(held, after=pl.col("value")).inverted())
    of.disown(held.join(removed, on="place", how="anti"))
    return len(removed)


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
