"""The page's decisions, written by the same functions as those of `graphmend decide`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from functools import cached_property, reduce
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import IS_PAIR
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.cell_reviews import as_cell_records, decide_cells, reopen_cells
from graphmend.graph_schema.store.journal.changes.records import STAMP, read_stamps
from graphmend.graph_schema.store.journal.changes.transitions import Moved, move
from graphmend.graph_schema.store.journal.changes.writing import NONE, decide_changes, reopen_changes
from graphmend.graph_schema.store.journal.provenance import STORED, Refusal, Run, save_run
from graphmend.services.merges.layer import beneath_merges, touches_merges
from graphmend.services.review.deciding_duplicates import answers
from graphmend.services.review.page.items import IS_CELL, IS_DUPLICATE, IS_HOLE, with_items
from graphmend.services.review.page.journal import DECIDED, Journal


class Written(NamedTuple):
    """As in a `Step`. Records that someone else had changed, or that were refused, are in neither frame."""

    before: pl.DataFrame
    after: pl.DataFrame
    refusals: list[Refusal]

    @property
    def items(self) -> pl.Series:
        return pl.concat([self.before["item"], self.after["item"]]).unique()

    def plus(self, other: "Written") -> "Written":
        before, after = pl.concat([self.before, other.before]), pl.concat([self.after, other.after])
        return Written(before, after, self.refusals + other.refusals)


class Writer:
    def __init__(self, store: Store, schema: Schema, journal: Journal) -> None:
        self._store, self._schema, self._journal = store, schema, journal

    def decide(self, records: pl.DataFrame, status: Status, value: pl.Expr, apart: Collection[str] = ()) -> Written:
        """`apart` has the ids of the members that do not belong to an accepted group."""
        decided = records.with_columns(new_status=pl.lit(status.value), new_value=value)
        cells, links = decided.filter(IS_CELL), decided.filter(~IS_CELL, ~IS_DUPLICATE)
        answered = self._answers(decided.filter(IS_DUPLICATE), apart)

        def write() -> Iterator[Written]:
            if len(cells):
                yield self._of_cells(cells, lambda: decide_cells(self._store, self._schema, cells))
            if len(links):
                yield self._of_changes(links, decide_changes(self._store, self._schema, _as_changes(links)))
            if len(answered):
                yield self._put(answered)

        return self._beneath_merges(write(), cells, cells.with_columns(value="new_value"), links, answered)

    def reopen(self, records: pl.DataFrame) -> Written:
        cells, links, pairs = (records.filter(which) for which in (IS_CELL, ~IS_CELL & ~IS_DUPLICATE, IS_PAIR))

        def write() -> Iterator[Written]:
            if len(cells):
                yield self._of_cells(cells, lambda: reopen_cells(self._store, self._schema, cells))
            if len(links):
                yield self._of_changes(links, reopen_changes(self._store, self._schema, _as_changes(links)))
            if len(pairs):
                yield self._put(pairs.with_columns(status=NONE))

        return self._beneath_merges(write(), cells, links)

    def restore(self, now: pl.DataFrame, wanted: pl.DataFrame) -> Written:
        """Make the records that are as `now` has them as `wanted` has them."""
        gone = now.join(wanted, on="id", how="anti").with_columns(status=NONE)
        holes, changes = now.filter(IS_HOLE), pl.concat([wanted, gone]).filter(~IS_HOLE)

        def write() -> Iterator[Written]:
            if len(holes):
                yield self._of_cells(holes, lambda: reviews.restore(self._store, self._schema, holes, wanted))
            if len(changes):
                yield self._put(changes, now)

        return self._beneath_merges(write(), now, wanted)

    @cached_property
    def _own_run(self) -> str:
        """For this sitting's answers. To take one back, Ladybug searches all the records of its run."""
        save_run(self._store, self._schema, run := Run.start("{}"), undone=True)
        return run.id

    def _beneath_merges(self, writing: Iterator[Written], *touched: pl.DataFrame) -> Written:
        none = self._journal.no_records
        is_beneath = touches_merges(self._store, self._schema, pl.concat(touched, how="diagonal"))
        with beneath_merges(self._store) if is_beneath else nullcontext():
            written = reduce(Written.plus, writing, Written(none, none, []))
        self._journal.replace(written.before, written.after)
        if is_beneath:
            self._journal.follow_merges()
        return written

    def _answers(self, decided: pl.DataFrame, apart: Collection[str]) -> pl.DataFrame:
        """The records that groups of duplicates are to have. A group that someone else has answered is left out."""
        if decided.is_empty():
            return self._journal.no_records
        status = pl.when(pl.col("id").is_in(apart)).then(pl.lit(Status.REJECTED.value)).otherwise("new_status")
        members = _as_changes(decided.filter(~IS_PAIR)).with_columns(new_status=status, line=0, named=NONE)
        wanted = answers(self._store, self._schema, members, [])
        wanted = wanted.with_columns(run=pl.when(IS_PAIR).then(pl.lit(self._own_run)).otherwise("run"))
        pairs = as_cell_records(pl.DataFrame(schema=STORED), wanted.filter(IS_PAIR), {})
        members = decided.filter(~IS_PAIR).select(self._journal.no_records.columns)
        pairs = with_items(pl.concat([members, pairs], how="diagonal")).filter(IS_PAIR)
        wanted = pl.concat([pairs, _updated(members, wanted)])
        if not self._store.is_shared:
            return wanted
        groups = members.select("label", "key", "entity")
        asked = pl.concat([members, pairs]).select("id", "label", "key").join(groups, on=["label", "key"])
        ours = self._journal.having(asked["id"]).select("id", ours=STAMP)
        asked = asked.join(ours, "id", "left").join(read_stamps(self._store, asked["id"]), "id", "left")
        is_as_read = pl.col("ours").eq_missing(pl.col("stamp")).all().over("entity")
        return wanted.join(asked.filter(is_as_read), on="id", how="semi")

    def _put(self, wanted: pl.DataFrame, stored: pl.DataFrame | None = None) -> Written:
        stored = self._journal.having(wanted["id"]) if stored is None else stored
        moved = move(self._store, self._schema, _as_changes(stored), _as_changes(wanted))
        before, after = (side.join(moved.changes, on="id", how="semi") for side in (stored, wanted))
        return Written(before, after.drop_nulls("status"), moved.refusals)

    def _of_cells(self, cells: pl.DataFrame, write: Callable[[], pl.DataFrame]) -> Written:
        try:
            changed, refusals = write(), []
        except reviews.PartlyRefusedError as error:
            changed, refusals = error.changed, error.refusals
        return self._of_changes(cells, Moved(changed, refusals))

    def _of_changes(self, records: pl.DataFrame, moved: Moved) -> Written:
        before = records.join(moved.changes, on="id", how="semi").select(self._journal.no_records.columns)
        return Written(before, _updated(before, moved.changes).drop_nulls("status"), moved.refusals)


def _updated(records: pl.DataFrame, changed: pl.DataFrame) -> pl.DataFrame:
    changed = changed.select(name for name in DECIDED if name in changed.columns)
    return records.join(changed, on="id", how="semi").update(changed, on="id", include_nulls=True)


def _as_changes(records: pl.DataFrame) -> pl.DataFrame:
    return records.with_columns(rule="rule_id")
