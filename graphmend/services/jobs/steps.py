"""What each step of `step_graph.py` does. Every step can be repeated, and only `write` changes a value."""

import logging
from dataclasses import replace
from typing import Any

from graphmend.graph_schema.capacity import BULK_CELLS, give_back
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.models import read_models
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.graph_schema.store.journal.reviews import count_reviews
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.loaders.dataset import read_dataset
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services.jobs import clean_input, sizing
from graphmend.services.jobs.configuration import named_config, reading_config, with_column_options
from graphmend.services.jobs.exporting import cleaned_files, stored_sources
from graphmend.services.jobs.finishing import finish_run
from graphmend.services.jobs.label_steps import decide_all, plan_of
from graphmend.services.jobs.load_step import load_sources
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.request import Clean, Filling, Impute, Load, Mine
from graphmend.services.jobs.results import MineResult, SnapshotResult
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.jobs.scope import Scope
from graphmend.services.jobs.step_graph import DECIDE, MINE, SNAPSHOT, Stage, Step
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.outcome import Outcome
from graphmend.services.recheck.findings import Revisit

log = logging.getLogger(__name__)
Results = dict[Step, Any]


def perform(step: Step, workspace: Workspace, results: Results) -> Any:
    """Give the result of a step that is about the whole graph. `label_steps.py` has the others."""
    match step.stage, workspace.request:
        case Stage.LOAD, Load() as request:
            return load_sources(request, workspace)
        case Stage.SNAPSHOT, Clean() as request if request.sources or workspace.dataset:
            return _snapshot_of_sources(request, workspace)
        case Stage.SNAPSHOT, (Clean() | Impute() | Mine()) as request:
            return _snapshot_of_store(request, workspace)
        case Stage.MINE, Mine() as request:
            return _mine(request, workspace, results[SNAPSHOT])
        case Stage.MINE, (Clean() | Impute()) as request:
            return _mine_and_plan(request, workspace, results[SNAPSHOT])
        case Stage.DECIDE, _:
            return _decide(workspace, results)
        case Stage.WRITE, Mine():
            save_rules(workspace.store(), results[MINE].rules)
            return results[MINE]
        case Stage.WRITE, (Clean() | Impute()) as request:
            return _write(request, workspace, results)
    raise AssertionError(f"A {workspace.request.kind} job has no step {step.stage}.")


def imputing_of(workspace: Workspace, snapshot: SnapshotResult, mined: MineResult) -> Imputing:
    if workspace.imputing is None:
        assert isinstance(workspace.request, Clean | Impute)
        settings = workspace.request.settings.for_imputer()
        workspace.imputing = Imputing(snapshot.prepared.context(mined.rules, settings, snapshot.models))
    return workspace.imputing


def _snapshot_of_sources(request: Clean, workspace: Workspace) -> SnapshotResult:
    config, progress = reading_config(request), workspace.progress
    assert workspace.output  # which is now locked, or refused, before anything is read
    with progress.stage("Reading files"):
        dataset = workspace.dataset or read_dataset(request.sources, config)
        config = with_column_options(config, request.settings, dataset.graph.schema)  # before a store is made
    store = workspace.store(create=True)
    with store.replacing_at_once():  # until the end of this block, the models to reuse are only in memory
        loaded = clean_input.load_for_clean(store, request, config, dataset, progress)
        # Large sources are let go during the run, and read again from the store for the export.
        workspace.sources = dataset.sources if loaded.is_as_read and dataset.graph.cells <= BULK_CELLS else None
        del dataset
        prepared, rules, models = clean_input.prepare_clean(store, request, loaded, progress)
    notes = list(loaded.notes)
    if loaded.keeps_runs:
        notes.append("Only the new rows were filled. The others are as earlier runs left them.")
    if reviewed := count_reviews(store):
        notes.append(f"{reviewed:,} cells stay as they were decided in a review, and are not counted as holes.")
    return SnapshotResult(Run.start(request.settings.for_imputer().as_json()), prepared, rules, models, notes)


def _snapshot_of_store(request: Clean | Impute | Mine, workspace: Workspace) -> SnapshotResult:
    options = Filling() if isinstance(request, Mine) else request.settings
    scope = Scope(request.labels, request.properties) if isinstance(request, Impute) else Scope()
    config, store, run = named_config(request), workspace.store(), Run.start(options.for_imputer().as_json())
    prepared = prepare_graph(store, config, workspace.progress, options, scope, revisit=_revisit(request, store))
    if not isinstance(request, Mine):
        sizing.check_filling(prepared.snapshot, options)
    return SnapshotResult(run, prepared, read_rules(store), read_models(store) if options.reuse else None, [])


def _revisit(request: Clean | Impute | Mine, store: Store) -> Revisit | None:
    """A graph that graphmend did not load, and so has no catalog, keeps the values that still hold."""
    if isinstance(request, Mine):
        return None
    if request.settings.reuse:
        return Revisit.OUTDATED
    return clean_input.revisit_for(request) if isinstance(request, Clean) and find_catalog(store) else Revisit.UNFILLED


def _mine(request: Mine, workspace: Workspace, snapshot: SnapshotResult) -> MineResult:
    options = MiningOptions(request.min_share, request.max_premises, request.budget, request.max_rules)
    mined = mine_rules(snapshot.prepared, snapshot.rules, options, workspace.progress)
    return MineResult(mined.rules, True, mined.notes, [])


def _mine_and_plan(request: Clean | Impute, workspace: Workspace, snapshot: SnapshotResult) -> MineResult:
    """`clean` mines anew, and `impute` only where no rules are stored."""
    if request.settings.reuse or (isinstance(request, Impute) and has_mined(snapshot.rules)):
        log.info("Using the %d stored rules", len(snapshot.rules))
        result = MineResult(snapshot.rules, False, [], [])
    else:
        mined = mine_rules(snapshot.prepared, snapshot.rules, progress=workspace.progress)
        result = MineResult(mined.rules, True, mined.notes, [])
    with workspace.progress.stage("Planning"):
        return result._replace(plan=plan_of(imputing_of(workspace, snapshot, result)))


def _decide(workspace: Workspace, results: Results) -> Imputed:
    with workspace.progress.stage("Validating"):
        imputing = imputing_of(workspace, results[SNAPSHOT], results[MINE])
        imputed = decide_all(imputing, results[MINE].plan, results)
    workspace.imputing = None
    return imputed


def _write(request: Clean | Impute, workspace: Workspace, results: Results) -> Outcome:
    snapshot, mined, store, progress = results[SNAPSHOT], results[MINE], workspace.store(), workspace.progress
    give_back(snapshot.prepared.snapshot.cells)
    outcome = finish_run(
        store, request, snapshot.run, snapshot.prepared, mined.rules, results[DECIDE], mined.is_mined_now, progress
    )
    results[DECIDE] = None  # the export needs its memory
    outcome = replace(outcome, notes=snapshot.notes + outcome.notes)
    if workspace.output:
        with progress.stage("Exporting"):
            workspace.output.write(cleaned_files(store, outcome, workspace.sources or stored_sources(store)))
    return outcome
