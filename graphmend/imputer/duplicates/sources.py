"""Which labels are sources of the same things, and which of their columns hold the same."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, count_in, distinct, group_ids
from graphmend.graph_schema.model.profile import words_of
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.pools import Pool, names_things, narrowed
from graphmend.imputer.duplicates.traits import Form, Trait

SHARED_WORDS = 0.3
"""Columns with different names hold the same if this share of the words of each is in the other."""
SHARED_NAMES = 0.5
"""Many kinds of thing have a name, and some share it. Lists of nothing else must have so many in common."""
MOST_CONFUSED = 0.2
"""A source of things has each about once. More of its records than this share do not repeat by mistake."""
LEAST_VALUES = 10
"""Fewer, such as the numbers from 1 to 5, are shared by columns of any meaning."""


def pools_across(context: Context, pools: list[Pool]) -> Iterator[Pool]:
    """The pairs of labels with most of their columns in common. A parent and its children are different things."""
    links = context.graph.snapshot.parents.items()
    linked = {frozenset((link.source, link.target)) for link, parents in links if _are_confused(parents[parents >= 0])}
    named = [replace(pool, traits=narrowed(pool)) for pool in pools if any(map(names_things, pool.traits))]
    names = {pool.labels: list(filter(names_things, pool.traits)) for pool in named}
    for one, other in combinations(named, 2):
        labels = (*one.labels, *other.labels)
        if frozenset(labels) in linked or not _aligned(names[one.labels], names[other.labels]):
            continue
        aligned = _aligned(one.traits, other.traits)
        widths = [sum(trait.form is not Form.REFERENCE for trait in pool.traits) for pool in (one, other)]
        if 2 * len(aligned) <= min(widths):
            continue
        if len(aligned) == 1:
            mine, theirs = sorted((trait.unspaced for trait in aligned[0]), key=len)
            if max(widths) > 1 or mine.is_in(theirs.implode()).sum() < SHARED_NAMES * len(mine):
                continue
        traits = [_joined(context, labels, *both) for both in aligned]
        yield Pool(labels, (one.size, other.size), traits, share=max(one.share, other.share))


def are_told_apart(pool: Pool, things: Positions) -> bool:
    """If many of a label's things are equal in the shared columns, they only mention the others, as goals a player."""
    rows = group_ids([trait.codes + 1 for trait in pool.traits], pool.size)
    for own_rows, own_things in zip(np.split(rows, pool.sizes[:1]), np.split(things, pool.sizes[:1]), strict=True):
        if _are_confused(own_rows[distinct(own_things)[0]]):
            return False
    return True


def _are_confused(codes: Positions) -> bool:
    return bool((count_in(codes, codes) > 1).sum() > MOST_CONFUSED * len(codes))


def _aligned(one: list[Trait], other: list[Trait]) -> list[tuple[Trait, Trait]]:
    def fit(first: Trait, second: Trait) -> float:
        if first.form is second.form is Form.REFERENCE:
            return 0
        if "".join(words_of(first.name)) == "".join(words_of(second.name)):
            return 2
        if first.form is not second.form or min(len(first.values), len(second.values)) < LEAST_VALUES:
            return 0
        mine, theirs = (trait.words.spelled if trait.form is Form.TEXT else trait.unspaced for trait in (first, second))
        return float(mine.is_in(theirs.implode()).sum()) / max(len(mine), len(theirs))

    fits = sorted(((fit(a, b), a, b) for a, b in product(one, other)), key=lambda found: -found[0])
    aligned: dict[Trait, Trait] = {}
    for share, first, second in fits:
        if share >= SHARED_WORDS and first not in aligned and second not in aligned.values():
            aligned[first] = second
    return [(trait, aligned[trait]) for trait in one if trait in aligned]


def _joined(context: Context, labels: tuple[str, ...], first: Trait, second: Trait) -> Trait:
    names = (first.name, second.name)
    parts = [context.graph.snapshot.values(Field(label, name)) for label, name in zip(labels, names, strict=True)]
    form = first.form if first.form is second.form else Form.TEXT
    parts = [
        part.cast(pl.Float64) if form is Form.NUMBER and parts[0].dtype != parts[1].dtype else part for part in parts
    ]
    parts = parts if form is Form.NUMBER else [to_text(part) for part in parts]
    return Trait.of(names, form, Column.of(pl.concat([part.alias("") for part in parts])))
