"""Whole jobs, made of the stages, in one process."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.capacity import BULK_CELLS
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.rule import RuleRecord
from graphmend.graph_schema.schema import Field, Schema
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.catalog import find_catalog, read_catalog, read_sources
from graphmend.graph_schema.store.models import read_models, save_models
from graphmend.graph_schema.store.provenance import (
    Run,
    has_reviews,
    live_runs,
    read_decisions,
    settings_in_force,
    undo_run,
)
from graphmend.graph_schema.store.reviews import count_reviews, credited
from graphmend.graph_schema.store.rules import read_rules, save_rules
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.measures import Measured
from graphmend.imputer.memory import Models
from graphmend.imputer.settings import Settings
from graphmend.loaders.dataset import Dataset, read_dataset, tables_of
from graphmend.loaders.export import export_source
from graphmend.loaders.locations import local_paths
from graphmend.loaders.sources import Source
from graphmend.rule_miner import mining
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services import sizing, stages
from graphmend.services.options import CleanRequest
from graphmend.services.output import OutputFolder
from graphmend.services.progress import SILENT, Progress
from graphmend.services.report import render_report
from graphmend.services.tables import IMPUTATION_COLUMNS, imputations_csv, spelled

SHOWN = ["key", *IMPUTATION_COLUMNS[3:], "proposed"]
"""What the summary, the report and the files show of a decision, besides its cell."""


@dataclass(frozen=True)
class Outcome:
    run: Run
    settings: Settings
    frozen: stages.Frozen
    rules: list[RuleRecord]
    decisions: pl.DataFrame
    """As the store holds them, so without any cell that someone filled while the run worked."""
    measures: dict[Field, Measured]
    notes: list[str]


class Prepared(NamedTuple):
    """What a run reads from the store before it starts."""

    frozen: stages.Frozen
    rules: list[RuleRecord]
    models: Models | None
    """Those to reuse."""


class Ready(NamedTuple):
    """A store that holds the input of `clean`."""

    rules: list[RuleRecord]
    models: Models
    """With the rules, what a reusing run found in the store."""
    keeps_runs: bool


def clean(request: CleanRequest, progress: Progress = SILENT, dataset: Dataset | None = None) -> Outcome:
    """Load, mine, impute and export. Unless it reuses, the result does not depend on earlier runs."""
    with OutputFolder(request.out, request.location, local_paths(request.sources)) as output:
        with progress.stage("Reading files"):
            dataset = dataset or read_dataset(request.sources, request.config)
            request.columns.applied_to(request.config, dataset.graph.schema)  # refuse a mistake before making a store
        with open_store(request.location, create=True) as store:
            loaded, notes = load_for_clean(store, request, dataset, progress), list(dataset.notes)
            # Large sources are let go during the run, and read again from the store for the export.
            sources = dataset.sources if dataset.graph.cells <= BULK_CELLS else None
            del dataset
            frozen, rules, models = prepare_clean(store, request, loaded, progress)
            if not request.reuse:
                rules = mine(store, frozen, progress=progress).rules
            if loaded.keeps_runs:
                notes.append("Only the new rows were filled. The others are as earlier runs left them.")
            if reviewed := count_reviews(store):
                notes.append(f"{reviewed:,} cells stay as they were decided in a review, and are not counted as holes.")
            outcome = impute(store, frozen, rules, request.settings, progress, notes, models)
            with progress.stage("Exporting"):
                output.write(cleaned_files(store, outcome, sources or stored_sources(store)))
    return outcome


def load_for_clean(store: Store, request: CleanRequest, dataset: Dataset, progress: Progress = SILENT) -> Ready:
    """Earlier runs are undone, unless a reusing run with their settings finds only more rows."""
    sizing.check_filling(dataset.graph, request.settings)
    config, catalog = request.columns.applied_to(request.config, dataset.graph.schema), find_catalog(store)
    # The store in the output folder is a result like the files, until people have put work into it.
    replace = request.replace or not (request.store or (catalog and has_reviews(store)))
    rules, models = (read_rules(store), read_models(store)) if request.reuse and catalog else ([], {})
    if request.reuse:  # refuse the models while the store still holds what they fit
        Manifest.check_fit(stages.Frozen(dataset.graph, [], config).context(rules, request.settings, models))
    grow = not request.replace and (request.reuse or not replace)
    loaded = stages.load(store, dataset, config, replace=replace, grow=grow, progress=progress)
    is_as_before = catalog and catalog.config == config and settings_in_force(store) == {request.settings.as_json()}
    keeps_runs = bool(request.reuse and loaded is stages.Loaded.NEW_ROWS and is_as_before)
    for run in [] if keeps_runs else reversed(live_runs(store)):
        undo_run(store, dataset.graph.schema, run)
    return Ready(rules, models, keeps_runs)


def prepare_clean(store: Store, request: CleanRequest, loaded: Ready, progress: Progress = SILENT) -> Prepared:
    frozen = stages.freeze(store, progress=progress, only_new=loaded.keeps_runs)
    if not request.reuse:
        return Prepared(frozen, read_rules(store), None)
    if loaded.keeps_runs:
        return Prepared(frozen, loaded.rules, loaded.models)
    save_rules(store, rules := mining.remeasured(frozen.graph, loaded.rules))
    save_models(store, loaded.models)
    return Prepared(frozen, rules, loaded.models)


def cleaned_files(store: Store, outcome: Outcome, sources: list[Source]) -> dict[str, bytes]:
    schema, decisions = outcome.frozen.snapshot.schema, outcome.decisions
    if has_reviews(store) or len(live_runs(store)) > 1:
        decisions = credited(read_decisions(store, schema, SHOWN))
    return exported_tables(store, schema, sources) | {
        "imputations.csv": imputations_csv(spelled(decisions, tables_of(sources), ["value"])),
        "report.html": render_report(outcome).encode(),
    }


def mine(
    store: Store, frozen: stages.Frozen, options: MiningOptions | None = None, progress: Progress = SILENT
) -> stages.Mined:
    mined = stages.mine(frozen, read_rules(store), options, progress)
    save_rules(store, mined.rules)
    return mined


def impute(
    store: Store,
    frozen: stages.Frozen,
    rules: list[RuleRecord],
    settings: Settings,
    progress: Progress = SILENT,
    notes: list[str] | None = None,
    models: Models | None = None,
) -> Outcome:
    run = Run.start(settings.as_json())
    imputed = stages.impute(frozen, rules, settings, progress, models)
    stages.write(store, frozen, imputed, run, progress)
    measures = imputed.measures
    del imputed
    decisions = read_decisions(store, frozen.snapshot.schema, SHOWN, run=run.id)
    store.release_memory(frozen.snapshot.cells)
    return Outcome(run, settings, frozen, rules, decisions, measures, notes or [])


def export(store: Store, out: Path) -> list[str]:
    if read_catalog(store).schema.is_guest:
        raise StoreError(
            f"graphmend did not load {store.location}, so it has no files to export. Use `graphmend query`."
        )
    with OutputFolder(out, store.location) as output:
        files = exported_tables(store, read_catalog(store).schema, stored_sources(store))
        output.write(files)
    return list(files)


def stored_sources(store: Store) -> list[Source]:
    return [Source.restore(stored) for stored in read_sources(store)]


def exported_tables(store: Store, schema: Schema, sources: list[Source]) -> dict[str, bytes]:
    files = {}
    for source in sources:
        frames = {label: store.read_table(schema.tables[label]) for label in tables_of([source])}
        for label, (_, misfits) in frames.items():
            for name, rows in misfits.items():
                raise StoreError(
                    f"{label}.{name} is {schema.type_of(Field(label, name))} in its file, but the graph now holds "
                    f"another type in row {rows[0]}. Correct that value in the graph."
                )
        store.release_memory(sum(frame.height * frame.width for frame, _ in frames.values()))
        files[f"tables/{source.name}"] = export_source(source, {label: frame for label, (frame, _) in frames.items()})
    return files
