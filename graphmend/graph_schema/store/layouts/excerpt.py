"""Some of a graph's elements: those that are to be cleaned, and those that are their evidence."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import Field, Link
from graphmend.graph_schema.model.snapshot import CellState, Mask, Positions, Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store.layouts.interface import Places


class Excerpt(NamedTuple):
    read: Places
    """A table that is not named is read whole."""
    own: Places
    """Of a table that is not named, all that is read is to be cleaned."""
    families: dict[Link, pl.Series]
    """The places of the targets whose sources are all read, though their table is not."""
    sample: Places
    """Those that are a fair sample of their table, if not all that is read is."""
    dependants: Places
    """Those that are read only because of their blanks, and so would make blanks seem to crowd."""
    sizes: dict[str, int]

    @classmethod
    def without(cls, labels: Iterable[str], nowhere: pl.Series) -> "Excerpt":
        """All of the other tables."""
        return cls(dict.fromkeys(labels, nowhere), {}, {}, {}, {}, {})

    def marked(self, snapshot: Snapshot, places: Places, stored: pl.DataFrame) -> Snapshot:
        """Tell the snapshot, whose rows are at these `places`, what it has only borrowed and what it lacks.

        `stored` has the `table`, `property`, `position` and verdict on the `blank` of its stored decisions.
        """

        def is_outside(label: str, chosen: pl.Series | None) -> Mask:
            inside = places[label].clear() if chosen is None else chosen
            return ~places[label].is_in(inside.implode()).to_numpy()

        schema = snapshot.schema
        borrowed = {label: is_outside(label, self.own.get(label, places[label])) for label in schema.tables}
        cut = {
            link: is_outside(link.target, self.families.get(link)) for link in schema.links if link.source in self.read
        }
        sampled = {label: ~is_outside(label, chosen) for label, chosen in self.sample.items() if label in self.read}
        verdicts: dict[Field, dict[Verdict, Positions]] = {}
        judged = stored.drop_nulls(["position", "blank"]).filter(pl.col("table").is_in(list(self.dependants)))
        for (label, name, verdict), cells in judged.group_by("table", "property", "blank"):
            at = cells["position"].to_numpy()
            at = at[~is_outside(label, self.dependants[label])[at]]
            verdicts.setdefault(Field(label, name), {})[Verdict(verdict)] = at
        snapshot = replace(
            snapshot, borrowed=borrowed, cut_families=cut, sampled=sampled, kept_verdicts=verdicts, sizes=self.sizes
        )
        for link in (link for link in schema.foreign_keys if link.target in self.read):
            snapshot = _without_loose_ends(snapshot, link)
        return snapshot


def _without_loose_ends(snapshot: Snapshot, link: Link) -> Snapshot:
    """The reading of ancestors stops somewhere, and a key that names an unread row must not seem to be broken."""
    is_loose, table = snapshot.borrowed[link.source] & (snapshot.parents[link] < 0), snapshot.schema.tables[link.source]
    fields = [Field(link.source, name) for name in link.columns if name not in table.key]
    loose = {field: np.flatnonzero(is_loose & snapshot.values(field).is_not_null().to_numpy()) for field in fields}
    return snapshot.marking(CellState.UNUSABLE, loose).emptying(loose)
