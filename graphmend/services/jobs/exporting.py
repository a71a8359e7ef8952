"""From a store back to files."""

from pathlib import Path

import polars as pl

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.merges.sheets import ENDS
from graphmend.graph_schema.merges.traces import traces_in
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.spill import Content
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.links.added_rows import read_added_rows
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.export.added_rows import spelled_rows
from graphmend.loaders.export.patching import EDITED, export_source
from graphmend.loaders.export.triples import export_triples
from graphmend.loaders.names import file_stem
from graphmend.loaders.sources import Source, stored_sources
from graphmend.services.jobs.listing import lists_of_store
from graphmend.services.jobs.output import OutputFolder
from graphmend.services.tables import safe_csv


def export(store: Store, out: Path) -> list[str]:
    schema = read_catalog(store).schema
    if not layout_of(schema).has_files:
        raise StoreError(
            f"graphmend did not load {store.location}, so it has no files to export. Use `graphmend query`."
        )
    with OutputFolder(out, store.location) as output:
        sources = stored_sources(store)
        files = exported_tables(store, schema, sources) | lists_of_store(store, schema, tables_of(sources))
        output.write(files)
    return list(files)


def exported_tables(
    store: Store, schema: Schema, sources: list[Source], drawn: dict[str, pl.DataFrame] | None = None
) -> dict[str, Content]:
    """`drawn` stands in for the store's tables."""
    added = added_rows(store, schema, sources)
    files: dict[str, Content] = {f"added_{file_stem(label, [])}.csv": safe_csv(rows) for label, rows in added.items()}
    edited = edited_cells(store, schema, sources)
    for source in sources:
        frames = {
            label: (drawn[label], {}) if drawn else store.read_table(schema.tables[label])
            for label in tables_of([source])
        }
        for label, (_, misfits) in frames.items():
            for name, rows in misfits.items():
                raise StoreError(
                    f"{label}.{name} is {schema.type_of(Field(label, name))} in its file, but the graph now holds "
                    f"another type in row {rows[0]}. Correct that value in the graph."
                )
        store.release_memory(sum(frame.height * frame.width for frame, _ in frames.values()))
        if schema.vocabulary and RESOURCE in frames:
            files |= export_triples(source, frames[RESOURCE][0], store.read_triples(schema), edited)
        else:
            current = {label: frame for label, (frame, _) in frames.items()}
            files[f"tables/{source.name}"] = export_source(source, current, edited, added)
    return files


def edited_cells(store: Store, schema: Schema, sources: list[Source]) -> pl.DataFrame:
    """As `EDITED`."""
    parts = [read_changes(store, kind=Kind.ERRORS, status=status) for status in MADE]
    traces = traces_in(read_changes(store, kind=Kind.DUPLICATES, status=Status.APPLIED))
    for (label, end), moved in (
        traces.filter(pl.col("property").is_in(ENDS)).drop_nulls("new").group_by("label", "property")
    ):
        nodes = tables_of(sources)[schema.tables[label].ends[ENDS.index(end)].target].raw
        assert nodes.ids is not None
        at = look_up(moved.select(pl.col("new").cast(pl.Int64)), nodes.rows.to_frame())
        parts.append(moved.with_columns(value=nodes.ids.gather(at)))
    return pl.concat(part.select(EDITED.names()) for part in parts)


def added_rows(store: Store, schema: Schema, sources: list[Source]) -> dict[str, pl.DataFrame]:
    found = read_added_rows(store, schema)
    return {label: spelled_rows(schema, tables_of(sources), label, rows) for label, rows in found.items()}
