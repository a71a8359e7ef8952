"""The last step of a run: the store, and then the files."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

import msgspec
import polars as pl

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.provenance import STORED, Run, count_holes, save_run
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.imputer.decisions.prospects import Prospect
from graphmend.loaders.dataset import tables_of
from graphmend.services.jobs.advice import advise
from graphmend.services.jobs.drawn_files import drawn_files
from graphmend.services.jobs.exporting import exported_tables
from graphmend.services.jobs.find_steps import evidence_for_holes, given_to
from graphmend.services.jobs.finishing import finish_changes, finish_holes, take_place_of_earlier_runs, with_listed
from graphmend.services.jobs.kept_digests import keep_digests
from graphmend.services.jobs.listing import lists_of_run
from graphmend.services.jobs.request import Clean, Impute
from graphmend.services.jobs.results import MineResult, Results, SnapshotResult
from graphmend.services.jobs.step_graph import DECIDE, MINE, SNAPSHOT, WRITE
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.kinds.finder import Found
from graphmend.services.merges.layer import beneath_merges
from graphmend.services.outcome import Outcome
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.fingerprints import columns_of


def begin_run(store: Store, request: Clean | Impute, read: SnapshotResult, mined: MineResult) -> Run:
    """Store the run and its rules, unless it is dry."""
    schema, config = read.prepared.snapshot.schema, msgspec.json.encode(read.prepared.config).decode()
    run: Run = replace(read.run, config=config, columns=columns_of(schema))
    if not request.is_dry:
        if mined.is_mined_now:
            save_rules(store, mined.rules)
        save_run(store, schema, run)
    return run


def write(request: Clean | Impute, workspace: Workspace, results: Results) -> Outcome:
    read, store, progress, settings = results[SNAPSHOT], workspace.store(), workspace.progress, request.settings
    give_back(read.prepared.snapshot.cells)
    prospects = results[DECIDE].prospects if Kind.HOLES in request.kinds else []
    with nullcontext() if request.is_dry else beneath_merges(store):
        run, rules, notes = (
            begin_run(store, request, read, results[MINE]),
            results[MINE].rules,
            [*read.notes, *read.prepared.notes],
        )
        nothing = pl.DataFrame(schema=STORED)
        outcome = Outcome(run, settings.for_imputer(), read.prepared, rules, nothing, {}, [], notes, request.kinds)
        if Kind.HOLES in request.kinds:
            evidence = evidence_for_holes(request, results).snapshot
            outcome = finish_holes(store, request, outcome, results[DECIDE], evidence, progress)
            results[DECIDE] = None  # the export needs its memory
            outcome = replace(outcome, totals={} if request.is_dry else count_holes(store))
        given = given_to(WRITE, request, results)
        if isinstance(request, Clean):
            finish_changes(store, request, run.id, given, tables_of(workspace.read_sources()), progress)
            take_place_of_earlier_runs(store, outcome)
    if read.baseline:
        keep_digests(store, request, read.baseline)
    return conclude(request, workspace, outcome, prospects, given.found)


def conclude(
    request: Clean | Impute,
    workspace: Workspace,
    outcome: Outcome,
    prospects: list[Prospect],
    found: dict[Kind, Found],
    parts: Iterable[PreparedGraph] | None = None,
) -> Outcome:
    """Once all is stored: the lists, the advice and the files. Only draws read a large graph's `parts` again."""
    if isinstance(request, Impute):
        return replace(outcome, advice=advise(request, outcome, prospects, is_kept=True))
    store, schema, sources = workspace.store(), outcome.prepared.snapshot.schema, workspace.read_sources()
    outcome = with_listed(store, request, outcome, found, tables_of(sources))
    outcome = replace(outcome, advice=advise(request, outcome, prospects, is_kept=workspace.is_kept))
    if workspace.output:
        with workspace.progress.stage("Exporting"):
            copies = drawn_files(store, outcome, sources, request.draws, parts) if request.draws else ()
            files = exported_tables(store, schema, sources)
            files |= lists_of_run(store, outcome, tables_of(sources), is_kept=workspace.is_kept)
            workspace.output.write(files, copies)
    return outcome
