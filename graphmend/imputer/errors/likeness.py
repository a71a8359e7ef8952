"""How alike a column's right values are. Among codes, or first names, a near miss is just another value."""

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmend.graph_schema.columns.coded import Floats, sample

ESTABLISHED = 3
"""A value in this many cells is seldom a slip."""
AS_COMMON = 20
"""A neighbour that is this much rarer may be a slip all the same, and does not count."""
SAMPLED, COMPARED = 200, 5_000
USUAL_LOOK_ALIKES = {1: 1.0, 3: 0.5, 5: 0.15, 8: 0.03}
"""By length, about the share of words that are one edit from another in a list of them."""
LEAST_FORM = 3
"""In signs. A bare number is part of too many other texts."""
USUAL_WEIGHT = 3
"""In values."""


def shapes_of(texts: pl.Series) -> pl.Series:
    """
    >>> shapes_of(pl.Series(["Flat 12b", "2024-03-31"])).to_list()
    ['a 99a', '9999-99-99']
    """
    return texts.str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d", "9")


def in_usual_form(texts: pl.Series) -> pl.Series:
    """Where most texts are digits in one pattern, each other text that has one such part is cut down to it.

    >>> in_usual_form(pl.Series(["7:10 pm", "11:05 am", "8:30 am", "Fri 9:15 am (late)", "soon"])).to_list()[3:]
    ['9:15 am', 'soon']
    """
    families = shapes_of(texts).str.replace_all("9+", "9")
    usual = families.mode().min()
    if (
        not isinstance(usual, str)
        or "9" not in usual
        or len(usual) < LEAST_FORM
        or 2 * (families == usual).sum() < len(texts)
    ):
        return texts
    pattern = "".join({"9": r"\d+", "a": r"\p{L}+"}.get(sign, pl.escape_regex(sign)) for sign in usual)
    return texts.str.extract(pattern, 0).zip_with(texts.str.count_matches(pattern) == 1, texts)


def usual_look_alikes(lengths: Floats | int) -> Floats:
    return np.asarray(np.interp(lengths, list(USUAL_LOOK_ALIKES), list(USUAL_LOOK_ALIKES.values())))


class Likeness:
    """Of the distinct `texts` of a column, which so many cells hold."""

    def __init__(self, texts: pl.Series, counts: Floats) -> None:
        established = np.flatnonzero(counts >= ESTABLISHED)
        compared = established[sample(len(established), COMPARED)]
        words, cells = texts.gather(compared).to_list(), counts[compared]
        is_alike = process.cdist(words[:SAMPLED], words, scorer=OSA.distance, score_cutoff=1) == 1
        ratios = cells[:SAMPLED, None] / cells
        is_alike &= np.maximum(ratios, 1 / ratios) < AS_COMMON
        self._tried, self._alike = len(is_alike), int(is_alike.any(axis=1).sum())

    def share(self, lengths: Floats) -> Floats:
        """The share of right values that are one edit from another."""
        usual = usual_look_alikes(lengths)
        return np.asarray((self._alike + USUAL_WEIGHT * usual) / (self._tried + USUAL_WEIGHT))
