"""The pairs that are worth comparing. Their number, and the time to find them, grow in step with the records."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple
from zlib import crc32

import numpy as np
import polars as pl
from scipy import sparse

from graphmend.graph_schema.columns.coded import Column, Floats, ranks_within, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.grams import gram_vectors, is_long_text
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.traits import Form, Matrix, Words

NEAREST = 5
"""Each record keeps this many from each search. Larger groups are joined through their members' own."""
WORK_PER_RECORD, LEAST_WORK = 40, 2_000_000
"""Words are looked up from the rarest on, until the records that share them make this many pairs."""
RECORDS_AT_ONCE = 50_000
"""It bounds the memory for the pairs that share a word."""
SORTED_TRAITS, SORTS = 6, 10
"""Records are put in order by pairs of the most telling traits, which finds those that share only common words."""


class Pairs(NamedTuple):
    first: Positions
    second: Positions
    """It is the later record."""

    @classmethod
    def of(cls, keys: Positions, size: int) -> "Pairs":
        return cls(*np.divmod(keys, size))

    def keys(self, size: int) -> Positions:
        return np.asarray(np.minimum(self.first, self.second) * size + np.maximum(self.first, self.second))

    def take(self, places: np.ndarray | slice) -> "Pairs":
        return Pairs(self.first[places], self.second[places])


def each_once(keys: list[Positions]) -> Positions:
    joined = np.sort(np.concatenate([np.zeros(0, np.int64), *keys]))
    return joined[np.diff(joined, prepend=-1) > 0]


def candidate_pairs(pool: Pool) -> Pairs:
    by_order = Pairs.of(each_once([pairs.keys(pool.size) for pairs in _next_in_order(pool)]), pool.size)
    agreed = exact_agreement(pool, by_order)[0]
    # Less than this is shared by chance with some record or other.
    kept = np.flatnonzero(agreed >= np.log(pool.size))
    by_order, agreed = by_order.take(kept), agreed[kept]
    nearest = by_order.take(_nearest(by_order.first, agreed) | _nearest(by_order.second, agreed))
    return Pairs.of(each_once([pairs.keys(pool.size) for pairs in (nearest, *_sharing_words(pool))]), pool.size)


def exact_agreement(pool: Pool, pairs: Pairs) -> tuple[Floats, Floats]:
    """A quick measure: the surprise of the values that are equal, and that of all that both records have."""
    agreed, compared = np.zeros((2, len(pairs.first)), np.float32)
    for trait in pool.traits:
        surprise = np.append(np.log(pool.size / np.maximum(trait.counts - 1, 1)), 0).astype(np.float32)
        codes = trait.codes.astype(np.int32)
        one, other = codes[pairs.first], codes[pairs.second]
        least = np.minimum(surprise[one], surprise[other])
        agreed += least * (one == other)
        compared += least
    return agreed, compared


def _nearest(records: Positions, scores: Floats) -> np.ndarray:
    """Which scores are among the best of their record."""
    steps = (scores * (1023 / max(scores.max(initial=0), 1e-9))).astype(np.int64)
    bits = len(records).bit_length()
    ranked = np.sort((records << 10 | (1023 - steps)) << bits | np.arange(len(records)))
    is_kept = np.zeros(len(records), bool)
    is_kept[ranked[ranks_within(ranked >> (bits + 10)) < NEAREST] & ((1 << bits) - 1)] = True
    return is_kept


def _next_in_order(pool: Pool) -> Iterator[Pairs]:
    traits = [trait for trait in pool.traits if trait.form is not Form.NEIGHBOURS]
    telling = sorted(traits, key=lambda trait: -float(trait.counts @ np.log(pool.size / np.maximum(trait.counts, 1))))
    orders = list(permutations(range(min(len(telling), SORTED_TRAITS)), 2)) or [(0, 0)]
    ties = np.lexsort([trait.codes for trait in reversed(telling[:SORTED_TRAITS])])
    sorts = [ties]
    for index in sample(len(orders), SORTS):
        major, minor = (telling[place] for place in orders[index])
        known = ties[(major.codes[ties] >= 0) & (minor.codes[ties] >= 0)]
        sorts.append(known[np.argsort(major.codes[known] * len(minor.values) + minor.codes[known], kind="stable")])
    for order in sorts:
        for step in (1, 2):
            pairs = Pairs(order[:-step], order[step:])
            yield (
                pairs.take((pairs.first < pool.sizes[0]) != (pairs.second < pool.sizes[0])) if pool.is_across else pairs
            )


def _sharing_words(pool: Pool) -> Iterator[Pairs]:
    vectors = _rare_words(pool)
    sides = [(0, pool.size, 0, pool.size)]
    if pool.is_across:
        sides = [(0, pool.sizes[0], pool.sizes[0], pool.size), (pool.sizes[0], pool.size, 0, pool.sizes[0])]
    for start, end, other_start, other_end in sides:
        others = vectors[other_start:other_end].T.tocsr()
        for at in range(start, end, RECORDS_AT_ONCE):
            shared = (vectors[at : min(end, at + RECORDS_AT_ONCE)] @ others).tocoo()
            pairs = Pairs(shared.row.astype(np.int64), shared.col.astype(np.int64) + other_start)
            is_kept = _nearest(pairs.first, np.where(pairs.first + at == pairs.second, 0, shared.data))
            pairs = Pairs(pairs.first + at, pairs.second)
            yield pairs.take(is_kept & (pairs.first != pairs.second))


def held_words(pool: Pool) -> Words:
    """Those of each record, spelled as hashes. A word is the same in any column, so swapped values meet.

    A whole value is a word too.
    """
    parts, spelled = [], []
    for trait in pool.traits:
        known, seed = np.flatnonzero(trait.codes >= 0), 0 if trait.form is Form.TEXT else crc32(trait.name.encode())
        ones = np.ones(len(known), np.float32)
        values = sparse.csr_array((ones, (known, trait.codes[known])), (pool.size, len(trait.values)))
        parts.append(values)
        spelled.append(trait.unspaced.hash(seed))
        if trait.form in (Form.TEXT, Form.NEIGHBOURS) and trait.words.held.nnz > len(trait.values):
            parts.append(values @ trait.words.held)
            spelled.append(trait.words.spelled.hash(seed and seed + 1))
        if is_long_text(pool, trait):
            parts.append(values @ gram_vectors(trait))
            spelled.append(pl.int_range(parts[-1].shape[1], eager=True).hash(seed=1))
    words = Column.of(pl.concat([hashes.alias("") for hashes in spelled]))
    vectors = sparse.hstack(parts, format="csr")
    vectors = sparse.csr_array(
        (vectors.data, words.codes[vectors.indices], vectors.indptr), (pool.size, len(words.domain))
    )
    vectors.sum_duplicates()
    return Words(vectors, words.domain.values)


def _rare_words(pool: Pool) -> Matrix:
    """shape: (records, words)"""
    vectors = held_words(pool).held
    holders = np.bincount(vectors.indices, minlength=vectors.shape[1])
    work = np.cumsum(np.bincount(holders) * np.arange(holders.max() + 1.0) ** 2)
    most = max(int(np.searchsorted(work, max(LEAST_WORK, WORK_PER_RECORD * pool.size))), 3)
    vectors.data = np.log1p(pool.size / holders[vectors.indices]).astype(np.float32)
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    vectors.data *= ((holders > 1) & (holders < most))[vectors.indices]
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    vectors.eliminate_zeros()
    return vectors
