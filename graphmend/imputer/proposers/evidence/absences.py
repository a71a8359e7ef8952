"""Votes for the values that a row's group still lacks: the free place on a grid, or the missing run of a design."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import Column, count_in, group_ids, ranks_within
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import group_terms
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import Term

MOST_VALUES = 120
"""With more, a group lacks too many values for that to name one."""
MOST_ROWS = 5_000
"""The search counts them again for each key that it tries."""
LONGEST_KEY = 5
"""A design of experiments may need several factors to single out a group."""
VALUES_PER_CELL = 24
"""More than other sources name, since it can only rule values out."""
VOTES_PER_VALUE = 10
"""So that the one value that a group lacks counts as firm evidence."""
PRIOR_PAIRS_PER_ROW = 0.1
"""They are added to the repeats and to their expectation, so that groups of single rows show nothing."""
LEAST_GAIN, MOST_REPEATS = 0.002, 0.5
"""A key grows while its ratio of repeats to chance falls by the first, and is used if that ends below the second."""
MOST_KEYS = 2
"""Terms that stand in for each other give another key, which helps where the first key has a blank."""


class AbsenceSource(Source, frozen=True):
    key: tuple[Term, ...]

    def votes(self, view: View) -> Votes:
        column, rows = view.graph.column(self.field), np.arange(view.graph.size(self.field.label))
        groups, size = (
            group_ids([term.column(view.graph, rows).codes for term in self.key], len(rows)),
            len(column.domain),
        )
        asked = np.flatnonzero(groups[view.cells] >= 0)
        own = groups[view.cells[asked]]
        present = (groups * size + column.codes)[column.known & (groups >= 0)]
        counts = np.bincount(column.codes[column.known], minlength=size)
        weights = np.where(np.isin(own[:, None] * size + np.arange(size), present), 0.0, counts / max(counts.max(), 1))
        cells, codes = np.nonzero(weights)
        order = np.lexsort((-weights[cells, codes], cells))
        order = order[ranks_within(cells[order]) < VALUES_PER_CELL]
        cells, codes, nobody = cells[order], codes[order], np.full(len(order), -1)
        tallies, totals = VOTES_PER_VALUE * weights[cells, codes], VOTES_PER_VALUE * weights.sum(axis=1)[cells]
        return Votes(asked[cells], Column(codes, column.domain), tallies, totals, nobody, self.field.label)


def absence_sources(context: Context, field: Field) -> Iterator[Source]:
    if 1 < len(context.graph.column(field).domain) <= MOST_VALUES:
        for key in exclusive_keys(context, field):
            shared = " and ".join(map(str, key))
            voter = Voter(f"the value that is not yet taken among the rows with the same {shared}")
            yield AbsenceSource(voter, field, key)


def exclusive_keys(context: Context, field: Field) -> list[tuple[Term, ...]]:
    """Of the groups whose rows repeat a value far less often than chance would have it."""
    return context.once(("exclusive keys", field), lambda: list(_exclusive_keys(context, field)))


def _exclusive_keys(context: Context, field: Field) -> Iterator[tuple[Term, ...]]:
    column = context.graph.column(field)
    rows = np.flatnonzero(column.known)[:MOST_ROWS]
    values, terms = (
        column.codes[rows],
        [term for term in group_terms(context, field) if not term.path and not term.part],
    )
    codes = {term: term.column(context.graph, rows).codes for term in terms}
    chance = (count_in(values, values) - 1) / len(rows)

    def repeats(key: tuple[Term, ...]) -> tuple[float, float]:
        """Pairs in one group with the same value: how many there are, and how many chance would give."""
        groups = group_ids([codes[term] for term in key], len(rows))
        alike = group_ids([groups, values], len(rows))
        others = np.maximum(count_in(groups, groups) - 1, 0)
        return float(np.maximum(count_in(alike, alike) - 1, 0).sum()), float(others @ chance)

    def ratio(key: tuple[Term, ...]) -> float:
        found, expected = repeats(key)
        return (found + PRIOR_PAIRS_PER_ROW * len(rows)) / (expected + PRIOR_PAIRS_PER_ROW * len(rows))

    for _ in range(MOST_KEYS):
        key: tuple[Term, ...] = ()
        while len(key) < LONGEST_KEY and (options := [(*key, term) for term in terms if term not in key]):
            if ratio(best := min(options, key=ratio)) >= ratio(key) - LEAST_GAIN:
                break
            key = best
        if not key or ratio(key) > MOST_REPEATS:
            return
        yield key
        terms.remove(max(key, key=lambda term: context.profile[term.field].distinct))
