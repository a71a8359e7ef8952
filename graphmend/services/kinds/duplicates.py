"""Records that are one thing, as a kind of fault."""

import polars as pl

from graphmend.graph_schema.duplicate_reasons import with_duplicate_reasons
from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.duplicates import (
    EARLIER_ENTITIES,
    IS_PAIR,
    IS_SURVIVOR,
    JUDGED_PAIRS,
    SAME_AS,
    SURVIVOR,
    members_as_answered,
)
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.writing import only_suggested
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.duplicates.finding import find_duplicates
from graphmend.services.kinds.finder import Finder, Found, Given, Tables
from graphmend.services.summary import count_statuses

RECORD = ["label", "row"]


class DuplicateFinder(Finder):
    file = "duplicates.csv"

    def find(self, given: Given) -> Found:
        stored = given.prepared.changes.filter("is_in_force", kind=Kind.DUPLICATES.value)
        earlier = stored.filter(~IS_PAIR).select(EARLIER_ENTITIES.names())
        judged = stored.filter(IS_PAIR).with_columns(same=IS_MADE).select(JUDGED_PAIRS.names())
        found = find_duplicates(given.prepared.context([], given.settings), judged, earlier)
        gives = found.values.group_by("label", row="donor_row", maintain_order=True).agg(alternatives="property")
        records = with_duplicate_reasons(found.records).join(gives, on=RECORD, how="left", maintain_order="left")
        records = _with_heads(records).with_columns(
            # A person's answer is kept apart, and the merge is the run's.
            pl.col("status").replace(Status.ACCEPTED.value, Status.APPLIED.value),
            method=pl.when("survivor").then(pl.lit(SURVIVOR)),
        )
        return Found(as_changes(Kind.DUPLICATES, records), found.rules, [])

    def with_sources(self, changes: pl.DataFrame, given: Given, tables: Tables) -> pl.DataFrame:
        """Only suggest those that no merge can join. The other kinds of fault have taken them for sure."""
        schema = given.prepared.snapshot.schema
        if layout_of(schema).has_files:
            is_apart = IS_MADE.sum().over("entity", "label") < 2
            is_apart |= (pl.col("label") == RESOURCE) & bool(schema.vocabulary)
        else:
            is_apart = ~pl.col("label").is_in(schema.node_labels)
        return only_suggested(changes, is_apart, Cause.ONLY_LISTED)

    def lines(self, changes: pl.DataFrame, schema: Schema, tables: Tables) -> pl.DataFrame:
        names = {label: table.raw.name for label, table in tables.items()}
        members = credited(members_as_answered(changes)).sort(RECORD).with_row_index("place")
        return members.sort(pl.col("place").min().over("entity"), "place").select(
            "entity",
            pl.col("label").replace(names).alias("table"),
            "row",
            "status",
            "confidence",
            IS_SURVIVOR.alias("survivor"),
            "rule",
            "reason",
            "key",
        )

    def headline(self, changes: pl.DataFrame) -> str:
        if (members := members_as_answered(changes)).is_empty():
            return "No records seem to be duplicates."
        counts, things = count_statuses(members), members["entity"].n_unique()
        accepted = f", {counts[Status.ACCEPTED]:,} are accepted" * bool(counts[Status.ACCEPTED])
        return (
            f"{len(members):,} records seem to describe {things:,} {'thing' if things == 1 else 'things'}: "
            f"{counts[Status.APPLIED]:,} were merged{accepted} and {counts[Status.SUGGESTED]:,} are suggested."
        )


def _with_heads(records: pl.DataFrame) -> pl.DataFrame:
    """A group's head is one of its survivors, and a sure one if there is any."""
    heads = (
        records.filter("survivor").sort(IS_MADE, descending=True, maintain_order=True).unique("entity", keep="first")
    )
    heads = heads.select("entity", other_label="label", other_row="row", other_key="key")
    is_head = (pl.col("label") == pl.col("other_label")) & (pl.col("row") == pl.col("other_row"))
    records = records.join(heads, on="entity", how="left", maintain_order="left")
    return records.with_columns(value=pl.when(~is_head).then(pl.lit(SAME_AS)))
