"""Adding links, and taking them away again.

In the record of a link, `fault` is its form and `property` its type or list. A relationship's end is the `other_`
element, and a label or member is the `value`. A record with a `doubt` is about a relationship that the graph came
with, and is never made.
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.store.journal.changes.maker import Maker
from graphmend.graph_schema.store.layouts.interface import GraphAsRead
from graphmend.graph_schema.store.links import LinkWriter, writer_for

IS_LINK = (pl.col("kind") == Kind.LINKS.value) & pl.col("doubt").is_null()
IS_DOUBTED_LINK = (pl.col("kind") == Kind.LINKS.value) & pl.col("doubt").is_not_null()
AS_FACT = {
    "form": pl.col("fault"),
    "start_table": pl.col("label"),
    "start": pl.col("key"),
    "type": pl.col("property"),
    "end_table": pl.col("other_label").fill_null(""),
    "end": pl.when(fault=Form.RELATIONSHIP.value).then("other_key").otherwise("value"),
}
"""A record as `FACTS`."""


class LinkMaker(Maker):
    def name(self) -> pl.Expr:
        """The lengths keep it unambiguous whatever the names hold."""
        parts = (part for text in AS_FACT.values() for part in (text.str.len_chars(), text))
        return pl.concat_str(pl.when(IS_DOUBTED_LINK).then(pl.lit("doubted")), *parts, separator=":", ignore_nulls=True)

    def located(self, changes: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for writer, links in self.by_writer(changes):
            yield writer.locate(links) if writer else links

    def make(self, changes: pl.DataFrame) -> pl.Series:
        self.store.writer.settle_links()
        done = [changes["id"].clear()]
        for writer, links in self._held(changes):
            was_made, is_made = pl.col("was_made"), pl.col("is_made")
            done.append(writer.ours(links.filter(was_made, is_made))["id"])
            done.append(writer.remove(links.filter(~is_made))["id"])
            done.append(writer.add(links.filter(~was_made))["id"])
        return pl.concat(done)

    def disown(self, changes: pl.DataFrame) -> None:
        for writer, links in self._held(changes.filter("was_made")):
            writer.disown(links)

    def as_seen(self, graph: GraphAsRead, snapshot: Snapshot, changes: pl.DataFrame) -> tuple[Snapshot, pl.DataFrame]:
        """A graph is read without the links that are marked, so those that a person accepted come back here."""
        there = [changes["id"].clear()]
        for writer, links in self.by_writer(changes.filter(IS_MADE)):
            there += [writer.ours(writer.locate(links))["id"]] if writer else []
        changes = changes.with_columns(is_in_force=~IS_MADE | pl.col("id").is_in(pl.concat(there).implode()))
        accepted = changes.filter("is_in_force", status=Status.ACCEPTED).select(**AS_FACT)
        return replace(snapshot, facts=pl.concat([snapshot.facts, accepted.select(FACT)])), changes

    def by_writer(self, changes: pl.DataFrame) -> Iterator[tuple[LinkWriter | None, pl.DataFrame]]:
        form, start, name, end = (AS_FACT[part].alias(part) for part in ("form", "start_table", "type", "end_table"))
        # The embedded store has all types of triples in one table, and each statement takes a pass over that.
        as_one = list(self.schema.vocabulary.types) if self.schema.vocabulary and not self.store.is_shared else []
        alike = [form, start, end, pl.when(~(name.is_in(as_one) & (end == RESOURCE))).then(name)]
        for _, links in changes.group_by(alike, maintain_order=True):
            yield writer_for(self.store, self.schema, *links.head(1).select(form, start, name, end).row(0)), links

    def _held(self, changes: pl.DataFrame) -> Iterator[tuple[LinkWriter, pl.DataFrame]]:
        return ((writer, writer.hold(links)) for writer, links in self.by_writer(changes) if writer)
