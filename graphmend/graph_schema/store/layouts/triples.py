"""A graph that graphmend loaded from triples: one table of nodes, of which each class has its own properties."""

from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.classes import share_in_class, without_foreign_cells
from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.model.vocabulary import CLASSES, RELATED, RESOURCE, URI
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.labels import EXPECTED_SHARE
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, Places
from graphmend.graph_schema.store.layouts.loaded.layout import LoadedLayout


class TriplesLayout(LoadedLayout):
    def read_graph(self, store: Store, places: Places | None = None) -> GraphAsRead:
        """With `places`, only the nodes that it has under `RELATED` come with their relationships."""
        rows, starts = (
            (places.get(RESOURCE), places.get(RELATED, pl.Series(dtype=pl.Int64))) if places else (None, None)
        )
        snapshot, places = super().read_graph(store, places)
        facts = store.read_triples(self.schema, rows, starts).filter(~pl.col("is_added")).select(FACT)
        return GraphAsRead(replace(without_foreign_cells(snapshot), facts=facts.unique(maintain_order=True)), places)

    def unexpected(self, snapshot: Snapshot, field: Field) -> Positions:
        if field.label != RESOURCE:
            return super().unexpected(snapshot, field)
        holes = snapshot.holes(field)
        return holes[share_in_class(snapshot, field)[holes] <= EXPECTED_SHARE]

    def only_writable(self, snapshot: Snapshot, decisions: pl.DataFrame) -> pl.DataFrame:
        return decisions.filter((pl.col("label") != RESOURCE) | ~pl.col("property").is_in([URI, CLASSES]))

    def takes_any_value(self, field: Field) -> bool:
        return field not in (Field(RESOURCE, URI), Field(RESOURCE, CLASSES))
