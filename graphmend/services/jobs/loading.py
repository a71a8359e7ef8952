"""Putting sources into a store."""

from enum import Enum, auto

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import (
    create_graph,
    find_catalog,
    grow_graph,
    read_sources,
    save_config,
)
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.loaders.dataset import Dataset
from graphmend.loaders.growth import is_alike, last_earlier_rows
from graphmend.rule_miner import mining
from graphmend.services.jobs import sizing
from graphmend.services.jobs.earlier_load import holds_same_files
from graphmend.services.jobs.progress import SILENT, Progress


class Loaded(Enum):
    ALL = auto()
    NEW_ROWS = auto()
    NOTHING = auto()
    """The store held this very input already."""
    EARLIER_READING = auto()
    """It held the same files, as another version read them."""


def load_dataset(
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
