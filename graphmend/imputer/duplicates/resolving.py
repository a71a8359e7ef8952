"""The groups of a whole graph: first within each label, then across labels."""

from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, distinct
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.across import match_across
from graphmend.imputer.duplicates.candidates import Pairs, each_once
from graphmend.imputer.duplicates.comparing import Comparison
from graphmend.imputer.duplicates.grouping import LIKELY, Groups, grouped
from graphmend.imputer.duplicates.neighbours import neighbours_trait, related_records
from graphmend.imputer.duplicates.pools import Pool, names_things, narrowed, pool_of
from graphmend.imputer.duplicates.sources import are_told_apart, pools_across
from graphmend.imputer.duplicates.teaching import Said
from graphmend.imputer.duplicates.within import judge_within

ONE_IN_ITS_SOURCE = 0.8
"""From this confidence, duplicates within a label share a match in another, and do not compete for it."""
MOST_POOLS_ACROSS = 45
"""All the pairs of ten labels. More that are alike are the parts of one table, such as a file for each month."""


class Resolution(NamedTuple):
    """What was found in one pool."""

    pool: Pool
    records: Positions
    """The number in the whole graph of each of the pool's records."""
    compared: Comparison
    chances: Floats
    same: Mask
    apart: Mask
    """The pairs that are known to be one thing, and two."""


def first_records(snapshot: Snapshot) -> dict[str, int]:
    """Records are numbered through the labels of nodes."""
    labels = snapshot.schema.node_labels
    return dict(zip(labels, np.cumsum([0, *(len(snapshot.frames[label]) for label in labels)]).tolist(), strict=False))


def resolve(context: Context, judged: pl.DataFrame) -> tuple[Groups, list[Resolution]]:
    snapshot, starts = context.graph.snapshot, first_records(context.graph.snapshot)
    numbers = {label: start + np.arange(context.graph.size(label)) for label, start in starts.items()}
    label_of = np.repeat(np.arange(len(numbers)), [len(records) for records in numbers.values()])
    groups, found = Groups(np.arange(len(label_of)), np.ones(len(label_of))), []
    pools = [pool_of(context, label) for label in starts if snapshot.is_own(label).any()]
    for whole in pools:
        [label], pool = whole.labels, replace(whole, traits=narrowed(whole))
        if any(map(names_things, pool.traits)):
            pool = replace(pool, traits=pool.traits + neighbours_trait(snapshot, label))
        elif whole.traits:
            pool = whole  # rows are copies only if all their columns are equal
        if pool.size < 2 or not pool.traits:
            continue
        if within := judge_within(pool, _said(snapshot, pool, judged), related_records(snapshot, label)):
            (compared, pairs), records = within, numbers[label]
            group, confidence = grouped(pool.size, pairs)
            groups.group[records], groups.confidence[records] = records[group], confidence
            found.append(Resolution(pool, records, compared, pairs.chances, pairs.same, pairs.apart))

    is_sure = groups.confidence >= ONE_IN_ITS_SOURCE
    things, across = np.where(is_sure, groups.group, len(is_sure) + np.arange(len(is_sure))), []
    for pool in islice(pools_across(context, pools), MOST_POOLS_ACROSS):
        records, said = np.concatenate([numbers[label] for label in pool.labels]), _said(snapshot, pool, judged)
        if not are_told_apart(pool, things[records]):
            continue
        compared, chances = match_across(pool, said, distinct(things[records])[1])
        across.append(Resolution(pool, records, compared, chances, *said.about(compared.pairs, pool.size)))
    return _joined(groups, is_sure, across, label_of) if across else groups, found + across


def _said(snapshot: Snapshot, pool: Pool, judged: pl.DataFrame) -> Said:
    if judged.is_empty():
        return Said(*np.zeros((2, 0), np.int64))
    rows = pl.concat(pl.select(label=pl.lit(label), row=pl.Series(snapshot.rows(label))) for label in pool.labels)
    pairs = Pairs(*(look_up(judged.select(f"{side}label", f"{side}row"), rows) for side in ("", "other_")))
    is_here = (pairs.first >= 0) & (pairs.second >= 0) & (pairs.first != pairs.second)
    is_here &= (judged["label"] != judged["other_label"]).to_numpy() == pool.is_across
    keys, same = pairs.keys(pool.size), judged["same"].to_numpy()
    return Said(np.setdiff1d(keys[is_here & same], keys[is_here & ~same]), each_once([keys[is_here & ~same]]))


def _joined(within: Groups, is_sure: Mask, across: list[Resolution], label_of: Positions) -> Groups:
    """Join groups of different labels, the surest match first. No match puts two groups of one label together."""
    first, second = (np.concatenate([of.records[of.compared.pairs[side]] for of in across]) for side in (0, 1))
    chances = np.concatenate([of.chances for of in across])
    order = np.argsort(-chances, kind="stable")[: (chances >= LIKELY).sum()]
    matched = np.concatenate([first[order], second[order]])
    # A match of its own in another source outweighs a record's doubtful likeness to one in this.
    is_loosened = ~is_sure & np.isin(within.group, within.group[matched])
    group = distinct(np.where(is_loosened, len(is_sure) + np.arange(len(is_sure)), within.group))[1]
    confidence = np.where(is_loosened | (count_in(group, group) == 1), 1, within.confidence)

    is_apart = np.concatenate([of.apart for of in across])
    apart = set(map(frozenset, zip(group[first[is_apart]].tolist(), group[second[is_apart]].tolist(), strict=True)))
    sizes, limit, root = np.bincount(group).tolist(), [1.0] * len(group), list(range(len(group)))
    parts: dict[int, dict[int, int]] = {}
    """For each root: the group that it has of each label."""
    for one, other, chance in zip(first[order].tolist(), second[order].tolist(), chances[order].tolist(), strict=True):
        core, joining = sorted((root[group[one]], root[group[other]]), key=lambda at: -sizes[at])
        for record in (one, other):
            parts.setdefault(root[group[record]], {int(label_of[record]): int(group[record])})
        between = product(parts[core].values(), parts[joining].values())
        if parts[core].keys().isdisjoint(parts[joining]) and apart.isdisjoint(map(frozenset, between)):
            limit[core] = chance if sizes[core] == 1 else limit[core]
            for part in parts[joining].values():
                root[part], limit[part] = core, min(limit[part], chance)
            parts[core] |= parts.pop(joining)
            sizes[core] += sizes[joining]
    return Groups(np.array(root)[group], np.minimum(confidence, np.array(limit)[group]))
