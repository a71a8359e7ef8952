"""The words that two values have in common, allowing for typos, initials and words that are cut short."""

from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from graphmend.graph_schema.columns.coded import Floats, Mask, distinct, spread, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.rarity import Rarity
from graphmend.imputer.duplicates.traits import Form, Matrix

FURTHER_WORDS = 0.7
"""Words come in phrases, so those after the rarest count for this much of their surprise."""
NATS_PER_LETTER = 2.0
"""Words that only resemble each other are no more surprising than the letters that they share."""
IN_USE = 2.5
"""A word that more things have is no typo. Two such words are different ones, as Mario and Maria are."""
SAME_TYPO = 0.03
"""In a large table a common word is often mistyped in one way, but not for a greater share of its uses."""
MOST_WORD_PAIRS = 30
"""Values that have more pairs of unshared words are too far apart for typos to matter."""
LENGTH_FOR_EDITS = (4, 8)
"""From these lengths a word may have one typo, and two."""


class SharedWords(NamedTuple):
    shares: tuple[Floats, Floats]
    """Of each value's words, by weight."""
    surprise: Floats
    is_cut_short: Mask
    is_numbered_apart: Mask
    """One has a number, or a word such as "junior", that the other lacks."""


class _Held(NamedTuple):
    """Words, in the order of the pairs that they belong to."""

    pair: Positions
    word: Positions

    @classmethod
    def of(cls, matrix: Matrix, keep: Mask) -> "_Held":
        pair = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        return cls(pair[keep], matrix.indices[keep].astype(np.int64))


def shared_words(rarity: Rarity, first: Positions, second: Positions) -> SharedWords:
    trait, count = rarity.trait, len(first)
    held = trait.words.held
    union = held[first] + held[second] * 2
    left, right, both = (_Held.of(union, union.data == side) for side in (1, 2, 3))
    at_left, at_right, surprise, is_short = _resembling(rarity, left, right, count)

    pair = np.concatenate([both.pair, left.pair[at_left]])
    surprise = np.concatenate([rarity.word_surprise[both.word], surprise])
    rarest = np.zeros(count)
    np.maximum.at(rarest, pair, surprise)

    shares, numbered, weights = [], np.zeros(count, bool), held @ rarity.word_weight
    for codes, side, matched in ((first, left, at_left), (second, right, at_right)):
        pairs, words = np.delete(side.pair, matched), np.delete(side.word, matched)
        shares.append(1 - sum_by(pairs, rarity.word_weight[words], count) / weights[codes])
        numbered[pairs[trait.is_numbering[words]]] = True
    return SharedWords(
        (shares[0], shares[1]),
        rarest + FURTHER_WORDS * (sum_by(pair, surprise, count) - rarest),
        np.bincount(left.pair[at_left[is_short]], minlength=count) > 0,
        numbered,
    )


def _resembling(rarity: Rarity, left: _Held, right: _Held, count: int) -> tuple[Positions, Positions, Floats, Mask]:
    """The places of the words that stand for each other, their surprise, and whether one is the other's start."""
    trait = rarity.trait
    lefts, rights = np.bincount(left.pair, minlength=count), np.bincount(right.pair, minlength=count)
    is_spelled = trait.form is Form.TEXT and not trait.is_coded
    tried = np.where((lefts * rights <= MOST_WORD_PAIRS) & is_spelled, rights, 0)
    at_left, at_right = spread((np.cumsum(rights) - rights)[left.pair], tried[left.pair])

    # The sets of their letters rule out most pairs of words at a hundredth of the cost.
    one, other = left.word[at_left], right.word[at_right]
    letters, other_letters = trait.word_letters[one], trait.word_letters[other]
    extra, lacking = np.bitwise_count(letters & ~other_letters), np.bitwise_count(other_letters & ~letters)
    near = (np.maximum(extra, lacking) <= 2) | (np.minimum(extra, lacking) == 0)
    near = np.flatnonzero(near & ~trait.is_numbering[one] & ~trait.is_numbering[other])
    once, again = distinct(one[near] * len(trait.word_lengths) + other[near])
    surprise, is_short = (found[again] for found in _resemblance(rarity, one[near[once]], other[near[once]]))

    kept = np.flatnonzero(surprise > 0)
    for places in (at_left, at_right):  # a word stands for one other at most
        kept = kept[distinct(places[near[kept]])[0]]
    return at_left[near[kept]], at_right[near[kept]], surprise[kept], is_short[kept] > 0


def _resemblance(rarity: Rarity, one: Positions, other: Positions) -> tuple[Floats, Floats]:
    trait = rarity.trait
    texts, lengths = (trait.word_texts[one], trait.word_texts[other]), trait.word_lengths
    shorter, longer = np.minimum(lengths[one], lengths[other]), np.maximum(lengths[one], lengths[other])
    edits = process.cpdist(*texts, scorer=OSA.distance, score_cutoff=2).astype(np.int64)
    fewer, more = np.sort([rarity.word_holders[one], rarity.word_holders[other]], axis=0)
    are_in_use = fewer > np.maximum(IN_USE, SAME_TYPO * more)
    # A slip of a word in use is believable in a shorter word too.
    is_typo = (edits <= np.searchsorted(LENGTH_FOR_EDITS, longer + (more > IN_USE), "right")) & ~are_in_use
    is_start = (process.cpdist(*texts, scorer=Prefix.similarity) == shorter) & ~(are_in_use & (edits == 1))
    letters = np.where(is_typo, longer - 2 * edits, shorter * is_start)
    surprise = np.minimum(np.minimum(rarity.word_surprise[one], rarity.word_surprise[other]), NATS_PER_LETTER * letters)
    return surprise, (is_start & ~is_typo).astype(float)
