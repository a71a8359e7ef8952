"""Everything that the user gave, as one graph."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.snapshot import Snapshot
from graphmend.loaders.sources import Source, SourceTable, find_files
from graphmend.loaders.structure import build_graph, irregularities

LISTED_LINES = 10


@dataclass(frozen=True)
class Dataset:
    sources: list[Source]
    graph: Snapshot
    notes: list[str]

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode(self.graph.schema))
        for source in self.sources:
            stored = source.stored()
            digest.update(f"{stored.name}\0{stored.layout}\0{len(stored.content)}\0".encode())
            digest.update(stored.content)
        return digest.hexdigest()


def read_dataset(paths: list[Path], config: Config) -> Dataset:
    sources: list[Source] = []
    for file in find_files(paths):
        sources.append(Source.read(file, config, list(tables_of(sources))))
    tables = tables_of(sources)
    if not any(len(table.raw.rows) for table in tables.values()):
        raise InputError(
            f"{', '.join(source.name for source in sources)}: no rows below the header. Give a table with data."
        )
    frames = {label: table.frame() for label, table in tables.items()}
    graph = build_graph({label: table.table for label, table in tables.items()}, frames, config)
    return Dataset(sources, graph, [note for source in sources for note in _notes(source)] + irregularities(graph))


def tables_of(sources: list[Source]) -> dict[str, SourceTable]:
    return {table.layout.label: table for source in sources for table in source.tables}


def _notes(source: Source) -> list[str]:
    """Whatever about the reading of a file might surprise its owner."""
    notes = source.format.notes()
    for table in source.tables:
        if not len(table.raw.rows):
            notes.append(f"{table.raw.name} has no rows.")
        if lines := list(table.raw.unread_lines.values()):
            listed = ", ".join(map(str, lines[:LISTED_LINES])) + (", ..." if len(lines) > LISTED_LINES else "")
            notes.append(f"{len(lines):,} rows do not fit the columns and are left as they are (lines {listed}).")
    return [f"{source.name}: {note}" for note in notes]
