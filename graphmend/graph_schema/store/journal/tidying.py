"""Removing what earlier runs left, and what no longer belongs in the graph."""

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.journal.undo import TAKEN_BACK, take_back
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.presence import has_moved_in


def tidy(store: Store, snapshot: Snapshot) -> None:
    """Withdraw inferred relationships that the owner has overruled, and suggestions whose hole is gone."""
    if not has_moved_in(store):
        return
    layout = layout_of(snapshot.schema)
    for of, cells in layout.by_run_and_field(
        store, read_stored(store, layout.schema, TAKEN_BACK, status=Status.APPLIED)
    ):
        if of.schema.links_through(of.field):
            take_back(store, of.schema, cells.join(of.still_ours(of.locate(cells), pl.Series()), on="id", how="anti"))
    open_statuses = [Status.SUGGESTED.value, Status.SKIPPED.value]
    stored = store.run("MATCH (i:Imputation) WHERE i.status IN $of RETURN collect(i.id)", of=open_statuses)[0][0]
    gone = pl.Series("id", stored, pl.String)
    for field in snapshot.schema.fields:
        keys = snapshot.frames[field.label].get_column(snapshot.schema.tables[field.label].identity)
        blank = to_text(keys.filter(snapshot.values(field).is_null())).to_frame("key")
        blank = blank.with_columns(label=pl.lit(field.label), property=pl.lit(field.name))
        gone = gone.filter(~gone.is_in(blank.select(layout.cell_id()).to_series().implode()))
    for batch in gone.to_frame().iter_slices(store.batch_rows):
        store.each(batch, "MATCH (i:Imputation {id: id}) WHERE i.status IN $of DETACH DELETE i", of=open_statuses)
