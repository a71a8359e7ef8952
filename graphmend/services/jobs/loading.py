"""Putting sources into a store, or bringing one up to date with them."""

import logging
from contextlib import nullcontext
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import (
    Catalog,
    create_graph,
    find_catalog,
    grow_graph,
    read_layouts,
    read_set_aside,
    read_sources,
    save_config,
)
from graphmend.graph_schema.store.journal.changes.remaking import remake_links
from graphmend.graph_schema.store.journal.reviews import count_reviews
from graphmend.graph_schema.store.journal.rules import chosen_link_rules, read_rules, save_rules
from graphmend.loaders.changes.growth import is_alike, last_earlier_rows
from graphmend.loaders.changes.set_aside import SetAside
from graphmend.loaders.changes.summary import SourceChanges, TableChanges, describe_changes
from graphmend.loaders.changes.tables import are_related, match_tables
from graphmend.loaders.dataset import Dataset, restore_dataset
from graphmend.rule_miner import mining
from graphmend.services.jobs import sizing
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.returning import bring_back_decisions
from graphmend.services.jobs.updating import update_store
from graphmend.services.merges.layer import beneath_merges

log = logging.getLogger(__name__)


class Loaded(Enum):
    ALL = auto()
    NEW_ROWS = auto()
    """The files had only gained rows at their ends."""
    CHANGES = auto()
    NOTHING = auto()
    """The store held this very input already."""


class LoadResult(NamedTuple):
    loaded: Loaded
    changes: SourceChanges = SourceChanges()

    @property
    def notes(self) -> list[str]:
        return describe_changes(self.changes)


def load_dataset(
    store: Store,
    dataset: Dataset,
    config: Config,
    *,
    replace: bool = False,
    is_result: bool = False,
    progress: Progress = SILENT,
) -> LoadResult:
    """`replace` drops all that the store holds of other input, but for users' own rules.

    A store that `is_result` of an earlier `clean` gives way to unrelated data unasked, unless it holds decisions.
    """
    with progress.stage("Loading"), store.replacing_at_once():
        sizing.check_loading(dataset.graph)
        store.recover()
        catalog, digest, rules, link_rules = find_catalog(store), dataset.digest, [], []
        if catalog and (catalog.digest == digest or not replace):
            with nullcontext() if catalog.digest == digest else beneath_merges(store):
                if result := _bring_up_to_date(store, catalog, dataset, config, digest):
                    if result.loaded is not Loaded.NOTHING:
                        remake_links(store, dataset.graph)
                    returned = bring_back_decisions(store, dataset.graph, digest)
                    changes = msgspec.structs.replace(result.changes, returned_decisions=returned)
                    return LoadResult(result.loaded, changes)
            decisions = count_reviews(store) + SetAside.from_json(read_set_aside(store)).count
            if decisions or not is_result:
                raise StoreError(
                    f"{store.location} holds other data, which has next to no rows in common with this input. Use "
                    "another store, or pass --replace to drop that data with its imputations and "
                    f"{decisions:,} review decision{'s' * (decisions != 1)}."
                )
        if catalog:
            log.info("Replacing what the store holds")
            rules = mining.refitted(EncodedGraph(dataset.graph), read_rules(store))
            link_rules = chosen_link_rules(store)
            store.drop_graph(catalog.schema)
        create_graph(store, dataset.graph, config, digest, [source.stored() for source in dataset.sources])
        # A server also holds the rules of a replacement that was cut short.
        save_rules(store, [*(rules or mining.refitted(EncodedGraph(dataset.graph), read_rules(store))), *link_rules])
        store.release_memory(dataset.graph.cells)
        return LoadResult(Loaded.ALL)


def holds_as_read(store: Store, dataset: Dataset) -> bool:
    """Whether the store, which has loaded these files, reads them as the dataset does. Decided cells may differ."""
    return read_layouts(store) == {source.name: source.stored().layout for source in dataset.sources}


def _bring_up_to_date(store: Store, catalog: Catalog, new: Dataset, config: Config, digest: str) -> LoadResult | None:
    """None, if the data is unrelated."""
    if catalog.digest == digest:
        log.info("The store holds this input already")
        save_config(store, config)
        return LoadResult(Loaded.NOTHING)
    earlier = read_sources(store)
    if is_alike(catalog.schema, new.graph.schema) and (last := last_earlier_rows(new, earlier)):
        log.info("The files have only gained rows at their ends")
        grown = [stored for source in new.sources if (stored := source.stored()) not in earlier]
        grow_graph(store, new.graph, last, catalog, config, digest, grown)
        added = {label: int((frame[ROW] > last[label]).sum()) for label, frame in new.graph.frames.items()}
        tables = tuple(TableChanges(label, added=count) for label, count in added.items() if count)
        return LoadResult(Loaded.NEW_ROWS, SourceChanges(tables))
    old = restore_dataset(earlier, catalog.schema)
    matches = match_tables(old, new)
    for label, match in matches.items():
        log.info("Of the %d rows of %s, %d are in %s", len(match.positions), label, len(match.rows), match.label)
    if not are_related(old, new, matches):
        return None
    return LoadResult(Loaded.CHANGES, update_store(store, catalog, old, new, matches, config, digest))
