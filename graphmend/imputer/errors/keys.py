"""The terms whose groups of rows agree on a property, even where many cells are wrong.

The miner keeps only rules that nearly always hold, and a tenth of wrong cells is enough to hide those.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, group_ids, sample, stable_order
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import Term, grouping_terms
from graphmend.rule_miner.search.equalities import distinct_terms

Key = tuple[Term, ...]
MOST_ROWS = 20_000
"""The first of the file, since a sample would break up small groups."""
MOST_PAIRS = 2_000
"""Of rows that share a key. They give its agreement to within a percent or two."""
LEAST_AGREEMENT, SHARE_OF_MISSES = 0.65, 0.4
"""The share of those pairs that agree on the property, and the share of chance's misses that they leave."""
LEAST_SURPRISE = 12.0
"""In nats, so that few of the many keys tried pass by luck."""
PAIRED_TERMS = 14
"""The terms with the most values are tried in pairs too."""
PAIR_GAIN = 1 / 3
"""A pair must leave at most this share of the misses of its better term."""
MOST_KEYS = 6


class Agreements(NamedTuple):
    """Of one key, with each property of its label."""

    key: Key
    share: Floats
    pairs: Floats


class KeySearch:
    def __init__(self, context: Context, graph: EncodedGraph, label: str) -> None:
        self.fields = [field for field in context.schema.fields if field.label == label]
        rows = sample(min(graph.size(label), MOST_ROWS), MOST_ROWS)
        self._values = np.column_stack([graph.column(field).codes[rows] for field in self.fields]).astype(np.int32)
        self.chance = np.array([_chance_of_agreeing(codes) for codes in self._values.T])
        terms = context.once(("key terms", label), lambda: _terms(context, label))
        codes = {term: term.column(graph, rows).codes for term in terms}
        self.singles = {term: self._agreements((term,), codes[term]) for term in terms}
        whole = [term for term in terms if not (term.part or term.path or context.profile[term.field].is_continuous)]
        paired = sorted(whole, key=lambda term: -context.profile[term.field].distinct)[:PAIRED_TERMS]
        doubles = [
            self._agreements(key, group_ids([codes[term] for term in key], len(rows)))
            for key in combinations(paired, 2)
        ]
        self._tried = [*self.singles.values(), *doubles]
        self._shares = np.array([tried.share for tried in self._tried]).reshape(-1, len(self.fields))

    def keys_of(self, field: Field) -> list[Key]:
        """The best by how well they agree, and among them the one that tells most about the most rows."""
        place = self.fields.index(field)
        hopeful = (self._tried[index] for index in np.flatnonzero(self._shares[:, place] >= LEAST_AGREEMENT))
        found = [tried for tried in hopeful if self._is_key(tried, place)]
        found.sort(key=lambda agreements: -_shrunk(agreements, place))
        widest = sorted(found, key=lambda agreements: -agreements.pairs[place] * agreements.share[place] ** 8)[:1]
        return list(dict.fromkeys(agreements.key for agreements in widest + found))[:MOST_KEYS]

    def decided_by(self, key: Key, besides: Field) -> tuple[tuple[Field, float], ...]:
        """The other properties that tell most about whether a row belongs to its group, with their agreement."""
        agreements = next(found for found in self._tried if found.key == key)
        places = [
            place
            for place in np.argsort(self.chance, kind="stable").tolist()
            if self.fields[place] != besides and self._is_key(agreements, place)
        ]
        return tuple((self.fields[place], float(agreements.share[place])) for place in places[:MOST_KEYS])

    def _is_key(self, agreements: Agreements, place: int) -> bool:
        return bool(
            agreements.share[place] >= LEAST_AGREEMENT
            and not any(term.depends_on(self.fields[place]) for term in agreements.key)
            and self._determines(agreements, place)
        )

    def _determines(self, agreements: Agreements, place: int) -> bool:
        share, chance = min(agreements.share[place], 1 - 1e-9), self.chance[place]
        if len(agreements.key) > 1:
            chance = max(chance, *(self.singles[term].share[place] for term in agreements.key))
        if 1 - share >= (SHARE_OF_MISSES if len(agreements.key) == 1 else PAIR_GAIN) * (1 - chance):
            return False
        chance = max(chance, 1e-3)
        surprise = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
        return bool(agreements.pairs[place] * surprise >= LEAST_SURPRISE)

    def _agreements(self, key: Key, groups: Positions) -> Agreements:
        """The rows are in random order, so each is compared with a random other one of its group."""
        order = stable_order(groups + 1)
        shared = np.flatnonzero((groups[order[1:]] == groups[order[:-1]]) & (groups[order[1:]] >= 0))
        step = len(shared) // MOST_PAIRS + 1
        first, second = self._values[order[shared[::step]]], self._values[order[shared[::step] + 1]]
        known = (first >= 0) & (second >= 0)
        pairs = known.sum(axis=0)
        return Agreements(key, (known & (first == second)).sum(axis=0) / np.maximum(pairs, 1), step * pairs)


def _terms(context: Context, label: str) -> list[Term]:
    paths = chains(context.shapes, label, 1)
    return distinct_terms(context.search, grouping_terms(context.schema, context.profile, label, paths))


def _shrunk(agreements: Agreements, place: int) -> float:
    """Few pairs may all agree by luck."""
    return float(agreements.share[place] - 1 / np.sqrt(agreements.pairs[place]))


def _chance_of_agreeing(codes: Positions) -> float:
    counts = np.bincount(codes[codes >= 0]).astype(float)
    return float(counts @ (counts - 1) / max(counts.sum() * (counts.sum() - 1), 1))
