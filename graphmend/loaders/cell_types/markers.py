"""Telling a blank that is written as text, a null marker, from a value that looks like one.

A marker may be overwritten, so a text counts as one only when it clearly is.
"""

import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from graphmend.loaders.cell_types.lookups import Lookups

ALWAYS_BLANK = frozenset(
    {"\\N", "<NA>", "NaN", "NaT", "(null)", "(NULL)", "<null>", "<NULL>", "[NULL]"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
"""Only programs write these."""
PROGRAMS_NULLS = frozenset({"NA", "NULL", "null", "nan"})
"""Programs write these for a blank, but they are also a region, a surname, a type and a language."""
MAYBE_BLANK = PROGRAMS_NULLS | {"N/A", "n/a", "na", "n.a.", "N.A.", "?", ".", "..", "...", ":", "***", "---"}
"""Among words, these are blanks only where the table shows it."""
NOT_KNOWN = (
    r"(?i:n\.?a\.?|n/a|\(na\)|\[x\]|nan|null|missing|unknown|not available)|\.{1,4}|\u2026|:|\?+|\*{2,}|-{3,}|"
    + "|".join(map(pl.escape_regex, sorted(ALWAYS_BLANK)))
)
"""Among numbers, dates and flags, these say that the value is not known."""
NOTHING = r"([$€£¥] *)?(--?|[\u2012-\u2015\u2212])( *[$€£¥%])?|(?i:none|nil|not applicable)|\*"
"""Among those, these may stand for zero, for too little to show, or for no such thing."""
MARK = f"^({NOT_KNOWN}|{NOTHING})$"
LONGEST_MARK = len("not applicable")

REGIONS = ["africa", "amer", "anz", "apac", "apj", "asia", "asia pacific", "emea", "eu", "europe", "latam", "oceania"]
"""Beside any of these, NA is North America."""
FEWEST_DISPLACED = 3
"""Namibia shares a currency or a time zone with a neighbour or two. A blank takes the place of any code."""


@dataclass(frozen=True)
class Marks:
    """The texts in a column that are none of its values."""

    blank: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    """These are no holes either, and stay as they are."""

    def with_blank(self, *texts: str) -> "Marks":
        moved = tuple(text for text in self.kept if text in texts)
        return Marks(self.blank + moved, tuple(text for text in self.kept if text not in texts))


def find_marks(distinct: pl.Series) -> tuple[str, ...]:
    short = distinct.filter(distinct.str.len_bytes() <= LONGEST_MARK)
    return tuple(short.filter(short.str.contains(MARK)))


def among_quantities(marks: tuple[str, ...]) -> Marks:
    """
    >>> among_quantities(("-", "..", "NA", "none"))
    Marks(blank=('..', 'NA'), kept=('-', 'none'))
    """
    kept = tuple(mark for mark in marks if re.fullmatch(NOTHING, mark))
    return Marks(tuple(mark for mark in marks if mark not in kept), kept)


def among_words(words: dict[str, pl.Series], shown: set[str], lookups: Lookups) -> dict[str, tuple[str, ...]]:
    """The markers of a table's text columns, from their distinct cells. Its other columns have `shown` theirs."""
    doubtful = {name: _among(distinct, MAYBE_BLANK) for name, distinct in words.items()}
    others = {
        name: words[name].filter(~words[name].is_in(["", *ALWAYS_BLANK, *marks]))
        for name, marks in doubtful.items()
        if marks
    }
    odd = Counter(m for name, marks in doubtful.items() for m in marks if not _belongs(m, others[name]))
    shown = shown | {mark for mark in ("NULL", "?") if odd[mark] > 1}  # no answer that two questions share
    # One column may show how the file writes a blank, unless empty cells already do that.
    shown |= {
        mark
        for name, marks in doubtful.items()
        for mark in PROGRAMS_NULLS.intersection(marks) - shown
        if _stands_out(mark, others[name]) and not lookups.has_empty_cells and not lookups.sets_apart(name, mark)
    }

    def is_blank(name: str, mark: str) -> bool:
        if _belongs(mark, others[name]):
            return mark in PROGRAMS_NULLS and lookups.displaced(name, mark, doubtful[name]) >= FEWEST_DISPLACED
        return mark in shown or lookups.displaced(name, mark, doubtful[name]) > 0

    return {
        name: tuple(sorted([*_among(distinct, ALWAYS_BLANK), *(m for m in doubtful[name] if is_blank(name, m))]))
        for name, distinct in words.items()
    }


def _among(distinct: pl.Series, texts: frozenset[str]) -> list[str]:
    return distinct.filter(distinct.is_in(list(texts))).to_list()


def _belongs(mark: str, values: pl.Series) -> bool:
    """Whether the column holds its like: `NA` among two-letter codes or regions, and `?` among signs."""
    if not re.search(r"\w", mark):
        return bool(values.str.contains(r"^[^\w\s]+$").any())
    if mark not in ("NA", "na"):
        return False
    codes = values.str.contains("^[A-Z]{2}$" if mark == "NA" else "^[a-z]{2}$")
    names = values.str.to_lowercase()
    return 2 * codes.sum() > len(values) or bool(names.is_in(REGIONS).any() and "north america" not in names)


def _stands_out(mark: str, values: pl.Series) -> bool:
    """Whether it is no second of two answers, and no word of the column is in its letter case."""
    alike = r"^\p{Lu}{2,}$" if mark.isupper() else r"^\p{Ll}{2,}$"
    return not (len(values) == 1 or _belongs(mark, values) or values.str.contains(alike).any())
