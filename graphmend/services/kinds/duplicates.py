"""Records that are one thing, as a kind of fault."""

import polars as pl

from graphmend.graph_schema.duplicate_reasons import with_duplicate_reasons
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import EARLIER_ENTITIES, JUDGED_PAIRS, SURVIVOR
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.imputer.duplicates.finding import find_duplicates
from graphmend.services.kinds.finder import Finder, Found, Given, Tables, count_statuses

IS_REJECTED = pl.col("status") == Status.REJECTED.value


class DuplicateFinder(Finder):
    file = "duplicates.csv"
    title = "Duplicates"

    def find(self, given: Given) -> Found:
        stored = given.prepared.changes.filter("is_in_force", kind=Kind.DUPLICATES.value)
        earlier = stored.filter(~IS_REJECTED).select(EARLIER_ENTITIES.names())
        found = find_duplicates(given.prepared.context([], given.settings), judged_pairs(stored), earlier)
        records = with_duplicate_reasons(found.records).with_columns(
            other_label="match_label",
            other_row="match_row",
            other_key="match_key",
            method=pl.when("survivor").then(pl.lit(SURVIVOR)),
        )
        return Found(as_changes(Kind.DUPLICATES, records), found.rules, [])

    def lines(self, changes: pl.DataFrame, schema: Schema, tables: Tables) -> pl.DataFrame:
        changes = changes.sort("label", "row")
        in_groups = changes.with_row_index("place").sort(pl.col("place").min().over("entity"), "place")
        return in_groups.select(
            "entity",
            pl.col("label").alias("table"),
            "row",
            "status",
            "confidence",
            pl.col("method").eq_missing(SURVIVOR).alias("survivor"),
            "rule",
            "reason",
            "key",
        )

    def headline(self, changes: pl.DataFrame) -> str:
        members = changes.filter(~IS_REJECTED).filter(pl.len().over("entity") > 1)
        if members.is_empty():
            return "No records seem to be duplicates."
        counts, things = count_statuses(members), members["entity"].n_unique()
        return (
            f"{len(members):,} records seem to describe {things:,} {'thing' if things == 1 else 'things'}: "
            f"{counts[Status.APPLIED] + counts[Status.ACCEPTED]:,} were merged and "
            f"{counts[Status.SUGGESTED]:,} are suggested."
        )

    def examples(self, lines: pl.DataFrame) -> pl.DataFrame:
        """The surest groups, each with all its records."""
        least = pl.col("confidence").min().over("entity")
        return lines.drop("rule", "key", "survivor").sort(least, descending=True, maintain_order=True)


def judged_pairs(stored: pl.DataFrame) -> pl.DataFrame:
    """An accepted record is the same thing as its match. A rejected one is none of the others in its group."""
    ends = ["label", "row", "other_label", "other_row"]
    accepted, rejected = (stored.filter(status=status.value) for status in (Status.ACCEPTED, Status.REJECTED))
    members = stored.filter(~IS_REJECTED).select("entity", other_label="label", other_row="row")
    apart = [rejected.select(ends), rejected.select("entity", "label", "row").join(members, on="entity").select(ends)]
    pairs = [accepted.select(*ends, same=True), pl.concat(apart).with_columns(same=False)]
    return pl.concat([JUDGED_PAIRS.to_frame(), *pairs]).drop_nulls()
