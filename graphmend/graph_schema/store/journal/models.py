"""The latest run's models, kept with the graph that they belong to."""

import zlib

import msgspec

from graphmend.graph_schema.store.base import Store, take_turn
from graphmend.graph_schema.store.catalog import PART_BYTES

OF_HOLES, OF_LINKS, OF_DIGESTS = (range(start * 10**9, (start + 1) * 10**9) for start in range(3))
"""The ids of their parts. A run replaces only the models of the kinds that it looks for."""
PARTS = "MATCH (m:GraphmendModel) WHERE m.id >= $first AND m.id < $after"


def save_models(store: Store, models: dict[str, bytes]) -> None:
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # weights seldom repeat, and searching for that is slow
    _save(store, packer.compress(msgspec.msgpack.encode(models)) + packer.flush(), OF_HOLES)


def read_models(store: Store) -> dict[str, bytes]:
    packed = _read(store, OF_HOLES)
    return msgspec.msgpack.decode(zlib.decompress(packed), type=dict[str, bytes]) if packed else {}


def save_link_model(store: Store, model: bytes) -> None:
    """An empty one removes it."""
    _save(store, model and zlib.compress(model, level=1), OF_LINKS)


def read_link_model(store: Store) -> bytes:
    return (packed := _read(store, OF_LINKS)) and zlib.decompress(packed)


def save_digest_file(store: Store, content: bytes) -> None:
    _save(store, content, OF_DIGESTS)


def read_digest_file(store: Store) -> bytes:
    return _read(store, OF_DIGESTS)


def _save(store: Store, packed: bytes, ids: range) -> None:
    def save() -> None:
        take_turn(store)
        store.run(f"{PARTS} DELETE m", first=ids.start, after=ids.stop)
        for part, start in zip(ids, range(0, len(packed), PART_BYTES), strict=False):
            statement = "CREATE (:GraphmendModel {id: $part, content: $content})"
            store.run(statement, part=part, content=packed[start : start + PART_BYTES])

    store.atomically(save)


def _read(store: Store, ids: range) -> bytes:
    parts = store.run(f"{PARTS} RETURN m.id, m.content", first=ids.start, after=ids.stop)
    return b"".join(content for _, content in sorted(parts))
