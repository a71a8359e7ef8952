"""Getting a store ready for a `clean` of sources."""

from typing import NamedTuple

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.models import read_models, save_models
from graphmend.graph_schema.store.journal.provenance import settings_in_force
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.models import Models
from graphmend.loaders.dataset import Dataset
from graphmend.rule_miner import mining
from graphmend.services.jobs import sizing
from graphmend.services.jobs.first_reading import FirstReading, read_for_run
from graphmend.services.jobs.loading import Loaded, holds_as_read, load_dataset
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import Clean
from graphmend.services.jobs.rule_search import counted_in_store
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.findings import Revisit


class LoadedInput(NamedTuple):
    """A store that holds the input of `clean`."""

    rules: list[RuleRecord]
    models: Models
    """With the rules, what a reusing run found in the store."""
    keeps_runs: bool
    notes: list[str]
    is_as_read: bool
    """Whether the store has the files as this run read them."""


def load_for_clean(store: Store, request: Clean, config: Config, dataset: Dataset, progress: Progress) -> LoadedInput:
    """The run takes the place of earlier ones, unless it reuses, has their settings and finds only more rows."""
    sizing.check_loading(dataset.graph)
    if Kind.HOLES in request.kinds:
        sizing.check_smallest_part(sizing.load_of(dataset.graph.schema, dataset.graph.cells, 0, request.settings))
    store.recover()
    settings, catalog = request.settings.for_imputer(), find_catalog(store)
    rules, models = (read_rules(store), read_models(store)) if request.settings.reuse and catalog else ([], {})
    if request.settings.reuse:  # refuse the models while the store still holds what they fit
        Manifest.check_fit(PreparedGraph(dataset.graph, [], config).context(rules, settings, models))
    result = load_dataset(
        store, dataset, config, replace=request.replace, is_result=not request.store, progress=progress
    )
    is_as_before = catalog and catalog.config == config and settings_in_force(store) == {settings.as_json()}
    keeps_runs = bool(request.settings.reuse and result.loaded is Loaded.NEW_ROWS and is_as_before)
    return LoadedInput(rules, models, keeps_runs, dataset.notes + result.notes, holds_as_read(store, dataset))


def revisit_for(request: Clean) -> Revisit:
    """`clean` takes the place of earlier runs. If it only suggests, their values must stay."""
    return Revisit.ALL if Kind.HOLES in request.settings.fix else Revisit.UNFILLED


def prepare_clean(
    store: Store, request: Clean, loaded: LoadedInput, progress: Progress = SILENT
) -> tuple[FirstReading, list[RuleRecord], Models | None]:
    """With the rules to start from, and the models to reuse."""
    revisit = Revisit.OUTDATED if loaded.keeps_runs else revisit_for(request)
    read = read_for_run(store, request, None, revisit, progress)
    if not request.settings.reuse:
        return read, read_rules(store), None
    if loaded.keeps_runs:
        return read, loaded.rules, loaded.models
    if read.split:  # the models need each of their rules, however seldom it holds now
        rules = counted_in_store(store, read.prepared, loaded.rules, least_share=None)
    else:
        rules = mining.remeasured(read.prepared.graph, loaded.rules)
    save_rules(store, rules)
    save_models(store, loaded.models)
    return read, rules, loaded.models
