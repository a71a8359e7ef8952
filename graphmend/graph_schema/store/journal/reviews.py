"""People's decisions about holes. Each is kept on the `Imputation`, and can be taken back.

`reviewed` is the time of the decision, which all the cells of one decision share. Where a person chose another value,
`proposed` keeps graphmend's. The functions take rows of `read_decisions`, and give back those that they changed.
"""

from collections.abc import Callable

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import NO_PROPOSAL, REVIEWED, Flag, Status
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.reasons import HELD_BACK
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.writing import NONE, PROPOSAL, time_of_review
from graphmend.graph_schema.store.journal.provenance import Refusal, in_transactions
from graphmend.graph_schema.store.journal.undo import remove_values
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.cells import Cells

IN_CELL = pl.when(pl.col("status").is_in([Status.APPLIED.value, Status.ACCEPTED.value])).then("value")
IS_SUGGESTED = pl.col("status") == Status.SUGGESTED.value
SAVED = ["id", "status", "value", "proposed", "reviewed", "flag", "fingerprint", "blank"]
"""What a review can change of an `Imputation`."""
WARNINGS = {
    Flag.ROW_CHANGED.value: "Its row has changed since it was accepted.",
    Flag.OUTDATED.value: "Its evidence has changed. The next run that may change it judges it again.",
}


class PartlyRefusedError(ConstraintError):
    """The cells that a constraint refused are as they were. The others are `changed`."""

    def __init__(self, changed: pl.DataFrame, refusals: list[Refusal]) -> None:
        counts = f"{len(changed):,} cells were changed, and {len(refusals):,} stay as they were. "
        super().__init__(
            f"{counts if len(changed) + len(refusals) > 1 else ''}{refusals[0].error} "
            "Choose another value, or correct the graph first."
        )
        self.changed, self.refusals = changed, refusals


def decide(store: Store, schema: Schema, cells: pl.DataFrame, now: str | None = None) -> pl.DataFrame:
    """Give each cell its `new_status` and, if that is accepted, its `new_value`, unless someone else has changed it."""
    now = now or time_of_review()
    is_accepted = pl.col("new_status") == Status.ACCEPTED.value

    def change(of: Cells, part: pl.DataFrame) -> pl.DataFrame:
        held = _as_stored(store, of.hold(part))
        changed = of.apply(Change.of(held, before=IN_CELL, after=pl.when(is_accepted).then("new_value")))
        return changed.with_columns(
            status="new_status",
            value=pl.when(is_accepted).then("new_value").otherwise(PROPOSAL),
            proposed=pl.when(is_accepted & PROPOSAL.ne_missing(pl.col("new_value"))).then(
                PROPOSAL.fill_null(NO_PROPOSAL)
            ),
            reviewed=pl.lit(now),
            # The person has seen the row as it is now, so the next run takes its fingerprint anew.
            fingerprint=pl.when(pl.col("flag").is_null()).then("fingerprint"),
            flag=NONE,
        )

    return _in_batches(store, schema, cells, change)


def still_open_to(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that are as their stored decision left them, so that `decide` can change them."""
    parts = [cells.clear()]
    for of, part in layout_of(schema).by_run_and_field(store, cells):
        located = of.locate(part).filter(pl.col("id").is_unique())
        parts.append(of.as_before(Change.of(of.hold(located), before=IN_CELL)).select(cells.columns))
    return pl.concat(parts)


def accept(store: Store, schema: Schema, cells: pl.DataFrame, value: str | None = None) -> pl.DataFrame:
    """Write the suggestions, or `value` in their place, where the cell is still empty. Confirm flagged values."""
    new_value = pl.col("value") if value is None else pl.lit(value)
    wanted = cells.filter(IS_SUGGESTED | pl.col("flag").eq_missing(Flag.ROW_CHANGED.value))
    return decide(store, schema, wanted.with_columns(new_status=pl.lit(Status.ACCEPTED.value), new_value=new_value))


def reject(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    wanted = cells.filter(IS_SUGGESTED).with_columns(new_status=pl.lit(Status.REJECTED.value), new_value=NONE)
    return decide(store, schema, wanted)


def take_back(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """Make them suggestions again. An accepted value that someone has changed since stays in its cell."""

    def reopen(of: Cells, part: pl.DataFrame) -> pl.DataFrame:
        held = of.hold(part)
        part = _as_stored(store, part)
        remove_values(of, held.filter(pl.col("id").is_in(part["id"].implode()), status=Status.ACCEPTED))
        status = (
            pl.when(PROPOSAL.is_null()).then(pl.lit(Status.SKIPPED.value)).otherwise(pl.lit(Status.SUGGESTED.value))
        )
        return part.with_columns(status=status, value=PROPOSAL, proposed=NONE, reviewed=NONE, flag=NONE)

    return _in_batches(store, schema, cells.filter(pl.col("status").is_in(REVIEWED)), reopen)


def restore(store: Store, schema: Schema, cells: pl.DataFrame, wanted: pl.DataFrame) -> pl.DataFrame:
    """Make each as its record in `wanted` has it, unless someone else has changed it."""

    def change(of: Cells, part: pl.DataFrame) -> pl.DataFrame:
        held = _as_stored(store, of.hold(part)).with_columns(was=IN_CELL)
        held = held.update(wanted.select(SAVED), on="id", include_nulls=True)
        return of.apply(Change.of(held, before=pl.col("was"), after=IN_CELL)).drop("was")

    return _in_batches(store, schema, cells, change)


def count_reviews(store: Store, *, of_cells: bool = False) -> int:
    changes = "GraphmendChange {kind: 'errors'}" if of_cells else "GraphmendChange"
    statement = "MATCH (i:{}) WHERE i.reviewed IS NOT NULL RETURN count(*)"
    return sum(int(store.run(statement.format(nodes))[0][0]) for nodes in ("Imputation", changes))


def count_by_time(store: Store) -> pl.DataFrame:
    """How many `records` have each time at which they were `reviewed`."""
    statement = "MATCH (i:{}) WHERE i.reviewed IS NOT NULL RETURN i.reviewed, count(*)"
    dtypes: dict[str, pl.DataType] = {"reviewed": pl.String(), "records": pl.Int64()}
    counts = (store.read_frame(statement.format(label), dtypes) for label in ("Imputation", "GraphmendChange"))
    return pl.concat(counts).group_by("reviewed").sum()


def reason_now() -> pl.Expr:
    """Why a run held a change back stays in the store for a take-back, but says nothing once a person accepts it."""
    held_back = pl.col("reason").str.replace_all(HELD_BACK, "").str.strip_chars()
    accepted = pl.concat_str(
        pl.lit("A person accepted this."), held_back.replace("", None), separator=" ", ignore_nulls=True
    )
    return pl.when(status=Status.ACCEPTED.value).then(accepted).otherwise("reason")


def credited(decisions: pl.DataFrame) -> pl.DataFrame:
    """The confidence and evidence of an edited value are those of the proposal, and must not vouch for the edit."""
    is_proposal = pl.col("proposed").is_null()
    in_place_of = pl.format(" in place of {}", pl.col("proposed").replace(NO_PROPOSAL, None)).fill_null("")
    reason = pl.when(is_proposal).then(reason_now()).otherwise(pl.format("A person chose this{}.", in_place_of))
    flag = pl.col("flag") if "flag" in decisions.columns else NONE
    warning = flag.replace_strict(WARNINGS, default=None, return_dtype=pl.String)
    evidence = [name for name in ("confidence", "low", "high", "method", "rule") if name in decisions.columns]
    return decisions.with_columns(
        pl.when(is_proposal).then(pl.col(evidence)),
        reason=pl.concat_str(warning, reason, separator=" ", ignore_nulls=True),
    )


def _in_batches(
    store: Store, schema: Schema, cells: pl.DataFrame, change: Callable[[Cells, pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    def save(of: Cells, batch: pl.DataFrame) -> pl.DataFrame:
        changed = change(of, batch.filter(pl.col("id").is_unique()))
        rows = changed.select(SAVED)
        if store.keeps_types:
            rows = rows.with_columns(of.schema.type_of(of.field).from_text(rows["value"]))
        assignments = ", ".join(f"i.{name} = {name}" for name in rows.columns[1:])
        store.each(rows, f"MATCH (i:Imputation {{id: id}}) SET {assignments}")
        of.complete_provenance(changed, link=False)
        return changed.drop("place")

    saved, refusals = in_transactions(store, schema, save, cells)
    changed = pl.concat([cells.clear(), *saved]).drop("new_status", "new_value", strict=False)
    if refusals:
        raise PartlyRefusedError(changed, refusals)
    return changed


def _as_stored(store: Store, cells: pl.DataFrame) -> pl.DataFrame:
    """Leave out the cells that another run or reviewer has decided anew since they were read."""
    found = store.each(
        cells.select("id", "run", "status", reviewed=pl.col("reviewed").fill_null("")),
        # With a plain MATCH of the run, Ladybug would also read the properties of every record.
        "MATCH (i:Imputation {id: id}) "
        "WITH i, id, run, i.status = status AND coalesce(i.reviewed, '') = reviewed AS is_same "
        "OPTIONAL MATCH (i)-[:IN_RUN]->(r:CleaningRun) "
        "RETURN collect(CASE WHEN is_same AND r.id = run THEN id ELSE '' END)",
    )
    return cells.filter(pl.col("id").is_in([cell for (ids,) in found for cell in ids or []]))
