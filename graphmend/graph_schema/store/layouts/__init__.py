"""How tables lie in a graph: as graphmend loaded them, or as the graph's owner made them."""

from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.layouts.guest.layout import GuestLayout
from graphmend.graph_schema.store.layouts.interface import GraphLayout
from graphmend.graph_schema.store.layouts.loaded.layout import LoadedLayout
from graphmend.graph_schema.store.layouts.triples import TriplesLayout

__all__ = ["GraphLayout", "layout_of"]


def layout_of(schema: Schema) -> GraphLayout:
    if schema.vocabulary:
        return TriplesLayout(schema)
    return GuestLayout(schema) if any(table.guest for table in schema.tables.values()) else LoadedLayout(schema)
