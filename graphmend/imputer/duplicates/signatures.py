"""Dividing more records than fit in memory, so that each is in one part with those that are like it.

A record's signature is its MinHash, in which rare words count most (Broder 1997; Chum, Philbin and Zisserman 2008).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmend.graph_schema.columns.coded import Column, ranks_within
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs, each_once, held_words
from graphmend.imputer.duplicates.comparing import components
from graphmend.imputer.duplicates.pools import Pool, names_things, narrowed
from graphmend.imputer.duplicates.traits import Matrix, Trait

Signatures = NDArray[np.uint16]
"""shape: (records, hashes)"""
HASHES, LEAST_EQUAL = 32, 3
"""Records that have fewer of their hashes in common are no likelier than any two."""
IN_A_KEY = 4
"""So many hashes make one number to sort by. Rows that name nothing have only these, of all that they hold."""
SLOTS_PER_RECORD, LEAST_SLOTS = 16, 1_000_000
UNSHARED, ACROSS = 0.001, 10
"""A word that no other record has, such as a typo, leads nowhere. One that another label has counts for more."""
SMALL = 10
"""Records. So few may well be the copies of one thing."""
LARGE, FULL = 0.01, 0.1
"""Of a part. Chains of likeness would otherwise join everything."""


class Signer:
    """For labels whose records are compared with each other. It must `count` all of them before it can `sign` any."""

    def __init__(self, samples: list[Pool], sizes: dict[str, int]) -> None:
        self.is_by_likeness = any(names_things(trait) for pool in samples for trait in pool.traits)
        pools = [replace(pool, traits=narrowed(pool)) if self.is_by_likeness else pool for pool in samples]
        self.forms = {pool.labels[0]: {trait.name: trait.form for trait in pool.traits} for pool in pools}
        self.records = sum(sizes[label] for label in self.forms)
        slots = max(SLOTS_PER_RECORD * self.records, LEAST_SLOTS) * self.is_by_likeness
        self._holders = np.zeros(slots, np.uint16)
        """By a word's hash, as nearly as the words that share a slot allow."""
        self._labels = np.zeros(slots, np.uint8)
        """A bit for each label that has the word."""

    def count(self, label: str, frame: pl.DataFrame) -> None:
        for trait, held, words in self._words(label, frame) if self.is_by_likeness else ():
            slots, holders = words.to_numpy() % len(self._holders), held.T.astype(bool) @ trait.counts
            self._holders[slots] = np.minimum(self._holders[slots] + holders, np.iinfo(np.uint16).max)
            self._labels[slots] |= 1 << list(self.forms).index(label) % 8

    def sign(self, label: str, frame: pl.DataFrame) -> Signatures:
        if not self.is_by_likeness:
            values = {
                t.name: t.unspaced.gather(pl.Series(t.codes).replace(-1, None)) for t in self._traits(label, frame)
            }
            return pl.DataFrame(values).hash_rows().to_numpy().view(np.uint16).reshape(-1, IN_A_KEY)
        first = np.full((HASHES, len(frame)), np.inf, np.float32)
        for trait, held, words in self._words(label, frame):
            slots = words.to_numpy() % len(self._holders)
            holders, labels = np.maximum(self._holders[slots], 1), self._labels[slots]
            weights = np.log1p(self.records / holders) ** 2 * np.where(holders > 1, 1, UNSHARED)
            weights *= np.where(labels & (labels - 1), ACROSS, 1)
            for number, so_far in enumerate(first):
                # Of a record's words, each is the first to come with a chance that follows its weight.
                waits = -np.log((words.hash(number).to_numpy() + 1.0) / 2**64) / weights
                of_values = np.append(np.minimum.reduceat(waits[held.indices], held.indptr[:-1]), np.inf)
                np.minimum(so_far, of_values.astype(np.float32)[trait.codes], out=so_far)
        return first.T.view(np.uint32).astype(np.uint16, order="C")

    def _traits(self, label: str, frame: pl.DataFrame) -> Iterator[Trait]:
        return (Trait.of((name,), form, Column.of(frame[name])) for name, form in self.forms[label].items())

    def _words(self, label: str, frame: pl.DataFrame) -> Iterator[tuple[Trait, Matrix, pl.Series]]:
        """Those of each distinct value."""
        for trait in (trait for trait in self._traits(label, frame) if len(trait.values)):
            each_value = replace(trait, codes=np.arange(len(trait.values)))
            yield trait, *held_words(Pool((label,), (len(trait.values),), [each_value]))


def alike_pairs(signatures: Signatures) -> Pairs:
    """Enough of them to join all that are alike, the most alike first."""
    size, hashes = signatures.shape
    least, keys = LEAST_EQUAL if hashes > IN_A_KEY else hashes, np.zeros(0, np.int64)
    for first in range(hashes - least + 1):
        columns = signatures[:, (first + np.arange(IN_A_KEY)) % hashes]
        order = np.argsort(np.ascontiguousarray(columns).view(np.uint64).ravel())
        pairs = Pairs(order[:-1], order[1:])
        keys = each_once([keys, pairs.take(_equal_hashes(signatures, pairs) >= least).keys(size)])
        keys = _strongest(signatures, keys).keys(size) if len(keys) > 2 * size else keys
    return _strongest(signatures, keys)


def parts_of(size: int, alike: Pairs, tied: Pairs, count: int) -> Positions:
    """One of `count` parts for each record. Those that are `tied` belong together, however unlike."""
    cluster = components(tied, size)
    cluster = _joined(np.bincount(cluster), Pairs(cluster[alike.first], cluster[alike.second]), size / count)[cluster]
    # In random order, so that each part is like the whole.
    order = np.argsort(np.random.default_rng(0).permutation(size)[cluster], kind="stable")
    parts = np.zeros(size, np.int64)
    parts[order] = (np.arange(size) - ranks_within(cluster[order])) * count // size
    return parts


def _joined(counts: Positions, pairs: Pairs, part: float) -> Positions:
    """Kruskal's clusters of things that have so many records. Once large, one takes in only small ones."""
    sizes, roots = counts.data, np.arange(len(counts)).data  # as quick as lists, and a fifth of their size
    large, full = (max(share * part, 2 * SMALL) for share in (LARGE, FULL))
    is_kept = np.zeros(len(pairs.first), bool)
    for at, (one, other) in enumerate(zip(pairs.first.data, pairs.second.data, strict=True)):
        while one != roots[one]:
            one = roots[one]
        while other != roots[other]:
            other = roots[other]
        one, other = (one, other) if sizes[one] >= sizes[other] else (other, one)
        if one != other and sizes[one] + sizes[other] <= (full if sizes[other] <= SMALL else large):
            roots[other], sizes[one], is_kept[at] = one, sizes[one] + sizes[other], True
    return components(pairs.take(is_kept), len(counts))


def _equal_hashes(signatures: Signatures, pairs: Pairs) -> Positions:
    return np.asarray((signatures[pairs.first] == signatures[pairs.second]).sum(axis=1, dtype=np.int8))


def _strongest(signatures: Signatures, keys: Positions) -> Pairs:
    """Those that no chain of stronger pairs makes needless."""
    size, pairs = len(signatures), Pairs.of(keys, len(signatures))
    distances = HASHES + 1 - _equal_hashes(signatures, pairs) + np.random.default_rng(0).random(len(keys))
    forest = minimum_spanning_tree(sparse.coo_array((distances, tuple(pairs)), (size, size))).tocoo()
    return Pairs(forest.row.astype(np.int64), forest.col.astype(np.int64)).take(np.argsort(forest.data))
