"""Reading a store into the snapshot that a run works on."""

from functools import partial

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.snapshots import read_snapshot, with_answered_holes
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.jobs import sizing
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.options import ColumnOptions
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.scope import Scope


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
        layout = layout_of(schema)
        sizing.check_reading(layout.count_cells(store))
        snapshot = read_snapshot(store, schema)
        snapshot, notes = (snapshot, ()) if keep_placeholders else without_placeholders(snapshot, config)
        snapshot = (scope or Scope()).narrowed(snapshot, config)
        # Where nothing will be mined, counting in memory is quicker.
        count = partial(count_in_snapshot, snapshot) if only_new else partial(layout.count_matches, store, snapshot)
        frozen = Frozen(
            with_answered_holes(store, snapshot) if only_new else snapshot,
            frequent_shapes(schema, count),
            config,
            notes,
        )
        store.release_memory(snapshot.cells)
        return frozen
