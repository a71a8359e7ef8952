"""The one path by which a record changes, together with the graph: locate, lock, test again, write."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.journal import CHANGES, IS_MADE
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.backends.server.schema import require_unique
from graphmend.graph_schema.store.base import Store, take_turn
from graphmend.graph_schema.store.batches import in_halves
from graphmend.graph_schema.store.journal.changes.maker import Maker
from graphmend.graph_schema.store.journal.changes.makers import by_maker
from graphmend.graph_schema.store.journal.changes.records import (
    DECIDED,
    STAMP,
    add_records,
    decide_records,
    forget_records,
    read_stamps,
)
from graphmend.graph_schema.store.journal.provenance import Refusal

TOUCHES_GRAPH = pl.col("was_made") | pl.col("is_made")
FINDING = [name for name, dtype in CHANGES.items() if name not in DECIDED and not dtype.is_nested()]
"""Two records that agree in these are one finding of one run, so their lists agree too."""


class Moved(NamedTuple):
    changes: pl.DataFrame
    """Those that are now as wanted, in the graph too."""
    refusals: list[Refusal]


def move(
    store: Store,
    schema: Schema,
    stored: pl.DataFrame,
    wanted: pl.DataFrame,
    on_batch: Callable[[], None] = lambda: None,
) -> Moved:
    """Put the `wanted` records in place of the `stored` ones with their ids. A null status deletes a record.

    One that someone has decided anew since it was read stays as it is. So does one whose part of the graph has changed,
    unless it is to be deleted.
    """
    was = stored.select("id", stamp=STAMP, was_made=IS_MADE, was_value="value")
    changes = wanted.select(CHANGES.names()).join(was, on="id", how="left", maintain_order="left")
    changes = changes.with_columns(pl.col("was_made").fill_null(False), is_made=IS_MADE)
    same = wanted.drop_nulls("status").join(stored, on=FINDING, how="semi", nulls_equal=True)["id"]
    changes = changes.with_columns(is_same_finding=pl.col("id").is_in(same.implode()))
    if store.is_shared and len(changes):  # a graph of format 1 lacks it
        require_unique(store, ["GraphmendChange"], "id")
    results: list[pl.DataFrame | Refusal] = [CHANGES.to_frame()]
    anew = changes.filter(~pl.col("is_same_finding"))["stamp"]
    with store.in_bulk(len(anew), removing=anew.count() > 0):
        for maker, batch in _batches(store, schema, changes):
            results += in_halves(partial(_attempt, maker), batch, Refusal)
            on_batch()
    moved = pl.concat(result for result in results if not isinstance(result, Refusal))
    return Moved(moved, [result for result in results if isinstance(result, Refusal)])


def _batches(store: Store, schema: Schema, changes: pl.DataFrame) -> Iterator[tuple[Maker, pl.DataFrame]]:
    for maker, of_kind in by_maker(store, schema, changes):
        touching = of_kind.filter(TOUCHES_GRAPH)
        for part in maker.located(touching) if len(touching) else ():
            yield from ((maker, batch) for batch in part.iter_slices(maker.layout.batch_rows(store)))
        yield from ((maker, batch) for batch in of_kind.filter(~TOUCHES_GRAPH).iter_slices(store.batch_rows))


def _attempt(maker: Maker, batch: pl.DataFrame) -> pl.DataFrame | Refusal:
    return maker.store.atomically(partial(_move_batch, maker, batch))


def _move_batch(maker: Maker, batch: pl.DataFrame) -> pl.DataFrame:
    store = maker.store
    take_turn(store)
    stamps = batch.select("id").join(read_stamps(store, batch["id"]), on="id", how="left", maintain_order="left")
    moved = batch = batch.filter(batch["stamp"].eq_missing(stamps["stamp"]))
    if len(touching := batch.filter(TOUCHES_GRAPH)):
        moved = batch.filter(pl.col("id").is_in(maker.make(touching).implode()))
    given_up = batch.filter(pl.col("status").is_null()).join(moved, on="id", how="anti")
    if len(given_up):
        maker.disown(given_up)
    anew = moved.filter(~pl.col("is_same_finding"))
    decide_records(store, moved.filter("is_same_finding"))
    forget_records(store, pl.concat([anew.drop_nulls("stamp")["id"], given_up["id"]]))
    add_records(store, anew.drop_nulls("status"))
    return moved.select(CHANGES.names()).unique("id", maintain_order=True)
