"""Making a change that may not fit one transaction, so that a kill leaves it either undone or sure to be finished.

Its statements are first stored as steps. One small transaction then commits them by making a marker. Each step is run
and deleted in a transaction of its own, by this load or, after a kill, by the next.
"""

import io
import secrets
from collections.abc import Iterable

import msgspec
import polars as pl

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.store.backends.server.schema import DELETED_PARTS, until_none_left
from graphmend.graph_schema.store.base import Store, take_turn
from graphmend.graph_schema.store.updates import Statement

MARKER = "(marker:GraphmendStore {id: 'updating'})"


def claim(store: Store, digest: str) -> None:
    """Keep other loads away until the transaction ends, and refuse if one has come first."""
    take_turn(store)
    found = store.run("MATCH (s:GraphmendStore) WHERE s.id IN ['store', 'updating'] RETURN s.digest")
    if found != [(digest,)]:
        raise _overtaken(store)


def commit(store: Store, steps: Iterable[Statement], digest: str) -> None:
    """`digest` is that of the load which the steps start from."""
    log, count = secrets.token_hex(8), 0
    for count, step in enumerate(steps, start=1):
        rows = None if step.rows is None else step.rows.write_ipc(None, compression="zstd").getvalue()
        content = msgspec.msgpack.encode([step.text, rows, step.parameters])
        store.run(
            "CREATE (:GraphmendStore {id: $id, log: $log, step: $step})", id=f"{log} {count}", log=log, step=content
        )

    def mark() -> None:
        claim(store, digest)
        if store.run("MATCH (s:GraphmendStore {log: $log}) RETURN count(s)", log=log) != [(count,)]:
            raise _overtaken(store)
        store.run("CREATE (:GraphmendStore {id: 'updating', of: $log, done: 0})", log=log)

    store.atomically(mark)


def finish(store: Store) -> None:
    """Run the steps that are committed, and remove any that are not."""
    while store.run(f"MATCH {MARKER} RETURN 1"):
        store.atomically(lambda: _take_step(store))
    uncommitted = f"(n:GraphmendStore) WHERE n.log IS NOT NULL AND NOT EXISTS {{ MATCH {MARKER} }}"
    until_none_left(store, uncommitted, "DELETE n", DELETED_PARTS["GraphmendSource"])


def _take_step(store: Store) -> None:
    store.run(f"MATCH {MARKER} SET marker.done = marker.done + 1")  # which also locks it
    found = store.run(
        f"MATCH {MARKER} MATCH (s:GraphmendStore {{id: marker.of + ' ' + toString(marker.done)}}) "
        "WITH s, s.step AS step DELETE s RETURN step"
    )
    for (content,) in found:
        text, rows, parameters = msgspec.msgpack.decode(content)
        store.execute(Statement(text, rows and pl.read_ipc(io.BytesIO(rows)), parameters))
    if not found:
        store.run(f"MATCH {MARKER} DELETE marker")


def _overtaken(store: Store) -> StoreError:
    return StoreError(f"Another load is changing {store.location}, so this one changed nothing. Run it again.")
