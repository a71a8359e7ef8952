"""Reading a graph for a command that is no run: all of it if that fits in memory, and otherwise a part at a time."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.records import count_changes
from graphmend.graph_schema.store.journal.provenance import count_holes
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.services.jobs import link_parts, sizing
from graphmend.services.jobs.excerpts import Gathering, excerpt_of_part
from graphmend.services.jobs.fitting import split_if_too_large
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.reading import Reading, read_prepared, with_shapes
from graphmend.services.jobs.request import IN_STRIPES, Filling
from graphmend.services.prepared_graph import PreparedGraph


class Viewing:
    def __init__(
        self,
        store: Store,
        config: Config | None = None,
        progress: Progress = SILENT,
        filling: Filling | None = None,
        hidden_share: float = 0,
    ) -> None:
        """A command that hides a share of the cells, and fills them again, needs room for that."""
        self._store, self._reading, self._progress = store, Reading.of(store, config, filling), progress
        self._split = split_if_too_large(store, self._reading, self._reading.schema.tables, filling, (), hidden_share)

    def stripes(self) -> Iterator[PreparedGraph]:
        """Each row is the own of one of them."""
        store, split = self._store, self._split
        for part in range(split.stripes if split else 1):
            with self._progress.stage("Reading the graph"):
                excerpt = excerpt_of_part(store, split, part) if split else None
                prepared = read_prepared(store, self._reading, excerpt)
            yield with_shapes(store, prepared, IN_STRIPES)

    def sample(self) -> PreparedGraph:
        return next(self.stripes())

    def sample_of_links(self, sample: PreparedGraph) -> PreparedGraph:
        """A stripe lacks the paths between its links."""
        if (split := self._split) is None:
            return sample
        beside = sizing.load_of(self._reading.schema, 0, 0, None)
        search = next(link_parts.plan_searches(self._store, split, sample.snapshot, beside), None)
        if search is None:
            return sample
        return read_prepared(self._store, self._reading, link_parts.excerpt_of_search(self._store, split, search))

    def excerpt_with(self, cells: pl.DataFrame) -> Excerpt | None:
        """Each cell has a `label`, a `property`, and as text the address that it is `at`. None is all of the graph."""
        if self._split is None:
            return None
        layout, gathering = layout_of(self._reading.schema), Gathering(self._store, self._split, steps=1)
        for (label,), part in cells.group_by("label"):
            named = part.select(key="at", row=pl.col("at").cast(pl.Int64, strict=False))
            located = layout.cells(self._store, Field(label, part["property"][0])).locate(named)
            gathering.add({label: located["place"].drop_nulls().unique()})
        return gathering.excerpt({}, {})


def check_page_fits(store: Store, schema: Schema) -> None:
    """The review page cannot go by parts: it searches the whole graph, and tests typed values against it."""
    cells = layout_of(schema).count_cells(store)
    sizing.check_review_page(cells, sum(count_holes(store).values()) + count_changes(store))


def notes_on_sample(sample: PreparedGraph) -> list[str]:
    snapshot = sample.snapshot
    cut = [
        f"{len(snapshot.frames[of]):,} of {size:,} in {of}"
        for of, size in snapshot.sizes.items()
        if snapshot.share(of) < 1
    ]
    if not cut:
        return []
    return [f"The graph does not fit in memory, so these figures are from some of its rows: {'; '.join(cut)}."]
