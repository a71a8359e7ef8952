"""The end of a run: storing what it found of each kind, which can be repeated."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.models import save_link_model
from graphmend.graph_schema.store.journal.provenance import Run, live_runs, read_decisions
from graphmend.graph_schema.store.journal.rules import cite_rules
from graphmend.graph_schema.store.journal.undo import close_empty_runs, undo_holes
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.imputing import Imputed
from graphmend.services.jobs.listing import read_listed
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.request import FAULT_KINDS, Clean, Impute
from graphmend.services.jobs.writing import Written, rehearse_run, write_run
from graphmend.services.kinds import FINDERS
from graphmend.services.kinds.finder import Found, Given, Tables
from graphmend.services.outcome import SHOWN, Listed, Outcome
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.findings import Revisit
from graphmend.services.recheck.notes import Rechecked


def fixes(request: Clean | Impute, schema: Schema, kind: Kind) -> bool:
    """Otherwise the run only suggests."""
    return kind in request.settings.fix and (request.apply or not layout_of(schema).needs_apply)


def store_holes(
    store: Store,
    request: Clean | Impute,
    run: Run,
    prepared: PreparedGraph,
    evidence: Snapshot,
    imputed: Imputed,
    progress: Progress,
    waiting: Collection[Field] = (),
) -> Written:
    link, changes_values = isinstance(request, Impute) and request.link, fixes(request, evidence.schema, Kind.HOLES)
    return write_run(
        store, prepared, evidence, imputed, run, progress, changes_values=changes_values, link=link, waiting=waiting
    )


def notes_on(rechecked: Rechecked, request: Clean | Impute, schema: Schema) -> list[str]:
    return rechecked.notes(changes_values=request.is_dry or fixes(request, schema, Kind.HOLES), is_dry=request.is_dry)


def finish_holes(
    store: Store, request: Clean | Impute, outcome: Outcome, imputed: Imputed, evidence: Snapshot, progress: Progress
) -> Outcome:
    """A dry run tells what it would apply, and stores nothing. `evidence` is the snapshot without its suspect cells."""
    prepared, run = outcome.prepared, outcome.run
    if request.is_dry:
        rechecked, decisions = rehearse_run(store, prepared, evidence, imputed, run, outcome.rules)
    else:
        rechecked = store_holes(store, request, run, prepared, evidence, imputed, progress).rechecked
        decisions = read_decisions(store, evidence.schema, SHOWN, run=run.id)
        store.release_memory(evidence.cells)
    notes = notes_on(rechecked, request, evidence.schema)
    return replace(
        outcome, decisions=decisions, measures=imputed.measures, verdicts=imputed.verdicts, notes=outcome.notes + notes
    )


def finish_changes(store: Store, request: Clean, run: str, given: Given, tables: Tables, progress: Progress) -> None:
    schema = given.prepared.snapshot.schema
    for kind in (kind for kind in Kind if kind in given.found):
        with progress.stage("Writing") as advance:
            cite_rules(store, given.found[kind].cited)
            found = FINDERS[kind].with_sources(given.found[kind].changes, given, tables)
            stored = given.prepared.changes.filter(FINDERS[kind].owns(kind))
            write_changes(store, schema, run, found, stored, fixes=fixes(request, schema, kind), on_batch=advance)
            if kind is Kind.LINKS:
                save_link_model(store, given.found[kind].model)


def with_listed(store: Store, request: Clean, outcome: Outcome, found: dict[Kind, Found], tables: Tables) -> Outcome:
    """The kinds that were not looked for are listed as earlier runs left them."""
    # An empty list would say that there is nothing to find.
    even_if_empty = outcome.kinds if outcome.prepared.snapshot.is_excerpt else request.settings.only or FAULT_KINDS
    listed, notes = read_listed(store, outcome.prepared.snapshot.schema, tables, even_if_empty), []
    for kind, (finder, changes, lines, _) in listed.items():
        listed[kind] = Listed(finder, changes, lines, found[kind].notes if kind in found else [])
        if earlier := len(changes.filter(pl.col("run") != outcome.run.id, status=Status.APPLIED)):
            notes.append(f"{earlier:,} applied lines of {finder.file} are from an earlier run, which can be undone.")
    return replace(outcome, listed=listed, notes=outcome.notes + notes)


def take_place_of_earlier_runs(store: Store, outcome: Outcome) -> None:
    """The run has made its own record of each value that stays, so one `undo` takes them all back."""
    findings, run = outcome.prepared.findings, outcome.run.id
    if findings and findings.revisit is Revisit.ALL and run in (runs := live_runs(store)):
        for earlier in reversed(runs[: runs.index(run)]):
            undo_holes(store, outcome.prepared.snapshot.schema, earlier)
    close_empty_runs(store, run)
