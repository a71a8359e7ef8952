"""Rare texts that lie one slip from a common one, whether or not they are typos."""

import re
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Hamming

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.likeness import Likeness, usual_look_alikes
from graphmend.imputer.errors.slips import LONGEST_TEXT, MOST_EDITS, Slip, slip_between

COMMON, RARER_BY = 5, 4
"""A value needs so many cells to have typos that show, and so many times those of each typo."""
MOST_COMMON, MOST_RARE = 300, 20_000
"""Each rare value is compared with each common one."""
LONG_TEXT = 12
"""A shorter text has too many neighbours at two edits."""
DIGIT = "9"
IN_A_PHRASE, PER_FURTHER_EDIT = 4, 8
"""Look-alikes are so much rarer in one column than among all words, and commoner at two edits than at one."""


class NearMiss(NamedTuple):
    code: int
    text: str
    cells: float
    common: str
    common_cells: float
    slip: Slip
    look_alikes: float
    """The share of right values that are as like another."""


class NearMisses(NamedTuple):
    found: list[NearMiss]
    look_alikes: float = 1.0
    """The median over the common values."""


class Screened(NamedTuple):
    """Of one column. It does not depend on how many typos are expected, so passes can share it."""

    in_values: NearMisses
    in_forms: NearMisses
    """Where digits vary and the rest does not, as in `12 items`, a text can be right without being common."""
    holders: list[tuple[int, str, str]]
    """The code, text and form of each value whose form is one of those."""

    @classmethod
    def of(cls, texts: pl.Series, counts: Floats, trusted: Floats, stuck_keys: list[str]) -> Self:
        """`trusted` counts the cells that are not known to be wrong."""
        values = pl.DataFrame({"code": np.arange(len(texts)), "text": texts, "count": counts, "trusted": trusted})
        in_values, forms = _near_misses(values, stuck_keys), texts.str.replace_all(r"\d", DIGIT)
        if forms.n_unique() in (1, len(forms)):
            return cls(in_values, NearMisses([]), [])
        # How many digits there are is expected to vary too.
        values = values.with_columns(form=forms, family=forms.str.replace_all(f"{DIGIT}+", DIGIT))
        totals = values.with_columns(pl.col("count", "trusted").sum().over("family"))
        of_forms = totals.unique("form", keep="first", maintain_order=True).with_columns(text="form")
        in_forms = _near_misses(of_forms, stuck_keys, of_forms)
        missed = [miss.text for miss in in_forms.found]
        holders = values.filter(pl.col("form").is_in(missed))["code", "text", "form"].rows() if missed else []
        return cls(in_values, in_forms, holders)


def _near_misses(values: pl.DataFrame, stuck_keys: list[str], of_forms: pl.DataFrame | None = None) -> NearMisses:
    """Forms are as alike as their families are."""
    counts, trusted = values["count"].to_numpy(), values["trusted"].to_numpy()
    short = np.flatnonzero(values["text"].str.len_bytes().to_numpy() <= LONGEST_TEXT)
    common = short[trusted[short] >= COMMON]
    common = common[np.argsort(-trusted[common], kind="stable")[:MOST_COMMON]]
    rare = short[counts[short] * RARER_BY <= trusted[common].max(initial=0)]
    rare = rare[np.argsort(counts[rare], kind="stable")[:MOST_RARE]]
    if not (len(rare) and len(common)):
        return NearMisses([])
    rare_texts, common_texts = values["text"].gather(rare), values["text"].gather(common)
    is_rarer = counts[rare, None] * RARER_BY <= trusted[common]
    pairs = np.argwhere(_are_near(rare_texts, common_texts, stuck_keys) & is_rarer)
    if not len(pairs):
        return NearMisses([])
    if of_forms is None:
        likeness = Likeness(values["text"].gather(short), trusted[short])
    else:
        families = of_forms.unique("family", keep="first", maintain_order=True)
        likeness = Likeness(families["family"], families["trusted"].to_numpy())
    look_alikes, found = likeness.share(common_texts.str.len_chars().to_numpy()), []
    codes, texts, usual_texts = values["code"].to_numpy()[rare].tolist(), rare_texts.to_list(), common_texts.to_list()
    for one, other in pairs.tolist():
        text, usual = texts[one], usual_texts[other]
        if (slip := slip_between(text, usual)) and slip.fault is Fault.TYPO and not _is_inflected(text, usual):
            by_word = usual_look_alikes(_changed_length(text, usual)) / IN_A_PHRASE
            alike = max(look_alikes[other], float(by_word)) * PER_FURTHER_EDIT ** (slip.edits - 1)
            found.append(NearMiss(codes[one], text, counts[rare[one]], usual, trusted[common[other]], slip, alike))
    return NearMisses(found, float(np.median(look_alikes)))


def _are_near(rare: pl.Series, common: pl.Series, stuck_keys: list[str]) -> Mask:
    """A quick screen for typos, other than one digit for another. shape: (rare, common)"""
    edits = process.cdist(rare, common, scorer=OSA.distance, score_cutoff=MOST_EDITS, dtype=np.uint8)
    lengths = common.str.len_chars().to_numpy()
    is_near = edits <= np.where(lengths >= LONG_TEXT, MOST_EDITS, 1)
    for typed in stuck_keys:
        has_it = rare.str.contains(typed, literal=True).to_numpy()
        texts = rare.filter(has_it)
        differing = process.cdist(texts, common, scorer=Hamming.distance)
        is_near[has_it] |= differing <= texts.str.count_matches(typed, literal=True).to_numpy()[:, None]
    if not is_near.any():
        return np.asarray(is_near)
    forms = pl.concat([rare, common]).str.replace_all(r"\d", DIGIT).rank("dense").to_numpy()
    return np.asarray(is_near & (forms[: len(rare), None] != forms[len(rare) :]))


def _changed_length(one: str, other: str) -> int:
    """Of the words in which the texts differ. One short word for another is a small edit of a long text."""
    words = [re.findall(r"[^\W\d_]+|\d+", text) for text in (one, other)]
    return max(sum(len(word) for word in mine if word not in theirs) for mine, theirs in (words, words[::-1]))


def _is_inflected(one: str, other: str) -> bool:
    """A singular beside its plural is no typo."""
    return re.sub(r"s\b", "", one) == re.sub(r"s\b", "", other)
