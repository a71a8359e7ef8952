"""Reading a store, or an excerpt of it, into the snapshot that a run works on."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from msgspec import Struct

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.placeholders import emptied_cells, without_placeholders
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.duplicates import is_merged
from graphmend.graph_schema.store.journal.rules import chosen_link_rules, rule_table
from graphmend.graph_schema.store.journal.snapshots import NEEDED, corrections_in, read_with_journal
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.jobs import sizing
from graphmend.services.jobs.configuration import with_column_options
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import NEED_MINING, Filling
from graphmend.services.jobs.rule_search import frequent_shapes_in
from graphmend.services.jobs.scope import Scope
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.findings import CHECKED, Revisit, recheck


class Reading(Struct, frozen=True):
    """How a run sees a store. All its parts share this."""

    schema: Schema
    config: Config
    scope: Scope = Scope()
    revisit: Revisit | None = None
    """A run that fills holes must have one."""

    @classmethod
    def of(
        cls,
        store: Store,
        config: Config | None = None,
        columns: Filling | None = None,
        as_surveyed: Schema | None = None,
    ) -> "Reading":
        """Without a `config`, the one that the graph was loaded with applies. A guest may have been surveyed before."""
        catalog = read_catalog(store, as_surveyed)
        schema, config = catalog.schema, config or catalog.config
        config.check_names(schema)
        return cls(schema, with_column_options(config, columns, schema) if columns else config)


def prepare_graph(
    store: Store,
    config: Config | None = None,
    progress: Progress = SILENT,
    columns: Filling | None = None,
    *,
    kinds: Collection[Kind] = (Kind.HOLES,),
) -> PreparedGraph:
    """The whole graph, for work that cannot go in parts."""
    with progress.stage("Reading the graph"):
        reading = Reading.of(store, config, columns)
        sizing.check_reading(layout_of(reading.schema).count_cells(store))
        return with_shapes(store, read_prepared(store, reading), kinds)


def read_prepared(store: Store, reading: Reading, excerpt: Excerpt | None = None) -> PreparedGraph:
    """It has no shapes yet."""
    schema, config, revisit = reading.schema, reading.config, reading.revisit
    columns, with_open = CHECKED if revisit else NEEDED, revisit in (Revisit.OUTDATED, Revisit.UNFILLED)
    read, stored, changes, _ = read_with_journal(store, schema, columns, with_open=with_open, excerpt=excerpt)
    snapshot, notes = without_placeholders(read, config)
    placeholders, corrections = emptied_cells(read, snapshot), corrections_in(snapshot, stored, changes)
    findings = None
    if revisit:
        snapshot, findings = recheck(store, snapshot, stored, config, revisit, reading.scope.fields(schema))
    del stored, read
    snapshot = reading.scope.narrowed(snapshot, config)
    store.release_memory(snapshot.cells)
    link_rules = rule_table(chosen_link_rules(store))
    return PreparedGraph(snapshot, [], config, notes, findings, changes, placeholders, corrections, link_rules)


def read_no_rows(store: Store, reading: Reading) -> PreparedGraph:
    """For a step that needs the shape of a run's graph, and none of its data."""
    schema = reading.schema
    return read_prepared(store, reading, Excerpt.without(schema.tables, Reach(store, schema).nowhere))


def with_shapes(
    store: Store, prepared: PreparedGraph, kinds: Collection[Kind], *, by_cypher: bool = False
) -> PreparedGraph:
    """A snapshot of the whole graph holds every match already, so only `mine` asks the store for them again."""
    snapshot, findings = prepared.snapshot, prepared.findings
    if not set(kinds) & set(NEED_MINING):
        return prepared
    # Where nothing will be mined, counting in memory is quicker. And the store lacks the rows that are merged.
    if not by_cypher or (findings and findings.revisit is Revisit.OUTDATED) or is_merged(store):
        return replace(prepared, shapes=frequent_shapes(snapshot.schema, partial(count_in_snapshot, snapshot)))
    return replace(prepared, shapes=frequent_shapes_in(store, snapshot.schema))
