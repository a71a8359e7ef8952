"""The transformer's input: the literals of each rule's left side, and those of each candidate for the right side."""

import zlib
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Domain, Floats, ranks_within
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.gig.exclusion import EXCLUSION_SIGNS
from graphmend.imputer.gig.masks import CANDIDATES, MOST_RULES, Offer, RuleMask
from graphmend.imputer.gig.matches import MATCHES_EACH, NEIGHBOURHOODS, shown_values
from graphmend.imputer.gig.phrases import PHRASE_SIGNS
from graphmend.imputer.models import Array
from graphmend.imputer.scoring.ranking import LIFT_PRIOR, LIFT_SCALE
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.patterns.terms import Term

T = TypeVar("T")
MOST_TERMS = 20
"""Each match is compared with its row on all of them."""
MATCHES = NEIGHBOURHOODS * MATCHES_EACH
RULE_SIGNS, PLAIN_SIGNS, PRIOR_SIGNS = 4, 4, 3
"""Of a rule, and of any candidate. The first of those say only how common it is."""
VALUE_SIGNS = PLAIN_SIGNS + EXCLUSION_SIGNS + PHRASE_SIGNS
STEPS_PER_E, UNKNOWN = 8, -128
"""A distance is kept in a byte, as so many times its signed logarithm."""
VOCABULARY = 2_048
"""Values are hashed into this many embeddings, so a stored model reads values that it has never met. 0 is a blank."""
LEAST_OCCURRENCES = 20
"""A rarer value has no meaning to learn, only cells to memorise."""
NEAR_RANKS = 3
"""Two values are near within about so many ranks."""
NO_RANK = -1e6
"""It is far from every value."""


class Literals(NamedTuple, Generic[T]):
    """Each part has a row for each cell. The shapes are those of one row."""

    property: T
    constants: T
    """The row's own literals `term = value`, as tokens. shape: (terms,)"""
    levels: T
    """Where its values stand among their terms', from -1 to 1. shape: (terms,)"""
    distances: T
    """From the row to each match, in each term and in the file. shape: (MATCHES, terms + 1)"""
    rules: T
    """Each rule's record, and the number and agreement of its matches. shape: (MOST_RULES, RULE_SIGNS)"""
    held: T
    """The rank of each rule's favourite value, and of each match's value. shape: (MOST_RULES + MATCHES,)"""
    ranks: T
    """Of the candidates among the property's values. shape: (CANDIDATES,)"""
    breadth: T
    """The number of those values."""
    votes: T
    """Each candidate's share of each rule's matches, and its lift. shape: (CANDIDATES, MOST_RULES, 2)"""
    values: T
    """The candidates as tokens. shape: (CANDIDATES,)"""
    signs: T
    """shape: (CANDIDATES, VALUE_SIGNS)"""


def compared_terms(context: Context, fields: list[Field], masks: list[RuleMask]) -> list[Term]:
    """They are the same for all the properties of a label, so what one learns about a term serves the others."""
    in_rules = [term for mask in masks for of in mask.neighbourhoods for term in of.terms]
    return list(dict.fromkeys([*in_rules, *relevant_terms(context, fields)]))[:MOST_TERMS]


def literals_of(offer: Offer, mask: RuleMask, terms: list[Term], place: int) -> Literals[Array]:
    candidates, rules = offer.candidates, len(mask.sources)
    [view], size = candidates.asked.views, len(offer.matches)
    column, at = shown_values(view), (candidates.cells, ranks_within(candidates.cells))
    matches = np.pad(offer.matches, [(0, 0), (0, MATCHES - offer.matches.shape[1])], constant_values=-1)

    def by_cell(of_candidates: Array, blank: float = 0, dtype: type = np.float16) -> Array:
        table: Array = np.full((size, CANDIDATES, *of_candidates.shape[1:]), blank, dtype)
        table[at] = of_candidates
        return table

    counts, totals = candidates.counts[:, :rules], candidates.totals[:, :rules]
    lifts = np.log((counts / candidates.priors[:, None] + LIFT_PRIOR) / (totals[candidates.cells] + LIFT_PRIOR))
    shares, lifts = by_cell(candidates.shares[:, :rules], 0, np.float32), by_cell(lifts / LIFT_SCALE, 0, np.float32)
    unused = [(0, MOST_RULES - rules), (0, 0)]
    merits = np.broadcast_to(2 * mask.merits[:rules] - 1, totals.shape)
    records = np.stack([np.log1p(totals) / LIFT_SCALE, merits, shares.max(axis=1), lifts.max(axis=1)], axis=2)

    own_ranks = _ranks(candidates.values, column.domain)
    ranks, held = by_cell(own_ranks, NO_RANK, np.float32), np.full((size, MOST_RULES + MATCHES), NO_RANK, np.float32)
    held[:, :rules] = np.where(totals > 0, np.take_along_axis(ranks, shares.argmax(axis=1), 1), NO_RANK)
    held[:, MOST_RULES:] = np.where(matches < 0, NO_RANK, column.codes[matches])

    signs = np.zeros((len(own_ranks), VALUE_SIGNS), np.float32)
    signs[:, :PLAIN_SIGNS] = np.column_stack(
        [
            np.log(candidates.priors) / LIFT_SCALE,
            candidates.occurrences == 0,
            candidates.occurrences == 1,
            _levels(np.bincount(column.codes[column.known], minlength=1))[own_ranks.astype(np.int64)],
        ]
    )
    if offer.exclusion:
        signs[:, PLAIN_SIGNS:-PHRASE_SIGNS] = offer.exclusion.signs(candidates.cells, candidates.values)
    if mask.phrases:
        signs[:, -PHRASE_SIGNS:] = mask.phrases.signs(candidates)
    tokens = _tokens(candidates.values, str(view.field)) * (candidates.occurrences >= LEAST_OCCURRENCES)
    return Literals(
        np.full(size, place),
        *_left_sides(candidates.asked.context, view, terms, matches),
        np.pad(records, [(0, 0), *unused]).astype(np.float16),
        held,
        ranks,
        np.full(size, len(column.domain), np.float32),
        np.pad(np.stack([shares, lifts], axis=3).astype(np.float16), [(0, 0), (0, 0), *unused]),
        by_cell(tokens, 0, np.int32),
        by_cell(signs),
    )


def _left_sides(context: Context, view: View, terms: list[Term], matches: Positions) -> tuple[Array, Array, Array]:
    """`constants`, `levels` and `distances`. Only the rows that could be matches count, so no hole affects another."""
    size, rows = len(view.cells), np.arange(view.graph.size(view.field.label))
    constants, levels = np.zeros((size, len(terms)), np.int32), np.zeros((size, len(terms)), np.float16)
    distances, donors = np.full((len(terms) + 1, size, MATCHES), UNKNOWN, np.int8), view.graph.column(view.field).known
    for place, term in enumerate(terms):
        if not term.depends_on(view.field):
            column = term.column(view.graph, rows)
            own, theirs = column.codes[view.cells], column.codes[matches]
            counts = np.bincount(column.codes[donors & column.known], minlength=len(column.domain) + 1)
            constants[:, place] = _tokens(column.take(view.cells), str(term)) * (counts[own] >= LEAST_OCCURRENCES)
            levels[:, place] = _levels(counts)[own] * (own >= 0)
            ranks = np.cumsum(counts > 0) + (counts == 0) / 2
            apart = _steps(ranks[theirs] - ranks[own, None])
            distances[place] = np.where((own[:, None] < 0) | (theirs < 0), UNKNOWN, apart)
    if not context.settings.independent_rows:
        distances[-1] = _steps(matches - view.cells[:, None])
    return constants, levels, np.ascontiguousarray(distances.transpose(1, 2, 0))


def _steps(apart: Array) -> Array:
    steps = np.minimum(STEPS_PER_E * np.log1p(np.abs(apart), dtype=np.float32), -UNKNOWN - 1).astype(np.int8)
    return np.asarray(np.where(apart < 0, -steps, steps))


def _ranks(values: Column, among: Domain) -> Floats:
    """A value that is not among them stands halfway between its neighbours."""
    places = among.values.search_sorted(values.domain.values).to_numpy()[values.codes]
    return np.asarray(places - (values.codes_in(among) < 0) / 2)


def _levels(counts: Positions) -> Floats:
    return np.asarray((2 * counts.cumsum() - counts) / max(counts.sum(), 1) - 1)


def _tokens(column: Column, name: str) -> Positions:
    """Of each cell's literal `name=value`. They are the same in any graph, and 0 for a blank."""

    def hashed(domain: Domain) -> Positions:
        return np.array([*(zlib.crc32(f"{name}={text}".encode()) % (VOCABULARY - 1) + 1 for text in domain.texts), 0])

    return column.domain.remember(("tokens", name), hashed)[column.codes]
