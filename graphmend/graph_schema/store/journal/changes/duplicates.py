"""Records that are one thing.

Each member of a group has a record, whose `other_` element is the group's head. A person's answer about two elements
is a record of its own, which outlasts the groups. A loaded graph is merged by `services/merges/`, all groups at once.
"""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.duplicates import IS_PAIR, SAME_AS
from graphmend.graph_schema.model.schema import INFERRED, to_text
from graphmend.graph_schema.model.snapshot import Snapshot, look_up
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.maker import Maker
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.interface import GraphAsRead

HAS_LINK = ~IS_PAIR & pl.col("value").eq_missing(SAME_AS)
"""Whether, in a guest graph, the record gets a relationship to the head. The head itself gets none."""


def is_merged(store: Store) -> bool:
    """Whether a loaded graph lacks some of its rows, which these records then hold."""
    is_member = "c.status = 'applied' AND c.entity IS NOT NULL"  # as one of the `REVIEW_INDEXES` has it
    statement = f"MATCH (c:GraphmendChange) WHERE {is_member} AND c.old IS NOT NULL RETURN 1 LIMIT 1"
    return store.has_label("GraphmendChange") and bool(store.run(statement))


def count_merged(store: Store, label: str) -> int:
    """The rows that a loaded table lacks."""
    statement = "MATCH (c:GraphmendChange) WHERE c.kind = 'duplicates' AND c.label = $label AND c.old IS NOT NULL"
    return int(store.run(f"{statement} RETURN count(c)", label=label)[0][0])


class DuplicateMaker(Maker):
    def name(self) -> pl.Expr:
        def element(end: str) -> pl.Expr:
            parts = (pl.col(f"{end}{name}").cast(pl.String) for name in ("label", self.layout.address))
            return pl.concat_str([text for part in parts for text in (part.str.len_chars(), part)], separator=":")

        both = pl.concat_list(element(""), element("other_")).list.sort().list.join(":")
        return pl.when(IS_PAIR).then("pair:" + both).otherwise(element(""))

    def located(self, changes: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if self.layout.has_files:
            yield changes
            return
        for (label, head), part in changes.group_by("label", "other_label", maintain_order=True):
            heads = self._elements(head).locate(part.select(key="other_key").unique()) if head else None
            located = self._elements(label).locate(part)
            if heads is not None:
                heads = heads.filter(pl.col("key").is_unique()).select(other_key="key", other_place="place")
                yield located.join(heads, on="other_key", how="left", maintain_order="left")
            else:
                yield located.with_columns(other_place=pl.lit(None, pl.String))

    def make(self, changes: pl.DataFrame) -> pl.Series:
        if self.layout.has_files:
            if len(changes.filter(~IS_PAIR)) and is_merged(self.store):  # a member may hold the only copy of a row
                raise StoreError(f"Another command has merged records in {self.store.location}. Start this one again.")
            return changes["id"]
        pairs, members = changes.filter(IS_PAIR), changes.filter(~IS_PAIR)
        if members.is_empty():
            return pairs["id"]
        own = self._elements(members["label"][0])
        held = own.hold(members)
        linking = held.filter("is_made", HAS_LINK, pl.col("id").is_unique())
        if len(linking):
            heads = self._elements(members["other_label"][0])
            found = heads.hold(linking.select(key="other_key", place="other_place").unique())
            linking = linking.filter(pl.col("other_place").is_in(found["place"].implode()))
            own.mark(linking)
            heads.mark(found)
        held = pl.concat([held.filter(~(pl.col("is_made") & HAS_LINK)), linking])
        ours = f"(n)-[r:{SAME_AS} {{{INFERRED}: true}}]->() WHERE r.entity IS NOT NULL"
        self.store.each(held.filter("was_made").select("place"), f"{own.match} MATCH {ours} DELETE r")
        self.store.each(
            linking.select("place", "other_place", "entity"),
            f"{own.match} MATCH (m) WHERE elementId(m) = other_place "
            f"CREATE (n)-[:{SAME_AS} {{{INFERRED}: true, entity: entity}}]->(m)",
        )
        return pl.concat([pairs["id"], held["id"]])

    def as_seen(self, graph: GraphAsRead, snapshot: Snapshot, changes: pl.DataFrame) -> tuple[Snapshot, pl.DataFrame]:
        """A loaded graph is read with its merged rows back in place. In a guest, each end gets its present row."""
        changes = changes.with_columns(old=pl.lit(None, pl.String))
        if self.layout.has_files:
            return snapshot, changes.with_columns(is_in_force=True)
        for end in ("", "other_"):
            parts = changes.group_by(f"{end}label", maintain_order=True)
            changes = pl.concat(
                part.with_columns(_rows_of(graph.snapshot, label, part[f"{end}key"]).alias(f"{end}row"))
                for (label,), part in parts
            )
        is_there = pl.col("row").is_not_null() & (pl.col("other_row").is_not_null() | pl.col("other_key").is_null())
        return snapshot, changes.with_columns(pl.col("row").fill_null(0), is_in_force=is_there)

    def _elements(self, label: str) -> Elements:
        return Elements(self.store, self.schema.tables[label])


def _rows_of(snapshot: Snapshot, label: str | None, keys: pl.Series) -> pl.Series:
    if label not in snapshot.frames:
        return pl.Series(dtype=pl.Int64).clear(len(keys))
    frame = snapshot.frames[label]
    at = look_up(keys.to_frame(), to_text(frame[snapshot.schema.tables[label].identity]).to_frame())
    return pl.Series(snapshot.rows(label)).gather(pl.Series(at).replace(-1, None))
