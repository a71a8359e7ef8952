"""A trait is a column as it is compared: its values without case, accents and punctuation, and their words."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, distinct, follow
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.model.snapshot import Positions

Matrix = Any
"""A `scipy.sparse.csr_array`."""
Texts = NDArray[np.object_]
LONGEST_TEXT = 400
"""What tells texts apart nearly always starts before this character, and the cost of comparing grows with length."""
SHORTEST_PLAIN = 3
"""In shorter values a sign is much of the meaning, as in `A+` and `A-`."""
DIGITS_OF_A_CODE = 0.3
"""With this share of digits a column holds codes, such as postcodes. Street addresses have about half of it."""
TIDY = 0.9
"""A column is tidy if ignoring capitals and punctuation leaves this share of its different values."""
NUMBERING = r"\d|^(i{1,3}|iv|vi{1,3}|ix|jr|sr|jnr|snr|junior|senior)$"
"""Words that tell one of a series from the next."""


class Form(Enum):
    TEXT = auto()
    TIME = auto()
    NUMBER = auto()
    REFERENCE = auto()
    """A foreign key. Two are equal or not, and never alike."""
    NEIGHBOURS = auto()
    """The nodes that a record has relationships with. They are its words."""


class Words(NamedTuple):
    held: Matrix
    """shape: (values, words). 1 where the value has the word."""
    spelled: pl.Series


@dataclass(frozen=True, eq=False)
class Trait:
    names: tuple[str, ...]
    """The property in each label of the pool."""
    form: Form
    codes: Positions
    """shape: (records,). A blank is -1."""
    values: pl.Series
    """By code. Text is in lower case, with one space between words."""
    spellings: Column | None = None
    """The texts as they are written, where nearly each is written in one way only."""

    @classmethod
    def of(cls, names: tuple[str, ...], form: Form, column: Column) -> "Trait":
        values = column.domain.values
        if form is Form.TIME:
            values = to_text(values).str.replace_all(r"\D", " ")
        if form is not Form.TEXT:
            return cls(names, form, column.codes, values)
        values = plain(to_text(values))
        merged = Column.of(values.str.replace_all(" ", "", literal=True).replace("", None))
        # Of the ways to space a value, the commonest stands for all.
        by_use = np.argsort(-np.bincount(column.codes[column.known], minlength=len(values)), kind="stable")
        by_use = by_use[merged.known[by_use]]
        spellings = column if len(merged.domain) >= TIDY * len(values) and len(names) == 1 else None
        values = values[by_use[distinct(merged.codes[by_use])[0]]]
        return cls(names, form, follow(merged.codes, column.codes), values, spellings)

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def has_words(self) -> bool:
        return self.form in (Form.TEXT, Form.TIME, Form.NEIGHBOURS)

    @cached_property
    def counts(self) -> Positions:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    @cached_property
    def unspaced(self) -> pl.Series:
        return to_text(self.values).str.replace_all(" ", "", literal=True)

    @cached_property
    def texts(self) -> Texts:
        return self.unspaced.to_numpy()

    @cached_property
    def lengths(self) -> Positions:
        return self.unspaced.str.len_chars().cast(pl.Int64).to_numpy()

    @cached_property
    def digits(self) -> NDArray[np.uint64]:
        """A hash of each value's digits."""
        return self.unspaced.str.replace_all(r"\D+", "").hash().to_numpy()

    @cached_property
    def is_coded(self) -> bool:
        if self.form is not Form.TEXT:
            return True
        some = self.unspaced.gather_every(len(self.values) // 1000 + 1)
        return int(some.str.count_matches(r"\d").sum()) >= DIGITS_OF_A_CODE * int(some.str.len_chars().sum())

    @cached_property
    def numbers(self) -> Floats:
        return self.values.cast(pl.Float64).to_numpy()

    @cached_property
    def words(self) -> Words:
        lists = self.values.str.split(" ")
        column = Column.of(lists.explode())
        starts = np.append(0, np.cumsum(lists.list.len().to_numpy(), dtype=np.int64))
        ones = np.ones(len(column.codes), np.float32)
        held = sparse.csr_array((ones, column.codes.astype(np.int32), starts), (len(lists), len(column.domain)))
        held.sum_duplicates()
        held.data[:] = 1
        return Words(held, column.domain.values)

    @cached_property
    def word_texts(self) -> Texts:
        return self.words.spelled.to_numpy()

    @cached_property
    def word_lengths(self) -> Positions:
        return self.words.spelled.str.len_chars().cast(pl.Int64).to_numpy()

    @cached_property
    def word_letters(self) -> NDArray[np.uint64]:
        """The set of each word's characters, as bits."""
        bits = np.uint64(1) << (characters(self.words.spelled) % 64).astype(np.uint64)
        return np.bitwise_or.reduceat(bits, np.cumsum(self.word_lengths) - self.word_lengths)

    @cached_property
    def is_numbering(self) -> Mask:
        return self.words.spelled.str.contains(NUMBERING).to_numpy()


def plain(texts: pl.Series) -> pl.Series:
    """
    >>> plain(pl.Series(["  Zoë O'Neil-Smith ", "C++ &amp; C#", "A-", "--"])).to_list()
    ['zoe oneil smith', 'c++ c#', 'a-', '']
    """
    lower = texts.str.slice(0, LONGEST_TEXT).str.normalize("NFKD").str.to_lowercase().str.strip_chars()
    bare = lower.str.replace_all(r"[\u0300-\u036f'\u2019]", "").str.replace_all(r"&#?\w+;|\B[+#]+\b", " ")
    spaced = bare.str.replace_all(r"[^\p{L}\p{N}\p{M}+#]+", " ").str.strip_chars()
    is_short = (spaced.str.len_chars() > 0) & (lower.str.len_chars() < SHORTEST_PLAIN)
    return lower.zip_with(is_short, spaced)


def characters(texts: pl.Series) -> Positions:
    """The code points of all the texts, end to end."""
    return np.frombuffer(texts.str.join("").item().encode("utf-32-le"), np.uint32).astype(np.int64)
