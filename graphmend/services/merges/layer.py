"""Merges are the top layer of a loaded graph. Whatever else changes the graph does so beneath them.

A record of a duplicate says what is to be merged. Its `old` says what the merge took away, for as long as it is made.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from graphmend.graph_schema.merges.merging import MERGES, Merger
from graphmend.graph_schema.merges.traces import restored, traces_between, traces_in
from graphmend.graph_schema.model.decision import REVIEWED, Cause, Status
from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import IMPUTED, ROW, Field, Link, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.changes.duplicates import is_merged
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.transitions import move
from graphmend.graph_schema.store.journal.changes.writing import only_suggested
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.inference.declarations import nesting_links
from graphmend.loaders.sources import stored_sources
from graphmend.services.merges.stored_graph import StoredGraph

log = logging.getLogger(__name__)
GROUP = ["entity", "label"]
ELEMENT = ["label", "row"]


@contextmanager
def beneath_merges(store: Store) -> Iterator[None]:
    """In the block, the graph has all its records. After it, those that are to be merged are so.

    The embedded store does it all at once. A server that is cut off stays unmerged until the next run.
    """
    with store.replacing_at_once():
        was_merged = unmerge(store)
        try:
            yield
        except Exception:
            if was_merged and store.is_shared:
                merge(store)
            raise
        merge(store)


def touches_merges(store: Store, schema: Schema, records: pl.DataFrame) -> bool:
    """Whether writing these records of any kind needs `beneath_merges`, which unmakes and makes every merge."""
    if not layout_of(schema).has_files:
        return False
    is_duplicate, is_link = (pl.col("kind") == kind.value for kind in (Kind.DUPLICATES, Kind.LINKS))
    members = records.filter(is_duplicate, ~IS_PAIR)
    if len(members.filter(IS_MADE)):
        return True
    if not is_merged(store):
        return False
    merged = read_changes(store, kind=Kind.DUPLICATES, status=Status.APPLIED)
    links, cells, traces = records.filter(is_link), records.filter(~is_link, ~is_duplicate), traces_in(merged)
    ends = pl.concat([links.select(ELEMENT), links.select(label="other_label", row="other_row")])
    return bool(
        len(members.join(merged, on="id", how="semi"))
        or len(ends.join(merged, on=ELEMENT, how="semi"))
        or len(cells.join(traces.filter(pl.col("property").is_in([ROW, IMPUTED])), on=ELEMENT, how="semi"))
        or len(cells.join(traces, on=[*ELEMENT, "property"], how="semi"))
        or any(_may_relink(schema, Field(*of), part, traces) for of, part in cells.group_by("label", "property"))
    )


def _may_relink(schema: Schema, field: Field, cells: pl.DataFrame, traces: pl.DataFrame) -> bool:
    """Whether the cells are foreign keys that name, or have named, a row that a merge has changed or removed."""
    for link in schema.links_through(field):
        keys = traces.filter(label=link.target, property=link.target_columns[link.columns.index(field.name)])
        if len(cells.filter(pl.any_horizontal(pl.col("old", "value").is_in(keys["old"].implode())))):
            return True
    return field.name in schema.linked_to(field.label)


def unmerge(store: Store) -> bool:
    """Say whether there was a merge."""
    if not is_merged(store):
        return False
    records = read_changes(store, kind=Kind.DUPLICATES, status=Status.APPLIED)
    graph = StoredGraph(store, records.clear(), traces := traces_in(records))
    graph.replace(restored(graph.sheets, graph.schema, traces), putting_back=traces)
    log.info("Put back %d merged records", traces["id"].n_unique())
    return True


def merge(store: Store) -> None:
    """Make the merges that the records ask for, unless they are made."""
    if not find_catalog(store) or is_merged(store):
        return
    if (members := read_changes(store, kind=Kind.DUPLICATES, status=Status.APPLIED)).is_empty():
        return
    graph = StoredGraph(store, members)
    present = graph.having(members)
    survivors = present.filter(IS_SURVIVOR).unique(GROUP).select(*GROUP, into="row")
    wanted = present.filter(~IS_SURVIVOR).join(survivors, on=GROUP, maintain_order="left")
    wanted = graph.removable(wanted.with_columns(gives="alternatives").select(MERGES.names()))
    merger = Merger(graph.schema, graph.sheets, _decided_cells(store, graph.schema), _nesting(store, graph.schema))
    sheets, causes, made = merger.merge(wanted)
    taking_part = pl.concat([made.select("label", "row"), made.select("label", row="into")])
    left = members.join(taking_part, on=["label", "row"], how="anti")
    move(store, graph.schema, left, only_suggested(left, pl.lit(True), Cause.NOT_MERGED))
    if len(made):
        graph.replace(sheets, taking_away=traces_between(graph.sheets, sheets, causes))
    log.info("Merged %d records into others, and left %d", len(made), len(left))


def _decided_cells(store: Store, schema: Schema) -> pl.DataFrame:
    repairs = read_changes(store, kind=Kind.ERRORS).filter(IS_MADE | IS_REVIEWED)
    holes = (read_stored(store, schema, ["id"], status=status) for status in REVIEWED)
    return pl.concat(cells.select("label", "property", "row") for cells in (repairs, *holes))


def _nesting(store: Store, schema: Schema) -> list[Link]:
    nested = {(link.source, link.columns) for link in nesting_links(tables_of(stored_sources(store)))}
    return [link for link in schema.foreign_keys if (link.source, link.columns) in nested]
