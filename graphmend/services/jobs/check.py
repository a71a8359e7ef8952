"""Finding suspect cells in a store or in files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.settings import Engine, Settings
from graphmend.loaders.dataset import Dataset, tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.jobs.loading import load_dataset
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import Filling
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.jobs.viewing import Viewing
from graphmend.services.kinds.errors import ErrorFinder, suspects_among
from graphmend.services.kinds.finder import Given, Tables, own_cells


def check_store(store: Store, config: Config | None = None, progress: Progress = SILENT) -> pl.DataFrame:
    """What a run would list in repairs.csv, without the cells that are repaired or decided already.

    If no rules were mined yet, they are mined for this check and not stored.
    """
    rules, tables, lines = read_rules(store), tables_of(stored_sources(store)), []
    for part, prepared in enumerate(Viewing(store, config, progress, Filling(engine=Engine.RULES)).stripes()):
        if not (part or has_mined(rules)):
            rules = mine_rules(prepared, rules, progress=progress).rules
        lines.append(_suspects(Given(prepared, rules, Settings(), {}), tables, progress))
        give_back(prepared.snapshot.cells)
    return pl.concat(lines).sort("table", "row", maintain_order=True)


def _suspects(given: Given, tables: Tables, progress: Progress) -> pl.DataFrame:
    finder, prepared, schema = ErrorFinder(), given.prepared, given.prepared.snapshot.schema
    with progress.stage("Checking"):
        found = finder.with_sources(finder.find(given).changes, given, tables)
    found = own_cells(prepared.snapshot, found) if prepared.snapshot.is_excerpt else found
    settled = prepared.changes.filter("is_in_force", IS_MADE | IS_REVIEWED, kind=Kind.ERRORS.value)
    found = suspects_among(found).join(settled, on=["label", "property", "row"], how="anti")
    lines = finder.lines(found, schema, tables).rename({"old": "value", "value": "expected"})
    key = ["key"] * (layout_of(schema).address == "key")
    return lines.select("table", "row", "column", "value", "expected", "reason", *key, "doubt", "confidence")


@contextmanager
def temporary_store(dataset: Dataset, config: Config, progress: Progress = SILENT) -> Iterator[Store]:
    """Files, in a store that lasts only as long as it is read."""
    with tempfile.TemporaryDirectory() as scratch, open_store(f"{scratch}/graph", create=True) as store:
        load_dataset(store, dataset, config, progress=progress)
        yield store
