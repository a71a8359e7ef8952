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
MOST_ROWS = 5_000
LONGEST_KEY = 5
VALUES_PER_CELL = 24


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
        tallies, totals = 10 * weights[cells, codes], 10 * weights.sum(axis=1)[cells]
        return Votes(asked[cells], Column(codes, column.domain), tallies, totals, nobody, self.field.label)


def absence_sources(context: Context, field: Field) -> Iterator[Source]:
    """Look for groups whose rows repeat a value far less often than chance would have it."""
    column = context.graph.column(field)
    if not 1 < len(column.domain) <= MOST_VALUES:
        return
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
        return (found + 0.1 * len(rows)) / (expected + 0.1 * len(rows))

    # Terms that stand in for each other give other keys, which help where the first key has a blank.
    for _ in range(2):
        key: tuple[Term, ...] = ()
        while len(key) < LONGEST_KEY and (options := [(*key, term) for term in terms if term not in key]):
            if ratio(best := min(options, key=ratio)) >= ratio(key) - 0.002:
                break
            key = best
        if not key or ratio(key) > 0.5:
            return
        yield AbsenceSource(
            Voter(f"what is missing among rows with the same {' and '.join(map(str, key))}"), field, key
        )
        terms.remove(max(key, key=lambda term: context.profile[term.field].distinct))
