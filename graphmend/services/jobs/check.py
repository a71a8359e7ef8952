"""Finding suspect cells in a store or in files."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.reasons import with_suspicions
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.loaders.dataset import read_dataset, tables_of
from graphmend.rule_miner.suspects import find_suspects
from graphmend.services.jobs.exporting import stored_sources
from graphmend.services.jobs.loading import load_dataset
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.tables import spelled


def check_store(store: Store, config: Config | None = None, progress: Progress = SILENT) -> pl.DataFrame:
    """If no rules were mined yet, they are mined for this check and not stored."""
    prepared, rules = prepare_graph(store, config, progress, keep_placeholders=True), read_rules(store)
    if not has_mined(rules):
        rules = mine_rules(prepared, rules, progress=progress).rules
    with progress.stage("Checking"):
        suspects = spelled(
            find_suspects(prepared.graph, prepared.profile, rules),
            tables_of(stored_sources(store)),
            ["value", "expected"],
        )
    suspects = with_suspicions(suspects).select("table", "row", "column", "value", "expected", "reason")
    if layout_of((graph := prepared.snapshot).schema).address == "key":
        keys = {label: graph.frames[label].get_column(table.identity) for label, table in graph.schema.tables.items()}
        named = [str(keys[label][row - 1]) for label, row in suspects.select("table", "row").iter_rows()]
        return suspects.with_columns(key=pl.Series(named, dtype=pl.String))
    return suspects


@contextmanager
def temporary_store(sources: Sequence[str], config: Config, progress: Progress = SILENT) -> Iterator[Store]:
    """Files, in a store that lasts only as long as it is read."""
    dataset = read_dataset(sources, config)
    with tempfile.TemporaryDirectory() as scratch, open_store(f"{scratch}/graph", create=True) as store:
        load_dataset(store, dataset, config, progress=progress)
        yield store
