"""Right sides that are a run of words in another cell of the row, as a town is in an airport's name.

A spelling cuts every text at the same mark. Here each run is offered, with signs of the words in and around it.
"""

import re
from collections import Counter
from functools import partial
from itertools import islice
from math import log1p
from operator import and_, le

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.proposers.evidence.spelled import LONGEST_TEXT
from graphmend.imputer.proposers.evidence.words import text_terms
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.scoring.candidates import Candidates
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import Term

WORD = re.compile(r"[^\W_]+")
EXAMPLES, LEAST_SHARE = 300, 0.1
"""A column is read if this share of so many known values have a word in common with it."""
MOST_WORDS, LONGEST_RUN = 12, 4
"""Of a text, and of a run. Each run is a candidate."""
MOST_DONORS = 10_000
"""The known rows whose words are counted, in Python, for each round."""
PHRASE_SIGNS = 22
"""The width of `signs`."""
LOG_SCALE = 3
"""Logarithms of counts are divided by this, which brings them to the size of the other signs."""
PRIOR_ROWS = 1
"""A word's record of being part of the value is drawn to a half by so many rows."""

Words = dict[str, tuple[float, float]]
"""For each word, two signs: how common it is, and how often it is part of the value."""


class Phrases(Struct, frozen=True):
    term: Term
    holds_values: bool
    """Whether it often has all of the value's words, and not just one."""

    @classmethod
    def of(cls, context: Context, field: Field) -> "Phrases | None":
        if context.profile[field].type is not ValueType.TEXT:
            return None
        column = context.graph.column(field)
        rows = np.flatnonzero(column.known)
        rows = rows[sample(len(rows), EXAMPLES)]
        values = _words_of(column.take(rows))
        texts = {term: _words_of(term.column(context.graph, rows)) for term in text_terms(context, field)}
        shares = {term: np.mean(list(map(bool, map(and_, values, words)))) for term, words in texts.items()}
        if (best := max(shares, key=shares.__getitem__, default=None)) is None or shares[best] < LEAST_SHARE:
            return None
        return cls(best, bool(np.mean(list(map(le, values, texts[best]))) >= LEAST_SHARE))

    def answer(self, view: View) -> tuple[Voter, list[Votes]]:
        """A run gets less of a vote if its words are seldom part of the value, or if it starts late."""
        record, cells, runs, weights = self._record(view), [], [], []
        for cell, text in enumerate(self.term.column(view.graph, view.cells).series()):
            words = list(islice(WORD.finditer(text or ""), MOST_WORDS))
            chances = [record.get(word[0].lower(), (0, 1 / 2))[1] for word in words]
            for start in range(len(words)):
                odds = 1.0
                for end in range(start, min(start + LONGEST_RUN, len(words))):
                    odds *= chances[end] / (1 - chances[end])
                    cells.append(cell)
                    runs.append(text[words[start].start() : words[end].end()])
                    weights.append(min(odds, 1) / (1 + start))
        values = Column.of(pl.Series(runs, dtype=pl.String))
        votes = Votes(
            np.array(cells, np.int64), values, np.array(weights), np.ones(len(runs)), np.full(len(runs), -1), ""
        )
        return Voter(f"the words of this row's {self.term}"), [votes]

    def signs(self, candidates: Candidates) -> Matrix:
        """shape: (candidates, PHRASE_SIGNS)"""
        [view] = candidates.asked.views
        texts, values = _starts(self.term.column(view.graph, view.cells)), _starts(candidates.values)
        of = partial(_signs, self._record(view))
        signs = [of(texts[cell], value) for cell, value in zip(candidates.cells.tolist(), values, strict=True)]
        return np.array(signs, np.float32).reshape(-1, PHRASE_SIGNS)

    def _record(self, view: View) -> Words:
        column = view.graph.column(view.field)
        rows = np.flatnonzero(column.known)
        rows = rows[:: len(rows) // MOST_DONORS + 1]
        texts, values = _words_of(self.term.column(view.graph, rows)), _words_of(column.take(rows))
        seen = Counter(word for text in texts for word in text)
        kept = Counter(word for text, value in zip(texts, values, strict=True) for word in text & value)
        return {w: (log1p(n) / LOG_SCALE, (kept[w] + PRIOR_ROWS / 2) / (n + PRIOR_ROWS)) for w, n in seen.items()}


def _signs(record: Words, text: str, value: str) -> list[float]:
    """The words that both have; and if the value stands in the text, where, and what is in and around it."""
    own, theirs = WORD.findall(value), WORD.findall(text)
    shared = [word for word in own if word in theirs]
    signs = [len(shared) / max(len(own), 1), len(shared) / max(len(theirs), 1), len(own) / LONGEST_RUN]
    signs.append(max((record.get(word, (0, 1 / 2))[1] for word in shared), default=0))
    if not shared or (start := text.find(value)) < 0:
        return signs + [0] * (PHRASE_SIGNS - len(signs))
    before, after = text[:start], text[start + len(value) :]
    earlier, later = WORD.findall(before), WORD.findall(after)
    signs += [1, not earlier, not later, len(later) / LONGEST_RUN, "-" in value, "," in value or "/" in value]
    signs += [after[:1] == ",", after[:1] == "-", after.lstrip()[:1] in ("/", "(", "-"), before[-1:] == " "]
    for word in (earlier[-1] if earlier else "", own[0], own[-1], later[0] if later else ""):
        common, kept = record.get(word, (0, 1 / 2))
        signs += [common, 2 * kept - 1]
    return signs


def _words_of(column: Column) -> list[frozenset[str]]:
    return [frozenset(WORD.findall(text)[:MOST_WORDS]) for text in _starts(column)]


def _starts(column: Column) -> list[str]:
    """In lower case, and empty for a blank. Only so much is read, or a column of essays would take minutes."""
    return column.series().str.head(LONGEST_TEXT).str.to_lowercase().fill_null("").to_list()
