"""Wrong values, as a kind of fault."""

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import SUSPECT_FROM
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.repair_reasons import with_repair_reasons
from graphmend.graph_schema.store.journal.changes.links import IS_DOUBTED_LINK
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.layouts import GraphLayout, layout_of
from graphmend.imputer.errors.finding import find_errors
from graphmend.services.kinds.finder import Finder, Found, Given, Tables, with_keys
from graphmend.services.kinds.links import NOTHING, as_repair_lines, doubted_links
from graphmend.services.kinds.padding import padded_cells
from graphmend.services.summary import count_statuses
from graphmend.services.tables import spelled_repairs

COLUMNS = ["table", "row", "column", "old", "value", "status", "doubt", "confidence", "fault", "rule", "reason", "key"]
CELL = ["label", "property", "row"]
LISTED_ROWS = 10
"""Of those that are worth checking. A person can check so many in a few minutes."""


class ErrorFinder(Finder):
    file = "repairs.csv"

    def owns(self, kind: Kind) -> pl.Expr:
        return super().owns(kind) | IS_DOUBTED_LINK

    def find(self, given: Given) -> Found:
        prepared, layout = given.prepared, layout_of(given.prepared.snapshot.schema)
        context = prepared.context(given.rules, given.settings)
        found = find_errors(context, prepared.placeholders, prepared.corrections)
        repairs = found.repairs.join(prepared.corrections, on=CELL, how="anti", maintain_order="left")
        repairs = layout.only_writable(prepared.snapshot, with_keys(prepared.snapshot, repairs))
        notes = _worth_checking(found.worth_checking, layout)
        doubted = NOTHING if prepared.snapshot.is_excerpt else doubted_links(prepared)
        changes = pl.concat([as_changes(Kind.ERRORS, with_repair_reasons(repairs)), doubted.changes])
        return Found(changes, [*found.cited, *doubted.cited], notes, doubts=found.doubts)

    def with_sources(self, changes: pl.DataFrame, given: Given, tables: Tables) -> pl.DataFrame:
        padded = padded_cells(given.prepared.snapshot, tables, given.settings)
        padded = as_changes(Kind.ERRORS, with_repair_reasons(padded))
        padded = padded.join(suspects_among(changes), on=CELL, how="anti")
        return pl.concat([changes.join(padded, on=CELL, how="anti"), padded])

    def lines(self, changes: pl.DataFrame, schema: Schema, tables: Tables) -> pl.DataFrame:
        """Without the cells that a person has confirmed and no run had doubted."""
        changes = changes.filter(IS_MADE | pl.col("doubt").is_not_null())
        changes = changes.with_columns(pl.col("reason").fill_null("A person chose this."))
        cells = spelled_repairs(credited(changes.filter(~IS_DOUBTED_LINK)), tables).select(COLUMNS)
        links = as_repair_lines(changes.filter(IS_DOUBTED_LINK), schema).select(COLUMNS)
        return pl.concat([cells, links]).sort("table", "row", maintain_order=True)

    def headline(self, changes: pl.DataFrame) -> str:
        suspects = changes.filter(
            ~IS_REVIEWED, (pl.col("doubt") >= SUSPECT_FROM) | (pl.col("status") == Status.APPLIED)
        )
        if suspects.is_empty():
            return "No known value seems to be wrong."
        counts = count_statuses(suspects)
        return (
            f"Of {len(suspects):,} suspect values, {counts[Status.APPLIED]:,} were repaired, "
            f"{counts[Status.SUGGESTED]:,} have a suggested repair and {counts[Status.SKIPPED]:,} have none."
        )


def suspects_among(repairs: pl.DataFrame) -> pl.DataFrame:
    return repairs.filter(~IS_REVIEWED, pl.col("doubt") >= SUSPECT_FROM)


def _worth_checking(rows: pl.DataFrame, layout: GraphLayout) -> list[str]:
    by_table = rows.head(LISTED_ROWS).group_by("label", maintain_order=True).agg(pl.col(layout.address).cast(pl.String))
    named = "; ".join(f"{label} {', '.join(places)}" for label, places in by_table.rows())
    worth = f"These rows are the most worth checking by hand: {named}. graphmend learns from them with --corrected."
    return [worth] if named else []
