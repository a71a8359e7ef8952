"""Texts as runs of a few characters. Two sources space and punctuate a model number differently, but share those."""

from functools import lru_cache

import numpy as np
import polars as pl
from scipy import sparse

from graphmend.graph_schema.columns.coded import Floats, distinct, spread, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.traits import Form, Matrix, Trait, characters

LONG_TEXT = 20
"""Values of this mean length are titles and descriptions."""
MOST_CHARACTERS = 5_000_000
"""A larger column is compared by its words alone, which takes a tenth of the memory."""
GRAM = 4
"""Characters. Shorter runs are in too many texts, and longer ones span too many differences."""
SHORTEST_MODEL, MOST_HOLDERS = 4, 5
"""A word with a digit is a model number if it is this long, and no more values have it."""


def is_long_text(pool: Pool, trait: Trait) -> bool:
    is_text = pool.is_across and trait.form is Form.TEXT
    return is_text and LONG_TEXT * len(trait.values) <= trait.lengths.sum() <= MOST_CHARACTERS


@lru_cache(8)
def gram_vectors(trait: Trait) -> Matrix:
    """shape: (values, grams). Rare grams weigh more, and each row has length 1."""
    points, lengths = characters(trait.unspaced), trait.lengths
    owners, starts = spread(np.cumsum(lengths) - lengths, np.maximum(lengths - GRAM + 1, 0))
    grams = np.zeros(len(starts), np.int64)
    for offset in range(GRAM):
        grams = grams * 1009 + points[starts + offset]
    first, grams = distinct(grams)
    vectors = sparse.csr_array((np.ones(len(grams), np.float32), (owners, grams)), (len(lengths), len(first)))
    vectors.data = np.log1p(len(lengths) / np.bincount(vectors.indices))[vectors.indices].astype(np.float32)
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return vectors


def cosines(trait: Trait, first: Positions, second: Positions) -> Floats:
    """Of two records' values. It is NaN where one is blank."""
    vectors, one, other = gram_vectors(trait), trait.codes[first], trait.codes[second]
    return np.where((one < 0) | (other < 0), np.nan, vectors[one].multiply(vectors[other]).sum(axis=1))


def model_numbers(trait: Trait, texts: list[Trait], first: Positions, second: Positions) -> list[Floats]:
    """Whether a model number of the first record stands in any of the second's texts, and whether none does."""
    held = trait.words.held
    is_model = trait.is_numbering & (trait.word_lengths >= SHORTEST_MODEL) & (held.sum(axis=0) <= MOST_HOLDERS)
    asked = np.flatnonzero(trait.codes[first] >= 0)
    models = held[:, is_model][trait.codes[first[asked]]].tocoo()
    pairs, words = asked[models.row], trait.words.spelled.filter(is_model).gather(models.col)
    is_found = np.zeros(len(pairs), bool)
    for text in texts:
        theirs = pl.concat([text.unspaced, pl.Series([""])]).gather(text.codes[second[pairs]])
        is_found |= pl.select(pl.lit(theirs).str.contains(pl.lit(words), literal=True)).to_series().to_numpy()
    found = sum_by(pairs, is_found, len(first)) > 0
    return [found.astype(float), (~found & (np.bincount(pairs, minlength=len(first)) > 0)).astype(float)]
