"""The page's copy of the journal. It is read once and filtered in memory, and follows each decision."""

import polars as pl

from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, as_cell_records
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.provenance import STORED, read_stored
from graphmend.graph_schema.store.journal.reviews import SAVED, count_by_time
from graphmend.graph_schema.store.journal.rules import read_rule_texts
from graphmend.services.review.page.groups import with_groups
from graphmend.services.review.page.items import IS_CELL, IS_DUPLICATE, items_of, with_items
from graphmend.services.spellings import Spellings

DECIDED = [*SAVED, "cause", "reason"]
"""What a review can change of a record."""


class Journal:
    def __init__(self, store: Store, schema: Schema, spellings: Spellings) -> None:
        self._store, self._schema, self._spellings = store, schema, spellings
        self.read()

    def read(self) -> None:
        self._read, self.groups = with_groups(with_items(self._spelled(self._stored(), is_new=True)))
        # Copying all records for each decision would be slow, so the changed ones lie on top of those that were read.
        self.no_records = self._changed = self._read.clear()
        self._outdated = self._read["id"].clear()
        self.items = items_of(self._read)

    def where(self, *tests: pl.Expr) -> pl.DataFrame:
        as_read = self._read.filter(*tests).filter(~pl.col("id").is_in(self._outdated.implode()))
        return pl.concat([as_read, self._changed.filter(*tests)])

    def records_of(self, items: pl.Series) -> pl.DataFrame:
        return self.where(_among("item", items))

    def having(self, ids: pl.Series) -> pl.DataFrame:
        return self.where(_among("id", ids))

    def replace(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        """A record that `after` lacks is gone."""
        if (both := pl.concat([before.select("id", "item"), after.select("id", "item")])).is_empty():
            return
        kept = self._changed.filter(~_among("id", both["id"]))
        self._changed = pl.concat([kept, self._spelled(after).select(kept.columns)], rechunk=True)
        self._outdated = pl.concat([self._outdated, both["id"]]).unique()
        self.items = _replacing(self.items, _among("id", both["item"]), items_of(self.records_of(both["item"])))

    def catch_up(self) -> None:
        """Take over what other reviewers of a server have decided. Anything but a plain decision needs a new read."""
        if not self._store.is_shared:
            return
        ours, same = self.where(IS_REVIEWED), ["id", "status", "reviewed"]
        counts = pl.concat([count_by_time(self._store), ours.group_by("reviewed").agg(records=pl.len().cast(pl.Int64))])
        if (times := counts.filter(counts.is_unique()).select("reviewed").drop_nulls().unique()).is_empty():
            return
        theirs, ours = self._stored(times), ours.join(times, on="reviewed", how="semi")
        new = theirs.join(ours, on=same, how="anti")
        known = self.having(new["id"]).filter(~IS_DUPLICATE).join(new, on=["id", "run"], how="semi")
        if len(known) < len(new) or len(ours.join(theirs, on="id", how="anti")):
            self.read()
        elif len(known):
            self.replace(known, known.update(new.select(DECIDED), on="id", include_nulls=True))

    def give_up(self, items: pl.Series) -> None:
        """Someone else has changed these. Show their decision or, if they changed the data, list them no more."""
        ours = self.records_of(items)
        self.catch_up()
        now = self.records_of(items)
        same = ["id", "status", "reviewed"]
        decided = pl.concat(a.join(b, on=same, how="anti", nulls_equal=True) for a, b in ((ours, now), (now, ours)))
        self.replace(now.join(decided, on="item", how="anti"), now.clear())

    def follow_merges(self) -> None:
        """Making the merges again may have left out other groups than the decided one."""
        stored = read_changes(self._store, kind=Kind.DUPLICATES).select("id", "status", "cause", "reason")
        differing = self.where(IS_DUPLICATE).join(stored, on=["id", "status"], how="anti")
        self.replace(differing, differing.update(stored, on="id"))

    def _spelled(self, records: pl.DataFrame, *, is_new: bool = False) -> pl.DataFrame:
        """With `shown_old` and `shown_value`, as their files spell them. A decision changes only the second."""
        shown = {"shown_value": records["value"].clone()} | ({"shown_old": records["old"].clone()} if is_new else {})
        cells = records.select("kind", "label", "property", "row", "old", "fault", "value", "proposed", "alternatives")
        for of, part in cells.with_row_index("at").filter(IS_CELL).group_by("label", "property"):
            if is_new:  # so that no click has to wait for these
                self._spellings.of(Field(*of), [*part["value"], *part["proposed"], *part["alternatives"].explode()])
                shown["shown_old"].scatter(part["at"], self._spellings.old_values(Field(*of), part))
            values = self._spellings.of(Field(*of), part["value"].to_list())
            shown["shown_value"].scatter(part["at"], pl.Series(values, dtype=pl.String))
        return records.with_columns(**shown)

    def _stored(self, among: pl.DataFrame | None = None) -> pl.DataFrame:
        """Without the rows that a merge keeps in its records, and the cells that a person has only confirmed."""
        fields = pl.DataFrame(self._schema.fields, {"label": pl.String, "property": pl.String}, orient="row")
        holes = (
            read_stored(self._store, self._schema, (), among)
            .join(fields, on=fields.columns, how="semi")
            .select(*STORED)
        )
        records = as_cell_records(holes, read_changes(self._store, among), read_rule_texts(self._store))
        records = records.filter(~IS_REPAIR | IS_MADE | pl.col("doubt").is_not_null())
        return records.with_columns(pl.when(~IS_DUPLICATE).then("old"))


def _replacing(items: pl.DataFrame, which: pl.Expr, new: pl.DataFrame) -> pl.DataFrame:
    """Most decisions leave the same items, and then only the few columns that differ are copied."""
    at = items.select(which.arg_true()).to_series()
    old = items[at]
    aligned = old.select("id").join(new, on="id", maintain_order="left")
    if not len(old) == len(new) == len(aligned):
        return pl.concat([items.filter(~which), new], rechunk=True)
    differing = (name for name in items.columns if not old[name].equals(aligned[name]))
    return items.with_columns(items[name].clone().scatter(at, aligned[name]) for name in differing)


def _among(column: str, values: pl.Series) -> pl.Expr:
    """Most clicks are about one item, and a comparison is several times quicker than a look-up in a set."""
    values = values.unique()
    return pl.col(column) == values[0] if len(values) == 1 else pl.col(column).is_in(values.implode())
