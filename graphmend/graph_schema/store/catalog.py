"""What a store says about itself: its format, its schema and settings, and the files that it was loaded from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import OWN_LABELS, ROW, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.spill import Content, chunks_of, spilled_bytes
from graphmend.graph_schema.store.base import FORMAT, Store, check_format
from graphmend.graph_schema.store.layouts.guest.survey import survey
from graphmend.graph_schema.store.rows import LastRows, create_rows
from graphmend.graph_schema.store.updates import GraphUpdate, Statement

PART_BYTES = 200_000
FRAME_BYTES = 2**23
"""A file is packed so many at a time. Such frames unpack as one stream."""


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
    content: Content


def find_catalog(store: Store) -> Catalog | None:
    if not store.has_label("GraphmendStore"):
        return None
    if store.is_shared and store.run("MATCH (s:GraphmendStore {id: 'updating'}) RETURN 1"):
        raise StoreError(f"A load into {store.location} has not finished. Wait for it, or run it again.")
    statement = "MATCH (s:GraphmendStore {id: 'store'}) RETURN s.format, s.schema, s.config, s.digest"
    for stored_format, schema, config, digest in store.run(statement):
        check_format(store, stored_format)
        return Catalog(msgspec.json.decode(schema, type=Schema), msgspec.json.decode(config, type=Config), digest)
    return None


def read_catalog(store: Store, as_surveyed: Schema | None = None) -> Catalog:
    """A graph that graphmend did not load is described as it is now, which takes a pass over all of it."""
    if catalog := find_catalog(store):
        return catalog
    if store.is_shared and (schema := as_surveyed or survey(store)).tables:
        return Catalog(schema, Config(), digest="")
    raise StoreError(f"Nothing is loaded in {store.location}. Run `graphmend load` first.")


def create_graph(store: Store, graph: Snapshot, config: Config, digest: str, sources: list[StoredSource]) -> None:
    has_rules_waiting = store.is_shared and store.run("MATCH (marker:GraphmendStore {id: 'loading'}) RETURN 1")
    _check_unused(store, [*(() if has_rules_waiting else OWN_LABELS), *graph.schema.node_labels])

    def describe() -> None:
        for statement in _describing(graph.schema, config, digest, sources):
            store.execute(statement)

    store.create_graph(graph, describe)


def grow_graph(
    store: Store,
    graph: Snapshot,
    last: LastRows,
    earlier: Catalog,
    config: Config,
    digest: str,
    sources: list[StoredSource],
) -> None:
    """Add the rows after `last`, and keep all else. `sources` are the files that have grown."""

    def grow() -> None:
        create_rows(store, graph, last)
        for source in sources:
            store.run("MATCH (s:GraphmendSource) WHERE s.name = $name DELETE s", name=source.name)
        for statement in _describing(replace(graph.schema, revision=earlier.schema.revision), config, digest, sources):
            store.execute(statement)

    with store.in_bulk(sum(int((frame[ROW] > last[label]).sum()) for label, frame in graph.frames.items())):
        store.atomically(grow)


def update_graph(
    store: Store,
    update: GraphUpdate,
    earlier: Catalog,
    config: Config,
    digest: str,
    sources: list[StoredSource],
    set_aside: str,
) -> None:
    schema = replace(update.after.schema, revision=earlier.schema.revision + 1)
    if store.is_shared:
        _check_unused(store, [label for label in schema.node_labels if label not in earlier.schema.tables])
    forgetting = Statement("MATCH (s:GraphmendSource) DELETE s")
    describing = [forgetting, *_describing(schema, config, digest, sources), _setting_aside(set_aside)]
    store.update_graph(update, describing, earlier.digest)


def read_set_aside(store: Store) -> str | None:
    """The review decisions whose rows are gone, in the loaders' own terms."""
    [(text,)] = store.run("MATCH (s:GraphmendStore {id: 'store'}) RETURN s.set_aside")
    return str(text) if text else None


def save_set_aside(store: Store, text: str) -> None:
    store.execute(_setting_aside(text))


def save_config(store: Store, config: Config) -> None:
    store.run(
        "MATCH (s:GraphmendStore {id: 'store'}) SET s.config = $config", config=msgspec.json.encode(config).decode()
    )


def read_sources(store: Store) -> list[StoredSource]:
    def parts(name: str, content: bytes) -> Iterator[bytes]:
        yield content
        for part in count(1) if len(content) == PART_BYTES else ():
            if not (found := store.run("MATCH (s:GraphmendSource {id: $id}) RETURN s.content", id=f"{name}/{part}")):
                return
            yield found[0][0]

    starts = sorted(store.run("MATCH (s:GraphmendSource) WHERE s.part = 0 RETURN s.name, s.layout, s.content"))
    return [StoredSource(name, layout, _unpacked(spilled_bytes(parts(name, start)))) for name, layout, start in starts]


def read_layouts(store: Store) -> dict[str, str]:
    return dict(store.run("MATCH (s:GraphmendSource) WHERE s.part = 0 RETURN s.name, s.layout"))


def _check_unused(store: Store, labels: list[str]) -> None:
    for label in filter(store.has_label, labels):
        raise StoreError(f"{store.location} already has {label} nodes that graphmend did not make. Use another store.")


def _setting_aside(text: str) -> Statement:
    return Statement("MATCH (s:GraphmendStore {id: 'store'}) SET s.set_aside = $text", parameters={"text": text})


def _unpacked(packed: Content) -> Content:
    stream = pa.CompressedInputStream(pa.BufferReader(packed), "zstd")
    return spilled_bytes(iter(partial(stream.read, FRAME_BYTES), b""))


def _describing(schema: Schema, config: Config, digest: str, sources: list[StoredSource]) -> Iterator[Statement]:
    for source in sources:
        packed = spilled_bytes(pa.compress(chunk, "zstd", True) for chunk in chunks_of(source.content, FRAME_BYTES))
        for part, content in enumerate(chunks_of(packed, PART_BYTES)):
            yield Statement(
                "CREATE (:GraphmendSource {id: $id, name: $name, part: $part, layout: $layout, content: $content})",
                parameters={
                    "id": f"{source.name}/{part}",
                    "name": source.name,
                    "part": part,
                    "layout": "" if part else source.layout,
                    "content": content,
                },
            )
    texts = {"schema": msgspec.json.encode(schema).decode(), "config": msgspec.json.encode(config).decode()}
    yield Statement(
        "MERGE (s:GraphmendStore {id: 'store'}) "
        "SET s.format = $format, s.schema = $schema, s.config = $config, s.digest = $digest, "
        "s.revision = $revision",
        parameters={"format": FORMAT, "digest": digest, "revision": schema.revision, **texts},
    )
