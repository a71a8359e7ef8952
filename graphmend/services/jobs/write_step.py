"""The last step of a run: the store, and then the files."""

from contextlib import nullcontext
from dataclasses import replace

import msgspec
import polars as pl

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store.journal.provenance import STORED, count_holes, save_run
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.jobs.advice import advise
from graphmend.services.jobs.drawn_files import drawn_files
from graphmend.services.jobs.exporting import exported_tables
from graphmend.services.jobs.find_steps import evidence_for_holes, given_to
from graphmend.services.jobs.finishing import finish_changes, finish_holes, take_place_of_earlier_runs, with_listed
from graphmend.services.jobs.listing import lists_of_run
from graphmend.services.jobs.request import Clean, Impute
from graphmend.services.jobs.results import Results
from graphmend.services.jobs.step_graph import DECIDE, MINE, SNAPSHOT, WRITE
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.merges.layer import beneath_merges
from graphmend.services.outcome import Outcome
from graphmend.services.recheck.fingerprints import columns_of


def write(request: Clean | Impute, workspace: Workspace, results: Results) -> Outcome:
    read, mined, store, progress = results[SNAPSHOT], results[MINE], workspace.store(), workspace.progress
    prepared, schema, settings = read.prepared, read.prepared.snapshot.schema, request.settings.for_imputer()
    give_back(prepared.snapshot.cells)
    run = replace(read.run, config=msgspec.json.encode(prepared.config).decode(), columns=columns_of(schema))
    notes = [*read.notes, *prepared.notes]
    outcome = Outcome(run, settings, prepared, mined.rules, pl.DataFrame(schema=STORED), {}, [], notes, request.kinds)
    prospects = results[DECIDE].prospects if Kind.HOLES in request.kinds else []
    with nullcontext() if request.is_dry else beneath_merges(store, may_add=Kind.DUPLICATES in request.settings.fix):
        if not request.is_dry:
            if mined.is_mined_now:
                save_rules(store, mined.rules)
            save_run(store, schema, run)
        if Kind.HOLES in request.kinds:
            evidence = evidence_for_holes(request, results).snapshot
            outcome = finish_holes(store, request, outcome, results[DECIDE], evidence, progress)
            results[DECIDE] = None  # the export needs its memory
            outcome = replace(outcome, totals={} if request.is_dry else count_holes(store))
        if isinstance(request, Impute):
            return replace(outcome, advice=advise(request, outcome, prospects, is_kept=True))
        sources, given = workspace.sources or stored_sources(store), given_to(WRITE, request, results)
        finish_changes(store, request, run.id, given, tables_of(sources), progress)
        take_place_of_earlier_runs(store, outcome)
    outcome = with_listed(store, request, outcome, given, tables_of(sources))
    outcome = replace(outcome, advice=advise(request, outcome, prospects, is_kept=workspace.is_kept))
    if workspace.output:
        with progress.stage("Exporting"):
            copies = drawn_files(store, outcome, sources, request.draws) if request.draws else ()
            files = exported_tables(store, schema, sources)
            files |= lists_of_run(store, outcome, tables_of(sources), is_kept=workspace.is_kept)
            workspace.output.write(files, copies)
    return outcome
