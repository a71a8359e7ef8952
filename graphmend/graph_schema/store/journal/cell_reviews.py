"""People's decisions about cells. A blank has an `Imputation` and a known cell a repair, and here both are one list."""

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import CHANGES, IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.changes.makers import by_maker
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.repairs import IN_CELL
from graphmend.graph_schema.store.journal.changes.transitions import Moved
from graphmend.graph_schema.store.journal.changes.writing import decide_changes, reopen_changes, time_of_review
from graphmend.graph_schema.store.journal.provenance import STORED, Refusal, read_decisions
from graphmend.graph_schema.store.journal.rules import read_rule_texts
from graphmend.graph_schema.store.layouts import layout_of

CELL_RECORDS = pl.Schema({**STORED, **CHANGES, "rule_id": pl.String()})
"""`rule` is the rule's text."""
IS_REPAIR = pl.col("kind") == Kind.ERRORS.value
NOT_ALLOWED = "The cell is part of a key that other rows share or link to, or its file cannot take another value there."


def read_cells(store: Store, schema: Schema, **wanted: str | int) -> pl.DataFrame:
    holes = read_decisions(store, schema, **wanted)  # type: ignore[arg-type]
    return as_cell_records(holes, read_changes(store, kind=Kind.ERRORS, **wanted), read_rule_texts(store))


def as_cell_records(holes: pl.DataFrame, repairs: pl.DataFrame, rule_texts: dict[str, str]) -> pl.DataFrame:
    parts = [
        holes.with_columns(kind=pl.lit(Kind.HOLES.value)),
        repairs.with_columns(pl.col("rule").replace(rule_texts), rule_id="rule"),
    ]
    return pl.concat([CELL_RECORDS.to_frame(), *parts], how="diagonal")


def decide_cells(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """Give each its `new_status` and, if that is accepted, its `new_value`. Give those that nobody else had changed."""
    now, is_refused = time_of_review(), pl.col("id").is_in(not_allowed(store, schema, cells).implode())
    moved = decide_changes(store, schema, _as_changes(cells.filter(IS_REPAIR, ~is_refused)), now)
    refused = (Refusal(cell, ConstraintError(NOT_ALLOWED)) for cell in cells.filter(is_refused).iter_slices(1))
    moved.refusals.extend(refused)
    try:
        return _together(cells, reviews.decide(store, schema, cells.filter(~IS_REPAIR), now), moved)
    except reviews.PartlyRefusedError as error:
        return _together(cells, error.changed, moved._replace(refusals=error.refusals + moved.refusals))


def reopen_cells(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    moved = reopen_changes(store, schema, _as_changes(cells.filter(IS_REPAIR)))
    try:
        return _together(cells, reviews.take_back(store, schema, cells.filter(~IS_REPAIR)), moved)
    except reviews.PartlyRefusedError as error:
        return _together(cells, error.changed, moved._replace(refusals=error.refusals + moved.refusals))


def not_allowed(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.Series:
    """The ids of the repairs whose `new_value` would break a key or a constraint."""
    is_new = ~IS_MADE | pl.col("value").ne_missing(pl.col("new_value"))
    wanted = _as_changes(cells.filter(IS_REPAIR, is_new, new_status=Status.ACCEPTED.value))
    wanted = wanted.with_columns(value="new_value", status=pl.lit(Status.APPLIED.value))
    return pl.concat([cells["id"].clear(), *(maker.refused(part) for maker, part in by_maker(store, schema, wanted))])


def still_open_to(store: Store, schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that are as their stored decision left them."""
    parts = [reviews.still_open_to(store, schema, cells.filter(~IS_REPAIR))]
    for of, part in layout_of(schema).by_run_and_field(store, cells.filter(IS_REPAIR)):
        held = of.hold(of.locate(part).filter(pl.col("id").is_unique())).with_columns(before=IN_CELL)
        for (is_ours,), alike in held.group_by(pl.col("before").ne_missing(pl.col("old")).alias("is_ours")):
            parts.append(of.as_before(Change(alike, is_ours)).select(cells.columns))
    return pl.concat(parts)


def _as_changes(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(rule="rule_id")


def _together(asked: pl.DataFrame, holes: pl.DataFrame, repairs: Moved) -> pl.DataFrame:
    decided = repairs.changes.select("id", "status", "value", "proposed", "reviewed")
    asked = asked.join(decided, on="id", how="semi").update(decided, on="id", include_nulls=True)
    changed = pl.concat([holes, asked.select(holes.columns)])
    if repairs.refusals:
        raise reviews.PartlyRefusedError(changed, repairs.refusals)
    return changed
