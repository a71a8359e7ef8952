"""What a run, a reviewer and `undo` do with changes of any kind."""

import datetime as dt
import logging
from collections.abc import Callable

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.decision import NO_PROPOSAL, Cause, Status
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.reasons import SENTENCES
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.makers import by_maker, with_ids
from graphmend.graph_schema.store.journal.changes.transitions import Moved, move

log = logging.getLogger(__name__)
NONE = pl.lit(None, pl.String)
PROPOSAL = pl.coalesce("proposed", "value").replace(NO_PROPOSAL, None)


def write_changes(
    store: Store,
    schema: Schema,
    run: str,
    found: pl.DataFrame,
    stored: pl.DataFrame,
    *,
    fixes: bool,
    on_batch: Callable[[], None] = lambda: None,
) -> None:
    """Put what a run has found of one kind in place of what is `stored` of it, which comes with `is_in_force`.

    People's decisions stay. So do the applied changes of earlier runs, unless this one `fixes` the kind too.
    """
    stays = pl.col("is_in_force") & (IS_REVIEWED | (IS_MADE & (not fixes)))
    found = with_ids(store, schema, found).with_columns(run=pl.lit(run)).unique("id", keep="first", maintain_order=True)
    found = found.join(stored.filter(stays), on="id", how="anti", maintain_order="left")
    if fixes:
        applied = by_maker(store, schema, found.filter(IS_MADE))
        refused = pl.concat([found["id"].clear(), *(maker.refused(part) for maker, part in applied)])
        found = only_suggested(found, pl.col("id").is_in(refused.implode()), Cause.REFUSED)
    else:
        found = only_suggested(found, pl.lit(True), Cause.WITHHELD)
    # What is made again is never unmade in between.
    replaced = stored.filter(~stays, "is_in_force").join(found, on="id", how="semi")
    take_back_changes(store, schema, stored.filter(~stays).join(replaced, on="id", how="anti"))
    moved = move(store, schema, replaced, found, on_batch)
    if moved.refusals:
        refused_late = pl.concat(refusal.cell.select(found.columns) for refusal in moved.refusals)
        move(store, schema, replaced, only_suggested(refused_late, pl.lit(True), Cause.REFUSED))
    log.info("Stored %d of %d changes, and made %d", len(moved.changes), len(found), len(moved.changes.filter(IS_MADE)))


def decide_changes(store: Store, schema: Schema, changes: pl.DataFrame, now: str | None = None) -> Moved:
    """Give each its `new_status` and, if that is accepted, its `new_value`. One with no status is not stored yet."""
    is_accepted = pl.col("new_status") == Status.ACCEPTED.value
    decided = changes.with_columns(
        status="new_status",
        value=pl.when(is_accepted).then("new_value").otherwise(PROPOSAL),
        proposed=pl.when(is_accepted & PROPOSAL.ne_missing(pl.col("new_value"))).then(PROPOSAL.fill_null(NO_PROPOSAL)),
        reviewed=pl.lit(now or time_of_review()),
    )
    return move(store, schema, changes.drop_nulls("status"), decided)


def reopen_changes(store: Store, schema: Schema, changes: pl.DataFrame) -> Moved:
    """Take back people's decisions. One about something that no run had listed leaves no record."""
    changes, has_no_value = changes.filter(IS_REVIEWED), pl.col("confidence").is_null()
    status = pl.when(has_no_value).then(pl.lit(Status.SKIPPED.value)).otherwise(pl.lit(Status.SUGGESTED.value))
    status = pl.when(pl.col("reason").is_not_null()).then(status)
    return move(
        store, schema, changes, changes.with_columns(status=status, value=PROPOSAL, proposed=NONE, reviewed=NONE)
    )


def take_back_changes(store: Store, schema: Schema, changes: pl.DataFrame) -> int:
    """Delete the records, and unmake those that nobody has changed since. Count those."""
    moved = move(store, schema, changes, changes.with_columns(status=NONE))
    if moved.refusals:
        raise ConstraintError(
            f"{len(moved.refusals):,} changes stay, and the rest were taken back. {moved.refusals[0].error} "
            "Drop the constraint or set those values yourself, and undo again."
        )
    return len(changes.filter(IS_MADE).join(moved.changes, on="id", how="semi"))


def time_of_review() -> str:
    """All that one decision covers shares it."""
    return dt.datetime.now(dt.UTC).isoformat(timespec="microseconds")


def only_suggested(changes: pl.DataFrame, which: pl.Expr, cause: Cause) -> pl.DataFrame:
    which &= pl.col("status") == Status.APPLIED.value
    reason = pl.concat_str("reason", pl.lit(SENTENCES[cause]), separator=" ", ignore_nulls=True)
    return changes.with_columns(
        status=pl.when(which).then(pl.lit(Status.SUGGESTED.value)).otherwise("status"),
        cause=pl.when(which).then(pl.lit(cause.value)).otherwise("cause"),
        reason=pl.when(which).then(reason).otherwise("reason"),
    )
