"""What a record's relationships say: duplicates share neighbours, and are not each other's."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, distinct, ranks_within
from graphmend.graph_schema.model.links import Form as FactForm
from graphmend.graph_schema.model.profile import words_of
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up
from graphmend.imputer.duplicates.traits import Form, Trait

MOST_NEIGHBOURS = 40
"""A hub is compared by some of its neighbours."""
NAME = "neighbours"


def neighbours_trait(snapshot: Snapshot, label: str) -> list[Trait]:
    """None if the label's records have no relationships but their own foreign keys."""
    sizes = np.cumsum([0, *map(len, snapshot.frames.values())])
    starts, everything = dict(zip(snapshot.frames, sizes, strict=False)), int(sizes[-1])
    keys = [own * everything + starts[to] + other for _, own, to, other in _relationships(snapshot, label)]
    joined = np.concatenate([np.zeros(0, np.int64), *keys])
    if not len(joined):
        return []
    records, neighbours = np.divmod(joined[distinct(joined)[0]], everything)
    held = pl.DataFrame({"record": records, "word": neighbours}).filter(ranks_within(records) < MOST_NEIGHBOURS)
    held = held.group_by("record", maintain_order=True).agg(pl.col("word").cast(pl.String).str.join(" "))
    places = look_up(pl.DataFrame({"record": np.arange(len(snapshot.frames[label]))}), held.select("record"))
    return [Trait.of((NAME,), Form.NEIGHBOURS, Column.of(held["word"]).take(places))]


def related_records(snapshot: Snapshot, label: str) -> Positions:
    """The keys of the pairs of records that a relationship joins, as a parent and child or a boss and a clerk."""
    size, keys = len(snapshot.frames[label]), [np.zeros(0, np.int64)]
    ends = [(name, own, other) for name, own, to, other in _relationships(snapshot, label) if to == label]
    for link in snapshot.schema.links_from(label):
        if link.target == label:
            own = np.flatnonzero(snapshot.parents[link] >= 0)
            ends.append((link.type, own, snapshot.parents[link][own]))
    for name, own, other in ends:
        if not {"same", "sameas", "duplicate", "alias"} & set(words_of(name)):
            keys.append(np.minimum(own, other) * size + np.maximum(own, other))
    return np.concatenate(keys)


def _relationships(snapshot: Snapshot, label: str) -> Iterator[tuple[str, Positions, str, Positions]]:
    """Each type's name, the label's records, and the label and records at the other end."""
    for table in snapshot.schema.tables:
        for near, far in permutations(snapshot.schema.links_from(table), 2):
            if near.target == label and table != label:
                own, other = snapshot.parents[near], snapshot.parents[far]
                is_whole = (own >= 0) & (other >= 0)
                yield table, own[is_whole], far.target, other[is_whole]

    def places(table: str, keys: pl.Series) -> Positions:
        return look_up(keys.to_frame(), snapshot.keys(table, np.arange(len(snapshot.frames[table]))).to_frame())

    facts = snapshot.facts.filter(form=FactForm.RELATIONSHIP.value)
    for near_end, far_end in permutations(("start", "end")):
        of_label = facts.filter(pl.col(f"{near_end}_table") == label)
        for (to,), part in of_label.group_by(f"{far_end}_table", maintain_order=True):
            found = part.select("type", own=places(label, part[near_end]), other=places(to, part[far_end]))
            found = found.filter(pl.col("own") >= 0, pl.col("other") >= 0)
            for (name,), of_type in found.group_by("type", maintain_order=True):
                yield name, of_type["own"].to_numpy(), to, of_type["other"].to_numpy()
