"""Bringing the added links in line with a load or a merge that has changed their graph."""

import logging

import polars as pl

from graphmend.graph_schema.model.all_facts import all_facts
from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.links import AS_FACT, IS_LINK, LinkMaker
from graphmend.graph_schema.store.journal.changes.records import forget_records, read_changes
from graphmend.graph_schema.store.journal.models import save_link_model
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.links.added_rows import drop_added_rows

log = logging.getLogger(__name__)


def remake_links(store: Store, loaded: Snapshot | None = None) -> None:
    """Add again those that are gone. One that the `loaded` sources have is theirs now, and loses its record."""
    schema, links = read_catalog(store).schema, read_changes(store, kind=Kind.LINKS).filter(IS_LINK)
    maker = LinkMaker(store, layout_of(schema))
    taken_up = (
        links.with_columns(**AS_FACT).join(all_facts(loaded), FACT, "semi") if loaded and len(links) else links.clear()
    )
    made = links.filter(IS_MADE).with_columns(is_taken_up=pl.col("id").is_in(taken_up["id"].implode()))

    def remake() -> None:
        drop_added_rows(store, schema)
        for writer, alike in maker.by_writer(made):
            if writer:
                held = writer.hold(writer.locate(alike))
                # Neo4j has a relationship of the sources beside graphmend's own.
                writer.remove(held.filter("is_taken_up", fault=Form.RELATIONSHIP.value))
                writer.add(held.filter(~pl.col("is_taken_up")))
        forget_records(store, taken_up["id"])
        if loaded:
            save_link_model(store, b"")  # it holds the graph as it was

    store.atomically(remake)
    log.info("Of %d added links, the sources now have %d", len(made), made["is_taken_up"].sum())
