"""The `clean` job: from files to files, through a store."""

import dataclasses
from typing import NamedTuple

from graphmend.graph_schema.capacity import BULK_CELLS
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.models import read_models, save_models
from graphmend.graph_schema.store.journal.provenance import Run, settings_in_force
from graphmend.graph_schema.store.journal.reviews import count_reviews
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.models import Models
from graphmend.loaders.dataset import Dataset, read_dataset
from graphmend.loaders.locations import local_paths
from graphmend.rule_miner import mining
from graphmend.services.jobs import filling, sizing, stages
from graphmend.services.jobs.exporting import cleaned_files, stored_sources
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.loading import Loaded, holds_as_read, load_dataset
from graphmend.services.jobs.options import CleanRequest
from graphmend.services.jobs.outcome import Outcome, Prepared
from graphmend.services.jobs.output import OutputFolder
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.reading import freeze
from graphmend.services.jobs.recheck.findings import Revisit


class Ready(NamedTuple):
    """A store that holds the input of `clean`."""

    rules: list[RuleRecord]
    models: Models
    """With the rules, what a reusing run found in the store."""
    keeps_runs: bool
    notes: list[str]
    is_as_read: bool
    """Whether the store has the files as this run read them."""


def clean(request: CleanRequest, progress: Progress = SILENT, dataset: Dataset | None = None) -> Outcome:
    """Load, mine, impute and export. Unless it reuses, the result does not depend on earlier runs."""
    with OutputFolder(request.out, request.location, local_paths(request.sources)) as output:
        with progress.stage("Reading files"):
            dataset = dataset or read_dataset(request.sources, request.config)
            request.columns.applied_to(request.config, dataset.graph.schema)  # refuse a mistake before making a store
        with output.open_store() as store:
            with store.replacing_at_once():  # until the end of this block, the models to reuse are only in memory
                loaded = load_for_clean(store, request, dataset, progress)
                # Large sources are let go during the run, and read again from the store for the export.
                sources = dataset.sources if loaded.is_as_read and dataset.graph.cells <= BULK_CELLS else None
                del dataset
                frozen, rules, models = prepare_clean(store, request, loaded, progress)
            notes = list(loaded.notes)
            if not request.reuse:
                rules = stages.mine(frozen, rules, progress=progress).rules
            if loaded.keeps_runs:
                notes.append("Only the new rows were filled. The others are as earlier runs left them.")
            if reviewed := count_reviews(store):
                notes.append(f"{reviewed:,} cells stay as they were decided in a review, and are not counted as holes.")
            run, wanted = Run.start(request.settings.as_json()), filling.ImputeRequest(settings=request.settings)
            imputed = stages.impute(frozen, rules, request.settings, progress, models)
            outcome = filling.finish(store, wanted, run, frozen, rules, imputed, not request.reuse, progress)
            del imputed
            outcome = dataclasses.replace(outcome, notes=notes + outcome.notes)
            with progress.stage("Exporting"):
                output.write(cleaned_files(store, outcome, sources or stored_sources(store)))
    return outcome


def load_for_clean(store: Store, request: CleanRequest, dataset: Dataset, progress: Progress = SILENT) -> Ready:
    """The run takes the place of earlier ones, unless it reuses, has their settings and finds only more rows."""
    sizing.check_loading(dataset.graph)
    sizing.check_filling(dataset.graph, request.settings)
    store.recover()
    config, catalog = request.columns.applied_to(request.config, dataset.graph.schema), find_catalog(store)
    rules, models = (read_rules(store), read_models(store)) if request.reuse and catalog else ([], {})
    if request.reuse:  # refuse the models while the store still holds what they fit
        Manifest.check_fit(Frozen(dataset.graph, [], config).context(rules, request.settings, models))
    result = load_dataset(
        store, dataset, config, replace=request.replace, is_result=not request.store, progress=progress
    )
    is_as_before = catalog and catalog.config == config and settings_in_force(store) == {request.settings.as_json()}
    keeps_runs = bool(request.reuse and result.loaded is Loaded.NEW_ROWS and is_as_before)
    return Ready(rules, models, keeps_runs, dataset.notes + result.notes, holds_as_read(store, dataset))


def prepare_clean(store: Store, request: CleanRequest, loaded: Ready, progress: Progress = SILENT) -> Prepared:
    frozen = freeze(store, progress=progress, revisit=Revisit.OUTDATED if loaded.keeps_runs else Revisit.ALL)
    if not request.reuse:
        return Prepared(frozen, read_rules(store), None)
    if loaded.keeps_runs:
        return Prepared(frozen, loaded.rules, loaded.models)
    save_rules(store, rules := mining.remeasured(frozen.graph, loaded.rules))
    save_models(store, loaded.models)
    return Prepared(frozen, rules, loaded.models)
