"""Everything that the user gave, as one graph."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.catalog import StoredSource
from graphmend.loaders.files import check_whole_files, find_files, read_file
from graphmend.loaders.formats.import_files import recognise_import_files
from graphmend.loaders.inference.declarations import nesting_links, with_declared_keys, with_relationships
from graphmend.loaders.inference.notes import source_notes
from graphmend.loaders.inference.structure import build_graph, irregularities
from graphmend.loaders.locations import SQLITE_SUFFIXES, Location, is_url
from graphmend.loaders.sources import File, Source, SourceTable
from graphmend.loaders.triple_sources import with_triples, with_triples_joined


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

    @cached_property
    def tables(self) -> dict[str, SourceTable]:
        return tables_of(self.sources)

    def with_blanks(self, blanks: dict[Field, tuple[int, ...]]) -> "Dataset":
        """Read the cells in these rows as blanks, whatever they say."""

        def blanked(table: SourceTable) -> SourceTable:
            rows = {field.name: rows for field, rows in blanks.items() if field.label == table.layout.label}
            return replace(table, layout=msgspec.structs.replace(table.layout, blank_rows=rows)) if rows else table

        sources = [replace(source, tables=list(map(blanked, source.tables))) for source in self.sources]
        frames = {label: table.frame() for label, table in tables_of(sources).items()}
        return Dataset(sources, self.graph.with_frames(frames), self.notes)


def restore_dataset(stored: list[StoredSource], schema: Schema) -> Dataset:
    """The sources of an earlier load, as it read them."""
    sources = [Source.restore(source) for source in stored]
    tables = tables_of(sources)
    _, ends = with_relationships({label: tables[label] for label in schema.tables})
    graph = Snapshot(schema, {}, ends).with_frames({label: tables[label].frame() for label in schema.tables})
    return Dataset(sources, with_triples(graph, tables), [])


def read_dataset(locations: Sequence[Location], config: Config) -> Dataset:
    files: list[File] = []
    paths = [Path(location) for location in locations if not is_url(location)]
    found = find_files(paths)
    check_whole_files({str(path): path.stat().st_size for path in found})
    for location in [*found, *filter(is_url, locations)]:
        if isinstance(location, Path) and not is_url(location) and location.suffix.lower() not in SQLITE_SUFFIXES:
            files.append(File.detect(location.name, read_file(location), config))
        else:
            from graphmend.loaders.database import read_database  # SQLAlchemy is slow to import

            files += read_database(location)
    return assemble(sorted(files, key=lambda file: file.name), config)


def assemble(files: list[File], config: Config) -> Dataset:
    for name, count in Counter(file.name.lower() for file in files).items():
        if count > 1:
            raise InputError(f"Two sources have the name {name}, so their results would too. Rename one.")
    files = with_triples_joined(files, config)
    parts = iter(recognise_import_files([part for file in files for part in file.parts]))
    sources: list[Source] = []
    for file in files:
        recognised = replace(file, parts=[next(parts) for _ in file.parts])
        sources.append(Source.read(recognised, config, list(tables_of(sources))))
    tables = tables_of(sources)
    if not any(len(table.raw.rows) for table in tables.values()):
        raise InputError(
            f"{', '.join(source.name for source in sources)}: no rows below the header. Give a table with data."
        )
    frames = {label: table.frame() for label, table in tables.items()}
    marked, ends = with_relationships(tables)
    declared = with_declared_keys(config, tables)
    graph = with_triples(build_graph(marked, frames, ends, nesting_links(tables), declared), tables)
    notes = [note for source in sources for note in source_notes(source, config)]
    return Dataset(sources, graph, notes + irregularities(graph, declared))


def tables_of(sources: list[Source]) -> dict[str, SourceTable]:
    return {table.layout.label: table for source in sources for table in source.tables}
