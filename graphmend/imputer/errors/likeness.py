"""How alike a column's right values are. Among codes, or first names, a near miss is just another value."""

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmend.graph_schema.columns.coded import Floats, sample

ESTABLISHED = 3
"""A value in this many cells is seldom a slip."""
SAMPLED, COMPARED = 200, 5_000
USUAL_LOOK_ALIKES = {1: 1.0, 3: 0.5, 5: 0.15, 8: 0.03}
"""By length, about the share of words that are one edit from another in a list of them."""
USUAL_WEIGHT = 3
"""In values."""


def shapes_of(texts: pl.Series) -> pl.Series:
    """
    >>> shapes_of(pl.Series(["Flat 12b", "2024-03-31"])).to_list()
    ['a 99a', '9999-99-99']
    """
    return texts.str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d", "9")


class Likeness:
    """Of the distinct `texts` of a column, which so many cells hold."""

    def __init__(self, texts: pl.Series, counts: Floats) -> None:
        established = texts.filter(counts >= ESTABLISHED)
        compared = established.gather(sample(len(established), COMPARED)).to_list()
        edits = process.cdist(compared[:SAMPLED], compared, scorer=OSA.distance, score_cutoff=1)
        self._tried, self._alike = len(edits), int((edits == 1).any(axis=1).sum())

    def share(self, lengths: Floats) -> Floats:
        """The share of right values that are one edit from another."""
        usual = np.interp(lengths, list(USUAL_LOOK_ALIKES), list(USUAL_LOOK_ALIKES.values()))
        return np.asarray((self._alike + USUAL_WEIGHT * usual) / (self._tried + USUAL_WEIGHT))
