"""How alike two values of a trait are, and how seldom different things are so alike."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, distinct
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.rarity import Rarity
from graphmend.imputer.duplicates.shared_words import FURTHER_WORDS, IN_USE, NATS_PER_LETTER, shared_words
from graphmend.imputer.duplicates.traits import Form

Levels = NDArray[np.int8]
MOST, SOME = 0.6, 0.25
"""The share of the words' weight that must agree for the levels of these names."""
SHORTEST_SLIP = 4
"""One edit turns any shorter value into too many others."""
RESPELT = 1.5
"""In a tidy column namesakes are written alike. Other capitals or spaces show a second entry, by so many nats."""
BEYOND_THE_COLUMN = 1
"""Nats by which many rare words can make a value more surprising than the column's unique values are."""
CLOSE_RANKS = 0.03
"""Numbers are close if at most this share of the column lies between them."""


class Level(IntEnum):
    BLANK = 0
    EQUAL = 1
    SLIP = 2
    """A typo, or the same words in another order or another column."""
    SHORT = 3
    """One cuts words short."""
    PART = 4
    """One leaves words out."""
    MOST = 5
    """From here on, each value says something that the other does not."""
    SOME = 6
    DIFFERENT = 7


class Likeness(NamedTuple):
    level: Levels
    surprise: Floats
    """That different things share as much. It is NaN where only the level's own rate tells."""


def likeness(rarity: Rarity, first: Positions, second: Positions) -> Likeness:
    """Compare records. Each pair of values is compared once."""
    trait = rarity.trait
    low, high = np.minimum(trait.codes[first], trait.codes[second]), np.maximum(trait.codes[first], trait.codes[second])
    level, surprise = np.zeros(len(low), np.int8), np.full(len(low), np.nan, np.float32)
    equal, other = np.flatnonzero((low >= 0) & (low == high)), np.flatnonzero((low >= 0) & (low != high))
    level[equal], surprise[equal] = Level.EQUAL, surprise_of_equal(rarity)[low[equal]]
    if trait.form is Form.REFERENCE or not len(other):
        level[other] = Level.DIFFERENT
    else:
        once, again = distinct(low[other] * len(trait.values) + high[other])
        found = (_of_words if trait.has_words else _of_numbers)(rarity, low[other[once]], high[other[once]])
        level[other], surprise[other] = found.level[again], found.surprise[again]
    # However long a text is, things share the column's values at some rate, as papers share their proceedings.
    np.minimum(surprise, rarity.value_surprise.max() + BEYOND_THE_COLUMN, out=surprise)
    if trait.spellings is not None:
        surprise[equal[_are_respelt(trait.spellings, first[equal], second[equal])]] += RESPELT
    if trait.form is Form.NEIGHBOURS:  # duplicates usually split their relationships between them
        level[level == Level.DIFFERENT] = Level.BLANK
    return Likeness(level, surprise)


def surprise_of_equal(rarity: Rarity) -> Floats:
    """By code. A value that no other thing has is as rare as its words together."""
    trait = rarity.trait
    if not trait.has_words:
        return rarity.value_surprise
    held = trait.words.held
    each = rarity.word_surprise[held.indices]
    rarest = np.maximum.reduceat(each, held.indptr[:-1])
    independently = np.add.reduceat(each, held.indptr[:-1])
    by_words = rarest + FURTHER_WORDS * (independently - rarest)
    chance = rarity.share_of_others(np.arange(len(trait.values)), 2) + np.exp(-np.minimum(by_words, 50))
    surprise = np.maximum(-np.log(chance), rarity.value_surprise)
    # But common words meet by chance, as those of namesakes do.
    are_common = np.minimum.reduceat(rarity.word_holders[held.indices], held.indptr[:-1]) > IN_USE
    return np.asarray(np.where(are_common, np.minimum(surprise, independently), surprise))


def _are_respelt(spellings: Column, first: Positions, second: Positions) -> Positions:
    """The places of the pairs that differ in capitals or spaces alone. An accent can make another word."""
    places = np.flatnonzero(spellings.codes[first] != spellings.codes[second])
    texts = (spellings.take(side[places]).series().cast(pl.String) for side in (first, second))
    one, other = (text.str.to_lowercase().str.replace_all(r"\s", "") for text in texts)
    return np.asarray(places[(one == other).to_numpy()])


def _of_words(rarity: Rarity, first: Positions, second: Positions) -> Likeness:
    trait, shared = rarity.trait, shared_words(rarity, first, second)
    least, most = np.minimum(*shared.shares), np.maximum(*shared.shares)
    is_slip, is_part = (least == 1) & ~shared.is_cut_short, (most == 1) & ~shared.is_numbered_apart
    surprise = shared.surprise
    if trait.form is not Form.NEIGHBOURS:
        # A typo in a space or a digit is none that single words show.
        words = np.diff(trait.words.held.indptr)
        is_respaced = (words[first] != words[second]) & (trait.digits[first] == trait.digits[second]) & (most < 1)
        unsettled = ~is_slip & (trait.is_coded | is_respaced)
        is_typo = _is_one_edit(rarity, first, second, unsettled)
        by_letters = NATS_PER_LETTER * (np.minimum(trait.lengths[first], trait.lengths[second]) - 2)
        by_value = np.minimum(rarity.value_surprise[first], rarity.value_surprise[second])
        surprise = np.where(is_typo, np.maximum(surprise, np.minimum(by_value, by_letters)), surprise)
        is_slip |= is_typo
    tests = [is_slip, least == 1, is_part, least >= MOST, most >= SOME]
    level = np.select(tests, [Level.SLIP, Level.SHORT, Level.PART, Level.MOST, Level.SOME], Level.DIFFERENT).astype(
        np.int8
    )
    others = np.maximum(rarity.share_of_others(first, 1), rarity.share_of_others(second, 1))
    surprise = -np.log(others + np.exp(-np.minimum(surprise, 50)))
    return Likeness(level, np.where(level == Level.DIFFERENT, np.nan, surprise))


def _of_numbers(rarity: Rarity, first: Positions, second: Positions) -> Likeness:
    ranks = (np.cumsum(rarity.holders) - rarity.holders / 2) / rarity.things
    is_slip = _is_one_edit(rarity, first, second, np.ones(len(first), bool))
    is_close = ranks[second] - ranks[first] <= CLOSE_RANKS
    level = np.select([is_slip, is_close], [Level.SLIP, Level.SOME], Level.DIFFERENT).astype(np.int8)
    return Likeness(level, np.full(len(first), np.nan))


def _is_one_edit(rarity: Rarity, first: Positions, second: Positions, asked: Mask) -> Mask:
    trait, found = rarity.trait, np.zeros(len(first), bool)
    lengths = trait.lengths[first], trait.lengths[second]
    near = np.flatnonzero(asked & (np.abs(lengths[0] - lengths[1]) <= 1) & (np.maximum(*lengths) >= SHORTEST_SLIP))
    texts = trait.texts[first[near]], trait.texts[second[near]]
    found[near] = process.cpdist(*texts, scorer=OSA.distance, score_cutoff=1) <= 1
    return found
