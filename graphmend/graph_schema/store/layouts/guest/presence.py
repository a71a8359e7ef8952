"""Whether graphmend has been in someone's graph, and whether it may move in."""

from functools import partial

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.schema import OWN_LABELS
from graphmend.graph_schema.store.backends.server.schema import require_unique
from graphmend.graph_schema.store.base import FORMAT, Store, check_format


def has_moved_in(store: Store) -> bool:
    """Refuse a graph in which graphmend's nodes could not be told from the owner's."""
    # The labels are read first: another run may move in meanwhile, and it leaves its marker before any other node.
    used = [label for label in OWN_LABELS if store.has_label(label)]
    markers: dict[str, int] = dict(store.run("MATCH (s:GraphmendStore) RETURN s.id, s.format"))
    if "guest" in markers:
        check_format(store, markers["guest"])
        return True
    if "loading" in markers:
        raise StoreError(f"A load into {store.location} has not finished. Wait for it, or run `graphmend load` again.")
    if used:
        raise StoreError(
            f"{store.location} already uses the label {used[0]}, which graphmend needs for its own nodes. "
            "Rename that label, or clean a copy of the graph."
        )
    return False


def move_in(store: Store) -> None:
    """Call this before storing anything. It does nothing in a store that graphmend has already loaded or entered."""
    if not store.is_shared or store.run("MATCH (s:GraphmendStore) WHERE s.id IN ['store', 'guest'] RETURN 1"):
        return
    if not has_moved_in(store):
        store.atomically(partial(require_unique, store, OWN_LABELS, "id"))
        store.run("MERGE (s:GraphmendStore {id: 'guest'}) SET s.format = $format", format=FORMAT)
