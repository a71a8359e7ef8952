"""The store interface, its two adapters, and all the Cypher."""

from pathlib import Path

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.passwords import holds_password
from graphmend.graph_schema.store.base import Store

__all__ = ["Store", "is_server", "open_store"]


def is_server(location: str) -> bool:
    return "://" in location or holds_password(location)


def open_store(location: str, *, create: bool = False, read_only: bool = False) -> Store:
    """Open a Neo4j URI, or the embedded store at a path. Each driver is imported only when it is needed."""
    if is_server(location):
        from graphmend.graph_schema.store.backends.server.store import Neo4jStore

        return Neo4jStore.connect(location)
    if not create and not Path(location).exists():
        raise StoreError(f"There is no store at {location}. Check --store, or make one with `graphmend load`.")
    if Path(location).is_dir():
        raise StoreError(f"{location} is a folder, and a store is a file, such as {Path(location) / 'graph'}.")
    from graphmend.graph_schema.store.backends.embedded.store import EmbeddedStore

    return EmbeddedStore(Path(location), read_only=read_only)
