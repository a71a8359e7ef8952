"""Choosing what a part of a graph reads: its own rows, and as much of their evidence as fits."""

import logging
from collections.abc import Sequence

import polars as pl

from graphmend.graph_schema.model.schema import Link
from graphmend.graph_schema.model.vocabulary import RELATED
from graphmend.graph_schema.spill import spilled
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.layouts.guest.dependants import donors_of
from graphmend.graph_schema.store.layouts.interface import Places, without
from graphmend.graph_schema.store.queries.few_witnesses import witnesses_of_few
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.imputer.witness_keys import WitnessKey
from graphmend.services.jobs.splitting import ANCESTORS, Split, cells_in

log = logging.getLogger(__name__)
KEPT_FOR_WITNESSES = 0.15
"""Of a part's cells. Families may not take these."""


def find_witnesses(store: Store, split: Split, keys: Sequence[WitnessKey]) -> pl.DataFrame:
    """The `label` and `place` of the rows that each `part` should borrow, the most telling first.

    Finding them takes passes over whole tables, so all parts are served at once.
    """
    reach = Reach(store, split.reading.schema)
    found = [pl.DataFrame(schema={"part": pl.Int64, "place": reach.nowhere.dtype, "label": pl.String})]
    keys = [key for key in keys if key.field.label in split.sizes.keys() - set(split.whole)]
    only = None if split.only is None else _places(split.only, reach)
    if only is not None and store.is_shared:
        for label, asking in only.items():
            own = [key for key in keys if key.field.label == label]
            places = witnesses_of_few(store, split.reading.schema, own, asking, split.stripe(label, 0))
            found.append(places.to_frame().select(pl.lit(0, pl.Int64).alias("part"), "place", label=pl.lit(label)))
        return pl.concat(found)
    for field, columns in keys:
        askers = split.stripe(field.label, 0) if only is None else only[field.label]
        found.append(spilled(reach.witnesses(field, columns, askers).with_columns(label=pl.lit(field.label))))
    return pl.concat(found)


def excerpt_of_part(store: Store, split: Split, part: int, witnesses: pl.DataFrame | None = None) -> Excerpt:
    """Parents are always read. Then come whole families, and then the rows that agree with a blank's row on a key."""
    schema, gathering = split.reading.schema, Gathering(store, split)
    reach = gathering.reach
    own = sample = {label: reach.stripe(label, split.stripe(label, part)) for label in split.striped}
    if split.only is not None:
        own = _places(split.only, reach)
        gathering.add(own)
        gathering.add({} if layout_of(schema).has_files else donors_of(store, schema, own))
    gathering.add(sample)
    for link in split.families:
        gathering.add_families(link, own[link.target])
    for link in split.families:
        gathering.add_families(link, reach.targets(link, own[link.source]))
    by_label = () if witnesses is None else witnesses.filter(part=part).group_by("label", maintain_order=True)
    for (label,), rows in by_label:
        found = gathering.unread(label, rows["place"].unique(maintain_order=True))
        gathering.add({label: found.head(gathering.room_for(label))})
    log.info(
        "Part %d has %d rows of large tables, and borrows %d",
        part + 1,
        mine := sum(len(own[label]) for label in own if label in gathering.read),
        sum(map(len, gathering.read.values())) - mine,
    )
    others = {label: reach.nowhere for label in schema.tables if part and label not in own}
    read = gathering.read | ({RELATED: reach.nowhere} if schema.vocabulary else {})
    return Excerpt(read, own | others, gathering.families, sample, _places(split.dependants, reach), split.sizes)


class Gathering:
    def __init__(self, store: Store, split: Split, steps: int = ANCESTORS) -> None:
        self._split, self._schema, self._steps = split, split.reading.schema, steps
        self._closed: set[str] = set()
        self.reach = Reach(store, self._schema)
        self.read: Places = {label: self.reach.nowhere for label in self._schema.tables if label not in split.whole}
        self.families: dict[Link, pl.Series] = {}

    def add(self, places: Places, *, closing: bool = False) -> None:
        """With their ancestors, the nearest first. After `closing`, their tables get no more rows."""
        self._closed |= places.keys() if closing else set()
        for steps_left in reversed(range(self._steps + 1)):
            new = {label: self.unread(label, found) for label, found in places.items() if label in self.read}
            self.read |= {label: pl.concat([self.read[label], found]).sort() for label, found in new.items()}
            places = {}
            for link in self._schema.links if steps_left else ():
                if link.target in self.read.keys() - self._closed and len(new.get(link.source, ())):
                    found = self.reach.targets(link, new[link.source])
                    places[link.target] = pl.concat([places.get(link.target, found.clear()), found]).unique()

    def excerpt(self, own: Places, related: Places) -> Excerpt:
        """All but its `own` rows are borrowed."""
        own = dict.fromkeys(self._schema.tables, self.reach.nowhere) | own
        return Excerpt(self.read | related, own, self.families, {}, {}, self._split.sizes)

    def add_families(self, link: Link, parents: pl.Series) -> None:
        """All of them or none, so that hidden cells and holes have the same kind of evidence."""
        done = self.families.get(link, self.reach.nowhere)
        parents, room = without(parents, done), self.room_for(link.source, KEPT_FOR_WITNESSES)
        children = self.reach.sources(link, parents, most=room + len(self.read[link.source]) + 1)
        if len(self.unread(link.source, children)) <= room:
            self.add({link.source: children})
            self.families[link] = pl.concat([done, parents])

    def unread(self, label: str, places: pl.Series) -> pl.Series:
        return without(places, self.read[label])

    def room_for(self, label: str, kept_share: float = 0) -> int:
        """How many more of a table's rows fit, with their ancestors."""
        split, rows = self._split, {label: len(places) for label, places in self.read.items()}
        held = cells_in(self._schema, {other: rows.get(other, size) for other, size in split.sizes.items()})
        return int(max(0, (1 - kept_share) * split.cells - held) / split.cells_with_ancestors(label, 1))


def _places(listed: dict[str, list[int | str]], reach: Reach) -> Places:
    return {label: pl.Series("place", places, reach.nowhere.dtype) for label, places in listed.items()}
