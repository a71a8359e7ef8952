"""The latest run's models, kept with the graph that they belong to."""

import zlib

import msgspec

from graphmend.graph_schema.store.base import Store, take_turn
from graphmend.graph_schema.store.catalog import PART_BYTES


def save_models(store: Store, models: dict[str, bytes]) -> None:
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # weights seldom repeat, and searching for that is slow
    packed = packer.compress(msgspec.msgpack.encode(models)) + packer.flush()

    def save() -> None:
        take_turn(store)
        store.run("MATCH (m:GraphmendModel) DELETE m")
        for part, start in enumerate(range(0, len(packed), PART_BYTES)):
            statement = "CREATE (:GraphmendModel {id: $part, content: $content})"
            store.run(statement, part=part, content=packed[start : start + PART_BYTES])

    store.atomically(save)


def read_models(store: Store) -> dict[str, bytes]:
    packed = b"".join(content for _, content in sorted(store.run("MATCH (m:GraphmendModel) RETURN m.id, m.content")))
    return msgspec.msgpack.decode(zlib.decompress(packed), type=dict[str, bytes]) if packed else {}
