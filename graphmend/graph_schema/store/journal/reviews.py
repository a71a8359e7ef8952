"""People's decisions about suggestions. Each is kept on the `Imputation`, and can be taken back.

`reviewed` is the time of the decision, which all the cells of one decision share. Where a person chose another value,
`proposed` keeps graphmend's. The functions take rows of `read_decisions`, and give back those that they changed.
"""

import datetime as dt
from collections.abc import Callable

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import REVIEWED, Flag, Status
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.provenance import (
    Refusal,
    in_transactions,
)
from graphmend.graph_schema.store.journal.undo import remove_values
from graphmend.graph_schema.store.layouts.cells import Cells

NONE = pl.lit(None, pl.String)
WARNINGS = {
    Flag.ROW_CHANGED.value: "Its row has changed since it was accepted.",
    Flag.OUTDATED.value: "Its evidence has changed. A run with --apply judges it again.",
}


class PartlyRefusedError(ConstraintError):
    """The cells that a constraint refused are as they were. The others are `changed`."""

    def __init__(self, changed: pl.DataFrame, refusals: list[Refusal]) -> None:
        counts = f"{len(changed):,} cells were changed, and {len(refusals):,} stay as they were. "
        super().__init__(
            f"{counts if len(changed) + len(refusals) > 1 else ''}{refusals[0].error} "
            "Choose another value, or correct the graph first."
        )
        self.changed = changed


def accept(store: Store, schema: Schema, cells: pl.DataFrame, value: str | None = None) -> pl.DataFrame:
    """Write the suggestions, or `value` in their place, where the cell is still empty."""

    def change(of: Cells, empty: pl.DataFrame) -> pl.DataFrame:
        if value is not None:
            empty = empty.with_columns(value=pl.lit(value), proposed=pl.when(pl.col("value") != value).then("value"))
        return of.apply(Change.of(empty, after=pl.col("value")))

    return _decide(store, schema, cells, Status.ACCEPTED, change)


def reject(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    return _decide(store, schema, cells, Status.REJECTED, lambda _, empty: empty)


def take_back(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """Make them suggestions again. An accepted value that someone has changed since stays in its cell."""

    def reopen(of: Cells, part: pl.DataFrame) -> pl.DataFrame:
        held = of.hold(part)
        part = _as_stored(store, part)
        remove_values(of, held.filter(pl.col("id").is_in(part["id"].implode()), status=Status.ACCEPTED))
        suggested = {"status": pl.lit(Status.SUGGESTED.value), "value": pl.coalesce("proposed", "value")}
        return part.with_columns(**suggested, proposed=NONE, reviewed=NONE, flag=NONE)

    return _in_batches(store, schema, cells.filter(pl.col("status").is_in(REVIEWED)), reopen)


def count_reviews(store: Store) -> int:
    statement = "MATCH (i:Imputation) WHERE i.reviewed IS NOT NULL RETURN count(*)"
    return sum(count for (count,) in store.run(statement))


def credited(decisions: pl.DataFrame) -> pl.DataFrame:
    """The confidence and evidence of an edited value are those of the proposal, and must not vouch for the edit."""
    is_proposal = pl.col("proposed").is_null()
    reason = pl.format("A person chose this in place of {}.", "proposed").fill_null(pl.col("reason"))
    warning = pl.col("flag").replace_strict(WARNINGS, default=None, return_dtype=pl.String)
    return decisions.with_columns(
        pl.when(is_proposal).then(pl.col("confidence", "low", "high", "method", "rule")),
        reason=pl.concat_str(warning, reason, separator=" ", ignore_nulls=True),
    )


Deciding = Callable[[Cells, pl.DataFrame], pl.DataFrame]


def _decide(store: Store, schema: Schema, cells: pl.DataFrame, status: Status, change: Deciding) -> pl.DataFrame:
    now = dt.datetime.now(dt.UTC).isoformat(timespec="microseconds")

    def decide(of: Cells, part: pl.DataFrame) -> pl.DataFrame:
        empty = _as_stored(store, of.empty(of.hold(part)))
        return change(of, empty).with_columns(status=pl.lit(status.value), reviewed=pl.lit(now))

    return _in_batches(store, schema, cells.filter(status=Status.SUGGESTED), decide)


def _in_batches(store: Store, schema: Schema, cells: pl.DataFrame, change: Deciding) -> pl.DataFrame:
    def save(of: Cells, batch: pl.DataFrame) -> pl.DataFrame:
        changed = change(of, batch.filter(pl.col("id").is_unique()))
        rows = changed.select("id", "status", "value", "proposed", "reviewed", "flag")
        if store.keeps_types:
            rows = rows.with_columns(of.schema.type_of(of.field).from_text(rows["value"]))
        assignments = ", ".join(f"i.{name} = {name}" for name in rows.columns[1:])
        store.each(rows, f"MATCH (i:Imputation {{id: id}}) SET {assignments}")
        of.complete_provenance(changed, link=False)
        return changed.drop("place")

    saved, refusals = in_transactions(store, schema, save, cells)
    changed = pl.concat([cells.clear(), *saved])
    if refusals:
        raise PartlyRefusedError(changed, refusals)
    return changed


def _as_stored(store: Store, cells: pl.DataFrame) -> pl.DataFrame:
    """Leave out the cells that another run or reviewer has decided anew since they were read."""
    found = store.each(
        cells.select("id", "run", "status", reviewed=pl.col("reviewed").fill_null("")),
        "MATCH (i:Imputation {id: id})-[:IN_RUN]->(r:CleaningRun) "
        "WHERE r.id = run AND i.status = status AND coalesce(i.reviewed, '') = reviewed RETURN collect(i.id)",
    )
    return cells.filter(pl.col("id").is_in([cell for (ids,) in found for cell in ids or []]))
