"""Making one source of all the files of triples among a load's files."""

from dataclasses import replace
from pathlib import PurePath

import msgspec

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.classes import without_foreign_cells
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import RELATED, RESOURCE
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.triples import TripleFiles, bundled, plain
from graphmend.loaders.sources import File, SourceTable

NAME = "triples"


def with_triples_joined(files: list[File], config: Config) -> list[File]:
    """The triples come first, so that their table gets its usual label."""
    members: dict[str, dict[str, Delimited | None]] = {}
    for file in files:
        found: dict[str, Delimited | None] = {}
        for part in file.parts:
            if isinstance(part.format, TripleFiles):
                found[part.name] = None
            elif isinstance(part.format, Delimited):
                text = plain.as_triples(PurePath(part.name).name, part.content, part.format, config)
                found |= {part.name: text} if text else {}
        if found and len(found) < len(file.parts):
            raise InputError(f"{file.name} holds both triples and tables. Unpack it, and give the files themselves.")
        members |= {file.name: found} if found else {}
    if not members:
        return files
    content = bundled({file.name: bytes(file.content) for file in files if file.name in members})
    return [File.made(NAME, content, TripleFiles(members)), *(file for file in files if file.name not in members)]


def with_triples(graph: Snapshot, tables: dict[str, SourceTable]) -> Snapshot:
    if RESOURCE not in tables or not (triples := tables[RESOURCE].raw.triples):
        return graph
    for label, table in graph.schema.tables.items():
        names = [label, *([table.relationship.type] if table.relationship else [])]
        if label in triples.vocabulary.labels or RELATED in map(str.upper, names):
            raise InputError(f"The table {label} has a name that the triples need too. Rename it, or load it apart.")
    schema = msgspec.structs.replace(graph.schema, vocabulary=triples.vocabulary)
    return without_foreign_cells(replace(graph, schema=schema, facts=triples.facts))
