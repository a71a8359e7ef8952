"""Reading a store into the snapshot that a run works on."""

from collections.abc import Collection
from functools import partial

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.placeholders import emptied_cells, without_placeholders
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.duplicates import is_merged
from graphmend.graph_schema.store.journal.snapshots import NEEDED, corrections_in, read_with_journal
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.jobs import sizing
from graphmend.services.jobs.configuration import with_column_options
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import NEED_MINING, Filling
from graphmend.services.jobs.rule_search import frequent_shapes_in
from graphmend.services.jobs.scope import Scope
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.findings import CHECKED, Revisit, recheck


def prepare_graph(
    store: Store,
    config: Config | None = None,
    progress: Progress = SILENT,
    columns: Filling | None = None,
    scope: Scope | None = None,
    *,
    revisit: Revisit | None = None,
    kinds: Collection[Kind] = (Kind.HOLES,),
) -> PreparedGraph:
    """Without a `config`, the one that the graph was loaded with applies. A run must say what to `revisit`."""
    revisit = revisit if Kind.HOLES in kinds else None
    with progress.stage("Reading the graph"):
        catalog = read_catalog(store)
        schema, config = catalog.schema, config or catalog.config
        config.check_names(schema)
        config = with_column_options(config, columns, schema) if columns else config
        layout = layout_of(schema)
        sizing.check_reading(layout.count_cells(store))
        with_open = revisit in (Revisit.OUTDATED, Revisit.UNFILLED)
        read, stored, changes = read_with_journal(store, schema, CHECKED if revisit else NEEDED, with_open=with_open)
        snapshot, notes = without_placeholders(read, config)
        placeholders, corrections = emptied_cells(read, snapshot), corrections_in(snapshot, stored, changes)
        scope, findings = scope or Scope(), None
        if revisit:
            snapshot, findings = recheck(store, snapshot, stored, config, revisit, scope.fields(schema))
        del stored, read
        snapshot, only_new = scope.narrowed(snapshot, config), revisit is Revisit.OUTDATED
        # Where nothing will be mined, counting in memory is quicker. And the store lacks the rows that are merged.
        in_memory = only_new or is_merged(store)
        shapes = []
        if any(kind in NEED_MINING for kind in kinds):
            count = partial(count_in_snapshot, snapshot)
            shapes = frequent_shapes(schema, count) if in_memory else frequent_shapes_in(store, schema)
        prepared = PreparedGraph(snapshot, shapes, config, notes, findings, changes, placeholders, corrections)
        store.release_memory(snapshot.cells)
        return prepared
