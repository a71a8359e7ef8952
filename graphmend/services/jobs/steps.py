"""What each step of `step_graph.py` does. Each can be repeated, and only `write` and `save` store what a run found."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmend.graph_schema.capacity import BULK_CELLS
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.changes.duplicates import is_merged
from graphmend.graph_schema.store.journal.models import read_models
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.graph_schema.store.journal.reviews import count_reviews
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.loaders.dataset import read_dataset
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services.jobs import clean_input, part_steps
from graphmend.services.jobs.configuration import named_config, reading_config, with_column_options
from graphmend.services.jobs.find_steps import evidence_for_holes, evidence_for_rules, find
from graphmend.services.jobs.finish_step import finish
from graphmend.services.jobs.first_reading import read_for_run
from graphmend.services.jobs.label_steps import decide_all, fields_for, plan_of
from graphmend.services.jobs.load_step import load_sources
from graphmend.services.jobs.request import NEED_MINING, Clean, Filling, Impute, Load, Mine
from graphmend.services.jobs.results import MineResult, Results, SnapshotResult
from graphmend.services.jobs.rule_search import counted_in_store, mine_rules
from graphmend.services.jobs.step_graph import DECIDE, FINDING, MINE, PLAN, SNAPSHOT, WRITE, Stage, Step, assessing
from graphmend.services.jobs.viewing import Viewing
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.jobs.write_step import write
from graphmend.services.merges.layer import beneath_merges
from graphmend.services.recheck.findings import Revisit
from graphmend.services.review.corrections import take_corrections

log = logging.getLogger(__name__)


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
            return _rules_for_run(request, workspace, results)
        case Stage.DUPLICATES | Stage.ERRORS | Stage.LINKS, Clean() as request:
            return find(step, request, results, workspace.progress)
        case Stage.HOLES, _:
            return imputing_of(workspace, results).holed_fields
        case Stage.PLAN, _:
            return plan_of(assessed_imputing(step, workspace, results))
        case Stage.DECIDE, _:
            return _decide(workspace, results)
        case Stage.WRITE, Mine() as request:
            return _save_mined(request, workspace, results)
        case Stage.WRITE, (Clean() | Impute()) as request if results[SNAPSHOT].split:
            return part_steps.learn(workspace.store(), request, results, workspace.progress)
        case Stage.WRITE, (Clean() | Impute()) as request:
            return write(request, workspace, results)
        case Stage.READ, _:
            with workspace.progress.stage(f"Reading part {step.part + 1} of {results[WRITE].parts}"):
                return part_steps.read_part(workspace.store(), results[WRITE], step.part)
        case Stage.ASK, (Clean() | Impute()) as request:
            with workspace.progress.stage(f"Cleaning part {step.part + 1} of {results[WRITE].parts}"):
                return part_steps.ask_part(request, results[WRITE], step.part, results[step._replace(stage=Stage.READ)])
        case Stage.SAVE, (Clean() | Impute()) as request:
            prepared, asked = (results[step._replace(stage=stage)] for stage in (Stage.READ, Stage.ASK))
            return part_steps.save_part(workspace.store(), request, results[WRITE], prepared, asked, workspace.progress)
        case Stage.FINISH, (Clean() | Impute()) as request:
            saved = [results[Step(Stage.SAVE, part=part)] for part in range(results[WRITE].parts)]
            return finish(request, workspace, results[WRITE], saved)
    raise AssertionError(f"A {workspace.request.kind} job has no step {step.stage}.")


def imputing_of(workspace: Workspace, results: Results) -> Imputing:
    if workspace.imputing is None:
        assert isinstance(workspace.request, Clean | Impute)
        prepared, settings = evidence_for_holes(workspace.request, results), workspace.request.settings.for_imputer()
        context = prepared.context(results[MINE].rules, settings, results[SNAPSHOT].models)
        if Kind.ERRORS in workspace.request.kinds:
            context = replace(context, doubts=results[FINDING[Kind.ERRORS]].doubts)
        workspace.imputing = Imputing(context)
    return workspace.imputing


def assessed_imputing(step: Step, workspace: Workspace, results: Results) -> Imputing:
    """It knows what the steps that assess have found, as far as this step needs that."""
    imputing = imputing_of(workspace, results)
    imputing.adopt({field: results[assessing(field)] for field in fields_for(step, imputing)})
    return imputing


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
        notes = [*loaded.notes, *_corrections(request, store)]
        (prepared, split, baseline), rules, models = clean_input.prepare_clean(store, request, loaded, progress)
    if loaded.keeps_runs:
        notes.append("Only the new rows were filled. The others are as earlier runs left them.")
    if reviewed := count_reviews(store, of_cells=True):
        notes.append(f"{reviewed:,} cells stay as they were decided in a review.")
    return SnapshotResult(
        Run.start(request.settings.for_imputer().as_json()), prepared, rules, models, notes, split, baseline
    )


def _snapshot_of_store(request: Clean | Impute | Mine, workspace: Workspace) -> SnapshotResult:
    options = Filling() if isinstance(request, Mine) else request.settings
    config, store, run = named_config(request), workspace.store(), Run.start(options.for_imputer().as_json())
    if isinstance(request, Clean) and request.draws and not find_catalog(store):
        raise InputError("graphmend did not load this graph, so --draws has no files to copy. Use Python's draws(m).")
    notes = _corrections(request, store) if isinstance(request, Clean) else []
    prepared, split, baseline = read_for_run(store, request, config, _revisit(request, store), workspace.progress)
    models = read_models(store) if options.reuse else None
    return SnapshotResult(run, prepared, read_rules(store), models, notes, split, baseline)


def _corrections(request: Clean, store: Store) -> list[str]:
    """They are a person's decisions and no part of the run, so they are made before it reads the graph."""
    if not request.corrected:
        return []
    if not request.apply and not find_catalog(store):
        raise InputError("--corrected writes its values, and graphmend did not load this graph. Add --apply.")
    with beneath_merges(store):
        return take_corrections(store, Path(request.corrected), Viewing(store).excerpt_with)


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
    return MineResult(mined.rules, True, mined.notes)


def _save_mined(request: Mine, workspace: Workspace, results: Results) -> MineResult:
    store = workspace.store()
    mined: MineResult = results[MINE]
    if not is_merged(store):  # or it would lack some of the rows that the rules were mined on
        with workspace.progress.stage("Counting rules"):
            rules = counted_in_store(store, results[SNAPSHOT].prepared, mined.rules, request.min_share)
        mined = MineResult(rules, True, mined.notes)
    save_rules(store, mined.rules)
    return mined


def _rules_for_run(request: Clean | Impute, workspace: Workspace, results: Results) -> MineResult:
    """`clean` mines anew, and `impute` only where no rules are stored."""
    snapshot: SnapshotResult = results[SNAPSHOT]
    is_needed = not request.settings.reuse and any(kind in NEED_MINING for kind in request.kinds)
    if not is_needed or (isinstance(request, Impute) and has_mined(snapshot.rules)):
        log.info("Using the %d stored rules", len(snapshot.rules))
        return MineResult(snapshot.rules, False, [])
    mined = mine_rules(evidence_for_rules(request, results), snapshot.rules, progress=workspace.progress)
    return MineResult(mined.rules, True, mined.notes)


def _decide(workspace: Workspace, results: Results) -> Imputed:
    with workspace.progress.stage("Validating"):
        imputed = decide_all(assessed_imputing(DECIDE, workspace, results), results[PLAN], results)
    workspace.imputing = None
    return imputed
