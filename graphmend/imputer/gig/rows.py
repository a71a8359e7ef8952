"""Whole rows as literals: `term = value` for categories and words, and `term > knot` for numbers."""

import zlib
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Domain, ranks_within
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Feature, Matrix
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.words import words_in
from graphmend.rule_miner.patterns.terms import Term, terms_at

MOST_TERMS, MOST_TEXTS, WORDS_PER_TEXT = 32, 2, 8
"""They bound a row's slots, and each step of training reads them all."""
STEPS = 12
"""The ramps of a number. Each holds as many rows."""
LEAST_OCCURRENCES = 3
"""A rarer literal could only be learned by heart."""
MOST_TOKENS = 4_000
"""Each step of training updates all their embeddings."""


class RowLiterals(NamedTuple):
    tokens: Positions
    """0 is a blank, or a value that is too rare to have a meaning. shape: (rows, slots)"""
    steps: Matrix
    """How far each number has climbed from a knot to the next. It is 0 on average. shape: (rows, numbers * STEPS)"""


class Vocabulary(Struct, frozen=True):
    categories: list[Term]
    texts: list[Term]
    numbers: list[Feature]
    knots: Array
    """shape: (numbers, STEPS + 1)"""
    hashes: Array
    """Of the literals that have a token, in order."""

    @classmethod
    def of(cls, context: Context, fields: list[Field], rows: Positions) -> "Vocabulary":
        graph, profile, label = context.graph, context.profile, fields[0].label
        categories, numbers = [], []
        for term in relevant_terms(context, fields)[:MOST_TERMS]:
            described = profile[term.field]
            if described.distinct * LEAST_OCCURRENCES <= len(rows) and not described.is_continuous:
                categories.append(term)
            if described.distinct > 2 and (described.type.is_number or described.type.is_time):
                numbers.append(Feature.of(graph, term))
        texts = [
            term
            for term in terms_at(context.schema, profile, label)
            if profile[term.field].kind in (Kind.TEXT, Kind.IDENTIFIER) and not profile[term.field].type.is_number
        ][:MOST_TEXTS]
        knots = np.zeros((len(numbers), STEPS + 1))
        for place, feature in enumerate(numbers):
            values = np.append(feature.numbers(graph, rows), 0)
            knots[place] = np.nanquantile(values, np.linspace(0, 1, STEPS + 1))
        hashes = [hashes_of(term.column(graph, rows), str(term)) for term in categories]
        hashes += [hashes_of(words_in(term.column(graph, rows))[1], str(term)) for term in texts]
        found, counts = np.unique(np.concatenate([[0], *hashes]), return_counts=True)
        common = np.argsort(-counts, kind="stable")[: min(MOST_TOKENS, (counts >= LEAST_OCCURRENCES).sum())]
        return cls(categories, texts, numbers, knots, np.union1d(found[common], [0]))

    def read(self, graph: EncodedGraph, rows: Positions) -> RowLiterals:
        slots = [self._tokens(term.column(graph, rows), term)[:, None] for term in self.categories]
        for term in self.texts:
            owners, words = words_in(term.column(graph, rows))
            tokens = self._tokens(words, term)
            owners, tokens = owners[tokens > 0], tokens[tokens > 0]
            places = ranks_within(owners)
            fits = places < WORDS_PER_TEXT
            slots.append(np.zeros((len(rows), WORDS_PER_TEXT), np.int64))
            slots[-1][owners[fits], places[fits]] = tokens[fits]
        steps = np.zeros((len(rows), len(self.numbers), STEPS), np.float32)
        for place, (feature, knots) in enumerate(zip(self.numbers, self.knots, strict=True)):
            climbed = (feature.numbers(graph, rows)[:, None] - knots[:-1]) / np.maximum(np.diff(knots), 1e-6)
            steps[:, place] = np.nan_to_num(climbed.clip(0, 1) - np.linspace(1, 0, 2 * STEPS + 1)[1::2])
        return RowLiterals(
            np.hstack([np.zeros((len(rows), 1), np.int64), *slots]), steps.reshape(len(rows), steps.shape[1] * STEPS)
        )

    def depending_on(self, field: Field) -> tuple[list[bool], list[bool]]:
        """The slots and the steps that are unknown while a property is."""
        slots = [*self.categories, *(term for term in self.texts for _ in range(WORDS_PER_TEXT))]
        steps = [feature.term for feature in self.numbers for _ in range(STEPS)]
        return [False, *(term.depends_on(field) for term in slots)], [term.depends_on(field) for term in steps]

    def _tokens(self, column: Column, term: Term) -> Positions:
        hashes = hashes_of(column, str(term))
        places = np.searchsorted(self.hashes, hashes, "right") - 1
        return np.where(self.hashes[places] == hashes, places, 0)


def hashes_of(column: Column, name: str) -> Positions:
    """Of each cell's literal `name=value`. They are the same in any graph, and 0 for a blank."""

    def hashed(domain: Domain) -> Positions:
        return np.array([*(zlib.crc32(f"{name}={text}".encode()) for text in domain.texts), 0])

    return column.domain.remember(("hashes", name), hashed)[column.codes]
