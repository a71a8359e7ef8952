"""Comparing pairs of records, trait by trait."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, follow, sample
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.imputer.duplicates.candidates import Pairs, exact_agreement
from graphmend.imputer.duplicates.likeness import Level, Levels, likeness
from graphmend.imputer.duplicates.meanings import is_changeable
from graphmend.imputer.duplicates.pools import Pool, names_things
from graphmend.imputer.duplicates.rarity import Rarity
from graphmend.imputer.duplicates.traits import Form, Trait

ROUGHLY_SAME = 0.7
"""For counting things, records are one if this much of them is equal."""
RANDOM_PAIRS = 4_000
"""They show how alike different things are. What is rarer than that is known from the values' own counts."""
PAIRS_AT_ONCE = 300_000
"""It bounds the memory for their words."""
IMPLIES, LEAST_SEEN = 0.85, 5
"""A trait implies another if different things that share it nearly always share the other, and so many do."""
MOST_IMPLIED = 0.5
"""The most values for each thing that an implied trait has."""
SAMPLED_RECORDS = 2_000
SPELLED_OUT = 0.7
"""A trait holds another if its value has the other's words in this share of the records."""
RARER_CODE = 1
"""Nats by which a near miss of a rare code can be more surprising than the usual one."""
SAME_VOCABULARY = 0.5
"""Columns that share more of their values, as a trip's start and end do, mean something else when swapped."""


class Comparison(NamedTuple):
    pairs: Pairs
    levels: Levels
    """shape: (traits, pairs)"""
    surprise: Floats
    """shape: (traits, pairs). Minus the log of how often different things are so alike."""

    def take(self, places: np.ndarray | slice) -> "Comparison":
        return Comparison(self.pairs.take(places), self.levels[:, places], self.surprise[:, places])

    def in_parts(self) -> Iterator["Comparison"]:
        return (self.take(slice(at, at + PAIRS_AT_ONCE)) for at in range(0, len(self.pairs.first), PAIRS_AT_ONCE))

    def joined(self, other: "Comparison") -> "Comparison":
        pairs = Pairs(*(np.concatenate(sides) for sides in zip(self.pairs, other.pairs, strict=True)))
        return Comparison(pairs, np.hstack([self.levels, other.levels]), np.hstack([self.surprise, other.surprise]))


def components(pairs: Pairs, size: int) -> Positions:
    edges = sparse.coo_array((np.ones(len(pairs.first), bool), tuple(pairs)), (size, size))
    return np.asarray(connected_components(edges, directed=False)[1], np.int64)


class Comparer:
    def __init__(self, pool: Pool, candidates: Pairs) -> None:
        self.pool = pool
        agreed, compared = exact_agreement(pool, candidates)
        is_close = (agreed >= ROUGHLY_SAME * compared) & (agreed >= np.log(pool.size / 2))
        things = components(candidates.take(is_close), pool.size)
        shares = 1 / count_in(things, things)
        self.rarities = [Rarity(trait, shares) for trait in pool.traits]
        self.things = float(shares.sum())
        self.is_named_apart = any(names_things(trait) and not is_changeable(trait.name) for trait in pool.traits)
        """Whether the things are more than places."""
        self.implied = _implied(pool, things)
        """For each trait, the places of those that agree whenever it does."""
        self._swaps = [swap for places in combinations(range(len(pool.traits)), 2) if (swap := self._swap(*places))]
        self.chance_rates = self._chance_rates(things)
        """shape: (traits, levels). How often two different things, neither blank, reach each level."""

    def compare(self, pairs: Pairs) -> Comparison:
        shape = (len(self.rarities), len(pairs.first))
        found = Comparison(pairs, np.zeros(shape, np.int8), np.zeros(shape, np.float16))
        for some in found.in_parts():
            for place, rarity in enumerate(self.rarities):
                level, surprise = likeness(rarity, *some.pairs)
                by_level = -np.log(self.chance_rates[place]).astype(np.float32)[level]
                if rarity.trait.is_coded:  # each code has many neighbours, whether or not it is rare
                    surprise = np.where(level > Level.EQUAL, np.minimum(surprise, by_level + RARER_CODE), surprise)
                some.levels[place], some.surprise[place] = level, np.where(np.isnan(surprise), by_level, surprise)
            self._notice_swaps(some)
        return found

    def may_swap(self, place: int, other_place: int) -> bool:
        return any(swap[:2] == (place, other_place) for swap in self._swaps)

    def _chance_rates(self, things: Positions) -> Floats:
        pool, random = self.pool, np.random.default_rng(0)
        first = random.integers(pool.sizes[0], size=min(RANDOM_PAIRS, 4 * int(pool.pairs)))
        second = random.integers(pool.sizes[0] * pool.is_across, pool.size, size=len(first))
        pairs = Pairs(first, second).take(things[first] != things[second])
        counts = np.array([np.bincount(likeness(r, *pairs).level, minlength=len(Level)) for r in self.rarities]) + 0.1
        counts[:, Level.BLANK], counts[:, Level.DIFFERENT] = 0, counts[:, Level.DIFFERENT] + 1
        rates = counts / counts.sum(axis=1, keepdims=True)
        rates[:, Level.BLANK] = 1
        return np.asarray(rates)

    def _swap(self, place: int, other_place: int) -> tuple[int, int, Positions] | None:
        """Two columns that may hold each other's values, with the second's code for each value of the first."""
        one, other = self.pool.traits[place], self.pool.traits[other_place]
        if {one.form, other.form} != {Form.TEXT} or one.is_coded != other.is_coded:
            return None
        if place in self.implied[other_place] or other_place in self.implied[place]:
            return None
        codes = look_up(one.unspaced.to_frame(), other.unspaced.to_frame())
        shared = np.minimum(one.counts[codes >= 0], other.counts[codes[codes >= 0]]).sum()
        is_apart = 0 < shared < SAME_VOCABULARY * min(one.counts.sum(), other.counts.sum())
        return (place, other_place, codes) if is_apart else None

    def _notice_swaps(self, found: Comparison) -> None:
        unlike = (found.levels >= Level.SOME) | (found.levels == Level.BLANK)
        for place, other_place, codes in self._swaps:
            one, other = self.pool.traits[place], self.pool.traits[other_place]
            asked = np.flatnonzero(unlike[place] & unlike[other_place])
            for at, (here, there) in ((place, found.pairs), (other_place, found.pairs[::-1])):
                mine, theirs = one.codes[here[asked]], other.codes[there[asked]]
                is_moved = (theirs >= 0) & (follow(codes, mine) == theirs)
                moved = asked[is_moved]
                surprises = (
                    self.rarities[p].value_surprise[c[is_moved]] for p, c in ((place, mine), (other_place, theirs))
                )
                found.levels[at, moved], found.surprise[at, moved] = Level.SLIP, np.minimum(*surprises)
                # What took its place may be blank or misspelt, which is no conflict.
                opposite = place + other_place - at
                emptied = moved[found.levels[opposite, moved] >= Level.SOME]
                found.levels[opposite, emptied], found.surprise[opposite, emptied] = Level.BLANK, 0


def _implied(pool: Pool, things: Positions) -> list[list[int]]:
    """A postcode implies its town, and a full name its surname. Only a trait with more values implies another."""
    implied, shares = [], 1 / count_in(things, things)
    holders = [shares @ (trait.codes >= 0) for trait in pool.traits]
    for place, trait in enumerate(pool.traits):
        order = np.argsort(trait.codes, kind="stable")
        pairs = Pairs(order[:-1], order[1:])
        pairs = pairs.take(_are_equal(trait, pairs) & (things[pairs.first] != things[pairs.second]))
        pairs = pairs.take(sample(len(pairs.first), SAMPLED_RECORDS))
        found = []
        for other_place, other in enumerate(pool.traits):
            if (len(other.values), other_place) < (len(trait.values), place):
                known = ((other.codes[pairs.first] >= 0) & (other.codes[pairs.second] >= 0)).sum()
                # What is nearly each thing's own would only seem to follow, from duplicates that look different.
                is_shared = known >= LEAST_SEEN and len(other.values) <= MOST_IMPLIED * holders[other_place]
                if (is_shared and _are_equal(other, pairs).sum() >= IMPLIES * known) or _holds(trait, other):
                    found.append(other_place)
        implied.append(found)
    return implied


def _are_equal(trait: Trait, pairs: Pairs) -> Mask:
    return np.asarray((trait.codes[pairs.first] == trait.codes[pairs.second]) & (trait.codes[pairs.first] >= 0))


def _holds(whole: Trait, part: Trait) -> bool:
    """Whether a record's one value is usually spelled out in its other."""
    if {whole.form, part.form} != {Form.TEXT} or part.lengths.mean() < 3:
        return False
    known = np.flatnonzero((whole.codes >= 0) & (part.codes >= 0))
    known = known[:: len(known) // 100 + 1]
    texts = zip(whole.texts[whole.codes[known]], part.values.gather(part.codes[known]), strict=True)
    return sum(all(word in text for word in words.split()) for text, words in texts) > SPELLED_OUT * len(known)
