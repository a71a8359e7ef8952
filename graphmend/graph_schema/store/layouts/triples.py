"""A graph that graphmend loaded from triples: one table of nodes, of which each class has its own properties."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.graph_schema.model.vocabulary import CLASSES, RESOURCE, URI
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.labels import EXPECTED_SHARE
from graphmend.graph_schema.store.layouts.interface import GraphAsRead
from graphmend.graph_schema.store.layouts.loaded.layout import LoadedLayout


class TriplesLayout(LoadedLayout):
    def read_graph(self, store: Store) -> GraphAsRead:
        """A property that no node of a class has is no cell of that class."""
        snapshot, places = super().read_graph(store)
        foreign = {}
        for name in self.schema.tables[RESOURCE].properties:
            holes = snapshot.holes(field := Field(RESOURCE, name))
            foreign[field] = holes[_share_in_class(snapshot, field)[holes] == 0]
        facts = store.read_triples(self.schema).filter(~pl.col("is_added")).select(FACT).unique(maintain_order=True)
        return GraphAsRead(replace(snapshot.marking(CellState.UNUSABLE, foreign), facts=facts), places)

    def unexpected(self, snapshot: Snapshot, field: Field) -> Positions:
        if field.label != RESOURCE:
            return super().unexpected(snapshot, field)
        holes = snapshot.holes(field)
        return holes[_share_in_class(snapshot, field)[holes] <= EXPECTED_SHARE]

    def takes_any_value(self, field: Field) -> bool:
        return field not in (Field(RESOURCE, URI), Field(RESOURCE, CLASSES))


def _share_in_class(snapshot: Snapshot, field: Field) -> NDArray[np.float64]:
    """For each node: how many of those with the same classes have the property."""
    frame = snapshot.frames[RESOURCE]
    known = pl.DataFrame({"has": snapshot.values(field).is_not_null()})
    grouped = known.with_columns(classes=frame[CLASSES] if CLASSES in frame.columns else pl.lit(""))
    return grouped.select(pl.col("has").mean().over("classes")).to_series().to_numpy()
