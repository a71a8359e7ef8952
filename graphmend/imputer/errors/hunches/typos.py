"""Rare texts that lie one slip from a common one.

Two counts are compared: the typos that a value so common should have, and the right values that are as like it.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Hamming, Levenshtein

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.phrases import counted
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.likeness import Likeness, usual_look_alikes
from graphmend.imputer.errors.slips import LONGEST_TEXT, MOST_EDITS, Habits, Slip, slip_between

COMMON, RARER_BY = 5, 4
"""A value needs so many cells to have typos that show, and so many times those of each typo."""
MOST_COMMON, MOST_RARE = 300, 20_000
"""Each rare value is compared with each common one."""
LONG_TEXT = 12
"""A shorter text has too many neighbours at two edits."""
DIGIT = "9"
IN_A_PHRASE, PER_FURTHER_EDIT = 4, 8
"""Look-alikes are so much rarer in one column than among all words, and commoner at two edits than at one."""
MADE_AGAIN = 1 / 3
"""Against chance, some misspellings are made or copied again. Each repeat multiplies the odds by at least this."""
DISTINCT_BELOW, ROUNDS = 0.1, 6
"""Where fewer of the common values have a look-alike, many near misses can only be typos."""
MOST_ODDS = 1e4


class Typos:
    """`rate` is the share of the column's cells that have a typo."""

    def __init__(self, texts: pl.Series, counts: Floats, rate: float, habits: Habits) -> None:
        self._values = pl.DataFrame({"text": texts, "count": counts}).with_row_index("code")
        self._rate, self._habits = rate, habits

    def in_values(self, trusted: Floats) -> Iterator[Hunch]:
        """`trusted` counts the cells that are not known to be wrong."""
        values = self._values.with_columns(trusted=trusted)
        for code, _, common, odds, cells in self._near_misses(values):
            yield Hunch(
                code,
                common,
                Fault.TYPO,
                odds,
                f"{counted(int(cells), 'cell')} of the column have the proposed spelling.",
            )

    def in_formats(self, trusted: Floats) -> Iterator[Hunch]:
        """Where digits vary and the rest does not, as in `12 items`, a text can be right without being common."""
        values = self._values.with_columns(trusted=trusted, form=pl.col("text").str.replace_all(r"\d", DIGIT))
        if not values["form"].is_duplicated().any():
            return
        # How many digits there are is expected to vary too.
        values = values.with_columns(family=pl.col("form").str.replace_all(f"{DIGIT}+", DIGIT))
        totals = values.with_columns(pl.col("count", "trusted").sum().over("family"))
        forms = totals.unique("form", keep="first", maintain_order=True).select(
            "count", "trusted", "family", text="form"
        )
        families = forms.unique("family", keep="first", maintain_order=True)
        likeness = Likeness(families["family"], families["trusted"].to_numpy())
        found = [miss[1:] for miss in self._near_misses(forms.with_row_index("code"), likeness) if DIGIT in miss[2]]
        misses = pl.DataFrame(found, ["form", "common", "odds", "cells"], orient="row").cast({"form": pl.String})
        for code, text, form, common, odds in (
            values.join(misses, on="form", maintain_order="left_right").select("code", "text", "form", "common", "odds")
        ).iter_rows():
            source = f"The column's usual form is {common}, where {DIGIT} is any digit."
            value = _in_form(text, form, common)
            # Digits that are grouped in another way are no typo, but a letter among them is.
            if value is not None or sum(map(str.isalpha, form)) > sum(map(str.isalpha, common)):
                yield Hunch(code, value, Fault.TYPO, odds, source)

    def _near_misses(
        self, values: pl.DataFrame, likeness: Likeness | None = None
    ) -> Iterator[tuple[int, str, str, float, float]]:
        """A rare value's code and text, the common text, the odds, and the common text's cells."""
        values = values.filter(pl.col("text").str.len_bytes() <= LONGEST_TEXT)
        common = values.filter(pl.col("trusted") >= COMMON).sort("trusted", descending=True, maintain_order=True)
        common = common.head(MOST_COMMON)
        rare = values.filter(pl.col("count") * RARER_BY <= (common["trusted"].max() or 0))
        rare = rare.sort("count", maintain_order=True).head(MOST_RARE)
        if rare.is_empty():
            return
        counts, cells = rare["count"].to_numpy(), common["trusted"].to_numpy()
        rare_texts, common_texts = rare["text"].to_list(), common["text"].to_list()
        pairs = np.argwhere(self._are_near(rare["text"], common["text"]) & (counts[:, None] * RARER_BY <= cells))
        if not len(pairs):
            return
        likeness = likeness or Likeness(values["text"], values["trusted"].to_numpy())
        look_alikes, codes = likeness.share(common["text"].str.len_chars().to_numpy()), rare["code"].to_list()
        found, odds = [], []
        for one, other in pairs.tolist():
            slip = slip_between(rare_texts[one], common_texts[other])
            if slip and slip.fault is Fault.TYPO and not _is_inflected(rare_texts[one], common_texts[other]):
                by_word = usual_look_alikes(_changed_length(rare_texts[one], common_texts[other])) / IN_A_PHRASE
                alike = max(look_alikes[other], float(by_word)) * PER_FURTHER_EDIT ** (slip.edits - 1)
                found.append((codes[one], rare_texts[one], common_texts[other], cells[other]))
                odds.append(self._odds(slip, counts[one], cells[other], alike))
        more = self._more_typos(np.array(odds)) if np.median(look_alikes) < DISTINCT_BELOW else 1.0
        for (code, text, usual, usual_cells), against in zip(found, odds, strict=True):
            yield code, text, usual, min(more * against, MOST_ODDS), usual_cells

    def _more_typos(self, odds: Floats) -> float:
        """Each likely typo makes the others likelier. This is the factor at which their count and their rate agree."""
        factor, assumed = 1.0, self._rate * float(self._values["count"].sum())
        for _ in range(ROUNDS):
            chances = factor * odds / (1 + factor * odds)
            factor = max((chances.sum() - chances.max(initial=0)) / assumed, 1)
        return factor

    def _are_near(self, rare: pl.Series, common: pl.Series) -> Mask:
        """A quick screen for typos, other than one digit for another. shape: (rare, common)"""
        edits = process.cdist(rare, common, scorer=OSA.distance, score_cutoff=MOST_EDITS, dtype=np.uint8)
        lengths = common.str.len_chars().to_numpy()
        is_near = edits <= np.where(lengths >= LONG_TEXT, MOST_EDITS, 1)
        for typed in self._habits.stuck_keys:
            has_it = rare.str.contains(typed, literal=True).to_numpy()
            texts = rare.filter(has_it)
            differing = process.cdist(texts, common, scorer=Hamming.distance)
            is_near[has_it] |= differing <= texts.str.count_matches(typed, literal=True).to_numpy()[:, None]
        forms = pl.concat([rare, common]).str.replace_all(r"\d", DIGIT).rank("dense").to_numpy()
        return np.asarray(is_near & (forms[: len(rare), None] != forms[len(rare) :]))

    def _odds(self, slip: Slip, count: float, cells: float, look_alikes: float) -> float:
        """The count of one typo is geometric, and that of a right value follows Zipf's law."""
        typos = self._rate * cells * self._habits.lift(slip)
        expected = typos * slip.chance
        repeats = (expected / (1 + expected)) ** (count - 1) / (1 + expected) ** 2 * count * (count + 1) / 2
        return float(typos / look_alikes * max(repeats, MADE_AGAIN ** (count - 1)))


def _changed_length(one: str, other: str) -> int:
    """Of the words in which the texts differ. One short word for another is a small edit of a long text."""
    words = [re.findall(r"[^\W\d_]+|\d+", text) for text in (one, other)]
    return max(sum(len(word) for word in mine if word not in theirs) for mine, theirs in (words, words[::-1]))


def _is_inflected(one: str, other: str) -> bool:
    """A singular beside its plural is no typo."""
    return re.sub(r"s\b", "", one) == re.sub(r"s\b", "", other)


def _in_form(text: str, form: str, wanted: str) -> str | None:
    """There is none where a digit is lost, or one of several is too many.

    >>> _in_form("12 itxms", "99 itxms", "99 items"), _in_form("x2 items", "x9 items", "99 items")
    ('12 items', None)
    """
    edits = Levenshtein.editops(form, wanted)
    for edit in edits:
        added = wanted[edit.dest_pos] if edit.tag != "delete" else ""
        if added == DIGIT or (edit.tag != "insert" and form[edit.src_pos] == DIGIT):
            return None
    return edits.apply(text, wanted)
