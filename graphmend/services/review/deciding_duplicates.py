"""A review of duplicates.csv. It merges nothing, but what a person says is different is split at once."""

import logging
from pathlib import Path

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR, PAIR
from graphmend.graph_schema.model.journal import CHANGES, IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.makers import as_changes, with_ids
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.transitions import move
from graphmend.graph_schema.store.journal.changes.writing import NONE, only_suggested, time_of_review
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.review.cell_lines import other_keys, with_labels
from graphmend.services.review.decision_file import Decided, Form, Mistake, read_decision_file, refuse

log = logging.getLogger(__name__)
GROUPS = Form(("entity", "table", "row", "status"), ("key",))
ELEMENT = ["label", "row", "key"]
IS_REJECTED = pl.col("new_status") == Status.REJECTED.value


def decide_duplicates(store: Store, path: Path) -> Decided:
    """An accepted record is the same thing as the others with its `entity`. A rejected one is none of its group."""
    lines, _, mistakes = read_decision_file(path, GROUPS)
    schema, stored = read_catalog(store).schema, read_changes(store, kind=Kind.DUPLICATES)
    lines = with_labels(lines, schema, tables_of(stored_sources(store)), mistakes)
    members = _with_lines(schema, stored, lines, mistakes)
    wanted = answers(store, schema, members, mistakes)
    refuse(path, mistakes)
    new = wanted.filter(IS_PAIR).join(stored, on=["id", "status"], how="anti")
    move(store, schema, stored, pl.concat([new, wanted.filter(~IS_PAIR)]))
    log.info("%s decided %d pairs anew", path, len(new))
    ends = pl.concat([new.select("label", "key"), new.select(label="other_label", key="other_key")])
    decided = members.drop_nulls("line").join(ends, on=["label", "key"], how="semi")
    rejected = len(decided.filter(IS_REJECTED))
    return Decided(len(decided) - rejected, rejected, lines["label", "at"].n_unique() - len(decided), 0, "records")


def answers(store: Store, schema: Schema, members: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """The records to `move`: a pair for each answer, and the members that leave or are no longer merged.

    `members` has whole groups. A decided one has a `line` and a `new_status`, and may have another group `named`.
    """
    group = pl.when(IS_REJECTED).then("id").otherwise(pl.coalesce(pl.col("named").replace("", None), "entity"))
    members = members.with_columns(group=group)
    pairs = with_ids(store, schema, as_changes(Kind.DUPLICATES, _pairs(members, mistakes)))
    pairs = pairs.unique("id", maintain_order=True).with_columns(reviewed=pl.lit(time_of_review()))
    return pl.concat([pairs, _regrouped(members).select(CHANGES.names())])


def _with_lines(schema: Schema, stored: pl.DataFrame, lines: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """All the members of groups, each with its line, if any."""
    address, on = layout_of(schema).address, ["label", "at"]
    lines = lines.select(
        *on, "line", "table", "given_key", new_status="status", named=pl.col("entity").str.strip_chars()
    )
    lines = lines.unique([*on, "new_status", "named"], keep="first", maintain_order=True)
    for line, first in (
        lines.select("line", first=pl.col("line").min().over(on)).filter(pl.col("line") > pl.col("first")).rows()
    ):
        mistakes.append(Mistake(line, f"Line {first} decides this record otherwise."))
    members = stored.filter(~IS_PAIR).with_columns(at=pl.col(address).cast(pl.String))
    apart = stored.filter(IS_PAIR, status=Status.REJECTED.value)
    split = pl.concat(
        apart.select(label=f"{end}label", at=pl.col(f"{end}{address}").cast(pl.String)) for end in ("", "other_")
    )
    unlisted = lines.join(members, on=on, how="anti")
    unlisted = unlisted.join(unlisted.filter(IS_REJECTED).join(split, on=on, how="semi"), on="line", how="anti")
    for line, table, at in unlisted["line", "table", "at"].rows():
        mistakes.append(
            Mistake(line, f"The {address} {at!r} of {table} is in no group. Use the latest duplicates.csv.")
        )
    members = members.join(lines.unique(on, keep="first"), on=on, how="left", maintain_order="left")
    mistakes += other_keys(members)
    return members


def _pairs(members: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    decided = members.drop_nulls("line").select(*ELEMENT, "id", "line", "entity", "group", "new_status", "run")
    others = members.select(
        "entity", "group", other="id", is_head=IS_SURVIVOR, **{f"other_{name}": name for name in ELEMENT}
    )
    different = decided.join(others, on="entity").filter(pl.col("group") != pl.col("group_right"))
    # One partner each is enough to bind a group, if all have the same.
    partners = (
        others.sort("is_head", descending=True, maintain_order=True).group_by("group", maintain_order=True).head(2)
    )
    accepted = decided.filter(~IS_REJECTED)
    same = accepted.join(partners, on="group", maintain_order="left_right").filter(pl.col("id") != pl.col("other"))
    same = same.unique("id", keep="first", maintain_order=True)
    for line, group in (
        accepted.join(same, on="id", how="anti").filter(pl.col("group") != pl.col("entity"))["line", "group"].rows()
    ):
        mistakes.append(Mistake(line, f"No other record has the entity {group!r}. To split this one off, reject it."))
    columns = [*ELEMENT, *(f"other_{name}" for name in ELEMENT), "run"]
    said = ((same, Status.ACCEPTED), (different, Status.REJECTED))
    return pl.concat(part.select(*columns, status=pl.lit(status.value), fault=pl.lit(PAIR)) for part, status in said)


def _regrouped(members: pl.DataFrame) -> pl.DataFrame:
    """A merge that has lost its survivor is taken back whole. The next run finds the groups that people have named."""
    leaves, is_gone = pl.col("group") != pl.col("entity"), pl.col("is_gone")
    members = members.with_columns(is_gone=leaves | ((~leaves).sum().over("entity") < 2))
    headless = members.filter(~is_gone, IS_MADE, (is_gone & IS_SURVIVOR & IS_MADE).any().over("entity"))
    gone = members.filter(is_gone).with_columns(status=NONE)
    return pl.concat([gone, only_suggested(headless, pl.lit(True), Cause.NOT_MERGED)])
