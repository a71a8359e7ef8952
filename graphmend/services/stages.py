"""The stages of a run, as every interface calls them. Only `write` changes a value."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path

import msgspec

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.placeholders import without_placeholders
from graphmend.graph_schema.profile import Profile, profile
from graphmend.graph_schema.rule import RuleRecord
from graphmend.graph_schema.shape import Shape
from graphmend.graph_schema.snapshot import Snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import (
    create_graph,
    find_catalog,
    grow_graph,
    read_catalog,
    read_sources,
    save_config,
)
from graphmend.graph_schema.store.guest.decisions import as_guest
from graphmend.graph_schema.store.guest.history import tidy
from graphmend.graph_schema.store.models import save_models
from graphmend.graph_schema.store.patterns import count_in_snapshot, count_matches
from graphmend.graph_schema.store.provenance import Run, write_decisions
from graphmend.graph_schema.store.rules import cite_rules, read_rules, save_rules
from graphmend.graph_schema.store.snapshots import count_cells, read_snapshot, with_reviews, with_seen_holes
from graphmend.imputer.context import Context
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.memory import Models
from graphmend.imputer.scheduling import Schedule
from graphmend.imputer.settings import Settings
from graphmend.loaders.dataset import Dataset
from graphmend.loaders.growth import is_alike, last_earlier_rows
from graphmend.rule_miner import mining
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.patterns import frequent_shapes
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.services import sizing
from graphmend.services.earlier_load import holds_same_files
from graphmend.services.options import ColumnOptions
from graphmend.services.progress import SILENT, Progress
from graphmend.services.scope import Scope


@dataclass(frozen=True)
class Frozen:
    """All that mining and imputing need from the store."""

    snapshot: Snapshot
    shapes: list[Shape]
    config: Config
    notes: tuple[str, ...] = ()
    """The placeholders that were taken out of the snapshot."""

    @classmethod
    def of(cls, snapshot: Snapshot, config: Config) -> "Frozen":
        """For a graph that is in no store."""
        snapshot, notes = without_placeholders(snapshot, config)
        return cls(snapshot, frequent_shapes(snapshot.schema, partial(count_in_snapshot, snapshot)), config, notes)

    @cached_property
    def graph(self) -> EncodedGraph:
        return EncodedGraph(self.snapshot)

    @cached_property
    def profile(self) -> Profile:
        return profile(self.snapshot, self.config)

    def context(self, rules: list[RuleRecord], settings: Settings, models: Models | None = None) -> Context:
        return Context(self.graph, self.profile, self.shapes, rules, self.config, settings, models)

    def save(self, folder: Path) -> None:
        self.snapshot.save(folder)
        (folder / "frozen.json").write_bytes(msgspec.json.encode((self.shapes, self.config, self.notes)))

    @classmethod
    def open(cls, folder: Path) -> "Frozen":
        kinds = tuple[list[Shape], Config, tuple[str, ...]]
        return cls(Snapshot.open(folder), *msgspec.json.decode((folder / "frozen.json").read_bytes(), type=kinds))


@dataclass(frozen=True)
class Mined:
    rules: list[RuleRecord]
    notes: list[str]
    """What was not searched."""


class Loaded(Enum):
    ALL = auto()
    NEW_ROWS = auto()
    NOTHING = auto()
    """The store held this very input already."""
    EARLIER_READING = auto()
    """It held the same files, as another version read them."""


def load(
    store: Store,
    dataset: Dataset,
    config: Config,
    *,
    replace: bool = False,
    grow: bool = True,
    progress: Progress = SILENT,
) -> Loaded:
    """With `grow`, files that only have more rows are added to what the store holds.

    Users' own rules outlive a replacement.
    """
    with progress.stage("Loading"), store.replacing_at_once():
        sizing.check_loading(dataset.graph)
        store.recover()
        catalog, digest, rules = find_catalog(store), dataset.digest, []
        sources = [source.stored() for source in dataset.sources]
        if catalog and catalog.digest == digest:
            save_config(store, config)
            return Loaded.NOTHING
        earlier = read_sources(store) if grow and catalog and is_alike(catalog.schema, dataset.graph.schema) else []
        if last := last_earlier_rows(dataset, earlier):
            grow_graph(store, dataset.graph, last, config, digest, [new for new in sources if new not in earlier])
            return Loaded.NEW_ROWS
        if catalog:
            if not replace and holds_same_files(store, catalog, sources, config):
                save_config(store, config)
                return Loaded.EARLIER_READING
            if not replace:
                raise StoreError(
                    f"{store.location} holds other data. Use another store, or pass --replace to drop that data "
                    "with its imputations."
                )
            rules = mining.refitted(EncodedGraph(dataset.graph), read_rules(store))
            store.drop_graph(catalog.schema)
        create_graph(store, dataset.graph, config, digest, sources)
        save_rules(store, rules)
        return Loaded.ALL


def freeze(
    store: Store,
    config: Config | None = None,
    progress: Progress = SILENT,
    columns: ColumnOptions | None = None,
    scope: Scope | None = None,
    *,
    only_new: bool = False,
    keep_placeholders: bool = False,
) -> Frozen:
    """Without a `config`, the one that the graph was loaded with applies. `only_new` leaves out earlier runs' holes."""
    with progress.stage("Reading the graph"):
        catalog = read_catalog(store)
        schema, config = catalog.schema, config or catalog.config
        config.check_names(schema)
        config = columns.applied_to(config, schema) if columns else config
        sizing.check_reading(count_cells(store, schema))
        snapshot = with_reviews(store, read_snapshot(store, schema))
        snapshot, notes = (snapshot, ()) if keep_placeholders else without_placeholders(snapshot, config)
        snapshot = (scope or Scope()).narrowed(snapshot, config)
        in_memory = schema.is_guest or only_new  # which is quicker, where nothing will be mined
        count = partial(count_in_snapshot, snapshot) if in_memory else partial(count_matches, store, schema)
        frozen = Frozen(
            with_seen_holes(store, snapshot) if only_new else snapshot, frequent_shapes(schema, count), config, notes
        )
        store.release_memory(snapshot.cells)
        return frozen


def mine(
    frozen: Frozen, stored: list[RuleRecord], options: MiningOptions | None = None, progress: Progress = SILENT
) -> Mined:
    with progress.stage("Mining rules", len(frozen.snapshot.frames)) as advance:
        search = Search(frozen.graph, frozen.profile, frozen.shapes, frozen.config, options or MiningOptions())
        return Mined(mining.mine(search, stored, advance), search.notes)


def impute(
    frozen: Frozen,
    rules: list[RuleRecord],
    settings: Settings,
    progress: Progress = SILENT,
    models: Models | None = None,
) -> Imputed:
    """Given the `models` of an earlier run, it fits only what those lack."""
    imputing = Imputing(frozen.context(rules, settings, models))
    with progress.stage("Filling holes", len(imputing.fields)) as advance:
        imputed = Schedule(imputing, advance).run()
    del imputing
    give_back(frozen.snapshot.cells)
    return imputed


def write(
    store: Store,
    frozen: Frozen,
    imputed: Imputed,
    run: Run,
    progress: Progress = SILENT,
    *,
    apply: bool = False,
    link: bool = False,
) -> None:
    """A graph that graphmend did not load gets values only with `apply`, and evidence links only with `link`."""
    with progress.stage("Writing") as advance:
        snapshot, decisions = frozen.snapshot, imputed.decisions
        if snapshot.schema.is_guest:
            tidy(store, snapshot)
            decisions = as_guest(snapshot, decisions, apply=apply)
        cite_rules(store, imputed.cited)
        write_decisions(store, snapshot.schema, run, decisions, link=link, on_batch=advance)
        if imputed.models:
            save_models(store, imputed.models)
