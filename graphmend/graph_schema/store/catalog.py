"""What a store says about itself: its format, its schema and settings, and the files that it was loaded from."""

from dataclasses import dataclass

import msgspec
import pyarrow as pa

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import OWN_LABELS, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.base import FORMAT, Store, check_format
from graphmend.graph_schema.store.layouts.guest.survey import survey
from graphmend.graph_schema.store.rows import LastRows, create_rows

PART_BYTES = 200_000


@dataclass(frozen=True)
class Catalog:
    schema: Schema
    config: Config
    digest: str
    """Equal for two loads of the same input."""


@dataclass(frozen=True)
class StoredSource:
    """A file as it was loaded. Export patches it, so that whatever graphmend did not change comes back as it was."""

    name: str
    layout: str
    """How the file was read, in the loaders' own terms."""
    content: bytes


def find_catalog(store: Store) -> Catalog | None:
    if not store.has_label("GraphmendStore"):
        return None
    statement = "MATCH (s:GraphmendStore {id: 'store'}) RETURN s.format, s.schema, s.config, s.digest"
    for stored_format, schema, config, digest in store.run(statement):
        check_format(store, stored_format)
        return Catalog(msgspec.json.decode(schema, type=Schema), msgspec.json.decode(config, type=Config), digest)
    return None


def read_catalog(store: Store) -> Catalog:
    """A graph that graphmend did not load is described as it is now, which takes a pass over all of it."""
    if catalog := find_catalog(store):
        return catalog
    if store.is_shared and (schema := survey(store)).tables:
        return Catalog(schema, Config(), digest="")
    raise StoreError(f"Nothing is loaded in {store.location}. Run `graphmend load` first.")


def create_graph(store: Store, graph: Snapshot, config: Config, digest: str, sources: list[StoredSource]) -> None:
    nodes = [label for label, table in graph.schema.tables.items() if not table.relationship]
    for label in (*OWN_LABELS, *nodes):
        if store.has_label(label):
            raise StoreError(
                f"{store.location} already has {label} nodes that graphmend did not make. Use another store."
            )

    def describe() -> None:
        for source in sources:
            _store_source(store, source)
        store.run(
            "CREATE (:GraphmendStore "
            "{id: 'store', format: $format, schema: $schema, config: $config, digest: $digest})",
            format=FORMAT,
            schema=msgspec.json.encode(graph.schema).decode(),
            config=msgspec.json.encode(config).decode(),
            digest=digest,
        )

    store.create_graph(graph, describe)


def grow_graph(
    store: Store, graph: Snapshot, last: LastRows, config: Config, digest: str, sources: list[StoredSource]
) -> None:
    """Add the rows after `last`, and keep all else. `sources` are the files that have grown."""

    def grow() -> None:
        create_rows(store, graph, last)
        for source in sources:
            store.run("MATCH (s:GraphmendSource) WHERE s.name = $name DELETE s", name=source.name)
            _store_source(store, source)
        statement = "MATCH (s:GraphmendStore {id: 'store'}) SET s.digest = $digest, s.schema = $schema"
        store.run(statement, digest=digest, schema=msgspec.json.encode(graph.schema).decode())
        save_config(store, config)

    store.atomically(grow)


def save_config(store: Store, config: Config) -> None:
    store.run(
        "MATCH (s:GraphmendStore {id: 'store'}) SET s.config = $config", config=msgspec.json.encode(config).decode()
    )


def read_sources(store: Store) -> list[StoredSource]:
    parts: dict[str, list[bytes]] = {}
    layouts: dict[str, str] = {}
    statement = "MATCH (s:GraphmendSource) RETURN s.name, s.part, s.layout, s.content"
    for name, _, layout, content in sorted(store.run(statement), key=lambda row: row[:2]):
        parts.setdefault(name, []).append(content)
        layouts.setdefault(name, layout)
    return [StoredSource(name, layouts[name], _unpacked(b"".join(parts[name]))) for name in parts]


def _unpacked(packed: bytes) -> bytes:
    return bytes(pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read())


def _store_source(store: Store, source: StoredSource) -> None:
    packed = pa.compress(source.content, "zstd", asbytes=True)
    for part, start in enumerate(range(0, len(packed), PART_BYTES)):
        store.run(
            "CREATE (:GraphmendSource {id: $id, name: $name, part: $part, layout: $layout, content: $content})",
            id=f"{source.name}/{part}",
            name=source.name,
            part=part,
            layout="" if part else source.layout,
            content=packed[start : start + PART_BYTES],
        )
