"""Reading a store into the snapshot that a run works on."""

from functools import partial

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import (
    read_catalog,
)
from graphmend.graph_schema.store.layouts.loaded.patterns import count_in_snapshot, count_matches
from graphmend.graph_schema.store.layouts.loaded.snapshots import (
    count_cells,
    read_snapshot,
    with_reviews,
    with_seen_holes,
)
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
